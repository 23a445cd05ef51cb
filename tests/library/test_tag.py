import errno
import io
import os
import resource
import shutil
import signal
import subprocess
from contextlib import suppress
from dataclasses import replace
from functools import cache

import av
import mutagen
import numpy as np
import pytest
from mutagen import id3
from mutagen.apev2 import APEv2
from mutagen.flac import Picture
from mutagen.mp4 import MP4Cover

from genred.audio.container import open_container, tags_of
from genred.audio.decode import load
from genred.common.units import RATE
from genred.library import rewriting
from genred.library.analysis import Result
from genred.library.index import Index
from genred.library.tag_formats import copy_with_fields, read_fields
from genred.library.tagging import Tagger, choose_changes
from genred.models import classify_file, load_model, save_model
from support.music import music
from support.processes import GENRED, genred, running
from support.sound import encode, mp3, write

CODECS = {"flac": ("flac", "flac"), "opus": ("ogg", "libopus"), "m4a": ("ipod", "aac")}
FIELDS = {"genre": "Música 日本", "bpm": "124", "energy": "0.50", "valence": "0.25"}
COVER = b"\xff\xd8\xff\xe0" + np.random.default_rng(0).bytes(70_000)


def vorbis(samples):
    """By FFmpeg's own encoder, which is experimental and only stereo. PyAV's wheels have no other."""
    with av.open(buffer := io.BytesIO(), "w", format="ogg") as container:
        stream = container.add_stream("vorbis", rate=RATE, layout="stereo", options={"strict": "experimental"})
        sound = av.AudioFrame.from_ndarray(np.stack([samples, samples]), "fltp", "stereo")
        sound.sample_rate, sound.pts = RATE, 0
        container.mux([*stream.encode(sound), *stream.encode(None)])
    return buffer.getvalue()


@cache
def song(kind="mp3"):
    samples = music("dance", 20)
    if kind == "ogg":
        return vorbis(samples)
    return mp3(samples) if kind == "mp3" else encode(samples, form=CODECS[kind][0], codec=CODECS[kind][1])


def tag(model, *paths, overwrite=False):
    with Index(str(model), print, jobs=1) as index:
        return list(Tagger(index, write=True, overwrite=overwrite).tag(paths))


def with_fields(path, fields=FIELDS):
    copy_with_fields(path, copy := io.BytesIO(), fields)
    return write(path.with_name("copy"), copy.getvalue())


def frame(name, content, version=3, bits=8):
    width = 3 if version == 2 else 4
    size = id3.BitPaddedInt.to_str(len(content), bits, width=width)
    return name + size + bytes(0 if version == 2 else 2) + content


def id3v2(body, version=3, flags=0):
    return b"ID3" + bytes([version, 0, flags]) + id3.BitPaddedInt.to_str(len(body)) + body


@pytest.mark.parametrize("kind", ["mp3", "ogg", *CODECS])
def test_each_format_gets_the_fields_that_players_read_and_keeps_the_rest(kind, small_model, tmp_path, heard):
    path = write(tmp_path / "music/song.wav", song(kind))  # the extension is wrong
    audio = id3.ID3() if kind == "mp3" else mutagen.File(io.BytesIO(song(kind)))
    if kind == "mp3":
        audio.add(id3.TPE1(text=["A", "B"]))
        audio.add(id3.APIC(data=COVER))
    elif kind == "m4a":
        audio.update({"\xa9ART": ["A", "B"], "covr": [MP4Cover(COVER)], "----:org.example:ENERGY": [b"7"]})
    else:
        audio.update({"Artist": ["A", "B"], "ENERGY": "7"})
    if kind == "flac":
        (picture := Picture()).data = COVER
        audio.add_picture(picture)
    audio.save(path)
    samples, expected = load(path), classify_file(path, small_model)
    tag(small_model, path)
    after = type(audio)(path)
    assert {name: after[name] for name in dict(audio)} == dict(audio)
    assert (COVER in path.read_bytes()) == (kind not in ("ogg", "opus"))
    assert np.array_equal(load(path), samples)
    with path.open("rb") as file, open_container(io.BytesIO(file.read())) as container:
        seen = tags_of(container)
    assert (seen["genre"], seen["genred_energy"]) == ("Dance", f"{expected.energy:.2f}")
    assert seen["genred_valence"] == f"{expected.valence:.2f}"
    assert float(str(after[{"mp3": "TBPM", "m4a": "tmpo"}.get(kind, "bpm")][0])) == round(expected.tempo)
    written = path.stat()
    assert tag(small_model, path, overwrite=True)[0].changes == {}
    assert (path.stat().st_ino, path.stat().st_ctime_ns) == (written.st_ino, written.st_ctime_ns)
    assert (heard, os.listdir(path.parent)) == (["song.wav"], ["song.wav"])


