"""Settings together with their models, ready to be put into effect."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace

from ..errors import GenredError, ModelError, UsageError
from ..models.catalogue import DEFAULT_MODEL, load_model, locate_model, weights_of
from ..models.default import resolve_default
from .engine import LoadedModel
from .internal_errors import log_internal_error
from .settings import DaemonSettings


@dataclass(frozen=True)
class Loaded:
    settings: DaemonSettings
    models: dict[str, LoadedModel]

    def difference(self, before: "Loaded") -> dict[str, list[str]]:
        """The names of the streams that were added, removed and changed."""
        old, new = ({s.name: (s, each.models[s.model].stamp) for s in each.settings.streams} for each in (before, self))
        return {
            "added": sorted(new.keys() - old.keys()),
            "removed": sorted(old.keys() - new.keys()),
            "changed": sorted(name for name in old.keys() & new.keys() if old[name] != new[name]),
        }


def load(settings: DaemonSettings, before: Loaded | None = None) -> Loaded:
    """Open the models. With `before`, unchanged ones are reused, and a change that needs a restart is refused."""
    if before:
        _require_reloadable(before.settings, settings)
    if settings.keeping and not (before and before.settings.keep == settings.keep):
        settings.keeping.require_writable()
    # Neither a reload nor systemd's start timeout may wait for a download.
    fetch = not before and not _started_by_systemd()
    settings = _with_default_resolved(settings, fetch)
    models = {}
    for name in dict.fromkeys(stream.model for stream in settings.streams):
        try:
            status = locate_model(name).stat()
            stamp = status.st_ino, status.st_size, status.st_mtime_ns
            if before and (old := before.models.get(name)) and old.stamp == stamp:
                models[name] = old
            else:
                model = load_model(name, fetch=fetch)
                models[name] = LoadedModel(stamp, model, weights_of(model))
        except ModelError as error:
            # A usage error's exit code tells systemd not to restart a daemon whose configuration is wrong.
            raise UsageError(f"{settings.config}: {error}") if settings.config else error from None
    return Loaded(settings, models)


def _started_by_systemd() -> bool:
    """An ExecStartPre= command has no NOTIFY_SOCKET. INVOCATION_ID would not do, as desktop terminals inherit it."""
    return bool(os.environ.get("NOTIFY_SOCKET")) or os.environ.get("SYSTEMD_EXEC_PID") == str(os.getpid())


def _with_default_resolved(settings: DaemonSettings, fetch: bool) -> DaemonSettings:
    if all(stream.model != DEFAULT_MODEL for stream in settings.streams):
        return settings
    name = resolve_default(fetch=fetch)
    streams = [replace(stream, model=name) if stream.model == DEFAULT_MODEL else stream for stream in settings.streams]
    return replace(settings, streams=streams)


class Reload(threading.Thread):
    """Reads settings and models off the main loop. Once it has ended, it has either `loaded` or a `fault`."""

    def __init__(self, read_settings: Callable[[], DaemonSettings], before: Loaded) -> None:
        super().__init__(name="reload", daemon=True)
        self._read_settings, self._before = read_settings, before
        self.loaded: Loaded | None = None
        self.fault = ""
        self.start()

    def run(self) -> None:
        try:
            self.loaded = load(self._read_settings(), self._before)
        except Exception as error:
            self.fault = str(error) if isinstance(error, GenredError) else log_internal_error(error)


def _require_reloadable(old: DaemonSettings, new: DaemonSettings) -> None:
    # Client keys may be added. One that is taken away must also lose its connections, and only a restart ends those.
    if old.keys and new.keys and old.keys.allowed <= new.keys.allowed:
        new = replace(new, keys=replace(new.keys, allowed=old.keys.allowed))
    if fixed := [
        name for name in ("name", "bind", "keys", "metrics", "workers") if getattr(old, name) != getattr(new, name)
    ]:
        raise UsageError(f"a change of {' and '.join(fixed)} needs a restart")
