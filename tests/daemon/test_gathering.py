"""Blocks gather while nobody listens. That changes when results come, and nothing else."""

from types import SimpleNamespace

import numpy as np
import pytest

from spatial_edge.arrays.presets import load_array
from spatial_edge.capture import stream
from spatial_edge.config.file import Config
from spatial_edge.frontend.stft import BLOCK_SECONDS
from spatial_edge.service.daemon import Daemon
from tests.rigs.replay import Recorder
from tests.rigs.sounds import PRESET, demo


class Timed(Recorder):
    """Notes how long after its block's end each step came, by a clock that only sleep moves."""

    is_listened_to = False

    def __init__(self):
        super().__init__()
        self.now, self.delays = 0.0, []

    def sleep(self, seconds):
        self.now += seconds

    def on_step(self, step, messages):
        super().on_step(step, messages)
        self.delays.append(round((self.now - step.time) / BLOCK_SECONDS))


@pytest.fixture
def hear(home, monkeypatch):
    def run(listened_to=False, mute=False):
        timed = Timed()
        timed.is_listened_to = listened_to
        clock = SimpleNamespace(monotonic=lambda: timed.now, sleep=timed.sleep)
        monkeypatch.setattr(stream, "time", clock)
        sound = np.pad(demo(), ((0, 0), (0, 1))).astype(np.float32)
        daemon = Daemon(Config(node="test"), load_array(PRESET), stream.Replay([sound]))
        if mute:
            daemon.change("mute", "ON")
            monkeypatch.setattr(daemon, "_hurry_until", 0.0)
        daemon.run([timed])
        return timed

    return run


def test_gathering_changes_no_result_and_holds_back_no_alert(hear):
    gathered, prompt = hear(), hear(listened_to=True)
    assert max(prompt.delays) == 0
    assert gathered.delays.count(0) < len(gathered.delays) / 2
    for one, other, delay in zip(gathered.steps, prompt.steps, gathered.delays, strict=True):
        assert [(e.phase, e.label, e.azimuth) for e in one.events] == [
            (e.phase, e.label, e.azimuth) for e in other.events
        ]
        assert delay < (4 if one.sources else 16)
        if any(alert.phase == "raised" for alert in one.alerts):
            assert delay == 0
    assert gathered.raised == prompt.raised != []


def test_nothing_gathers_while_muted(hear):
    assert max(hear(mute=True).delays) == 0
