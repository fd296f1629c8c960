from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from edge_export.simulate.arrays import random_build
from edge_export.simulate.loudspeaker import through_loudspeaker
from edge_export.simulate.room import random_room
from edge_export.simulate.scene import Cue, place, render
from spatial_edge.alerts.playback import Playback
from spatial_edge.arrays.presets import load_array
from spatial_edge.frontend.stft import BLOCK, RATE
from spatial_edge.inference.bundle import load_bundle
from spatial_edge.pipeline.pipeline import Pipeline
from tests.pipeline.test_pipeline import ended
from tests.rigs.sounds import PRESET, excerpt, from_bearing
from tests.rigs.steps import noise

ARRAY = load_array(PRESET).geometry


def music(seconds):
    """Noise that swells and falls."""
    samples = signal.lfilter([1], [1, -0.8], noise(seconds, level=0.08))
    return (samples * (0.6 + 0.4 * np.sin(np.arange(len(samples)) / 900))).astype(np.float32)


def loudspeaker(played, lag=0.1, seed=1):
    response = noise(0.25, seed, level=0.02) * np.exp(-np.arange(4000) / 600)
    response[0] = 1
    late = np.pad(np.tanh(3 * played + played**2) / 3, (round(lag * RATE), 0))
    return signal.fftconvolve(late, response)[: len(played)].astype(np.float32)


def cancelled(heard, played):
    playback = Playback()
    playback.hear(played)
    offsets = range(0, len(heard) - BLOCK + 1, BLOCK)
    return np.hstack([playback.cancelled(at, heard[None, at : at + BLOCK])[0] for at in offsets])


def db(samples, reference):
    return 10 * np.log10(samples.var() / reference.var())


@pytest.mark.parametrize("lag", [0, 0.06, 0.25])
def test_a_loudspeaker_that_lags_and_distorts_is_cancelled_and_the_room_is_kept(lag):
    played = music(10.24)
    echo, room = loudspeaker(played, lag), noise(10.24, 5, 0.01)
    room[: 8 * RATE] = 0
    assert db((cancelled(echo + room, played) - room)[-2 * RATE :], echo) < -28


@pytest.mark.parametrize("after", [0, 0.3, 3])
def test_another_volume_is_learnt_and_no_echo_is_added(after):
    played = music(12.8)
    echo = loudspeaker(played)
    echo[6 * RATE :] *= after
    left = cancelled(echo, played)
    assert left[-RATE:].var() <= echo[-RATE:].var() / 30
    assert left[7 * RATE : 8 * RATE].var() <= 2 * echo[7 * RATE : 8 * RATE].var()


def test_a_silent_channel_leaves_the_block_itself():
    playback, block = Playback(), np.ones((4, BLOCK), np.float32)
    playback.hear(noise(1, level=1e-5))
    assert playback.cancelled(0, block) is block


def test_a_broken_playback_channel_spoils_nothing():
    played = music(3)
    heard, played[RATE : RATE + 3] = loudspeaker(played), (np.nan, np.inf, 1e30)
    assert np.isfinite(cancelled(heard, played)).all()


def over_music(room, seconds):
    """The steps for a sound that begins after 6 s of playback 20 dB louder, and after a gap."""
    played = music(seconds)
    echo = from_bearing(ARRAY, loudspeaker(played), -150)
    echo[6 * RATE :][: len(room)] += room * (0.1 * echo.std() / room.std())
    pipeline = Pipeline(ARRAY, load_bundle())
    return pipeline.skip(777) + pipeline.process(echo, played) + pipeline.finish()


def test_a_talker_under_the_playback_is_told_at_once_and_the_playback_never():
    talk, azimuth = excerpt("speech", 0, 0)
    starts = [(s.time, e) for s in over_music(talk, 11) for e in s.events if e.phase == "start"]
    assert starts and all(event.azimuth == pytest.approx(azimuth, abs=15) for _, event in starts)
    assert starts[0][0] - starts[0][1].start < 0.35


def test_a_smoke_alarm_is_heard_under_the_playback():
    time = np.arange(13 * RATE) / RATE
    beeps = np.sin(2 * np.pi * 3100 * time) * ((time % 4 < 3) & (time % 1 < 0.5))
    steps = over_music(from_bearing(ARRAY, beeps.astype(np.float32), 40), 19)
    assert "smoke_alarm" in {alert.label for step in steps for alert in step.alerts}


def test_a_sound_is_heard_while_the_canceller_is_still_learning():
    (talk, azimuth), played = excerpt("speech", 0, 0), music(3)
    heard, talk = from_bearing(ARRAY, loudspeaker(played), -150), talk[:RATE]
    heard[RATE // 2 :][:RATE] += talk * (0.7 * heard.std() / talk.std())
    pipeline = Pipeline(ARRAY, load_bundle())
    events = [
        e for step in pipeline.process(heard, played) + pipeline.finish() for e in step.events
    ]
    assert events and all(event.azimuth == pytest.approx(azimuth, abs=15) for event in events)


@pytest.mark.parametrize("seed", [0, 1, 2, 42, 96])  # the last two fail the comparison
def test_the_first_sound_that_the_device_plays_raises_no_event(seed):
    rng = np.random.default_rng(seed)
    room = random_room(rng, random_build(rng, ARRAY, 0.5), 0.7)
    sound = excerpt(("speech", "dog", "music")[seed % 3], 0, 0)[0][: rng.integers(4000, 20000), 0]
    played = np.pad(sound / np.abs(sound).max(), (RATE, 3 * RATE - len(sound)))
    cue = Cue("own", np.roll(np.tanh(played), rng.integers(RATE // 5)), place(rng, room))
    pipeline = Pipeline(ARRAY, load_bundle())
    steps = pipeline.process(render(rng, room, [cue], len(played), 25).mixture, 0.3 * played)
    assert not [event for step in steps + pipeline.finish() for event in step.events]


@pytest.mark.parametrize("seed", [1, 3, 5, 7])
def test_a_bark_beside_the_loudspeaker_is_told_and_its_event_ends_with_it(seed):
    rng, samples = np.random.default_rng(seed), 13 * RATE
    room = random_room(rng, random_build(rng, ARRAY, 0.5), 0.6)
    speaker, played = place(rng, room), np.resize(excerpt("speech", 0, 0)[0][:, 0], samples)
    played *= 0.5 / np.abs(played).max()
    bark = np.pad(excerpt("dog", 0, 0)[0][:RATE, 0], (7 * RATE, 5 * RATE))
    cues = [
        Cue("own", through_loudspeaker(rng, played), speaker),
        Cue("dog", bark, replace(speaker, azimuth=speaker.azimuth + 5), -3),
    ]
    pipeline = Pipeline(ARRAY, load_bundle())
    steps = pipeline.process(render(rng, room, cues, samples, 45).mixture, played)
    [event] = ended(steps + pipeline.finish())
    assert (event.start, event.end) == pytest.approx((7, 8.6), abs=0.7)
