from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import fftconvolve

from edge_export.evaluate.scenes import Outcome
from edge_export.simulate.arrays import random_build
from edge_export.simulate.room import random_room
from edge_export.simulate.scene import Cue, Placement, render
from edge_export.simulate.sounders import SQUARE, THREE_PULSES, Sounder
from spatial_edge.arrays.geometry import wrap
from spatial_edge.frontend import noise
from spatial_edge.frontend.field import FrontEnd
from spatial_edge.frontend.stft import BLOCK, RATE
from spatial_edge.listening import steady
from spatial_edge.listening.locate import Detection
from spatial_edge.listening.track import Tracker
from tests.pipeline.test_pipeline import USB, ended, run, speech
from tests.rigs.sounds import from_bearing, quiet

WHERE = Placement(-70, 15, 2.0)


def echoing_room(rng):
    room = random_room(rng, random_build(rng, USB, 0.5), 0.6)
    return replace(room, size=np.array([6.0, 5, 3]), centre=np.array([2.8, 2.4, 1.1]))


def heard(dry, *others, seed=0):
    """`dry` from the first second on, and two seconds of the room after it."""
    rng, dry = np.random.default_rng(seed), np.pad(dry, (RATE, 2 * RATE))
    return render(rng, echoing_room(rng), [Cue("alarm", dry, WHERE), *others], len(dry), 35)


def tone_from_next_door():
    """It sounds from the first second to the fourth, and only its echoes arrive."""
    rng, dry = np.random.default_rng(3), np.pad(Sounder(900, (1,)).play([4], 3), RATE)
    echoes = fftconvolve(dry[None], echoing_room(rng).tail(rng, 1e-6), axes=1).T
    return (echoes[: len(dry)] + quiet(5)).astype("f4")


def hiss(seconds, seed=1):
    return np.random.default_rng(seed).normal(0, 0.02, seconds * RATE).astype("f4")


def decibels(samples):
    return 20 * np.log10(samples.std())


@pytest.mark.parametrize(("seed", "hertz"), [(0, 700), (1, 1400), (2, 2250), (3, 3150)])
def test_a_horn_is_one_event_at_its_place_and_level_for_as_long_as_it_lasts(seed, hertz):
    scene = heard(Sounder(hertz, (1, 0.3, 0.1)).play([13], 12), seed=seed)
    outcome = Outcome.of(run(scene.mixture), len(scene.mixture))
    [event], late = outcome.events, slice(10 * RATE, 12 * RATE)
    assert event.azimuth == pytest.approx(WHERE.azimuth, abs=10)
    assert (event.start, event.end) == pytest.approx((1, 13), abs=0.5)
    level = decibels(scene.sources[0].image[late])
    assert decibels(outcome.audio[event.id][late]) == pytest.approx(level, abs=1)


