"""The central promise: how the audio is split, and what it is batched with, changes nothing."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genred.features.batch import Batch
from genred.features.lpc import Lpc
from genred.features.mfcc import Mfcc
from genred.features.musicnn.front_end import Musicnn
from genred.features.texture import Texture
from genred.models import Classifier, Listening, bundled_models
from genred.models.listener import Listener
from genred.models.pipeline import listen
from support.models import model_named, need_musicnn
from support.music import GENRES, music
from support.sound import resampled

HOPS = 30
FRONT_ENDS = [
    Texture(),
    Musicnn(texture=False),
    Lpc(rows="frames", cepstra=True),
    Lpc(window_ms=50, step_ms=25, preemphasis=0.9),
    Mfcc(),
    Mfcc(rows="frames", deltas=2, stack=3, energy="log", preemphasis=0.97),
    Mfcc(window_ms=10, step_ms=50),
]
hop_cuts = st.sets(st.integers(1, HOPS - 1), max_size=12).map(sorted)


def streams():
    audio = np.array([music(genre, HOPS / 2).reshape(HOPS, 8000) for genre in GENRES])
    audio[1, 10:17] = 0
    return audio


def assert_same_readings(actual, expected):
    assert any(reading.scores for reading in expected)
    assert [(r.position, r.state) for r in actual] == [(r.position, r.state) for r in expected]
    difference = np.array(
        [
            max((abs(a.scores[k] - e.scores[k]) for k in e.scores), default=0)
            for a, e in zip(actual, expected, strict=True)
        ]
    )
    assert difference.max() < 1e-4
    for name, tolerance in {"tempo": 0.11, "energy": 1e-4, "valence": 1e-4}.items():
        assert [getattr(r, name) for r in actual] == pytest.approx([getattr(r, name) for r in expected], abs=tolerance)


@pytest.mark.parametrize("front_end", FRONT_ENDS, ids=range(len(FRONT_ENDS)))
@settings(max_examples=12)
@given(cuts=hop_cuts, count=st.integers(1, 3))
def test_rows(front_end, cuts, count):
    if front_end.kind == "musicnn":
        need_musicnn()
    audio = streams()[:count]
    whole = np.concatenate([front_end.process(Batch(stream[None], [{}])) for stream in audio])
    memories = [{} for _ in audio]
    pieces = [
        front_end.process(Batch(np.ascontiguousarray(piece), memories)) for piece in np.split(audio, cuts, axis=1)
    ]
    assert whole.dtype == np.float32
    np.testing.assert_allclose(np.concatenate(pieces, axis=1), whole, atol=1e-4 * np.abs(whole).max(), rtol=0)


@pytest.mark.parametrize("name", bundled_models())
@settings(max_examples=8)
@given(cuts=hop_cuts, head_start=st.integers(0, 5))
def test_scores_batched_with_streams_of_another_age(name, cuts, head_start):
    audio, model = streams(), model_named(name)
    listeners = [Listener(model, Listening(window=4)) for _ in audio]
    if head_start:
        listen(listeners[:1], audio[2:, :head_start])
    pieces = [listen(listeners, np.ascontiguousarray(piece))[1] for piece in np.split(audio, cuts, axis=1)]
    (alone,) = listen([Listener(model, Listening(window=4))], audio[1:2])
    assert_same_readings([reading for piece in pieces for reading in piece], alone)


@settings(max_examples=10)
@given(st.lists(st.integers(0, 44100 * 8), max_size=20).map(sorted))
def test_scores_from_blocks_of_any_length(cuts):
    sound = resampled(music("dance", 8), 44100)
    whole, split = Classifier("light"), Classifier("light")
    expected = whole.feed(sound, 44100) + whole.finish()
    actual = [reading for block in np.split(sound, cuts) for reading in split.feed(block, 44100)] + split.finish()
    assert len(expected) == 16
    assert_same_readings(actual, expected)
    assert split.summary().scores == pytest.approx(whole.summary().scores, abs=1e-4)
