"""uv's choice of package index, in pip's terms. uv cannot download a wheel without installing it."""

import os
import re
import sys
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

Table = dict[str, Any]


def pip_variables() -> dict[str, str]:
    """PIP_* variables for an environment that uv made; for any other, none."""
    # Settings that uv itself would refuse are left for it to report.
    with suppress(OSError, ValueError, TypeError, LookupError, AttributeError):
        if re.search(r"^uv *=", Path(sys.prefix, "pyvenv.cfg").read_text(), re.MULTILINE):
            return _translate([_from_variables(), *_from_files()])
    return {}


def _translate(tables: list[Table]) -> dict[str, str]:
    """`tables` are in the form of uv.toml, and the first outranks the rest."""
    defaults, extras, links = [], [], []
    for table in tables:
        for index in table.get("index", []):
            if index.get("default"):
                defaults.append(_with_login(index))
            elif not index.get("explicit"):
                extras.append(_with_login(index))
        defaults.append(table.get("index-url", ""))
        extras += table.get("extra-index-url", [])
        links += table.get("find-links", [])
    offline = any(table.get("offline") or table.get("no-index") for table in tables)
    variables = {
        "PIP_INDEX_URL": next(filter(None, defaults), ""),
        "PIP_EXTRA_INDEX_URL": " ".join(extras),
        "PIP_FIND_LINKS": " ".join(links),
        "PIP_NO_INDEX": "1" if offline else "",
    }
    return {name: str(value) for name, value in variables.items() if value}


def _with_login(index: Table) -> str:
    prefix = "UV_INDEX_" + re.sub(r"\W", "_", index.get("name", "")).upper()
    user, password = (quote(os.environ.get(f"{prefix}_{part}", ""), safe="") for part in ("USERNAME", "PASSWORD"))
    url: str = index["url"]
    return url.replace("://", f"://{user}:{password}@", 1) if user or password else url


def _from_variables() -> Table:
    def indexes(variable: str, **flags: bool) -> list[Table]:
        found = re.findall(r"(?:([\w.-]+)=)?(\S+)", os.environ.get(variable, ""))
        return [{"name": name, "url": url, **flags} for name, url in found]

    return {
        "index": indexes("UV_DEFAULT_INDEX", default=True) + indexes("UV_INDEX"),
        "index-url": os.environ.get("UV_INDEX_URL", ""),
        "extra-index-url": os.environ.get("UV_EXTRA_INDEX_URL", "").split(),
        "find-links": os.environ.get("UV_FIND_LINKS", "").replace(",", " ").split(),
        "offline": _is_on("UV_OFFLINE"),
    }


def _from_files() -> list[Table]:
    project = Path(sys.prefix).parent
    user = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    system = [*(os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"), "/etc"]
    paths = [project / "uv.toml", project / "pyproject.toml", *(Path(each, "uv/uv.toml") for each in (user, *system))]
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        paths = [Path(chosen)]
    elif _is_on("UV_NO_CONFIG"):
        paths = []
    tables = []
    for path in paths:
        with suppress(OSError, ValueError):
            table = tomllib.loads(path.read_text())
            if path.name == "pyproject.toml":
                table = table.get("tool", {}).get("uv", {})
            tables += [table.get("pip", {}), table]
    return tables


def _is_on(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "true", "yes", "on")
