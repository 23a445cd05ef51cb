import numpy as np

from genred.models import Listening, load_model
from genred.models.gate import Gate
from genred.models.listener import Listener
from genred.models.pipeline import Admitted, admit, follow
from genred.models.summary import Tally
from support.music import music

MUSIC = [0.98, 0.01, 0.01]


def decisions(clarity, least=0.6):
    return Gate(least).run(np.full(len(clarity), -20.0), np.array([MUSIC] * len(clarity)), np.array(clarity))


def test_masked_music_is_still_music_but_not_clear():
    heard = decisions([0.95] * 10 + [0.05] * 10 + [0.95] * 10)
    assert {(decision.state, decision.admitted) for decision in heard} == {("music", True)}
    assert [{decision.clear for decision in heard[start : start + 6]} for start in (4, 14, 24)] == [
        {True},
        {False},
        {True},
    ]


def test_clarity_near_the_bar_does_not_flicker():
    assert all(decision.clear for decision in decisions([0.9] + [0.4, 0.4, 0.4, 0.8] * 10))


def test_masked_music_has_scores_and_no_genre(small_model):
    model = load_model(small_model)
    level_db, _, vectors, *rest = admit([Listener(model, Listening())], music("garage", 10).reshape(1, 20, -1))
    for clarity, genre in ((0.95, "garage"), (0.05, None)):
        heard, tally = decisions([clarity] * 20), Tally()
        tally.add(heard, vectors[0])
        for answer in (
            follow([Listener(model, Listening())], Admitted(level_db, [heard], vectors, *rest))[0][-1],
            tally.summarise(model),
        ):
            assert (answer.state, answer.genre, answer.scores["garage"] > 0.5) == ("music", genre, True)


def test_only_lasting_noise_ends_music_and_no_genre_shows_meanwhile():
    noise = [0.001, 0.001, 0.998]
    sounds = np.array([MUSIC] * 10 + [noise] * 8 + [MUSIC] * 10 + [noise] * 14)
    heard = Gate(0).run(np.full(len(sounds), -20.0), sounds, sounds[:, 0])
    assert ({decision.state for decision in heard[:36]}, heard[-1].state) == ({"music"}, "noise")
    assert [heard[hop].clear for hop in (9, 14, 27, 32)] == [True, False, True, False]
