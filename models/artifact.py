"""Model files: `joblib.dump` of built-in types only, read back by an unpickler that can run nothing."""

import hashlib
import io
import os
import pickle
import pickletools
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import msgpack
import numpy as np

from ..common.storage import atomic_write, require_writable
from ..errors import GenredError, ModelError, UsageError
from .migrations import from_format_1
from .model import Model
from .packing import field_values, from_field_values, pack, unpack
from .probe import describe_probe, differences, expectations

FORMAT = "genred-model"
FORMAT_VERSION = 2
MAX_BYTES = 256 << 20
MOST_LABELS = 1000

_PLAIN_FIELDS = ("name", "labels", "recipe", "trained_on", "measured")
_MISFITS = (ArithmeticError, AttributeError, EOFError, LookupError, RuntimeError, TypeError, ValueError)


def require_replaceable(path: Path) -> None:
    """Refuse an output path that would destroy anything but an earlier model."""
    require_writable(path)
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if FORMAT.encode() not in file.read(64):
                raise UsageError(f"{path} exists and is not a genred model; name another file")


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    import joblib

    if not model.probe:
        model = replace(model, probe=expectations(describe_probe(model.front_end, model.detector)))
    contents = {name: value if name in _PLAIN_FIELDS else pack(value) for name, value in field_values(model).items()}
    header = {"format": FORMAT, "version": FORMAT_VERSION, "checksum": checksum(contents)}
    with atomic_write(Path(path)) as file:
        joblib.dump(header | contents, file, protocol=4)


def checksum(contents: dict[str, Any]) -> str:
    """Over msgpack, which has one spelling for a value where pickle has many."""
    return hashlib.sha256(msgpack.packb(contents, unicode_errors="surrogatepass")).hexdigest()


def read_model(path: Path, *, run_probe: bool) -> Model:
    contents = read_plain(path)
    if not isinstance(contents, dict) or contents.pop("format", None) != FORMAT:
        raise ModelError(f"{path} is not a genred model; make one with `genred train`")
    version = contents.pop("version", None)
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ModelError(f"{path} has model format {version}, and this genred reads {FORMAT_VERSION}; upgrade genred")
    try:
        if version == 1:
            contents = from_format_1(contents)
        elif version != FORMAT_VERSION or contents.pop("checksum", None) != checksum(contents):
            raise ModelError(f"{path} is damaged: its checksum is wrong; copy or train it again")
        values = {key: value if key in _PLAIN_FIELDS else unpack(value) for key, value in contents.items()}
        loaded = from_field_values(Model, values)
        _check_notes(loaded)
        if run_probe:
            _run_probe(loaded, path)
    except _MISFITS as error:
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


def _check_notes(model: Model) -> None:
    texts = [model.name, *model.labels]
    if not all(isinstance(text, str) and 0 < len(text) <= 255 for text in texts) or len(model.labels) > MOST_LABELS:
        raise ValueError("bad labels")
    if not all(isinstance(notes, dict) for notes in (model.recipe, model.trained_on, model.measured)):
        raise ValueError("bad notes")


def _run_probe(model: Model, path: Path) -> None:
    """Fail now, not in a running daemon."""
    outputs = describe_probe(model.front_end, model.detector)
    if changed := differences(model.probe, outputs):
        raise ModelError(
            f"{path} was trained on other features than this genred computes (they differ in {', '.join(changed)}); "
            "train it again, or use the version that made it"
        )
    with np.errstate(all="ignore"):
        scores, margins = model.assess(model.vectors(outputs)[-1:], np.ones(1))
    if scores.shape != (1, len(set(model.labels))) or margins.shape != scores.shape or not np.isfinite(scores).all():
        raise ValueError("bad scores")
