"""A real daemon that plays the synthetic programme."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ..daemon.service import Daemon
from ..daemon.settings import DaemonSettings, SourceSettings, StreamSettings
from .programme import write_programme


class Demo(NamedTuple):
    endpoint: str
    contents: list[tuple[float, str]]
    thread: threading.Thread


@contextmanager
def demo_daemon(model: str, *, paced: bool, repeats: int = 1) -> Iterator[Demo]:
    """It takes a free port, so as not to meet a daemon in service, and starts to play when someone subscribes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "demo.wav"
        contents = write_programme(path, repeats=repeats)
        stream = StreamSettings(name="demo", source=SourceSettings(location=str(path), paced=paced), model=model)
        daemon = Daemon(lambda: DaemonSettings(streams=[stream], bind=["tcp://127.0.0.1:*"], wait_for_subscriber=True))
        thread = threading.Thread(target=daemon.run, name="daemon")
        thread.start()
        try:
            yield Demo(daemon.endpoints[0], contents, thread)
        finally:
            daemon.stop()
            thread.join()
