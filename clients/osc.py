"""Open Sound Control over UDP."""

import socket
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from pythonosc.osc_message_builder import OscMessageBuilder

from ..common.addresses import split_address
from ..common.figures import Described
from ..common.text import printable
from ..errors import UsageError
from ..protocol import QUIETEST_DB, Track
from .board import Board, Key, Row
from .names import slug
from .notices import Message


def _descriptors(music: Described) -> Iterator[tuple[str, float]]:
    """Null is 0, since few receivers take OSC's nil."""
    yield "tempo", music.tempo or 0
    yield "energy", music.energy or 0
    yield "valence", music.valence or 0


def _track_values(track: Track) -> Iterator[tuple[str, str | float]]:
    """`ended` comes last, so that a patch which it triggers has the rest."""
    yield "track/genre", track.genre or "none"
    yield "track/confidence", track.confidence or 0
    yield "track/title", track.title or "none"
    yield from ((f"track/{name}", value) for name, value in _descriptors(track))
    yield "track/seconds", track.end - track.start
    yield "track/cut", track.cut
    yield "track/ended", track.track


class OscSender:
    """Sends each stream's whole state at each update, since UDP may lose any packet and a receiver may start late."""

    def __init__(self, target: str, *, with_daemon: bool) -> None:
        host, port = split_address(target)
        try:
            found = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)
        except (OSError, UnicodeError):
            raise UsageError(f"cannot resolve {host!r}; give the OSC receiver as HOST:PORT") from None
        first = min(found)  # IPv4 first: few OSC programs listen on anything else
        self._address = first[4]
        self._socket = socket.socket(first[0], socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        self._with_daemon = with_daemon
        self._board = Board()
        self._sent: dict[Key, tuple[str, set[str]]] = {}

    def update(self, messages: Sequence[Message]) -> None:
        touched = self._board.update(messages)
        for track in self._board.ended:
            self._send((track.daemon, track.stream), _track_values(track))
        for key in touched:
            row = self._board.rows.get(key) or Row(*key, health="removed")
            self._send(key, self._values(key, row))
            if row.health == "removed":
                del self._sent[key]

    def _send(self, key: Key, values: Iterable[tuple[str, str | float]]) -> None:
        root = "/".join(("/genred", *map(slug, key if self._with_daemon else key[1:])))
        for address, value in values:
            message = OscMessageBuilder(f"{root}/{address}")
            message.add_arg(printable(value) if isinstance(value, str) else float(value))
            with suppress(OSError):  # the network may come back
                self._socket.sendto(message.build().dgram, self._address)

    def _values(self, key: Key, row: Row) -> Iterator[tuple[str, str | float]]:
        label, scored = self._sent.get(key, ("", set()))
        levels = {f"score/{slug(genre)}": score for genre, score in row.scores.items()}
        levels |= {f"tag/{slug(tag.replace(' ', '_'))}": value for tag, value in row.tags.items()}
        self._sent[key] = row.label, set(levels)
        yield "state", row.state or "none"
        yield "genre", row.genre or "none"
        yield "confidence", row.confidence or 0
        yield from _descriptors(row)
        yield "level", QUIETEST_DB if row.level_db is None else row.level_db
        # A fader must not stay up when its score or tag is gone.
        yield from (dict.fromkeys(scored, 0.0) | levels).items()
        if row.label != label:
            yield "change", row.label
