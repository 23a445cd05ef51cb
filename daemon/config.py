"""The TOML configuration file."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Strict

from ..common.keys import ServerKeys
from ..common.validation import read_toml, validate
from ..errors import UsageError
from ..models.catalogue import DEFAULT_MODEL, bundled_models
from .settings import stream_settings

_LARGEST_SECRET = 8192


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class _Secret(_Table):
    """Literal text, or the environment variable or file to read it from."""

    value: str | None = None
    env: str | None = None
    file: str | None = None

    def read(self, folder: Path) -> str:
        if [self.value, self.env, self.file].count(None) != 2:
            raise UsageError("a secret is text, or a table with one of env and file")
        if self.env is not None:
            if not os.environ.get(self.env):
                raise UsageError(f"the environment variable {self.env} is not set")
            return os.environ[self.env]
        if self.file is None:
            return self.value or ""
        try:
            with _path(folder, self.file).open(encoding="utf-8-sig") as file:
                return file.read(_LARGEST_SECRET).strip("\r\n")
        except (OSError, ValueError) as error:
            raise UsageError(f"cannot read {self.file}: {getattr(error, 'strerror', 'it is not text')}") from None


Secret = Annotated[_Secret, BeforeValidator(lambda value: value if isinstance(value, dict) else {"value": value})]
# pydantic would take true for 1.
_NOT_A_FLAG = BeforeValidator(lambda value: str(value) if isinstance(value, bool) else value)
Number = Annotated[float, _NOT_A_FLAG]
Count = Annotated[int, _NOT_A_FLAG]
Several = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class _Defaults(_Table):
    model: str | None = None
    window: Number | None = None
    steadiness: Number | None = None
    silence_db: Number | None = None
    silence_seconds: Number | None = None
    ca_file: str | None = None
    title_encoding: str | None = None
    headers: dict[str, Secret] | None = None


class _Stream(_Defaults):
    source: Secret
    username: Secret | None = None
    password: Secret | None = None
    channel: Count | None = None
    pcm: str | None = None


class _File(_Table):
    name: str | None = None
    bind: Several | None = None
    key: str | None = None
    allow: Several = []
    insecure: bool | None = None
    metrics: str | None = None
    workers: Count | None = None
    keep: Annotated[str, Strict()] | None = None
    keep_mb: Number | None = None
    defaults: _Defaults = _Defaults()
    streams: dict[str, _Stream] = {}


def _path(folder: Path, text: str) -> Path:
    """Relative to the file. Variables are expanded, for systemd's $CREDENTIALS_DIRECTORY."""
    return folder / os.path.expanduser(os.path.expandvars(text))


def _given(table: BaseModel) -> dict[str, Any]:
    return {name: value for name, value in table if value is not None}


def read_config(path: Path, overrides: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """DaemonSettings' fields, and the defaults for further streams. `overrides` outrank only [defaults]."""
    written = read_toml(path)
    _refuse_misplaced_keys(written, path)
    file = validate(_File, written, str(path))
    folder = path.absolute().parent
    try:
        defaults = _resolved(file.defaults, folder) | overrides
    except UsageError as error:
        raise UsageError(f"{path}: defaults: {error}") from None
    streams = []
    for name, table in file.streams.items():
        try:
            values = _resolved(table, folder)
            values["headers"] = (*defaults.get("headers", ()), *values.get("headers", ()))
            if "password" in values and "username" not in values:
                raise UsageError("a password needs a username")
            values["location"] = values.pop("source").strip()
            stream = stream_settings(defaults | values | {"name": name, "endless": True})
        except UsageError as error:
            raise UsageError(f"{path}: streams.{name}: {error}") from None
        if stream.source.kind == "file":
            if table.source.value is None and not _path(folder, stream.source.location).parent.is_dir():
                raise UsageError(
                    f"{path}: streams.{name}: the source is not a URL, mic, or a file in a folder that exists"
                )
            stream = replace(stream, source=replace(stream.source, location=str(_path(folder, stream.source.location))))
        streams.append(stream)
    fields = {key: value for key, value in _given(file).items() if key not in ("key", "allow", "defaults")}
    if file.keep is not None:
        fields["keep"] = _keep_folder(path, file.keep)
    keys = ServerKeys.read(_path(folder, file.key) if file.key else None, [_path(folder, text) for text in file.allow])
    return fields | {"streams": streams, "keys": keys, "config": path.absolute()}, defaults


def _refuse_misplaced_keys(written: dict[str, Any], path: Path) -> None:
    """pydantic would only call them unknown."""
    if misplaced := written.keys() & _Stream.model_fields.keys():
        key = min(misplaced)
        place = "[defaults] or [streams.NAME]" if key in _Defaults.model_fields else "[streams.NAME]"
        raise UsageError(f"{path}: {key} belongs under {place}")
    tables = written.get("streams", {})
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise UsageError(f'{path}: write each stream as a table [streams.NAME] with source = "..."')
    for section in (written.get("defaults"), *tables.values()):
        if isinstance(section, dict) and (misplaced := section.keys() & {"keep", "keep_mb"}):
            raise UsageError(f"{path}: {min(misplaced)} belongs at the top of the file, before any [table]")


def _keep_folder(config: Path, text: str) -> Path:
    """The daemon creates this folder, so a mistyped path would cause no error later."""
    if not text.strip() or not text.isprintable():
        raise UsageError(f"{config}: keep must name a folder; leave it out to keep no excerpts")
    if unset := re.search(r"\$\{?(\w+)", os.path.expandvars(text)):
        raise UsageError(f"{config}: keep: the environment variable {unset[1]} is not set")
    return _path(config.absolute().parent, text.strip())


def _resolved(table: _Defaults, folder: Path) -> dict[str, Any]:
    """A table's values, with its secrets read and its paths made absolute."""
    values = {key: value.read(folder) if isinstance(value, _Secret) else value for key, value in _given(table).items()}
    if table.headers is not None:
        values["headers"] = tuple((name, value.read(folder)) for name, value in table.headers.items())
    names = [DEFAULT_MODEL, *bundled_models()]
    keys = [key for key in ("model", "ca_file") if key in values and values[key] not in names]
    return values | {key: str(_path(folder, values[key])) for key in keys}
