"""Files that follow on from one another, as one stream."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import av

from ..common.units import Array
from ..errors import AudioError
from .container import open_file
from .decode import Decoder, require_usable


def joined_hops(paths: Sequence[Path]) -> Iterator[Array]:
    """Like `file_hops`. Decoded apart, each file would lose its last part of a hop, and time would slip."""
    for path in paths:  # a mistyped name shows before hours of audio are decoded
        with _naming(path):
            open_file(path).close()
    decoder, count = Decoder(), 0
    for path in paths:
        with _naming(path), open_file(path) as file:
            decoder.frames = 0
            for hops in decoder.decode(file):
                count += len(hops)
                yield hops
            if not decoder.frames:
                raise AudioError("it holds no audio that can be decoded")
    with _naming(*paths):
        for hops in decoder.finish():
            count += len(hops)
            yield hops
        require_usable(decoder, count)


@contextmanager
def _naming(*paths: Path) -> Iterator[None]:
    try:
        yield
    except (AudioError, OSError, av.FFmpegError, ValueError, RuntimeError) as error:
        cause = error if isinstance(error, AudioError) else f"it cannot be decoded: {error}"
        raise AudioError(f"{', '.join(map(str, paths))}: {cause}") from None
