"""Tempo, energy and valence."""

import csv
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genred.audio.decode import load
from genred.common.units import RATE
from genred.demo.instruments import cymbal, kick, saw, snare
from genred.features.tempogram import TEMPOS
from genred.models import Classifier, classify_file
from genred.models.character.salience import pick_tempo
from genred.models.character.tempo import PulseWindow, TrackTempo
from genred.training.data import effects
from support.models import model_named
from support.music import music
from support.needs import data
from support.processes import ANY_PORT, LIGHT, genred, json_lines
from support.sound import write


def groove(tempo, seconds, key=40):
    """Drums, bass and chords at exactly `tempo`."""
    random, sound, beat = np.random.default_rng(0), np.zeros((seconds + 4) * RATE), 60 / tempo
    for eighth in range(round(2 * seconds / beat)):
        root = key + (0, 5, 7, 3)[eighth // 8 % 4]
        notes = [0.1 * cymbal(0.04, random), 0.4 * saw(root, beat / 2, brightness=400, decay=0.5)]
        if eighth % 2 == 0:
            notes.append(snare(random) if eighth % 4 else 1.3 * kick(0.06))
            notes += [0.25 * saw(root + 24 + step, beat, brightness=1800, decay=0.6) for step in (0, 4, 7)]
        for note in notes:
            sound[round(eighth * beat / 2 * RATE) :][: len(note)] += note
    return np.float32(0.1 * sound[: seconds * RATE] / sound.std())


def hear(sound, model="light"):
    classifier = Classifier(model_named(model))
    return classifier.feed(sound, RATE) + classifier.finish(), classifier


def peak(tempo, height=8.0):
    return np.float32(height * np.exp(-0.5 * (48 * np.log2(TEMPOS / tempo)) ** 2))


@settings(max_examples=5)
@given(st.floats(100, 140))
def test_the_tempo_of_a_groove_is_null_at_first_and_then_right(tempo):
    readings, classifier = hear(groove(tempo, 24))
    assert {reading.tempo for reading in readings[:12]} == {None}
    found = [reading.tempo for reading in readings[19:]] + [
        classifier.summary().tempo,
        classifier.take_tracks()[0].tempo,
    ]
    assert found == pytest.approx([tempo] * len(found), rel=0.015)


def test_the_tempo_follows_a_new_track_and_each_track_keeps_its_own():
    readings, classifier = hear(np.concatenate((groove(96, 63), music("garage", 50))))
    second = hear(music("garage", 50))[1].summary().tempo
    assert [track.tempo for track in classifier.take_tracks()] == pytest.approx([96, second], rel=0.015)
    assert [reading.tempo for reading in readings[2 * 81 :]] == pytest.approx([second] * 64, rel=0.015)


def test_the_octave_is_held_within_a_track_and_another_tempo_is_followed():
    def shown(saliences):
        tempo, found = TrackTempo(), []
        for number, salience in enumerate(saliences):
            tempo.add(PulseWindow(20 * number, 20 * number + 20, salience))
            found.append(round(tempo.now(0, 0)))
        return [value for value, _ in groupby(found)]

    verse, chorus = peak(80, 9) + peak(160, 6), peak(80, 5) + peak(160, 10)
    assert shown([verse] * 6 + [chorus] * 20) == [80]
    assert shown([verse] + [chorus] * 20) == [80, 160]
    assert shown([verse] * 6 + [peak(135, 9)] * 8) == [80, 135]


def test_a_withdrawn_boundary_brings_the_track_s_tempo_back():
    tempo = TrackTempo()
    for number, value in enumerate([100, 100, 100, 130]):
        tempo.add(PulseWindow(20 * number, 20 * number + 20, peak(value)))
    assert [round(tempo.now(0, suspected)) for suspected in (60, 0, 78)] == [130, 100, 100]


@given(st.floats(41, 245))
def test_a_peak_between_candidates_is_placed_finely(tempo):
    assert pick_tempo(-0.5 * (48 * np.log2(TEMPOS / tempo)) ** 2) == pytest.approx(tempo, rel=0.003)


def test_music_with_no_pulse_has_a_mood_and_no_tempo():
    random, sound = np.random.default_rng(1), np.zeros(50 * RATE)
    for start in random.integers(40 * RATE, size=70):
        note = saw(
            random.choice([48, 55, 60, 63, 67, 70, 72]), random.uniform(2, 6), brightness=900, decay=3, attack=0.4
        )
        sound[start:][: len(note)] += 0.02 * note
    readings, classifier = hear(sound[3 * RATE : 41 * RATE])
    assert classifier.summary().state == "music"
    assert classifier.summary().energy < 0.3
    assert classifier.summary().tempo is None
    assert np.mean([reading.tempo is None for reading in readings]) > 0.8


@pytest.mark.parametrize("model", ["musicnn", "light"])
@pytest.mark.parametrize("before", [0, 1], ids=["first", "after a pause"])
def test_calm_music_does_not_begin_with_a_flash(model, before):
    lead = np.concatenate((music("dance", 10), np.zeros(5 * RATE)))[: before * 15 * RATE]
    readings = hear(np.concatenate((lead, music("chamber", 25))), model)[0][before * 30 :]
    moods = np.array([(reading.energy, reading.valence) for reading in readings if reading.energy is not None])
    assert len(moods) >= 40
    assert moods[:, 0].max() < 0.5
    assert np.abs(moods[:10, 1].mean() - moods[-1, 1]) < 0.3


def test_the_last_song_s_tempo_does_not_come_back_after_a_short_break():
    readings, _ = hear(np.concatenate((groove(104, 30), np.zeros(round(2.6 * RATE)), groove(135, 12, key=45))))
    assert {reading.tempo and round(reading.tempo) for reading in readings[66:]} == {None, 135}


def test_all_three_are_null_outside_music():
    hiss = np.random.default_rng(0).normal(0, 0.05, 20 * RATE)
    readings, _ = hear(np.concatenate((music("dance", 15), np.zeros(5 * RATE), hiss)))
    assert None not in (readings[29].tempo, readings[29].energy, readings[29].valence)
    others = [(r.state, r.tempo, r.energy, r.valence) for r in readings if r.state != "music"]
    assert set(others) == {("silence", None, None, None), ("noise", None, None, None)}
    summary = hear(hiss)[1].summary()
    assert (summary.tempo, summary.energy, summary.valence) == (None, None, None)


@pytest.mark.parametrize("model", ["musicnn", "light", "treeq"])
def test_mood_glides_from_calm_to_loud_music_at_any_level(model):
    sound = np.concatenate((music("chamber", 30), music("garage", 30)))
    loud, quiet = (
        np.array([(r.energy, r.valence, r.tempo or 0) for r in hear(sound * gain, model)[0][10:]]) for gain in (2, 0.03)
    )
    assert loud[40, 0] + 0.1 < loud[-1, 0]
    assert np.abs(np.diff(loud[:, :2], axis=0)).max() < 0.2
    np.testing.assert_allclose(quiet, loud, atol=0.01, rtol=0.002)


def test_the_daemon_and_classify_give_the_same_figures(tmp_path):
    path = write(tmp_path / "song.wav", groove(120, 30))
    events = json_lines(genred("run", "--json", "--unpaced", *ANY_PORT, *LIGHT, path))
    (track,), (whole,) = (
        [e for e in events if e["kind"] == "track"],
        json_lines(genred("classify", path, "--json", *LIGHT)),
    )
    last = [event for event in events if event["kind"] == "prediction"][-1]
    for heard in (track, last):
        assert heard["tempo"] == pytest.approx(whole["tempo"], rel=0.01)
        assert [heard["energy"], heard["valence"]] == pytest.approx([whole["energy"], whole["valence"]], abs=0.05)
    assert f"120 bpm E {whole['energy']:.2f} V {whole['valence']:.2f}" in genred("classify", path, *LIGHT).stdout


@pytest.mark.needs_data
def test_tempos_of_held_out_clips():
    with data("gtzan/tempo.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "test"][::3]
    found = [classify_file(data(f"gtzan/{row['path']}"), model_named("light")).tempo or 0 for row in rows]
    assert np.mean(np.abs(np.divide(found, [float(row["bpm"]) for row in rows]) - 1) <= 0.04) > 0.7


@pytest.mark.needs_data
def test_metal_has_more_energy_than_classical_music_even_after_a_compressor():
    def energies(genre):
        paths = sorted(data(f"gtzan/{genre}").iterdir())[::12]
        return [hear(effects.compress(load(path), 6, 0.2))[1].summary().energy for path in paths]

    assert np.median(energies("classical")) < 0.5 < 0.8 < np.median(energies("metal"))
