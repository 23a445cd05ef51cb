"""Open Sound Control over UDP."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pythonosc.osc_message_builder import OscMessageBuilder

from ..addresses import split_address
from ..errors import UsageError
from ..text import printable
from .board import Board, Key, Row
from .names import slug
from .notices import Message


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
        for key in self._board.update(messages):
            row = self._board.rows.get(key) or Row(*key, health="removed")
            root = "/".join(("/genred", *map(slug, key if self._with_daemon else key[1:])))
            for address, value in self._values(key, row):
                message = OscMessageBuilder(f"{root}/{address}")
                message.add_arg(printable(value) if isinstance(value, str) else float(value))
                with suppress(OSError):  # the network may come back
                    self._socket.sendto(message.build().dgram, self._address)
            if row.health == "removed":
                del self._sent[key]

    def _values(self, key: Key, row: Row) -> Iterator[tuple[str, str | float]]:
        label, scored = self._sent.get(key, ("", set()))
        levels = {f"score/{slug(genre)}": score for genre, score in row.scores.items()}
        levels |= {f"tag/{slug(tag.replace(' ', '_'))}": value for tag, value in row.tags.items()}
        self._sent[key] = row.label, set(levels)
        yield "state", row.state or "none"
        yield "genre", row.genre or "none"
        yield "confidence", row.confidence or 0
        yield "level", -120 if row.level_db is None else row.level_db
        # A fader must not stay up when its score or tag is gone.
        yield from (dict.fromkeys(scored, 0.0) | levels).items()
        if row.label != label:
            yield "change", row.label
