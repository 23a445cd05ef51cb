"""Model files: `joblib.dump` of built-in types only, read back by an unpickler that can run nothing."""

import io
import math
import os
import pickle
import pickletools
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, NoReturn, get_args

import numpy as np

from ..errors import GenredError, ModelError, UsageError
from ..features.batch import Batch
from ..features.front_ends import FrontEnd
from ..storage import atomic_write, require_writable
from ..units import HOP, Array
from .calibration import Calibration
from .detector import Detector
from .familiarity import Familiarity
from .model import Model, describe
from .projection import Projection
from .quantisers import Quantiser
from .scorers import Scorer

FORMAT = "genred-model"
FORMAT_VERSION = 1
MAX_BYTES = 256 << 20
MOST_LABELS = 1000

_PLAIN_FIELDS = ("name", "labels", "recipe", "trained_on", "measured")
_PARTS: dict[str, type] = {
    part.__name__: part
    for part in (
        Projection,
        Calibration,
        Detector,
        Familiarity,
        *get_args(FrontEnd),
        *get_args(Quantiser),
        *get_args(Scorer),
    )
}


def require_replaceable(path: Path) -> None:
    """Refuse an output path that would destroy anything but an earlier model."""
    require_writable(path)
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if FORMAT.encode() not in file.read(64):
                raise UsageError(f"{path} exists and is not a genred model; name another file")


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    import joblib

    contents = {"format": FORMAT, "version": FORMAT_VERSION}
    for name, value in _fields(model).items():
        contents[name] = value if name in _PLAIN_FIELDS else pack(value)
    with atomic_write(Path(path)) as file:
        joblib.dump(contents, file, protocol=4)


def read_model(path: Path, *, run_probe: bool) -> Model:
    contents = read_plain(path)
    if not isinstance(contents, dict) or contents.pop("format", None) != FORMAT:
        raise ModelError(f"{path} is not a genred model; make one with `genred train`")
    version = contents.pop("version", None)
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ModelError(f"{path} has model format {version}, and this genred reads {FORMAT_VERSION}; upgrade genred")
    try:
        loaded = Model(**{name: value if name in _PLAIN_FIELDS else unpack(value) for name, value in contents.items()})
        _check_notes(loaded)
        if run_probe:
            _try_out(loaded)
    except (ArithmeticError, AttributeError, EOFError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise ModelError(f"{path} is damaged: its parts do not fit together; copy or train it again") from error
    return loaded


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise GenredError("it holds Python objects, which could run code")


def read_plain(path: Path) -> object:
    """The built-in values in a pickle file."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise GenredError(f"it is larger than {MAX_BYTES >> 20} MB")
        data = path.read_bytes()
        if not data.startswith(pickle.PROTO):
            raise GenredError("it is another kind of file")
        for opcode, argument, _ in pickletools.genops(data):
            # The unpickler would size its memo by such an index.
            if opcode.name.endswith("PUT") and int(argument or 0) > len(data):
                raise ValueError(opcode.name)
            if opcode.name.endswith("GLOBAL"):
                break
        return _DataOnly(io.BytesIO(data)).load()
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror}") from None
    except GenredError as error:
        raise ModelError(f"{path} is not a genred model: {error}; make one with `genred train`") from None
    except Exception as error:  # damaged pickles raise almost anything
        raise ModelError(f"{path} is cut short or damaged; copy or train it again") from error


def _fields(part: Any) -> dict[str, Any]:
    return {spec.name: getattr(part, spec.name) for spec in fields(part)}


def pack(value: Any) -> Any:
    if is_dataclass(value):
        return {"part": type(value).__name__} | {name: pack(item) for name, item in _fields(value).items()}
    if isinstance(value, np.ndarray):
        buffer = io.BytesIO()
        np.save(buffer, np.ascontiguousarray(value), allow_pickle=False)
        return buffer.getvalue()
    return [pack(item) for item in value] if isinstance(value, list) else value


def unpack(value: Any) -> Any:
    if isinstance(value, dict):
        return _PARTS[value["part"]](**{name: unpack(item) for name, item in value.items() if name != "part"})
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


def _check_notes(model: Model) -> None:
    texts = [model.name, *model.labels]
    if not all(isinstance(text, str) and 0 < len(text) <= 255 for text in texts) or len(model.labels) > MOST_LABELS:
        raise ValueError("bad labels")
    if not all(isinstance(notes, dict) for notes in (model.recipe, model.trained_on, model.measured)):
        raise ValueError("bad notes")


def _try_out(model: Model) -> None:
    """Fail now, not in a running daemon."""
    audio = np.sin(np.arange(HOP) ** 2 / HOP).astype(np.float32).reshape(1, 1, HOP)
    with np.errstate(all="ignore"):
        _, sounds, profiles, rows = describe(model.front_end, model.detector, Batch(audio, [{}]))
        scores, margins = model.assess(model.vectors(rows[0], profiles[0]), np.ones(1))
    if sounds.shape != (1, 1, 3) or margins.shape != scores.shape:
        raise ValueError("bad detector")
    if scores.shape != (1, len(set(model.labels))) or not np.isfinite(scores).all():
        raise ValueError("bad scores")