@pytest.mark.parametrize(("version", "bits"), [(2, 8), (3, 8), (4, 7), (4, 8)])
def test_an_id3_tag_keeps_its_version_and_the_bytes_of_its_frames(tmp_path, version, bits):
    contents = {
        b"APIC": b"\0image/jpeg\0\3\0" + COVER,
        b"TPE1": b"\0A\0B",
        b"XYZW": b"unknown",
        b"TYER": b"\0about 1970",
        b"TXXX": b"\0ENERGY\x007",
        b"TIT2": b"",
    }
    others = [frame(name[: 3 if version == 2 else 4], content, version, bits) for name, content in contents.items()]
    genre = frame(b"TCO" if version == 2 else b"TCON", b"\0(12)", version)
    rest = song() + b"TAG" + b"Title".ljust(124, b"\0") + b"\x0c"
    copy = with_fields(write(tmp_path / "a.mp3", id3v2(b"".join([*others, genre]), version) + rest))
    copy = with_fields(copy, {"energy": "0.75"})
    data = copy.read_bytes()
    assert read_fields(copy) == FIELDS | {"energy": "0.75"}
    assert (data[3], data.endswith(rest), b"".join(others) in data, genre in data) == (version, True, True, False)


@pytest.mark.parametrize("form", ["unsynchronised", "extended", "junk in the padding"])
def test_rare_forms_of_id3(tmp_path, form):
    cover = frame(b"APIC", b"\0image/jpeg\0\3\0" + COVER)
    body, flags = {
        "unsynchronised": (cover.replace(b"\xff", b"\xff\0"), 0x80),
        "extended": (b"\0\0\0\6" + bytes(6) + cover, 0x40),
        "junk in the padding": (cover + bytes(20) + b"junk" + bytes(900), 0),
    }[form]
    copy = with_fields(write(tmp_path / "a.mp3", id3v2(body, 3, flags) + song()))
    assert (read_fields(copy), id3.ID3(copy)["APIC:"].data) == (FIELDS, COVER)


def test_id3v1_and_ape_stay_count_and_are_not_hidden(small_model, tmp_path):
    fields = (b"Title", 30), (b"Bj\xf6rk", 30), (b"Album", 30), (b"1999", 4), (b"Fine", 29)
    old = write(tmp_path / "old.mp3", song() + b"TAG" + b"".join(a.ljust(n, b"\0") for a, n in fields) + b"\7\x08")
    (ape := APEv2()).update({"Genre": "Polka", "BPM": "77"})
    ape.save(with_ape := write(tmp_path / "ape.mp3", song()))
    before = old.read_bytes(), with_ape.read_bytes()
    changes = [set(outcome.changes) for outcome in tag(small_model, old, with_ape)]
    assert changes == [{"bpm", "energy", "valence"}, {"energy", "valence"}]
    assert (old.read_bytes().endswith(before[0]), with_ape.read_bytes().endswith(before[1])) == (True, True)
    new = id3.ID3(old, load_v1=False)
    texts = [str(new[name]) for name in ("TIT2", "TPE1", "TDRC", "TRCK", "TCON")]
    assert (texts, str(new.getall("COMM")[0])) == (["Title", "Björk", "1999", "7", "Jazz"], "Fine")


@pytest.mark.parametrize("start", [b"", id3v2(bytes(200)), id3v2(bytes(200), 2), id3v2(b"", 4)], ids=len)
def test_a_first_id3v2_tag_repeats_id3v1s_bytes_or_apes_whole_names(tmp_path, start):
    title, artist = "A Title That Is Longer Than Thirty Letters", "Кино".encode("cp1251")
    (ape := APEv2())["Title"] = title
    ape.save(path := write(tmp_path / "a.mp3", song()))
    rest = path.read_bytes() + b"TAG" + title[:30].encode() + artist.ljust(94, b"\0") + b"\xff"
    copy = with_fields(write(path, start + rest))
    assert str(id3.ID3(copy, load_v1=False)["TIT2"]) == title
    assert (frame(b"TPE1", b"\0" + artist) in copy.read_bytes(), copy.read_bytes().endswith(rest)) == (True, True)


