import numpy as np
import pytest

from genred.models.listener import Reading
from genred.models.timeline import stretches
from genred.models.tracker import Tracker

A, B, EVEN = [0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.34, 0.33, 0.33]


def labels(hops, steadiness=0.5, margin=0.2, field="label"):
    tracker, named = Tracker(steadiness), []
    for count, hop in enumerate(hops, start=1):
        window = hops[max(0, count - 20) : count]
        odds = np.exp(2 * np.log(window).mean(axis=0))
        tracker.step(hop, [margin] * 3, list(odds / odds.sum()), [margin] * 3, len(window))
        named.append(getattr(tracker, field))
    return named


def test_a_blip_is_ignored_and_a_real_change_is_followed():
    named = labels([A] * 20 + [B] + [A] * 9 + [B] * 20)
    assert set(named[2:30]) == {0}
    assert set(named[40:]) == {1}


def test_confidence_in_a_new_label_rests_on_the_new_music():
    hops = [A] * 20 + [B] * 30
    assert labels(hops, field="confidence")[labels(hops).index(1)] == pytest.approx(0.8)


def test_a_steadier_label_follows_later():
    delays = [labels([A] * 20 + [B] * 30, steadiness).index(1) for steadiness in (0, 0.5, 1)]
    assert delays[0] < delays[1] < delays[2]


def test_no_genre_when_unsure_or_unfamiliar():
    assert set(labels([EVEN] * 30)) == {None}
    assert set(labels([A] * 30, margin=-0.1)) == {None}
    assert labels([A] * 20 + [EVEN] * 60)[-1] is None


def test_a_stretch_starts_where_its_music_did():
    heard = [("speech", None)] * 4 + [("music", None)] * 3 + [("music", "jazz")] * 5 + [("music", None)] * 20
    readings = [Reading((n + 1) / 2, state, -20, genre, genre and 0.5) for n, (state, genre) in enumerate(heard)]
    spans = [(span.start, span.end, span.label, span.confidence) for span in stretches(readings)]
    assert spans == [(0, 2, "speech", None), (2, 6, "jazz", 0.5), (6, 16, "music, unsure", None)]
