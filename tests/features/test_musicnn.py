import os

import numpy as np
import pytest

from genred.audio.decode import load
from genred.features.batch import Batch
from genred.features.frames import raw_frames
from genred.features.musicnn import front_end
from genred.features.musicnn.network import LOOK_AHEAD_FRAMES, network, patch_tags
from genred.models import Classifier
from support.models import model_named, musicnn_wheel, need_musicnn, without_musicnn
from support.music import music
from support.needs import data
from support.processes import ANY_PORT, genred, json_lines, refusal
from support.sound import real, write


@pytest.fixture(autouse=True)
def _weights():
    need_musicnn()


@pytest.mark.needs_data
def test_the_layers_reproduce_the_authors_tags():
    expected = np.load(data("musicnn/patch-tags.npy")).ravel()
    np.testing.assert_allclose(patch_tags(np.load(data("musicnn/patch.npy"))), expected, atol=1e-4, rtol=0)


def test_the_stream_is_the_whole_input_delayed_by_the_look_ahead():
    hops = music("dance", 10).reshape(1, 20, 8000)
    spectra = front_end.log_mel(raw_frames(Batch(hops, [{}]), 512, 250))
    whole = network().channels(spectra, lambda _, values, *edges: np.pad(values, ((0, 0), edges, (0, 0))))
    batch = Batch(hops, [{}])
    streamed = network().channels(
        spectra, lambda key, values, before, after: batch.with_past(key, values, before + after)
    )
    np.testing.assert_allclose(streamed[:, 100 + LOOK_AHEAD_FRAMES :], whole[:, 100:-LOOK_AHEAD_FRAMES], atol=1e-3)


def test_level_does_not_matter_and_tags_include_moods():
    loud, quiet = (Classifier(model_named("musicnn")) for _ in range(2))
    sound = music("garage", 15)
    reading = loud.feed(sound, 16000)[-1]
    assert quiet.feed(sound / 100, 16000)[-1].scores == pytest.approx(reading.scores, abs=0.01)
    assert reading.state == "music"
    assert len({"chill", "mellow", "party", "happy", "sad"} & set(reading.tags)) == 2
    assert list(reading.tags.values()) == sorted(reading.tags.values(), reverse=True)


@pytest.mark.needs_data
def test_the_tags_of_real_recordings():
    metal = Classifier(model_named("musicnn")).feed(real("gtzan/metal/metal.00010.mp3"), 16000)[-1]
    assert metal.genre == "metal"
    assert {"rock", "metal"} <= set(list(metal.tags)[:4])
    assert "jazz" in Classifier(model_named("musicnn")).feed(real("clips/vibe-ace.ogg"), 16000)[60].tags


def test_the_daemon_publishes_the_classifiers_tags(tmp_path):
    song = write(tmp_path / "song.wav", music("dance", 10))
    events = json_lines(genred("run", song, "-m", "musicnn", "--json", "--unpaced", *ANY_PORT))
    expected = Classifier(model_named("musicnn")).feed(load(song), 16000)[-1].tags
    assert expected
    assert [event for event in events if event["kind"] == "prediction"][-1]["tags"] == pytest.approx(expected, abs=1e-3)


def test_the_weights_are_fetched_on_first_use_only(tmp_path):
    song = write(tmp_path / "song.wav", music(seconds=3))
    env = os.environ | without_musicnn(tmp_path / "cache") | {"PIP_FIND_LINKS": str(musicnn_wheel().parent)}
    first, second = (genred("classify", song, "-m", "musicnn", env=env) for _ in range(2))
    assert ("fetching" in first.stderr, "fetching" in second.stderr) == (True, False)
    assert first.stdout == second.stdout


def test_offline_a_wheel_serves_and_a_bad_one_leaves_nothing(tmp_path, programme):
    wheel, cache = musicnn_wheel(), tmp_path / "cache"
    env = os.environ | without_musicnn(cache)
    assert "--from FILE" in genred("classify", programme, "-m", "musicnn", env=env, code=1).stderr
    assert "musicnn" in genred("model", "list", env=env).stdout
    cut = write(tmp_path / "cut.whl", wheel.read_bytes()[:-9])
    assert "damaged" in refusal("model", "get", "musicnn", "--from", cut, env=env, code=1)
    assert not cache.exists()
    genred("model", "get", "musicnn", "--from", wheel, env=env)
    assert sorted(path.name for path in cache.glob("*/*")) == ["LICENSE.md", "msd-musicnn.npz"]
    genred("classify", programme, "-m", "musicnn", env=env)


@pytest.mark.needs_data
def test_the_spectrogram_is_the_authors():
    # Their patch starts ten seconds in, and is of a downmix that is 3 dB louder.
    frames = np.lib.stride_tricks.sliding_window_view(real("clips/vibe-ace.ogg")[160_000 - 256 :], 512)[::256][:187]
    assert np.abs(front_end.log_mel(frames, 2.0) - np.load(data("musicnn/patch.npy")))[:, :90].mean() < 0.005
