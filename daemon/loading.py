"""Settings together with their models, ready to be put into effect."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace

from ..errors import GenredError, ModelError, UsageError
from ..models.catalogue import load_model, locate_model
from .engine import LoadedModel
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
    models = {}
    for name in dict.fromkeys(stream.model for stream in settings.streams):
        try:
            status = locate_model(name).stat()
            stamp = status.st_ino, status.st_size, status.st_mtime_ns
            old = before.models.get(name) if before else None
            models[name] = old if old and old.stamp == stamp else LoadedModel(stamp, load_model(name))
        except ModelError as error:
            # Starting again cannot cure a configuration, and the exit code tells systemd so.
            raise UsageError(f"{settings.config}: {error}") if settings.config else error from None
    return Loaded(settings, models)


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
            self.fault = str(error) if isinstance(error, GenredError) else f"internal error ({type(error).__name__})"


def _require_reloadable(old: DaemonSettings, new: DaemonSettings) -> None:
    if old.keys and new.keys and old.keys.allowed <= new.keys.allowed:
        new = replace(new, keys=replace(new.keys, allowed=old.keys.allowed))
    # A key that is taken away must also lose its open connections, and only a restart ends those.
    if fixed := [
        name for name in ("name", "bind", "keys", "metrics", "workers") if getattr(old, name) != getattr(new, name)
    ]:
        raise UsageError(f"a change of {' and '.join(fixed)} needs a restart")