def test_a_video_is_left_alone(small_model, tmp_path):
    with av.open(io.BytesIO(song("m4a"))) as source, av.open(path := tmp_path / "a.mp4", "w") as video:
        sound = video.add_stream_from_template(source.streams.audio[0])
        picture = video.add_stream("mpeg4", rate=1, width=16, height=16)
        video.mux([*picture.encode(av.VideoFrame(16, 16, "yuv420p")), *picture.encode(None)])
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = sound
            video.mux(packet)
    before = path.read_bytes()
    assert "it is a video" in str(tag(small_model, path)[0].problem)
    assert path.read_bytes() == before


def test_a_copy_left_by_an_interruption_never_replaces_another_song(small_model, tmp_path):
    path = write(tmp_path / "a.mp3", song())
    left = write(tmp_path / f".genred-{path.stat().st_ino}.whole", other := mp3(music("chamber", 20)))
    assert "keep one of the two" in str(tag(small_model, path)[0].problem)
    assert (path.read_bytes(), left.read_bytes()) == (song(), other)


def test_flac_behind_an_id3_tag_is_flac(small_model, tmp_path):
    path = write(tmp_path / "a.mp3", (start := id3v2(frame(b"TIT2", b"\0Title"))) + song("flac"))
    tag(small_model, path)
    assert (mutagen.flac.FLAC(path)["genre"], path.read_bytes().startswith(start)) == (["Dance"], True)


@pytest.mark.parametrize(
    ("genre", "old", "overwrite", "expected"),
    [
        ("hiphop", {}, False, {"genre": "Hip-Hop", "bpm": "90"}),
        ("sea shanty", {"bpm": "180"}, False, {"genre": "Sea Shanty"}),
        ("hiphop", {"genre": "Rap", "bpm": "180"}, False, {}),
        ("hiphop", {"genre": "Rap", "bpm": "180"}, True, {"genre": "Hip-Hop", "bpm": "90"}),
        ("hiphop", {"genre": "hip hop", "bpm": "90"}, True, {}),
        (None, {}, False, {"bpm": "90"}),
        (None, {"genre": "Rap"}, True, {"bpm": "90"}),
    ],
)
def test_what_is_kept(genre, old, overwrite, expected):
    result = Result("music", 60, genre, 0.9, "pop", 90.2, 0.5, 0.0)
    assert choose_changes(result, old | {"energy": "0.50"}, overwrite=overwrite) == expected | {"valence": "0.00"}


def test_the_command_shows_first_and_lists_what_it_leaves(small_model, tmp_path):
    folder = tmp_path / "music"
    path = write(folder / "a.mp3", id3v2(frame(b"TCON", b"\0Other") + frame(b"TBPM", b"\x000")) + song())
    write(folder / "b.mp3", song()).chmod(0o444)
    write(folder / "c.mp3", music("dance", 12))
    latin_1 = encode(music("dance", 12), form="flac", codec="flac", tags={"title": "Bj?rk"}).replace(b"Bj?", b"Bj\xf6")
    write(folder / "d.flac", latin_1)
    write(folder / "e.mp3", mp3(np.zeros(48000)))
    before = {each: each.read_bytes() for each in folder.iterdir()}
    shown = genred("tag", folder, "-m", small_model)
    assert [line[:17] for line in shown.stdout.splitlines()] == ["genre Dance, bpm ", "no change: silenc"]
    assert [each for each in before if each.read_bytes() != before[each]] == []
    written = genred("tag", folder, "-m", small_model, "--write")
    assert written.stdout == shown.stdout
    *skipped, totals = written.stderr.splitlines()
    assert [word in line for word, line in zip(("read-only", "WAV", "UTF-8"), skipped, strict=True)] == [True] * 3
    assert totals == "1 tagged, 3 skipped, 1 unchanged"
    assert [each for each in before if each.read_bytes() != before[each]] == [path]
    assert "no such file" in genred("tag", folder / "f.mp3", "-m", small_model, code=1).stderr


