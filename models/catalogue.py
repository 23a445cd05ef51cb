"""Finding and opening a model by its name or path."""

import os
from pathlib import Path

from ..errors import ModelError, suggest
from .artifact import read_model
from .model import Model

DEFAULT_MODEL = "default"
_BUNDLED = Path(__file__).parent


def bundled_models() -> list[str]:
    return sorted(path.stem for path in _BUNDLED.glob("*.joblib"))


def locate_model(model: str | os.PathLike[str]) -> Path:
    """The file of a bundled model's name, or of a path."""
    if model == DEFAULT_MODEL:
        model = "light"
    if isinstance(model, str) and model in bundled_models():
        return _BUNDLED / f"{model}.joblib"
    if not Path(model).is_file():
        hint = suggest(Path(model).stem, bundled_models())
        raise ModelError(f"the model {os.fspath(model)!r} is neither a file nor a bundled model; {hint}")
    return Path(model)


def load_model(model: str | os.PathLike[str] = DEFAULT_MODEL) -> Model:
    """Open a bundled model by name, or a model file. A file that is not a sound genred model raises ModelError."""
    return read_model(locate_model(model), run_probe=True)


def inspect_model(model: str | os.PathLike[str]) -> Model:
    """For describing a model without running it, which could start a download."""
    return read_model(locate_model(model), run_probe=False)
