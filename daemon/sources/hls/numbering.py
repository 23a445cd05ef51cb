"""Recognising the same segments in two loads of a live playlist, by their addresses."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from .playlists import MediaPlaylist, Segment


def without_query(address: str) -> str:
    """A query may hold a token that differs from one load to the next."""
    return address.partition("?")[0]


def is_replaced(old: MediaPlaylist, new: MediaPlaylist) -> bool:
    """Whether the same playlist now lists none of the same segments."""
    if without_query(old.base) != without_query(new.base):
        return False
    listed = {(segment.number, _path(segment)) for segment in old.segments}
    return bool(listed) and listed.isdisjoint((segment.number, _path(segment)) for segment in new.segments)


def numbered_after(old: Sequence[Segment], new: Sequence[Segment]) -> list[Segment]:
    """The segments of a playlist without EXT-X-MEDIA-SEQUENCE, numbered as they were in the `old` load.

    RFC 8216 6.2.2 requires that tag of a server that removes segments, but some leave it out. If the two loads have
    no segment in common, the new one follows on from the old.
    """
    first = _first_number(old, new) if old else 0
    return [replace(segment, number=number) for number, segment in enumerate(new, first)]


def _first_number(old: Sequence[Segment], new: Sequence[Segment]) -> int:
    if [segment.media for segment in old] == [segment.media for segment in new[: len(old)]]:
        return old[0].number
    identities: list[Callable[[Segment], Hashable]] = [lambda segment: segment.media]
    if len(old) > 1:  # with one segment, a new query may be a new segment as well as a new token
        identities.append(_path)
    for identity in identities:
        # What is listed twice, such as a jingle, cannot show how far the playlist has moved.
        counts = Counter(map(identity, old))
        numbers = {identity(segment): segment.number for segment in old if counts[identity(segment)] == 1}
        for position, segment in enumerate(new):
            if identity(segment) in numbers:
                return numbers[identity(segment)] - position
    return old[-1].number + 1


def _path(segment: Segment) -> Hashable:
    return without_query(segment.media.address), segment.media.span
