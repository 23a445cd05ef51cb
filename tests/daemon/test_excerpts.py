"""What the daemon keeps of each track."""

import base64
import fcntl
import os
import resource
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.signal import correlate

from genred.audio.decode import load
from genred.audio.tags import read_tags
from genred.common.excerpts import excerpt_path, file_excerpt, find_excerpt
from genred.common.units import HOP, RATE
from genred.daemon import excerpt_writer
from genred.daemon.excerpt_store import ExcerptStore
from genred.daemon.excerpt_writer import ExcerptWriter, encode_mp3
from genred.daemon.excerpter import Excerpt, Excerpter
from genred.daemon.settings import KeepSettings
from genred.models import load_model
from genred.models.gate import GateDecision
from genred.models.tracks.marks import Cue
from support.browser import chromium
from support.music import music
from support.processes import LIGHT, daemon, eventually, free_endpoint, genred, json_lines, refusal
from support.sound import encode, real, tone, write

NOON = 1_799_064_000.0
MUSIC, MASKED, TALK = (
    GateDecision("music", True, True),
    GateDecision("music", True, False),
    GateDecision("speech", False, False),
)


def heard(excerpter, decisions, *, start=0.0, first=0, gap_at=None):
    """Each of the decisions lasts a second. Each hop's samples hold its number."""
    for hop in range(2 * first, 2 * (first + len(decisions))):
        cue = Cue((hop + 1) / 2, NOON + (hop + 1) / 2)
        excerpter.hear(np.full(HOP, hop / 32767), decisions[hop // 2 - first], cue, after_gap=hop / 2 == gap_at)
        excerpter.release(start)
    return excerpter


def extent(excerpt):
    numbers = [int(hop[0]) for hop in excerpt.hops]
    assert numbers == list(range(numbers[0], numbers[-1] + 1))
    return numbers[0] / 2, (numbers[-1] + 1) / 2


@pytest.mark.parametrize(
    ("end", "known_at", "expected"), [(200, 224, (30, 50)), (200, 290, (30, 50)), (40, 50, (10, 30)), (20, 40, (2, 18))]
)
def test_the_excerpt_is_of_its_own_track_however_late_the_end_is_known(end, known_at, expected):
    assert extent(heard(Excerpter(), [MUSIC] * known_at).excerpt(0, end)) == expected


def test_the_next_track_is_still_held_when_its_start_becomes_known():
    excerpter = heard(heard(Excerpter(), [MUSIC] * 224), [MUSIC] * 30, first=224, start=200)
    assert extent(excerpter.excerpt(200, 240)) == (210, 230)


@pytest.mark.parametrize("voice", [TALK, MASKED])
def test_no_voice_is_kept_nor_the_moments_before_it(voice):
    decisions = ([MUSIC] * 12 + [voice] * 3) * 8 + [MUSIC] * 23 + [voice] * 3 + [MUSIC] * 15
    assert extent(heard(Excerpter(), decisions).excerpt(0, 161)) == (120, 140)
    assert heard(Excerpter(), [voice] * 60).excerpt(0, 60) is None


def test_an_excerpt_spans_no_gap():
    assert extent(heard(Excerpter(), [MUSIC] * 200, gap_at=38).excerpt(0, 190)) == (38.5, 58.5)


def test_an_endless_track_holds_little():
    assert len(heard(Excerpter(), [MUSIC] * 3603)._held) <= 2 * (48 + 20)


def recent(folder):
    return sorted((folder / "recent").rglob("*@*Z.mp3"), key=lambda path: path.name.rpartition("_")[2])


def test_the_limit_drops_the_oldest_of_all_writers_and_nothing_else(tmp_path):
    settings = KeepSettings("studio", tmp_path, 1)
    ExcerptStore(settings).add("a", NOON - 200_000, bytes(100_000))
    corrected = file_excerpt(tmp_path, recent(tmp_path)[0], "jazz")
    station = excerpt_path(tmp_path, "studio", "a", NOON - 200_000).parent
    others = [write(folder / "mine.mp3", bytes(2_000_000)) for folder in (tmp_path, tmp_path / "recent", station)]
    stores = [ExcerptStore(settings) for _ in range(3)]
    for number in range(30):
        stores[number % 3].add("zyx"[number % 3], NOON + 20_000 * number, bytes(100_000))
    assert recent(tmp_path) == [
        excerpt_path(tmp_path, "studio", "zyx"[n % 3], NOON + 20_000 * n) for n in range(20, 30)
    ]
    assert all(path.exists() for path in (corrected, *others))
    assert not excerpt_path(tmp_path, "studio", "z", NOON).parent.parent.exists()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda store: [store.add("a", NOON + 1e6, bytes(100_000)) for _ in range(20)], stores))
    assert len(recent(tmp_path)) == 10


