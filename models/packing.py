"""A model's parts as built-in types, and back."""

import io
import math
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import numpy as np

from ..common.units import Array
from ..features.lpc import Lpc
from ..features.mfcc import Mfcc
from ..features.musicnn.front_end import Musicnn
from ..features.texture import Texture
from .calibration import Calibration
from .detector import Detector
from .open_set import OpenSetRejector
from .projection import Projection
from .prototypes import Anchors, Prototypes
from .quantisers import Codebook, MeanPooling, Mixtures, NearestVote, Tree
from .scorers import Linear, Network, Plsa, Templates

# These names are the file format. The classes may be renamed or moved freely.
PARTS: dict[str, type] = {
    "mfcc": Mfcc,
    "lpc": Lpc,
    "texture": Texture,
    "musicnn": Musicnn,
    "detector": Detector,
    "projection": Projection,
    "codebook": Codebook,
    "nearest-vote": NearestVote,
    "tree": Tree,
    "mixtures": Mixtures,
    "mean": MeanPooling,
    "plsa": Plsa,
    "templates": Templates,
    "linear": Linear,
    "network": Network,
    "calibration": Calibration,
    "familiarity": OpenSetRejector,
    "prototypes": Prototypes,
    "anchors": Anchors,
}
_NAMES = {part: name for name, part in PARTS.items()}
# A field's key in the file is its name, except for these.
_KEYS = {"open_set": "familiarity", "inverse_temperature": "sharpness"}
_FIELDS = {key: name for name, key in _KEYS.items()}

Part = TypeVar("Part")


def field_keys(part: Any) -> list[str]:
    return [_KEYS.get(spec.name, spec.name) for spec in fields(part)]


def field_values(part: Any) -> dict[str, Any]:
    """By the keys that they have in a file."""
    return {key: getattr(part, _FIELDS.get(key, key)) for key in field_keys(part)}


def from_field_values(kind: type[Part], values: dict[str, Any]) -> Part:
    return kind(**{_FIELDS.get(key, key): value for key, value in values.items()})


def pack(value: Any) -> Any:
    """A part becomes a dict of its fields with its name under `part`, and an array becomes `.npy` bytes."""
    if is_dataclass(value) and not isinstance(value, type):
        return {"part": _NAMES[type(value)], **pack(field_values(value))}
    if isinstance(value, dict):
        return {name: pack(item) for name, item in value.items()}
    if isinstance(value, np.ndarray):
        buffer = io.BytesIO()
        np.save(buffer, np.ascontiguousarray(value), allow_pickle=False)
        return buffer.getvalue()
    return [pack(item) for item in value] if isinstance(value, list) else value


def unpack(value: Any) -> Any:
    if isinstance(value, dict):
        items = {name: unpack(item) for name, item in value.items() if name != "part"}
        return from_field_values(PARTS[value["part"]], items) if "part" in value else items
    if isinstance(value, bytes):
        return _array(value)
    return [unpack(item) for item in value] if isinstance(value, list) else value


def _array(data: bytes) -> Array:
    buffer = io.BytesIO(data)
    np.lib.format.read_magic(buffer)
    shape, _, _ = np.lib.format.read_array_header_1_0(buffer)
    if math.prod(shape) > len(data):
        raise ValueError("an array is larger than its data")
    array: Array = np.load(io.BytesIO(data), allow_pickle=False)
    if not np.isfinite(array).all():
        raise ValueError("an array holds NaN")
    return array
