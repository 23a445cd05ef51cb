"""Recipes: which front end, projection, quantiser and scorer to fit, and their settings."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self, get_type_hints

from pydantic import Field, TypeAdapter, ValidationError, model_validator

from ..common.validation import read_toml, validate
from ..errors import UsageError, suggest
from ..features.front_ends import FrontEnd
from ..models.default import DEFAULT, resolve_default
from .data.augment import Augment
from .parts.encoder import Encoder
from .parts.lvq import Olvq1
from .parts.mixtures import GenreMixtures
from .parts.plsa import PlsaScorer
from .parts.pooling import MeanOfRows
from .parts.projections import Raw, Standard
from .parts.templates import SumScorer, TemplateScorer, VoteScorer
from .parts.tree import TreeCells
from .parts.window_network import NetworkScorer
from .parts.words import KMeansWords
from .settings import Settings

DEFAULT_RECIPE = DEFAULT
_BUILT_IN = Path(__file__).parent / "recipes"


class Fitting(Settings):
    """`sample_rows` bounds memory. `calibration_folds` of 0 calibrates on the training clips, which flatters."""

    seed: int = Field(0, ge=0, lt=2**31)
    sample_rows: int = Field(200_000, ge=100, le=5_000_000)
    calibration_folds: int = Field(3, ge=0, le=20)


class Recipe(Settings):
    name: str = Field(min_length=1, max_length=100)
    front_end: Annotated[FrontEnd, Field(discriminator="kind")]
    projection: Annotated[Raw | Standard | Encoder, Field(discriminator="kind")] = Standard(kind="standard")
    quantiser: Annotated[KMeansWords | TreeCells | Olvq1 | GenreMixtures | MeanOfRows, Field(discriminator="kind")]
    scorer: Annotated[PlsaScorer | TemplateScorer | VoteScorer | SumScorer | NetworkScorer, Field(discriminator="kind")]
    augment: Augment = Augment()
    fitting: Fitting = Fitting()

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        gives = f"the quantiser {self.quantiser.kind} gives {self.quantiser.output}"
        if self.scorer.kind == "network":
            return self
        if self.quantiser.output == "means":
            raise ValueError(f"{gives} of rows, which only one scorer can use; set scorer.kind=network")
        if self.quantiser.output == "histogram" and self.scorer.kind == "sum":
            raise ValueError(f"{gives} counts, which the scorer sum cannot use; choose plsa, templates or vote")
        if self.quantiser.output != "histogram" and self.scorer.kind != "sum":
            other = ", or quantiser.output=histogram" if self.quantiser.kind == "olvq1" else ""
            raise ValueError(f"{gives} for each genre, not a histogram; set scorer.kind=sum{other}")
        return self

    def changed(self, changes: Mapping[str, Any]) -> "Recipe":
        """A copy with other values. A key is `section.setting`, or a setting that only one section has."""
        values = self.model_dump()
        # A new kind starts from its own defaults, so kinds go first.
        for key, value in sorted(changes.items(), key=lambda change: not change[0].endswith(".kind")):
            section, setting = self._resolve(key, values)
            if setting == "kind" and value != values[section].get("kind"):
                values[section] = _defaults(section, value)
            values[section][setting] = value
        return validate(Recipe, values, f"recipe {self.name}")

    def _resolve(self, key: str, values: dict[str, Any]) -> tuple[str, str]:
        sections = [name for name, section in values.items() if isinstance(section, dict)]
        section, _, setting = key.rpartition(".")
        if section:
            if section not in sections:
                raise UsageError(f"unknown section {section!r} in {key!r}; {suggest(section, sections)}")
            return section, setting
        owners = [name for name in sections if setting in values[name]]
        if len(owners) > 1:
            raise UsageError(f"{key!r} is in several sections; write {' or '.join(f'{name}.{key}' for name in owners)}")
        if not owners:
            known = {setting for name in sections for setting in values[name]}
            raise UsageError(f"recipe {self.name} has no setting {key!r}; {suggest(key, known)}")
        return owners[0], setting


def _defaults(section: str, kind: Any) -> dict[str, Any]:
    adapter = TypeAdapter(get_type_hints(Recipe)[section])
    try:
        return dict(adapter.dump_python(adapter.validate_python({"kind": kind})))
    except ValidationError:  # validating the whole recipe will name the fault
        return {}


def built_in_recipes() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.toml"))


def load_recipe(recipe: str = DEFAULT_RECIPE, changes: Iterable[str] = ()) -> Recipe:
    """A built-in recipe or a TOML file, with `key=value` changes."""
    if recipe == DEFAULT_RECIPE:
        recipe = resolve_default()
    path = _BUILT_IN / f"{recipe}.toml" if recipe in built_in_recipes() else Path(recipe)
    if not path.is_file():
        hint = suggest(recipe, [DEFAULT_RECIPE, *built_in_recipes()])
        raise UsageError(f"the recipe {recipe!r} is neither a file nor built in; {hint}")
    loaded = validate(Recipe, {"name": path.stem} | read_toml(path), f"recipe {recipe}")
    return loaded.changed({key: parse_value(value) for key, value in map(split_setting, changes)})


def split_setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise UsageError(f"a setting is written key=value, not {text!r}")
    return key.strip(), value.strip()


def parse_value(text: str) -> Any:
    """A TOML value; anything else is text, so that words need no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
