from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest

from edge_export.evaluate.separation import si_snr
from edge_export.simulate.arrays import random_build
from edge_export.simulate.room import random_room
from edge_export.simulate.scene import Cue, Placement, render
from spatial_edge.arrays.presets import load_array
from spatial_edge.frontend.stft import BLOCK, RATE, stft
from spatial_edge.inference.bundle import load_bundle
from spatial_edge.outputs.feed import Listener
from spatial_edge.pipeline.pipeline import Pipeline
from spatial_edge.render.follow import Target
from spatial_edge.render.formats import Mono
from spatial_edge.render.mixer import render_aligned
from spatial_edge.render.refine import Refiner
from tests.rigs.sounds import PRESET, excerpt, from_bearing
from tests.rigs.steps import ScriptedControl

ARRAY = load_array(PRESET).geometry
TALKER, SECONDS, TALK = Target("bearing", "", 20), 16, slice(12 * RATE, 15 * RATE)


def test_the_direct_sound_has_less_of_an_echo_from_behind():
    dry = excerpt("speech")[0][:, 0]
    echo = 0.5 * np.pad(dry, (RATE // 20, 0))[: len(dry)]
    pipeline = Pipeline(ARRAY, load_bundle())
    pipeline.steer("bearing:40", 40)
    straight = from_bearing(ARRAY, dry, 40)
    steps = pipeline.process(straight + from_bearing(ARRAY, echo, -140)) + pipeline.finish()

    def error(steps):
        blocks = render_aligned(steps, Target("bearing", "", 40), Mono(), len(dry))
        return np.var(np.concatenate(list(blocks))[:, 0] - straight[:, 0])

    assert error(map(Refiner(direct=True), steps)) < 0.8 * error(steps)


@cache
def under_music(array=ARRAY, barking=False):
    """Someone talks at 20° after twelve seconds of louder music, and perhaps a dog barks."""
    rng, samples = np.random.default_rng(0), SECONDS * RATE
    room = random_room(rng, random_build(rng, array, 0.5), 0.4)

    def late(label, level, azimuth):
        dry = np.pad(np.resize(excerpt(label, 0, 0)[0][:, 0], 3 * RATE), (TALK.start, RATE))
        return Cue(label, dry, Placement(azimuth, 15, 1.0), level)

    music = Cue("music", np.resize(excerpt("music", 0, 0)[0][:, 0], samples), Placement(110, 15, 1))
    cues = [late("speech", -4, 20), music, *[late("dog", 0, -100)] * barking]
    return render(rng, room, cues, samples, 30)


def steered(scene, id=str(TALKER)):
    pipeline = Pipeline(scene.array, load_bundle())
    pipeline.steer(id, TALKER.azimuth)
    return pipeline.process(scene.mixture) + pipeline.finish()


def talk(steps):
    return np.concatenate(list(render_aligned(steps, TALKER, Mono(), SECONDS * RATE)))[TALK, 0]


@pytest.mark.parametrize("preset", [PRESET, "uma-8"])
def test_a_talker_under_a_programme_comes_out_cleaner(preset):
    scene = under_music(load_array(preset).geometry)
    steps, image = steered(scene), scene.sources[0].image[TALK]
    before, after = talk(steps), talk(map(Refiner(), steps))
    assert si_snr(after, image) > si_snr(before, image)
    # Recognisers hear compressed magnitudes, in which the faint bins that it fills count too.
    wanted, *given = (np.sqrt(np.abs(stft(one))) for one in (image, before, after))
    assert np.var(given[1] - wanted) < 0.97 * np.var(given[0] - wanted)


def test_a_listener_is_given_that_audio():
    listener = Listener(control := ScriptedControl(), "20")
    listener.hear(Pipeline(ARRAY, load_bundle()).process(np.zeros((BLOCK, 4), "f4"))[0])
    [beam] = control.beams
    heard = talk(listener.hear(step)[1] for step in steered(under_music(), beam))
    steps, refine = steered(under_music()), Refiner()
    assert np.array_equal(heard, talk(refine(step, str(TALKER)) for step in steps))
    assert not np.array_equal(heard, talk(steps))


def changed_steps(steps):
    pairs = zip(steps, map(Refiner(), steps), strict=True)
    return [
        step
        for step, refined in pairs
        for before, after in zip(step.audio, refined.audio, strict=True)
        if before.id == str(TALKER) and not np.array_equal(before.samples, after.samples)
    ]


def test_no_beam_lets_a_second_newcomer_in():
    def barks(step):
        return any(one.sounding and abs(one.azimuth + 100) < 20 for one in step.sources)

    steps = steered(under_music(barking=True))
    barking = {b.time for a, b in pairwise(steps) if barks(a) and barks(b)}
    assert len(barking) > 10
    assert barking.isdisjoint(step.time for step in changed_steps(steps))


def test_no_beam_outlasts_a_gap_or_a_turn():
    steps = steered(under_music())
    turning = [replace(s, heard=s.heard and s.heard._replace(heading=30 * s.time)) for s in steps]
    assert changed_steps(steps)
    assert not changed_steps(turning)
    assert not changed_steps([step for index, step in enumerate(steps) if index % 20])


def test_a_beam_adds_nothing_to_silence_and_keeps_every_sample_in_its_place():
    steps = steered(under_music())
    for step, refined in zip(steps, map(Refiner(), steps), strict=True):
        for before, after in zip(step.audio, refined.audio, strict=True):
            assert (before.id, before.offset) == (after.id, after.offset)
            assert after.samples.dtype == np.float32 and len(after.samples) == len(before.samples)
            assert np.linalg.norm(after.samples) <= 4 * np.linalg.norm(before.samples)
