"""Where an HLS stream has got to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # m3u8 is slow to import, and every URL source has a Progress
    from .playlists import Segment


@dataclass
class Progress:
    """It outlasts a reconnection, so that no segment is played twice.

    `next` is a segment's number in the finite playlist at `recording`, or in the live stream if that is empty.
    `variant` counts the variants that were given up. `listed` is the last load of a live playlist without numbers.
    """

    next: int | None = None
    recording: str = ""
    variant: int = 0
    listed: "Sequence[Segment]" = ()
