from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..text import printable
from . import options

if TYPE_CHECKING:
    from ..models.model import Model

model = typer.Typer(help="List and describe models.")


@model.command("list")
def list_models() -> None:
    """List the bundled models."""
    from ..models.artifact import bundled_models, load_model

    for name in bundled_models():
        print(f"{name:<10} {', '.join(load_model(name).labels)}")


@model.command()
def info(
    name: Annotated[str | None, typer.Argument(metavar="[M]", help="A model file or a bundled model's name.")] = None,
    as_json: options.Json = False,
) -> None:
    """Show a model's genres, recipe, training data and measured accuracy."""
    import json

    from ..models.artifact import DEFAULT_MODEL, load_model, locate_model

    path = locate_model(name or DEFAULT_MODEL)
    loaded = load_model(path)
    notes = {key: getattr(loaded, key) for key in ("name", "labels", "recipe", "trained_on", "measured")}
    print(json.dumps(notes, default=repr) if as_json else describe(loaded, path))


def describe(loaded: "Model", path: Path) -> str:
    lines = [
        ("model", f"{loaded.name} ({path}, {path.stat().st_size / 1e6:.1f} MB)"),
        ("genres", ", ".join(loaded.labels)),
    ]
    notes = {"recipe" if key == "name" else key: value for key, value in loaded.recipe.items()}
    lines += [(str(key), _flat(value)) for key, value in (notes | loaded.trained_on | loaded.measured).items()]
    return "\n".join(printable(f"{key.replace('_', ' ') + ':':<14} {value}") for key, value in lines)


def _flat(value: object) -> str:
    return ", ".join(f"{key}={item}" for key, item in value.items()) if isinstance(value, dict) else str(value)