def test_a_new_start_counts_what_is_there_and_clears_half_written_files(tmp_path):
    for number in range(10):
        ExcerptStore(KeepSettings("studio", tmp_path, 1)).add("a", NOON + number, bytes(100_000))
    for path in recent(tmp_path)[:5]:
        path.unlink()
    partial = write(path.with_name(".0123456789abcdef.partial"), b"half")
    ExcerptStore(KeepSettings("studio", tmp_path, 1)).add("a", NOON + 10, bytes(100_000))
    assert (len(recent(tmp_path)), partial.exists()) == (6, False)


def tone_excerpt():
    return Excerpt(list((tone(440, 20) * 32767).astype(np.int16).reshape(-1, HOP)), NOON)


def test_a_hanging_disk_costs_a_bounded_queue_and_one_line(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(excerpt_writer, "MOST_WAITING", 3)
    (tmp_path / "recent").mkdir()
    with (tmp_path / "recent/.size").open("w") as ledger:
        fcntl.flock(ledger, fcntl.LOCK_EX)
        (writer := ExcerptWriter()).configure(KeepSettings("studio", tmp_path, 100))
        for _ in range(10):
            writer.save("a", "Nina Simone - Sinnerman", tone_excerpt())
    eventually(lambda: len(recent(tmp_path)) == 2)
    assert caplog.messages == [f"cannot keep excerpts in {tmp_path}: the disk does not keep up; 1 lost so far"]
    assert read_tags(recent(tmp_path)[0]).artist == "Nina Simone"


def test_chromium_decodes_an_excerpt():
    script = """async text => {
        const bytes = Uint8Array.from(atob(text), each => each.charCodeAt(0));
        const audio = await new OfflineAudioContext(1, 1, 44100).decodeAudioData(bytes.buffer);
        return [audio.duration, Math.max(...audio.getChannelData(0).slice(44100, 88200))];
    }"""
    with chromium() as browser:
        decoded = browser.new_page().evaluate(script, base64.b64encode(encode_mp3(tone_excerpt(), None)).decode())
    assert decoded == pytest.approx([20, 0.3], abs=0.1)


def place_in(source, path):
    """The second of `source` at which an excerpt begins, and how alike the two are there."""
    excerpt = load(path)
    first = correlate(source, excerpt, "valid").argmax()
    return first / RATE, np.corrcoef(source[first : first + len(excerpt)], excerpt)[0, 1]


def pieces(*genres):
    pause = np.zeros(5 * RATE, np.float32)
    return np.concatenate([part for seed, genre in enumerate(genres) for part in (music(genre, seed=seed), pause)])


def run(folder, *arguments):
    command = "run", "--unpaced", "--json", "--bind", free_endpoint(), *LIGHT, "--keep", folder
    return [event for event in json_lines(genred(*command, *arguments)) if event["kind"] == "track"]


def test_each_track_gets_an_excerpt_that_a_model_can_learn_from(tmp_path):
    genres = ["chamber", "garage"] * 5
    source = pieces(*genres)
    tracks = run(tmp_path / "kept", write(tmp_path / "radio.wav", encode(source)))
    assert len(tracks) == len(recent(tmp_path / "kept")) == 10
    for track, genre, path in zip(tracks, genres, recent(tmp_path / "kept"), strict=True):
        its_audio = source[round(track["start"] * RATE) : round(track["end"] * RATE)]
        assert len(load(path)) == 20 * RATE
        assert place_in(its_audio, path)[1] > 0.95
        assert find_excerpt(tmp_path / "kept", track["daemon"], "radio", track["started"], track["ended"])
        file_excerpt(tmp_path / "kept", path, f"my {genre}")
    genred("train", tmp_path / "kept/corrected", "--from", "light", "-j", 1, "-o", tmp_path / "mine.joblib")
    assert {"my chamber", "my garage"} <= set(load_model(tmp_path / "mine.joblib").labels)


def test_workers_share_one_limit(tmp_path):
    path = write(tmp_path / "radio.wav", encode(pieces("chamber", "garage", "dance", "chamber")))
    assert len(run(tmp_path, "--keep-mb", 1, "--workers", 2, f"a={path}", f"b={path}")) == 8
    assert 800_000 < sum(path.stat().st_size for path in recent(tmp_path)) <= 1_000_000


def test_a_reload_starts_keeping_and_lowers_the_limit(tmp_path):
    for number in range(20):
        ExcerptStore(KeepSettings("old", tmp_path / "kept", 5)).add("a", 1e9 + number, bytes(100_000))
    os.mkfifo(tmp_path / "pipe")
    streams = '[streams.a]\nsource = "pipe"\npcm = "f32le:16000:1"\n'
    config = write(tmp_path / "genred.toml", streams.encode())
    with daemon("--config", config) as tap:
        tap.until(kind="status")
        config.write_text(f'keep = "kept"\nkeep_mb = 1\n{streams}')
        tap.process.send_signal(signal.SIGHUP)
        eventually(lambda: len(recent(tmp_path / "kept")) == 10)
        with (tmp_path / "pipe").open("wb") as pipe:
            for second in music().astype("<f4").reshape(-1, RATE):
                pipe.write(second.tobytes())
                pipe.flush()
                tap.until(kind="prediction")
            tap.process.terminate()
            track = tap.until(kind="track")
            assert tap.until(kind="status", health="ended")["stopping"]
            assert tap.process.wait() == 0
    found = find_excerpt(tmp_path / "kept", track["daemon"], "a", track["started"], track["ended"])
    assert (found, len(recent(tmp_path / "kept"))) == (recent(tmp_path / "kept")[-1], 9)


@pytest.mark.parametrize("disk", ["hanging", "full"])
def test_events_go_on_whatever_the_disk_does(disk, tmp_path):
    path = write(tmp_path / "radio.wav", encode(pieces("chamber", "garage")))
    (tmp_path / "recent").mkdir()
    no_room = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))}
    with (tmp_path / "recent/.size").open("w") as ledger:
        fcntl.flock(ledger, fcntl.LOCK_EX if disk == "hanging" else fcntl.LOCK_UN)
        with daemon("--unpaced", "--keep", tmp_path, path, stderr=subprocess.PIPE, text=True, **no_room) as tap:
            assert not tap.until(kind="status", health="ended")["stopping"]
            log = tap.process.communicate()[1]
    assert (len(tap.seen(kind="track")), len(tap.seen(kind="prediction")), tap.process.returncode) == (2, 200, 0)
    assert [path.name for path in (tmp_path / "recent").rglob("*") if path.is_file()] == [".size"]
    assert log.count("file too large; 1 lost so far") == (disk == "full")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('keep = "genred.toml/x"', "genred.toml is not a folder"),
        ('keep = ""', "must name a folder"),
        ("keep = true", "keep"),
        ('keep = "$GENRED_UNSET/x"', "GENRED_UNSET is not set"),
        ('keep = "x"\nkeep_mb = 0', "keep_mb must be between 1 and"),
        ('[defaults]\nkeep = "x"', "keep belongs at the top"),
    ],
)
def test_a_bad_setting_is_one_line(line, words, tmp_path):
    config = write(tmp_path / "genred.toml", f'{line}\n[streams.a]\nsource = "-"\n'.encode())
    assert words in refusal("run", "--config", config, "--check", *LIGHT, code=2)


@pytest.mark.needs_data
def test_real_songs_are_kept_and_real_talk_is_not(tmp_path):
    talk = real("speech/amal.mp3")
    songs = [real(f"clips/{name}.ogg")[: 60 * RATE] for name in ("thump", "vibe-ace")]
    source = np.concatenate([songs[0], talk, songs[1], talk])
    run(tmp_path, write(tmp_path / "radio.wav", encode(source)))
    starts = [place_in(source, path)[0] for path in recent(tmp_path)]
    second_song = 60 + len(talk) / RATE
    assert len(starts) == 2
    assert 10 <= starts[0] <= 45
    assert second_song + 10 <= starts[1] <= second_song + 45
