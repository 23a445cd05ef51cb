import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genred.features import timbre
from genred.features.mfcc import Mfcc
from genred.features.texture import Texture
from genred.training.data import feature_store
from genred.training.data.cache import Cache
from support.music import music
from support.sound import tone, write


def test_a_file_is_decoded_again_only_when_it_or_the_settings_change(tmp_path, monkeypatch):
    decoded, decode = [], feature_store.file_hops
    monkeypatch.setattr(feature_store, "file_hops", lambda path: decoded.append(path) or decode(path))
    path, cache = write(tmp_path / "a.wav", tone(440, 2)), Cache(tmp_path / "cache")
    counts = []
    for front_end, seconds in ((Mfcc(), 0), (Mfcc(), 0), (Mfcc(bands=30), 0), (Mfcc(), 3)):
        if seconds:
            write(path, tone(440, seconds))
        hops = feature_store.FeatureStore(front_end, cache=cache).get(path).hops
        counts.append((len(decoded), len(hops)))
    assert counts == [(1, 4), (1, 4), (2, 4), (3, 6)]


def test_the_limit_holds_and_the_least_recently_used_go_first(tmp_path):
    cache = Cache(tmp_path, limit=50_000)
    for key in range(30):
        cache.store(key, np.zeros(1000))
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 50_000
    assert cache.load(0) is None
    assert cache.load(29) is not None


@pytest.mark.parametrize("length", [0, 20, 200])
def test_a_damaged_entry_is_made_again(length, tmp_path):
    cache = Cache(tmp_path)
    cache.store("key", np.zeros(100))
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:length])
    assert cache.get("key", lambda: np.ones(2)).tolist() == [1, 1]


@given(st.integers(0, 931), st.integers(1, 255))
def test_an_entry_with_any_byte_changed_is_made_again(tmp_path, position, change):
    cache = Cache(tmp_path)
    cache.store("key", np.zeros(100))
    (path,) = tmp_path.iterdir()
    damaged = bytearray(path.read_bytes())
    damaged[position] ^= change
    path.write_bytes(damaged)
    assert cache.get("key", lambda: np.ones(2)).tolist() == cache.load("key").tolist() == [1, 1]


def test_rows_are_made_again_when_the_code_of_a_feature_changes(tmp_path, monkeypatch):
    path, cache = write(tmp_path / "a.wav", music("dance", 3)), Cache(tmp_path / "cache")
    before = feature_store.FeatureStore(Texture(), cache=cache).get(path).hops["rows"]
    monkeypatch.setattr(timbre, "_STEEPEST", 2.0)
    assert not np.allclose(feature_store.FeatureStore(Texture(), cache=cache).get(path).hops["rows"], before)


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    assert Cache(write(tmp_path / "a file", b"")).get("key", lambda: np.ones(1)) == [1]
