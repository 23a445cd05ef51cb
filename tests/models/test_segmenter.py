"""Where tracks begin and end, given states, titles and the log-odds of boundaries."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from genred.models.gate import GateDecision
from genred.models.tracks.boundaries import LAGS, STEP_HOPS
from genred.models.tracks.marks import Cue
from genred.models.tracks.segmenter import Segmenter

PLAIN, LIKELY, FAINT, NONE = 2.5, 0.9, -1.0, -7.0
SLOGAN = "Radio X - The best mix"


def tracks(states, boundaries=None, titles=None):
    """`states` are (state, seconds). `boundaries` and `titles` map a second to its log-odds and its title."""
    segmenter, title = Segmenter(number=1, to_suspect=0.4), None
    for hop, state in enumerate((state for state, seconds in states for _ in range(2 * seconds)), start=1):
        title = (titles or {}).get((hop - 1) / 2, title)
        segmenter.hear(GateDecision(state, state == "music", state == "music"), 0.0, Cue(hop / 2, None, title))
        if not hop % STEP_HOPS:
            segmenter.consider([(boundaries or {}).get(hop / 2 - 2 * lag, NONE) for lag in range(1, LAGS + 1)])
    segmenter.finish("end")
    assert [span.number for span in segmenter.ended] == list(range(1, len(segmenter.ended) + 1))
    return [(span.start.cue.position, span.end.cue.position, span.cut, span.title) for span in segmenter.ended]


def cuts(*arguments):
    return [track[:3] for track in tracks(*arguments)]


def test_the_sound_ends_a_track_and_a_faint_change_does_not():
    assert cuts([("music", 300)], {100: LIKELY, 200: FAINT}) == [(0, 100, "sound"), (100, 300, "end")]


@pytest.mark.parametrize(
    ("state", "seconds", "cut"), [("silence", 3, "pause"), ("speech", 15, "talk"), ("noise", 12, "noise")]
)
def test_a_long_break_ends_a_track(state, seconds, cut):
    assert cuts([("music", 60), (state, seconds), ("music", 60)]) == [
        (0, 60, cut),
        (60 + seconds, 120 + seconds, "end"),
    ]


@pytest.mark.parametrize("at", [4, 60])
@pytest.mark.parametrize(("state", "seconds"), [("silence", 1), ("speech", 8)])
def test_a_rest_or_a_few_words_do_not(at, state, seconds):
    assert cuts([("music", at), (state, seconds), ("music", 60)]) == [(0, at + seconds + 60, "end")]


def test_a_few_words_between_two_songs_belong_to_neither():
    assert cuts([("music", 60), ("speech", 7), ("music", 60)], {62: LIKELY}) == [(0, 60, "talk"), (67, 127, "end")]


def test_words_inside_a_song_sound_a_little_like_a_boundary_and_are_none():
    assert cuts([("music", 60), ("speech", 9), ("music", 60)], {60: 0.4}) == [(0, 129, "end")]


def test_words_over_an_intro_belong_to_its_song():
    assert cuts([("music", 63), ("speech", 6), ("music", 60)], {60: LIKELY}) == [(0, 60, "sound"), (60, 129, "end")]


def test_jingles_and_adverts_that_slip_into_music_are_no_tracks():
    adverts = [("speech", 4), ("music", 4)] * 12
    assert cuts([("music", 70), *adverts, ("speech", 20), ("music", 19)], {60: LIKELY}) == [(0, 60, "sound")]
    assert cuts([("music", 130)], {60: PLAIN, 70: PLAIN}) == [(0, 60, "sound"), (70, 130, "end")]


@pytest.mark.parametrize("off", [-20, -7, 0, 20])
@pytest.mark.parametrize("log_odds", [PLAIN, FAINT])
def test_a_title_is_evidence_and_the_sound_places_the_cut(off, log_odds):
    found = tracks([("music", 300)], {100: log_odds, 200: log_odds}, {0: "A", 100 + off: "B", 200 - off: "C"})
    assert found == [(0, 100, "title", "A"), (100, 200, "title", "B"), (200, 300, "end", "C")]


def test_a_new_songs_title_cuts_where_the_sound_gives_no_hint():
    assert cuts([("music", 200)], {}, {0: "A - One", 100: "A - Two"}) == [(0, 100, "title"), (100, 200, "end")]


def test_once_titles_have_proved_true_a_change_within_a_song_needs_more():
    assert len(tracks([("music", 400)], {100: PLAIN, 200: LIKELY}, {0: "A", 100: "B"})) == 2
    assert len(tracks([("music", 400)], {100: PLAIN, 200: LIKELY}, {0: "The same all day"})) == 3


@pytest.mark.parametrize("slogan_seconds", [10, 25])
def test_a_rotating_slogan_neither_cuts_nor_names(slogan_seconds):
    titles = {second: "A - One" if second < 200 else "B - Two" for second in range(0, 400, 40)}
    titles |= {second + 40 - slogan_seconds: "Radio X - All the hits" for second in range(0, 400, 40)}
    found = tracks([("music", 400)], {200: LIKELY}, titles)
    assert found == [(0, 200, "title", "A - One"), (200, 400, "end", "B - Two")]


@pytest.mark.parametrize(("songs", "log_odds"), [(2, LIKELY), (3, LIKELY), (3, FAINT), (5, NONE)])
@pytest.mark.parametrize("slogan", [False, True])
def test_each_repeat_of_a_looping_playlist_is_a_play(songs, log_odds, slogan):
    plays = {start: f"Band - {'ABCDE'[start // 100 % songs]}" for start in range(0, 1200, 100)}
    titles = dict(plays)
    for start, title in plays.items() if slogan else ():
        titles |= {start + 40: SLOGAN, start + 55: title}
    found = tracks([("music", 1200)], dict.fromkeys(plays, log_odds), titles)
    assert [(start, title) for start, _, _, title in found] == list(plays.items())


def test_a_repeat_is_a_play_though_its_title_last_stood_through_talk():
    titles = {0: "A - One", 160: "B - Two", 260: "A - One"}
    found = tracks([("music", 100), ("speech", 60), ("music", 200)], {260: LIKELY}, titles)
    assert found == [(0, 100, "talk", "A - One"), (160, 260, "title", "B - Two"), (260, 360, "end", "A - One")]


@pytest.mark.parametrize("seconds", [15, 30, 60])
@pytest.mark.parametrize("log_odds", [FAINT, NONE])
def test_a_slogans_first_showing_does_not_split_a_song(seconds, log_odds):
    titles = {0: "A - One", 80: SLOGAN, 80 + seconds: "A - One"}
    assert tracks([("music", 200)], {84: log_odds}, titles) == [(0, 200, "end", "A - One")]


def test_a_slogan_that_closes_each_song_is_no_play():
    titles = {0: "A - One", 160: SLOGAN, 200: "B - Two", 300: SLOGAN, 400: "C - Three"}
    found = tracks([("music", 500)], {160: FAINT, 200: LIKELY, 300: FAINT, 400: LIKELY}, titles)
    assert found == [(0, 200, "title", "A - One"), (200, 400, "title", "B - Two"), (400, 500, "end", "C - Three")]


@pytest.mark.parametrize(
    ("every", "text"),
    [
        (60, lambda count: f"Radio X - 12:{count:02}"),
        (150, lambda count: f"Radio X - 12:{count:02}:30"),
        (150, lambda count: f"Radio X - {200 + count} listeners"),
        (30, lambda count: f"Radio X - headline {chr(ord('a') + count)}"),
    ],
)
def test_changing_text_neither_cuts_nor_hides_a_boundary(every, text):
    titles = {second: text(second // every) for second in range(0, 600, every)}
    assert [track[0] for track in tracks([("music", 600)], {220: LIKELY, 400: LIKELY}, titles)] == [0, 220, 400]


def test_numbered_parts_are_tracks_where_the_sound_hints_at_it():
    found = tracks([("music", 300)], {100: FAINT}, {0: "A - Part 1", 110: "A - Part 2"})
    assert found == [(0, 100, "title", "A - Part 1"), (100, 300, "end", "A - Part 2")]


def test_a_short_song_with_a_faint_start_is_kept():
    found = tracks([("music", 300)], {100: FAINT, 146: PLAIN}, {0: "A", 100: "B", 146: "C"})
    assert found == [(0, 100, "title", "A"), (100, 146, "title", "B"), (146, 300, "end", "C")]


@pytest.mark.parametrize(("after_the_jingle", "start"), [(PLAIN, 210), (NONE, 200)])
def test_a_late_title_also_accounts_for_the_jingle_before_its_song(after_the_jingle, start):
    titles = {0: "A - One", 100: "B - Two", 229: "C - Three"}
    found = tracks([("music", 400)], {100: PLAIN, 200: LIKELY, 210: after_the_jingle}, titles)
    assert found[1:] == [(100, 200, "title", "B - Two"), (start, 400, "end", "C - Three")]


def test_a_title_left_standing_is_not_counted_as_a_second_play():
    states = [("music", 100), ("speech", 60), ("music", 40), ("speech", 20), ("music", 100)]
    assert [track[3] for track in tracks(states, {}, {0: "A", 230: "B"})] == ["A", None, "B"]


seconds = st.integers(0, 150).map(lambda steps: 2 * steps)


@given(
    st.lists(
        st.tuples(st.sampled_from(["music", "music", "speech", "noise", "silence"]), st.integers(1, 60)), max_size=10
    ),
    st.dictionaries(seconds, st.sampled_from([PLAIN, LIKELY, FAINT])),
    st.dictionaries(seconds, st.sampled_from(["A - a", "B - b", "C", None])),
)
def test_tracks_never_overlap_and_none_is_short(states, boundaries, titles):
    found = tracks(states, boundaries, titles)
    edges = [edge for track in found for edge in track[:2]]
    assert edges == sorted(edges)
    assert all(end - start >= 20 for start, end, *_ in found)
