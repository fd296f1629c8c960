import csv
import json
import os

import numpy as np
import pytest
import soundfile
import soxr

from edge_export.evaluate.separation import si_snr
from spatial_edge.cli.main import main
from spatial_edge.frontend.stft import RATE
from spatial_edge.history.dcase import read_scene
from tests.listening.test_steady import tone_from_next_door
from tests.rigs.sounds import PRESET, as_device, excerpt

DOG, DOG_AZIMUTH = excerpt("dog")


def command(*words):
    return main([*map(str, words), "--array", PRESET])


@pytest.fixture
def dog(tmp_path):
    soundfile.write(tmp_path / "dog.wav", DOG, RATE, "FLOAT")
    return tmp_path / "dog.wav"


def only_event(folder):
    [line] = (folder / "events.jsonl").read_text().splitlines()
    return json.loads(line)


def test_analyze_writes_events_frames_clips_and_dcase_rows(dog, tmp_path, capsys):
    assert command("analyze", dog, "--out", tmp_path / "out", "--plot") == 0
    assert "1 dog" in capsys.readouterr().out
    folder = tmp_path / "out" / "dog"
    event = only_event(folder)
    assert (event["phase"], event["label"]) == ("end", "dog")
    assert event["azimuth"] == pytest.approx(DOG_AZIMUTH, abs=5)
    clip, rate = soundfile.read(folder / event["audio"])
    assert si_snr(clip, DOG[round(event["audio_start"] * rate) :][: len(clip), 0]) > 10
    rows = list(csv.DictReader((folder / "frames.csv").read_text().splitlines()))
    assert list(rows[0]) == ["time", "event", "azimuth", "elevation"]
    assert {row["event"] for row in rows} == {event["id"]}
    assert float(rows[0]["time"]) == pytest.approx(event["start"], abs=0.25)
    assert {sound.label for sound in read_scene(folder / "seld.csv").sounds} == {"dog"}
    assert "dog" in (folder / "plot.svg").read_text()


def test_every_frame_of_an_array_has_a_bearing(tmp_path):
    soundfile.write(tmp_path / "both.wav", np.vstack([tone_from_next_door(), DOG]), RATE, "FLOAT")
    command("analyze", tmp_path / "both.wav", "--out", tmp_path)
    assert '"azimuth": null' in (tmp_path / "both" / "events.jsonl").read_text()
    rows = list(csv.DictReader((tmp_path / "both" / "frames.csv").read_text().splitlines()))
    assert [float(row["azimuth"]) for row in rows][-1] == pytest.approx(DOG_AZIMUTH, abs=5)


def test_frames_use_no_look_ahead(dog, tmp_path):
    soundfile.write(tmp_path / "half.wav", DOG[: 24 * RATE // 16], RATE, "FLOAT")
    command("analyze", dog, tmp_path / "half.wav", "--out", tmp_path)
    whole, half = ((tmp_path / s / "frames.csv").read_text().splitlines() for s in ("dog", "half"))
    assert len(half) > 4
    assert half[:-1] == whole[: len(half) - 1]


def test_all_device_channels_at_48_khz_give_the_same_event(tmp_path):
    soundfile.write(tmp_path / "six.flac", soxr.resample(as_device(DOG), RATE, 48000), 48000)
    command("analyze", tmp_path / "six.flac", "--out", tmp_path)
    event = only_event(tmp_path / "six")
    assert (event["label"], event["azimuth"]) == ("dog", pytest.approx(DOG_AZIMUTH, abs=5))


def test_a_second_run_replaces_its_own_files_only(dog, tmp_path):
    command("analyze", dog, "--out", tmp_path)
    (tmp_path / "dog" / "mine.wav").touch()
    soundfile.write(dog, DOG[:100], RATE)
    command("analyze", dog, "--out", tmp_path)
    assert [path.name for path in (tmp_path / "dog").glob("*.wav")] == ["mine.wav"]


def test_two_files_of_one_stem_are_refused_before_any_work(dog, tmp_path, capsys):
    soundfile.write(tmp_path / "dog.flac", DOG, RATE)
    assert command("analyze", dog, tmp_path / "dog.flac", "--out", tmp_path / "out") == 2
    assert "would both go to" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("aim", [["--azimuth", DOG_AZIMUTH], ["--label", "dog"], ["--all"]])
def test_extract_is_aligned_with_the_input_and_keeps_its_level(dog, tmp_path, aim):
    assert command("extract", dog, *aim, "--out", tmp_path / "out.wav") == 0
    audio, rate = soundfile.read(tmp_path / "out.wav")
    assert (audio.shape, rate) == ((len(DOG),), RATE)
    assert si_snr(audio, DOG[:, 0]) > 12
    assert audio @ DOG[:, 0] / (DOG[:, 0] @ DOG[:, 0]) == pytest.approx(1, abs=0.15)


def test_an_empty_direction_is_quiet(dog, tmp_path):
    command("extract", dog, "--azimuth", DOG_AZIMUTH + 150, "--out", tmp_path / "out.flac")
    assert np.std(soundfile.read(tmp_path / "out.flac")[0]) < 0.1 * DOG[:, 0].std()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--out", "{folder}/out.wav"], "Say what to extract"),
        (["--label", "dgo", "--out", "{folder}/out.wav"], "no label 'dgo'"),
        (["--azimuth", "nan", "--out", "{folder}/out.wav"], "no bearing"),
        (["--all", "--out", "{folder}/out.mp3"], ".wav or .flac"),
        (["--all", "--out", "{folder}/dog.wav"], "the recording itself"),
        (["--all", "--out", "{folder}/dog.wav/out.wav"], "Cannot write"),
    ],
)
def test_a_mistake_is_named_and_loses_nothing(dog, tmp_path, capsys, words, cause):
    before = dog.read_bytes()
    assert command("extract", dog, *(word.format(folder=tmp_path) for word in words)) == 2
    assert cause in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [dog]
    assert dog.read_bytes() == before


