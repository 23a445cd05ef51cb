"""Finding and opening a model by its name or path."""

import os
from pathlib import Path

from ..errors import ModelError, suggest
from ..features.musicnn.weights import Tensors, WeightsError, hold_tensors, load_tensors
from .artifact import read_model
from .default import DEFAULT, resolve_default
from .model import Model

DEFAULT_MODEL = DEFAULT
_BUNDLED = Path(__file__).parent


def bundled_models() -> list[str]:
    return sorted(path.stem for path in _BUNDLED.glob("*.joblib"))


def locate_model(model: str | os.PathLike[str], *, fetch: bool = True) -> Path:
    """The file of a bundled model's name, or of a path."""
    if model == DEFAULT_MODEL:
        model = resolve_default(fetch=fetch)
    if isinstance(model, str) and model in bundled_models():
        return _BUNDLED / f"{model}.joblib"
    if not Path(model).is_file():
        hint = suggest(Path(model).stem, [DEFAULT_MODEL, *bundled_models()])
        raise ModelError(f"the model {os.fspath(model)!r} is neither a file nor a bundled model; {hint}")
    return Path(model)


def load_model(model: str | os.PathLike[str] = DEFAULT_MODEL, *, fetch: bool = True) -> Model:
    """Open a bundled model by name, or a model file. Without `fetch`, musicnn's weights are never downloaded.

    Raises ModelError for a file that is not an intact genred model, or whose weights cannot be had.
    """
    path = locate_model(model, fetch=fetch)
    try:
        if not fetch:
            weights_of(inspect_model(path))  # or else the probe would fetch them
        return read_model(path, run_probe=True)
    except WeightsError as error:
        raise ModelError(f"the model {os.fspath(model)} needs musicnn's weights, which {error.problem}") from None


def inspect_model(model: str | os.PathLike[str]) -> Model:
    """For describing a model without running it, which could start a download."""
    return read_model(locate_model(model, fetch=False), run_probe=False)


def weights_of(model: Model) -> Tensors:
    """What another process needs beside the model itself, for its `adopt_weights`."""
    return load_tensors(seconds=0) if model.front_end.needs_weights else {}


def adopt_weights(weights: Tensors) -> None:
    hold_tensors(weights)
