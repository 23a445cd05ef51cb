"""TOML files checked by pydantic, with errors of one line. Recipes and the daemon's configuration use this."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ..errors import UsageError, suggest

MAX_BYTES = 4 << 20
Checked = TypeVar("Checked", bound=BaseModel)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is larger than {MAX_BYTES >> 20} MB, which is too large for settings")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None


def validate(shape: type[Checked], values: dict[str, Any], where: str) -> Checked:
    """`values` as a `shape`. The error never quotes a text value, which may be a secret."""
    try:
        return shape.model_validate(values)
    except ValidationError as errors:
        # A misspelt key also shows up as a missing one, and the misspelling says more.
        error = min(errors.errors(), key=lambda error: error["type"] == "missing")
    location = error["loc"]
    key = ".".join(_written_keys(values, location))
    if error["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        problem = f"unknown setting {key!r}; {suggest(str(location[-1]), _keys_at(shape, location[:-1]))}"
    elif error["type"] == "union_tag_invalid":
        kinds = [kind.strip(" '") for kind in error["ctx"]["expected_tags"].split(",")]
        problem = f"unknown {key}.kind {error['ctx']['tag']!r}; {suggest(error['ctx']['tag'], kinds)}"
    elif error["type"] in ("missing", "union_tag_not_found"):
        problem = f"{key}{'' if error['type'] == 'missing' else '.kind'} is missing"
    else:
        message = error["msg"].removeprefix("Value error, ")
        value = f", not {error['input']!r}" if isinstance(error["input"], int | float) and "not" not in message else ""
        problem = f"{key}{': ' if key else ''}{message[0].lower()}{message[1:]}{value}"
    raise UsageError(f"{where}: {problem}")


def _written_keys(values: Any, location: tuple[int | str, ...]) -> Iterator[str]:
    """The location without the union tags that pydantic adds."""
    for part in location:
        if isinstance(values, dict) and part not in values and values.get("kind") == part:
            continue
        yield str(part)
        values = values.get(part) if isinstance(values, dict) else None


def _keys_at(shape: type[BaseModel], location: tuple[int | str, ...]) -> list[str]:
    """The keys that the table at `location` may have."""
    root = shape.model_json_schema()

    def resolved(schema: Any) -> Any:
        schema = schema.get("anyOf", [schema])[0]
        return root["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema

    schema = root
    for part in location:
        if "discriminator" in schema:
            schema = resolved({"$ref": schema["discriminator"]["mapping"][part]})
        else:
            schema = resolved(schema.get("properties", {}).get(part) or schema["additionalProperties"])
    return list(schema["properties"])
