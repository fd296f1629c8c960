import signal

import pytest

from edge_export.cli import export, train
from edge_export.convert import trial
from edge_export.training.papers import seld_qa, seldnet, soundcompass
from spatial_edge.cli import main as device
from tests.rigs.corpus import write_sounds
from tests.rigs.seeds import seed_training

PROGRAMS = {"edge-train": train.main, "edge-export": export.main, "spatial-edge": device.main}


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs a command with little held-out data and short trials, and checks its exit status."""
    seed_training(monkeypatch)
    monkeypatch.setattr(seldnet, "HELD_CLIPS", 2)
    monkeypatch.setattr(seld_qa, "HELD_CLIPS", 2)
    monkeypatch.setattr(soundcompass, "HELD_SCENES", 1)
    array, samples = trial.demo_recording()
    monkeypatch.setattr(trial, "demo_recording", lambda: (array, samples[:16000]))
    monkeypatch.setattr(trial, "STREAMED_SCENES", 1)

    def run(program, *words, status=0):
        capsys.readouterr()
        given = PROGRAMS[program](list(map(str, words)))
        out, error = capsys.readouterr()
        assert given == status, error
        return error if status else out

    before = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, before)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return write_sounds(tmp_path_factory.mktemp("corpus"), 10)


@pytest.fixture
def fit(run, corpus, tmp_path):
    """Trains for one step, and gives the checkpoint's path."""

    def fit(model, *options, corpus=corpus, out="run", status=0):
        words = "--corpus", corpus, "--minutes", 1e-6, "--batch", 1, "--out", tmp_path / out
        printed = run("edge-train", "fit", model, *words, *options, status=status)
        return printed if status else tmp_path / out / f"{model}.safetensors"

    return fit


@pytest.fixture(scope="session")
def data_sets(tmp_path_factory):
    """Three scenes in DCASE's layout, by format."""
    folders = {format: tmp_path_factory.mktemp(format) for format in ("mic", "foa")}
    for format, folder in folders.items():
        words = ["--format", format, "--scenes", "3", "--seconds", "3", "--part", "fit"]
        assert train.main(["simulate", "--out", str(folder), *words]) == 0
    return folders