@pytest.mark.parametrize("is_linked", [False, True])
def test_owner_permissions_attributes_and_links_stay(small_model, tmp_path, is_linked):
    path = write(tmp_path / "a.mp3", song())
    (link := tmp_path / "link.mp3").symlink_to("a.mp3")
    names = [link, path]
    if is_linked:
        (twin := tmp_path / "twin.mp3").hardlink_to(path)
        names.append(twin)
    path.chmod(0o640)
    if not os.geteuid():
        os.chown(path, 1234, 5678)
    with suppress(OSError):
        os.setxattr(path, "user.rating", b"5")

    def attributes():
        status = path.stat()
        extended = [os.getxattr(path, name) for name in os.listxattr(path)]
        return status.st_uid, status.st_gid, status.st_mode, status.st_nlink, extended

    before = attributes()
    outcomes = tag(small_model, *names)
    assert [(bool(each.changes), each.problem) for each in outcomes] == [(name == link, None) for name in names]
    assert (attributes(), link.is_symlink()) == (before, True)
    assert {read_fields(name)["genre"] for name in names} == {"Dance"}


def test_no_model_hears_a_file_again_for_its_new_tags(small_model, tmp_path, heard):
    path = write(tmp_path / "a.mp3", song())
    tag("light", path)
    tag(small_model, path, overwrite=True)
    moved = path.rename(tmp_path / "b.mp3")
    assert "genre" not in tag("light", moved)[0].changes
    assert heard == ["a.mp3", "a.mp3"]


@pytest.mark.parametrize("kind", ["mp3", "flac", "m4a"])
def test_a_full_disk_loses_nothing(small_model, tmp_path, kind):
    data = song(kind)
    if kind == "flac":  # with no padding, so that the disk fills while mutagen writes
        mutagen.File(buffer := io.BytesIO(data)).save(buffer.seek(0) or buffer, padding=lambda _: 0)
        data = buffer.getvalue()
    path = write(tmp_path / "music/a", data)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(data) + 10,) * 2)

    assert "is as it was" in genred("tag", path, "--write", "-m", small_model, code=1, preexec_fn=limit).stderr
    assert (path.read_bytes(), os.listdir(path.parent)) == (data, ["a"])


def test_a_torn_copy_into_a_linked_file_is_finished_by_the_next_run(small_model, tmp_path, monkeypatch):
    path = write(tmp_path / "music/a.mp3", song())
    (tmp_path / "twin.mp3").hardlink_to(path)
    samples, copy = load(path), shutil.copyfileobj

    def tear(source, target):
        if not source.name.endswith(".whole"):
            return copy(source, target)
        target.write(source.read(50_000))
        raise OSError(errno.EIO, "Input/output error")

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfileobj", tear)
        assert "an intact copy is in" in str(tag(small_model, path)[0].problem)
    assert tag(small_model, path)[0].old["genre"] == "Dance"
    assert np.array_equal(load(tmp_path / "twin.mp3"), samples)
    assert os.listdir(path.parent) == ["a.mp3"]


@pytest.mark.parametrize("is_linked", [False, True])
def test_ctrl_c_leaves_the_old_file_or_the_new(small_model, tmp_path, monkeypatch, is_linked):
    path = write(tmp_path / "music/a.mp3", song())
    if is_linked:
        (tmp_path / "twin.mp3").hardlink_to(path)
    monkeypatch.setattr(rewriting, "_sync_folder" if is_linked else "_copy_attributes", interrupt)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        tag(small_model, path)
    signal.signal(signal.SIGINT, handler)
    assert (path.read_bytes().endswith(song()), bool(read_fields(path))) == (True, is_linked)
    assert os.listdir(path.parent) == ["a.mp3"]


def interrupt(*_):
    signal.raise_signal(signal.SIGINT)


def test_two_commands_at_once_tag_each_file_once(small_model, library):
    command = [*GENRED, "tag", library, "--write", "-m", small_model]
    with running(command, stdout=subprocess.PIPE) as first, running(command, stdout=subprocess.PIPE) as second:
        assert (first.communicate()[0] + second.communicate()[0]).count(b"energy") == 10
        assert first.returncode == second.returncode == 0


@pytest.mark.parametrize(("label", "written"), [("funk, soul", "Funk, Soul"), ("misc", None)])
def test_a_label_that_reads_as_a_list_or_a_placeholder_is_no_obstacle(label, written, small_model, tmp_path):
    path, model = write(tmp_path / "song.mp3", song()), load_model(small_model)
    labels = [label if genre == "dance" else genre for genre in model.labels]
    save_model(replace(model, labels=labels), own := tmp_path / "own.joblib")
    (first,), (again,) = tag(own, path), tag(own, path, overwrite=True)
    assert (first.result.genre, first.problem, first.changes.get("genre")) == (label, None, written)
    assert "energy" in read_fields(path)
    assert not again.changes