def test_a_talker_is_heard_beside_a_horn_and_neither_takes_the_others_sound():
    talker = Cue("speech", speech(10, 17), Placement(60, 15, 1.2))
    scene = heard(Sounder(2900).play([15], 14), talker)
    outcome = Outcome.of(run(scene.mixture), len(scene.mixture))
    horn, talk = sorted(outcome.events, key=lambda event: event.start)
    assert (horn.azimuth, talk.azimuth) == pytest.approx((-70, 60), abs=10)
    assert horn.end == pytest.approx(15, abs=0.5)
    both = slice(10 * RATE, 12 * RATE)
    assert decibels(outcome.audio[horn.id][both] - scene.sources[0].image[both]) < (
        decibels(scene.sources[1].image[both]) - 10
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_low_square_wave_alarm_has_no_ghosts(seed):
    scene = heard(Sounder(490 + 20 * seed, SQUARE).play(THREE_PULSES, 7), seed=seed)
    found = ended(run(scene.mixture))
    assert found
    assert all(abs(wrap(event.azimuth - WHERE.azimuth)) < 10 for event in found)


def test_a_tone_that_arrives_only_as_echoes_gets_no_bearing():
    [event] = ended(run(tone_from_next_door()))
    assert (event.azimuth, event.azimuth_error, event.path[0].azimuth) == (None, None, None)


def sources_beside_a_programme(tone, other):
    """The locator is sure of a programme at 40°, and reports `other` with the tone."""
    samples = np.vstack([quiet(8), tone])
    front, tracker, found = FrontEnd(USB), Tracker(), set()
    sounds = steady.SteadySounds(USB, tracker)
    for first in range(0, len(samples) - BLOCK, BLOCK):
        sounds.hear(block := front.hear(samples[first : first + BLOCK].T))
        others = other if 9 <= first / RATE < 10.8 else []
        sounds.track([Detection(0.99, 40, 3, 10, 2), *others], block)
        found.update(tracker.sources)
    return sorted(round(track.azimuth, -1) for track in found)


def test_a_note_of_a_programme_makes_no_source_of_its_faint_echo():
    echo = Detection(0.55, -70, 3, 10, 2)
    assert sources_beside_a_programme(tone_from_next_door(), [echo]) == [40]


@pytest.mark.parametrize(
    ("seconds", "hints", "expected"), [(2, 0, [40]), (2, 1, [-70, 40]), (5, 0, [-70, 40])]
)
def test_beside_a_programme_a_tone_needs_a_hint_or_must_outlast_a_note(seconds, hints, expected):
    tone = from_bearing(USB, np.pad(Sounder(2250).play([9], seconds) / 20, RATE), -70)
    assert sources_beside_a_programme(tone, [Detection(0.3, -70, 3, 10, 2)] * hints) == expected


@pytest.mark.parametrize(
    "sound", [Sounder(1500).play([15], 14) / 20, hiss(14)], ids=["horn", "tap"]
)
def test_one_mic_keeps_a_steady_sound_too(sound):
    found = ended(run(np.pad(sound, RATE)[:, None] + quiet(16, 1), USB.subset([0])))
    assert (found[0].start, found[-1].end) == pytest.approx((1, 15), abs=0.6)
    assert sum(event.end - event.start for event in found) > 13


def test_the_room_is_named_while_a_tap_runs_next_door_but_not_for_its_own_noise():
    rng = np.random.default_rng(0)
    tap = echoing_room(rng).field.noise(rng, 14 * RATE, np.full(257, 0.02)).T
    steps = run((np.pad(tap, ((2 * RATE, 5 * RATE), (0, 0))) + quiet(21)).astype("f4"))
    named = [window.end for step in steps for window in step.windows if window.event is None]
    assert sum(12 < end < 16 for end in named) >= 7
    assert max(named) < 18


def test_a_noise_that_the_locator_loses_as_the_floor_rises_is_kept_until_it_stops():
    samples = from_bearing(USB, np.pad(hiss(14), (RATE, 2 * RATE)), 40)
    front, tracker, sounding = FrontEnd(USB), Tracker(), []
    sounds = steady.SteadySounds(USB, tracker)
    for first in range(0, len(samples) - BLOCK, BLOCK):
        sounds.hear(block := front.hear(samples[first : first + BLOCK].T))
        sounds.track([Detection(0.9, 40, 3, 10, 2)] * (block.rise > 6), block)
        sounding += [first / RATE] * bool(tracker.sounding())
    assert sounding[-1] == pytest.approx(15, abs=0.2)
    assert max(np.diff(sounding)) < 0.1


def test_a_hum_joins_the_background_and_hides_no_louder_sound_from_its_place(monkeypatch):
    for module in (noise, steady):
        monkeypatch.setattr(module, "BACKGROUND_BLOCKS", 200)  # 13 s
    hum = np.pad(hiss(44) / 8, (RATE, 0))
    hum[32 * RATE :] *= 8
    found = ended(run(from_bearing(USB, hum, 40)))
    sounding = [any(e.start < time < e.end for e in found) for time in (2, 12, 30, 33, 44)]
    assert sounding == [True, True, False, True, True]
