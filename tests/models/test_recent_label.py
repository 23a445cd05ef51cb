import math

import numpy as np

from genred.models.gate import GateDecision
from genred.models.listening import Reading
from genred.models.naming import Evidence
from genred.models.recent_label import RecentLabel
from genred.models.timeline import stretches
from genred.models.tracks.label import LastingClarity, TrackLabel

A, B, EVEN = [0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.34, 0.33, 0.33]


def evidence(hops, margin):
    odds = np.exp(2 * np.log(hops).mean(axis=0))
    return Evidence(list(odds / odds.sum()), [margin] * 3, len(hops))


def labels(hops, margin=0.2, field="label"):
    labeller, named = RecentLabel(), []
    for count, hop in enumerate(hops, start=1):
        labeller.step(evidence(hops[max(0, count - 20) : count], margin), Evidence(hop, [margin] * 3, 1))
        named.append(getattr(labeller, field))
    return named


def track_labels(hops, *, steadiness=0.5, suspected_from=math.inf):
    labeller, named = TrackLabel(steadiness), []
    for count in range(1, len(hops) + 1):
        is_suspected = count > suspected_from + 6
        basis = hops[suspected_from if is_suspected else 0 : count]
        labeller.step(evidence(basis[-40:], 0.2), evidence(basis, 0.2), is_suspected=is_suspected)
        named.append(labeller.label)
        assert labeller.label is None or labeller.confidence >= 0.3
    return named


def test_a_tracks_label_outlasts_a_passage_in_another_style():
    assert set(track_labels([A] * 120 + [B] * 40 + [A] * 20)[1:]) == {0}


def test_a_mix_that_drifts_with_no_boundary_is_followed():
    assert track_labels([A] * 2000 + [B] * 80)[-1] == 1


def test_at_a_suspected_boundary_the_old_label_stands_until_there_is_a_new_one():
    assert set(track_labels([A] * 60 + [EVEN] * 20, suspected_from=60)[1:]) == {0}
    assert track_labels([A] * 60 + [B] * 8, suspected_from=60)[-3:] == [0, 1, 1]


def test_a_settled_label_outlasts_a_moment_that_is_not_clear_but_not_a_long_one():
    def clarity(*parts):
        lasting = LastingClarity()
        return [lasting.step(decision) for decision, hops in parts for _ in range(hops)]

    clear, unclear, foreign = (GateDecision("music", *flags) for flags in ((True, True), (True, False), (False, False)))
    assert clarity((clear, 60), (unclear, 40)) == [True] * 90 + [False] * 10
    assert clarity((clear, 60), (foreign, 10)) == [True] * 66 + [False] * 4
    assert clarity((clear, 10), (unclear, 10)) == [True] * 10 + [False] * 10


def test_at_no_steadiness_a_change_is_followed_within_three_seconds():
    named = labels([A] * 30 + [B] * 20)
    assert (set(named[2:30]), set(named[36:])) == ({0}, {1})


def test_confidence_in_a_new_label_rests_on_the_new_music():
    hops = [A] * 20 + [B] * 30
    assert labels(hops, field="confidence")[labels(hops).index(1) + 2] > 0.6


def test_a_steadier_label_follows_later():
    hops = [A] * 60 + [[0.25, 0.5, 0.25]] * 40
    delays = [track_labels(hops, steadiness=steadiness, suspected_from=60).index(1) for steadiness in (0.1, 0.5, 1)]
    assert delays[0] < delays[1] < delays[2]


def test_no_genre_when_unsure_or_rejected_as_unknown():
    assert set(labels([EVEN] * 30)) == {None}
    assert set(labels([A] * 30, margin=-0.1)) == {None}
    assert labels([A] * 20 + [EVEN] * 60)[-1] is None


def test_a_stretch_starts_where_its_music_did():
    heard = [("speech", None)] * 4 + [("music", None)] * 3 + [("music", "jazz")] * 5 + [("music", None)] * 20
    readings = [Reading((n + 1) / 2, state, -20, genre, genre and 0.5) for n, (state, genre) in enumerate(heard)]
    spans = [(span.start, span.end, span.label, span.confidence) for span in stretches(readings)]
    assert spans == [(0, 2, "speech", None), (2, 6, "jazz", 0.5), (6, 16, "music, unsure", None)]
