"""The command line's sources and options, joined with the configuration file's."""

import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import UsageError
from .settings import DaemonSettings, SourceSettings, StreamSettings, fields_of, stream_settings

_NAMED = re.compile(r"([A-Za-z0-9_-]+)=(.*)", re.DOTALL)
_LONGEST_DERIVED_NAME = 56


def assemble(sources: Sequence[str], config: Path | None, options: dict[str, Any]) -> DaemonSettings:
    """`options` are those given on the command line. They outrank the file's, except for a stream's own."""
    daemon = fields_of(DaemonSettings, options)
    stream = {name: value for name, value in options.items() if name not in daemon}
    from_file: dict[str, Any] = {"streams": []}
    if config:
        from .config import read_config  # pydantic is slow to import

        from_file, stream = read_config(config, stream)
    taken = [configured.name for configured in from_file["streams"]]
    added = parse_sources(sources or ([] if config else ["mic"]), stream_settings(stream), taken)
    for each in added:
        each.source.require_present()
    if not taken and not added:
        raise UsageError(f"{config} lists no streams; add a [streams.NAME] table with a source")
    from_file["streams"] += added
    if "keep_mb" in daemon and "keep" not in from_file | daemon:
        raise UsageError("--keep-mb limits the excerpts, but none are kept; add --keep DIR")
    return DaemonSettings(**from_file | daemon)


def parse_header(text: str) -> tuple[str, str]:
    name, colon, value = text.partition(":")
    if not colon or value.startswith("//"):
        raise UsageError("a header is written like 'Referer: https://example.org/'")
    return name.strip(), value.strip()


def parse_sources(
    arguments: Sequence[str], defaults: StreamSettings, taken: Sequence[str] = ()
) -> list[StreamSettings]:
    """Streams from `SOURCE` and `name=SOURCE` arguments. Derived names that clash are numbered in order."""
    split = [
        named.groups() if (named := _NAMED.fullmatch(text)) and not os.path.exists(text) else ("", text)
        for text in arguments
    ]
    names = {*taken, *(name for name, _ in split)}
    streams = []
    for name, location in split:
        source = replace(defaults.source, location=location)
        if not name:
            name = stem = _derived_name(source)
            number = 1
            while name in names:
                number += 1
                name = f"{stem}-{number}"
            names.add(name)
        streams.append(replace(defaults, name=name, source=source))
    return streams


def _derived_name(source: SourceSettings) -> str:
    text = {"stdin": "stdin", "file": Path(source.location).stem}.get(source.kind, source.shown)
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub("[^A-Za-z0-9_]+", "-", plain)[:_LONGEST_DERIVED_NAME].strip("-") or "stream"
