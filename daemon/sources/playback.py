"""Decoding bytes into an inlet."""

import io
import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import BinaryIO, TypeVar, cast

from ...audio.container import Readable, is_seekable
from ...audio.decode import Decoder
from ...common.units import HOP_SECONDS, Array
from ..inlet import BLOCK_HOPS, Inlet
from ..settings import SourceSettings

T = TypeVar("T")


class _Bytes:
    """What PyAV reads. It gives up the turn while it waits, and keeps exceptions out of FFmpeg's C frames."""

    def __init__(self, readable: Readable, inlet: Inlet) -> None:
        self._readable = readable
        self._turn = inlet.turn
        self.errors: list[Exception] = []

    def read(self, size: int, /) -> bytes:
        return self._wait(b"", self._readable.read, size)

    def seekable(self) -> bool:
        return is_seekable(self._readable)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._wait(-1, cast(BinaryIO, self._readable).seek, offset, whence) if offset >= 0 or whence else -1

    def tell(self) -> int:
        return cast(BinaryIO, self._readable).tell()

    def _wait(self, failure: T, call: Callable[..., T], *arguments: int) -> T:
        if self.errors:
            return failure
        try:
            return self._turn.wait_for(call, *arguments)
        except Exception as error:
            self.errors.append(error)
            return failure


class Playback:
    """Plays one readable after another as one stream.

    Audio that is all there, `recorded`, plays in real time if the source is paced, and otherwise in large blocks.
    It goes on from where an earlier engine had got to.
    """

    def __init__(self, source: SourceSettings, inlet: Inlet, *, recorded: bool, decoder: Decoder | None = None) -> None:
        hops_at_once = BLOCK_HOPS if recorded and not source.paced else 1
        self.decoder = decoder or Decoder(hops_at_once=hops_at_once, channel=source.channel, pcm=source.pcm)
        self._inlet = inlet
        self._paced = recorded and source.paced
        self._due = 0.0
        self._is_abandoned = False
        if not recorded:
            inlet.hops_to_skip = 0

    def play(self, readable: Readable) -> None:
        """Until the bytes end. Raises AudioError if they are not audio, and whatever `readable` raised."""
        data = _Bytes(readable, self._inlet)
        try:
            self.deliver(self.decoder.decode(data))
        finally:
            if data.errors:
                self.finish()
                # Taken out, since its traceback leads back here and the cycle would keep the decoder alive.
                raise data.errors.pop() from None

    def finish(self) -> None:
        self.deliver(self.decoder.finish())

    def abandon(self) -> None:
        """Throw away what the decoder still holds."""
        self._is_abandoned = True

    def deliver(self, blocks: Generator[Array, None, None]) -> None:
        """Run one of the decoder's generators."""
        inlet, decoder = self._inlet, self.decoder
        with inlet.turn, closing(blocks):
            for hops in blocks:
                if skipped := min(inlet.hops_to_skip, len(hops)):
                    inlet.delivered += skipped
                    inlet.hops_to_skip -= skipped
                inlet.errors += decoder.bad_packets
                decoder.bad_packets = 0
                if skipped < len(hops) and not self._is_abandoned:
                    inlet.turn.wait_for(self._pace if self._paced else inlet.put, hops[skipped:])

    def _pace(self, hops: Array) -> None:
        for hop in hops:
            now = time.monotonic()
            self._due = HOP_SECONDS + (self._due if self._due > now - self._inlet.patience else now)
            self._inlet.sleep(self._due - now)
            self._inlet.put(hop[None])
