import pytest

from genred.common.breaks import NEXT_TRACK, PREVIOUS_TRACK, Run, book


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([("music", 10)], ["music"]),
        ([("music", 1), ("silence", 3)], [PREVIOUS_TRACK] * 2),
        ([("music", 5), ("speech", 30), ("music", 2)], ["speech"] * 3),
        ([("music", 9), ("speech", 30)], ["music", "speech"]),
        ([("speech", 9), ("music", 60), ("speech", 9)], ["speech"] * 3),
        ([("speech", 9), ("music", 15), ("noise", 9)], ["speech", "music", "noise"]),
        ([("silence", 9), ("music", 1), ("speech", 9)], ["silence", "speech", "speech"]),
        ([("music", 1), ("silence", 2), ("speech", 30), ("noise", 2)], ["speech"] * 4),
        ([("speech", 9), ("silence", 3), ("speech", 9)], ["speech", "silence", "speech"]),
    ],
)
def test_between_two_tracks(runs, expected):
    assert book([Run(*run) for run in runs], after_track=True, before_track=True) == expected


def test_at_the_ends_of_the_audio_only_music_goes_to_a_track():
    assert book([Run("music", 3)], after_track=False, before_track=True) == [NEXT_TRACK]
    assert book([Run("music", 3)], after_track=True, before_track=False) == [PREVIOUS_TRACK]
    assert book([Run("speech", 3)], after_track=False, before_track=True) == ["speech"]
    assert book([Run("music", 3)], after_track=False, before_track=False) == ["music"]
    assert book([], after_track=False, before_track=False) == []