def test_alerts_are_written_even_where_there_are_none(dog, tmp_path, capsys):
    soundfile.write(tmp_path / "hush.wav", DOG[: RATE // 2], RATE, "FLOAT")
    command("analyze", dog, tmp_path / "hush.wav", "--out", tmp_path)
    assert "alerts: 1 dog" in capsys.readouterr().out
    alert = json.loads((tmp_path / "dog/alerts.jsonl").read_text())
    assert (alert["label"], alert["phase"], alert["events"]) == ("dog", "cleared", ["1"])
    assert alert["start"] < alert["raised"] <= alert["cleared"]
    assert (tmp_path / "hush/alerts.jsonl").read_text() == ""


def test_the_builtin_tagger_can_override_the_config(dog, tmp_path):
    (tmp_path / "c.yaml").write_text("tagger: gone.tflite")
    words = "analyze", dog, "--out", tmp_path, "--config", tmp_path / "c.yaml"
    assert (command(*words), command(*words, "--tagger", "builtin")) == (2, 0)


@pytest.mark.parametrize(
    "line",
    [
        "labels: [dgo]",
        "thresholds: {dgo: 0.5}",
        "alerts: {dgo: {hold_seconds: 1}}",
        "clips: {save: [dgo]}",
        "rules: {silence: [dgo]}",
        "zones: {tv: [0, 20]}\nrules: {ignore: {tv: [dgo]}}",
    ],
)
def test_a_misspelt_label_is_refused_as_the_daemon_refuses_it(dog, tmp_path, capsys, line):
    (tmp_path / "c.yaml").write_text(f"state_dir: .\n{line}")
    assert command("analyze", dog, "--out", tmp_path, "--config", tmp_path / "c.yaml") == 2
    assert "'dgo'. Did you mean 'dog'?" in capsys.readouterr().err


def test_a_dead_mic_is_reported(tmp_path, capsys):
    soundfile.write(tmp_path / "dead.wav", np.tile(DOG, (3, 1)) * [1, 1, 0, 1], RATE, "FLOAT")
    assert command("analyze", tmp_path / "dead.wav", "--out", tmp_path) == 0
    assert "dead.wav: " in capsys.readouterr().err


@pytest.mark.parametrize("name", ["...wav", "..wav"])
def test_a_name_of_dots_stays_inside_out(dog, tmp_path, name):
    assert command("analyze", dog.rename(tmp_path / name), "--out", tmp_path / "out") == 0
    assert list(tmp_path.rglob("events.jsonl")) == [tmp_path / "out" / name / "events.jsonl"]


def test_names_need_not_be_utf_8(dog, tmp_path):
    odd = os.fsdecode(b"caf\xe9")
    dog = dog.rename(tmp_path / f"{odd}.wav")
    assert command("analyze", dog, "--out", tmp_path / odd, "--plot") == 0
    assert only_event(tmp_path / odd / odd)["label"] == "dog"
    assert command("extract", dog, "--all", "--out", tmp_path / odd / f"{odd}.flac") == 0
