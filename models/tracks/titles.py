"""What titles say about a station's tracks. They come early or late, rotate with slogans, repeat, and go stale."""

import math
import re
from collections import Counter, deque
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

REACH_HOPS = 45
"""A title changes within 20 s of its track, and a boundary is placed to a step or so."""
_JINGLE_HOPS = 24
# Few songs last under 45 s, and three new titles within 130 s are changing text, not songs.
_SHORT_SONG_HOPS, _TWO_SHORT_SONGS_HOPS = 90, 260
_REMEMBERED = 40
_MOST_CHANGES = 2000
_CLOCK, _NUMBER = re.compile(r"\b\d\d?(:\d\d)+"), re.compile(r"\d+")


class Claim(IntEnum):
    """How much a change of title says for a boundary."""

    NONE = 0
    HINT = 1
    NEW_SONG = 2


@dataclass
class Announcement:
    """A title that this track has not shown. It `replaces` the song's, and `is_new` unless the last track had it."""

    hop: int
    title: str
    replaces: str | None
    is_new: bool
    claim: Claim

    def could_belong_to(self, hop: int) -> bool:
        """A jingle may lie between a boundary and the song whose title this is."""
        return -REACH_HOPS <= self.hop - hop <= REACH_HOPS + _JINGLE_HOPS


@dataclass
class _Showing:
    """The hops at which a title came into rotation, and at which it last gave way to another."""

    first: int
    last: float = math.inf


class Titles:
    """`pending` has the announcements that no cut explains yet. Titles `are_reliable` while cuts come with them."""

    def __init__(self) -> None:
        self.current: str | None = None
        self.pending: deque[Announcement] = deque(maxlen=_REMEMBERED)
        self.are_reliable = False
        self._text: str | None = None
        self._changes: deque[tuple[int, str | None]] = deque(maxlen=_MOST_CHANGES)
        self._showings: dict[str, _Showing] = {}
        self._last_track_start = -math.inf
        self._new_title_hops = deque([-math.inf] * 2, maxlen=2)
        self._of_song: str | None = None
        self._of_last_track: str | None = None

    def hear(self, hop: int, text: str | None, track_start: float) -> None:
        """The station's text during a hop. Texts that differ only in a clock are one title."""
        if text == self._text:
            return
        self._text = text
        title = text and next((known for known in self._showings if _alike(known, text, but_for=_CLOCK)), text)
        if title == self.current:
            return
        if self.current:
            self._showings[self.current].last = hop
        self.current = title
        self._changes.append((hop, title))
        if title:
            self._withdraw_interludes(title)
            self._show(hop, title, track_start)

    def _withdraw_interludes(self, title: str) -> None:
        """If the song's title is back, what replaced it was a slogan. A new one may yet be the true title."""
        for announcement in [each for each in self.pending if each.replaces == title]:
            if not announcement.claim:
                self.pending.remove(announcement)
            announcement.replaces, announcement.claim = None, Claim.NONE
            self._new_title_hops.append(-math.inf)

    def _show(self, hop: int, title: str, track_start: float) -> None:
        # The title that is up when a stream is joined announces nothing.
        is_joined = not self._showings and hop <= REACH_HOPS // 2
        showing = self._showings.pop(title, None)
        last_shown = showing.last - REACH_HOPS if showing else -math.inf
        in_last_track, in_this_track = last_shown > self._last_track_start, last_shown > track_start
        if not (is_joined or in_this_track):
            # A slogan is back in the very next track. A song in rotation stays away for longer, and is new again.
            claim = Claim.NONE if in_last_track else self._first_claim(hop, title)
            self.pending.append(Announcement(hop, title, self._of_song, not in_last_track, claim))
        if not in_last_track:
            self._new_title_hops.append(hop)
        self._of_song = self._of_song or title
        self._showings[title] = _Showing(showing.first if showing and in_last_track else hop)
        if len(self._showings) > _REMEMBERED:
            del self._showings[next(iter(self._showings))]

    def _first_claim(self, hop: int, title: str) -> Claim:
        if hop - min(self._new_title_hops) < _TWO_SHORT_SONGS_HOPS:  # changing text
            return Claim.NONE
        # A number may count listeners as well as movements.
        return Claim.NEW_SONG if self._of_song and not _alike(title, self._of_song, but_for=_NUMBER) else Claim.HINT

    def announce(self, hop: int) -> bool:
        """Whether a pending title could belong to a boundary at this hop."""
        return any(announcement.could_belong_to(hop) for announcement in self.pending)

    def claim_of(self, announcement: Announcement) -> Claim:
        """It is less if the title has already given way for good to another new one."""
        showing = self._showings.get(announcement.title)
        next_hop = next((each.hop for each in self.pending if each.hop > announcement.hop and each.is_new), -1)
        if showing and showing.last > next_hop:
            return announcement.claim
        return min(announcement.claim, Claim.HINT if next_hop - announcement.hop >= _SHORT_SONG_HOPS else Claim.NONE)

    def explain(self, hop: int) -> None:
        """A track has begun or ended here, which accounts for the titles near it."""
        passed = [each for each in self.pending if each.hop < hop or each.could_belong_to(hop)]
        for announcement in passed:
            self.pending.remove(announcement)
        if near := [each for each in passed if each.could_belong_to(hop)]:
            self._of_song, self.are_reliable = max(reversed(near), key=lambda each: each.claim).title, True
            for announcement in self.pending:
                announcement.replaces = self._of_song

    def dismiss(self, announcement: Announcement) -> None:
        """No cut came with it. If the song's title has gone all the same, titles do not follow the tracks."""
        self.pending.remove(announcement)
        self.are_reliable = self.are_reliable and not announcement.replaces

    def of_track(self, start: int, end: int) -> str | None:
        """The title that came with the track and went with it, or else the one shown longest. Never a neighbour's."""
        next_tracks_from = max(end - REACH_HOPS, start + REACH_HOPS)
        first_shown = {title: showing.first for title, showing in self._showings.items()}
        shown: Counter[str] = Counter()
        outlasting: set[str | None] = set()
        for (began, title), (ended, _) in pairwise([*self._changes, (end, None)]):
            if outlasting or first_shown.get(title or "", 0) >= next_tracks_from:
                outlasting.add(title)
            if title and (hops := min(ended, end) - max(began, start)) > 0:
                shown[title] += hops
        while len(self._changes) > 1 and self._changes[1][0] < end:
            self._changes.popleft()

        def merit(title: str) -> tuple[bool, ...]:
            came_with_it = first_shown.get(title, -math.inf) >= start - 2 * REACH_HOPS
            return came_with_it, 5 * shown[title] > end - start, title not in outlasting, " - " in title

        own = (each for each in shown if each != self._of_last_track and first_shown.get(each, 0) < next_tracks_from)
        title = max(own, key=lambda title: (merit(title), shown[title]), default=None)
        if title or shown[self._of_last_track or ""] <= REACH_HOPS:  # else it has been left standing
            self._of_last_track = title
        self._last_track_start = start
        self.are_reliable = self.are_reliable and title is not None
        return title


def _alike(one: str, other: str, *, but_for: re.Pattern[str]) -> bool:
    return but_for.sub("0", one) == but_for.sub("0", other)
