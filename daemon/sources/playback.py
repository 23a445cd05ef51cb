"""Decoding bytes into an inlet."""

import io
import time
from collections.abc import Callable, Iterator
from typing import BinaryIO, TypeVar, cast

from ...audio.container import Readable, open_container
from ...audio.decode import FILE_HOPS, Decoder, read_packets
from ...units import HOP_SECONDS, Array
from ..inlet import Inlet
from ..settings import SourceSettings

T = TypeVar("T")


class _Bytes:
    """What PyAV reads. It gives up the turn while it waits, and keeps exceptions out of FFmpeg's C frames."""

    def __init__(self, readable: Readable, inlet: Inlet) -> None:
        self._readable = readable
        self._turn = inlet.turn
        self.error: Exception | None = None

    def read(self, size: int, /) -> bytes:
        return self._wait(b"", self._readable.read, size)

    def seekable(self) -> bool:
        return hasattr(self._readable, "seek") and cast(BinaryIO, self._readable).seekable()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._wait(-1, cast(BinaryIO, self._readable).seek, offset, whence) if offset >= 0 or whence else -1

    def tell(self) -> int:
        return cast(BinaryIO, self._readable).tell()

    def _wait(self, failure: T, call: Callable[..., T], *arguments: int) -> T:
        if self.error:
            return failure
        self._turn.release()
        try:
            return call(*arguments)
        except Exception as error:
            self.error = error
            return failure
        finally:
            self._turn.acquire()


class Playback:
    """Plays one container after another as one stream. With `paced`, it does so in real time."""

    def __init__(self, source: SourceSettings, inlet: Inlet, *, paced: bool = False, prompt: bool = True) -> None:
        self.decoder = Decoder(hops_at_once=1 if prompt or paced else FILE_HOPS)
        self._inlet = inlet
        self._paced = paced
        self._due = 0.0

    def play(self, readable: Readable) -> None:
        """Until the bytes end. Raises AudioError if they are not audio, and whatever `readable` raised."""
        data = _Bytes(readable, self._inlet)
        try:
            with self._inlet.turn, open_container(data) as container:
                self._deliver(self.decoder.decode(read_packets(container)))
        finally:
            if data.error:
                raise data.error from None

    def finish(self) -> None:
        with self._inlet.turn:
            self._deliver(self.decoder.finish())

    def _deliver(self, blocks: Iterator[Array]) -> None:
        for hops in blocks:
            self._inlet.errors += self.decoder.bad_packets
            self.decoder.bad_packets = 0
            self._inlet.turn.release()
            try:
                if self._paced:
                    self._pace(hops)
                else:
                    self._inlet.put(hops)
            finally:
                self._inlet.turn.acquire()

    def _pace(self, hops: Array) -> None:
        for hop in hops:
            now = time.monotonic()
            self._due = HOP_SECONDS + (self._due if self._due > now - self._inlet.patience else now)
            self._inlet.sleep(self._due - now)
            self._inlet.put(hop[None])
