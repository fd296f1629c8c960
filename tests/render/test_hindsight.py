from dataclasses import replace

import numpy as np
import pytest

from edge_export.evaluate.separation import si_snr
from edge_export.simulate.arrays import random_build
from edge_export.simulate.room import random_room
from edge_export.simulate.scene import Cue, Placement, render
from spatial_edge.arrays.presets import load_array
from spatial_edge.errors import UserError
from spatial_edge.frontend.stft import BLOCK, RATE
from spatial_edge.inference.bundle import load_bundle
from spatial_edge.pipeline.pipeline import Pipeline
from spatial_edge.render.hindsight import Hindsight
from tests.rigs.sounds import PRESET, excerpt, from_bearing
from tests.rigs.steps import Sound, noise, play

ARRAY = load_array(PRESET).geometry


def refitted(mixture, steps, array=ARRAY, **options):
    hindsight = Hindsight(array, **options)
    hindsight.hear(mixture)
    return list(hindsight(steps))


def audio(steps, id):
    return np.concatenate([one.samples for step in steps for one in step.audio if one.id == id])


def test_a_talker_under_music_in_a_room_comes_out_cleaner():
    rng, samples = np.random.default_rng(0), 9 * RATE
    room = random_room(rng, random_build(rng, ARRAY, 0.5), 0.4)
    cues = [
        Cue(label, np.resize(excerpt(label, 0, 0)[0][:, 0], samples), Placement(azimuth, 15, 1.0))
        for label, azimuth in (("speech", 20), ("music", 110))
    ]
    scene, pipeline = render(rng, room, cues, samples, 25), Pipeline(ARRAY, load_bundle())
    pipeline.steer("talker", 20, 15)
    steps = pipeline.process(scene.mixture) + pipeline.finish()
    before, after = (
        si_snr(audio(one, "talker"), scene.sources[0].image)
        for one in (steps, refitted(scene.mixture, steps))
    )
    assert after > before + 1


def leaky_scene(seed, seconds=30):
    """Noises from three places take turns and overlap. What is extracted lets the others in."""
    rng, sounds, dry = np.random.default_rng(seed), [], []
    for place, azimuth in enumerate((-120, 0, 100)):
        start, track = rng.uniform(0, 2), np.zeros(seconds * RATE, np.float32)
        while (length := rng.uniform(2, 6)) + start < seconds - 1:
            sound = Sound(f"{place}-{start:.1f}", start, noise(length, rng.integers(999)), azimuth)
            track += sound.within(0, len(track))
            sounds.append(sound)
            start += length + rng.uniform(0.4, 3)
        dry.append((azimuth, from_bearing(ARRAY, track, azimuth)))
    truth = {one.id: dict(dry)[one.azimuth][one.first :, 0][: len(one.samples)] for one in sounds}
    for one in sounds:
        one.samples = truth[one.id] + 0.3 * noise(7, rng.integers(999))[: len(one.samples)]
    steps = [
        replace(step, events=tuple(replace(e, azimuth_now=e.azimuth) for e in step.events))
        for step in play(sounds, seconds)
    ]
    return sum(heard for _, heard in dry), steps, truth


@pytest.mark.parametrize("seed", range(3))
def test_only_the_samples_change_and_they_come_nearer_the_truth(seed):
    mixture, steps, truth = leaky_scene(seed)
    changed = refitted(mixture, steps)

    def outline(step):
        pieces = [(one.id, one.offset, one.samples.shape, one.samples.dtype) for one in step.audio]
        return step.time, step.events, step.sources, pieces

    assert list(map(outline, changed)) == list(map(outline, steps))
    gains = [
        si_snr(audio(changed, id)[: len(true)], true) - si_snr(audio(steps, id)[: len(true)], true)
        for id, true in truth.items()
    ]
    assert min(gains) > -0.1
    assert np.mean(gains) > 2


def test_the_result_does_not_depend_on_how_the_samples_come():
    mixture, steps, truth = leaky_scene(3, seconds=14)
    hindsight = Hindsight(ARRAY)

    def in_turn():
        for index, step in enumerate(steps):
            hindsight.hear(mixture[index * BLOCK :][:BLOCK])
            yield step

    piecewise, whole = list(hindsight(in_turn())), refitted(mixture, steps)
    for id in truth:
        np.testing.assert_allclose(audio(piecewise, id), audio(whole, id), atol=1e-5)


@pytest.mark.parametrize("fault", ["dead", "copied", "first dead", "loud playback"])
def test_a_useless_channel_does_no_harm(fault):
    mixture, steps, truth = leaky_scene(4, seconds=14)
    if fault == "loud playback":
        mixture = np.column_stack([mixture, noise(14, seed=1000, level=0.5)])
    else:
        mixture[:, 0 if fault == "first dead" else 3] = mixture[:, 2] * (fault == "copied")
    changed = refitted(mixture, steps)
    for id, true in truth.items():
        before, after = (si_snr(audio(one, id)[: len(true)], true) for one in (steps, changed))
        assert after > before - 1


def test_other_ids_and_a_lone_mic_are_left_alone():
    mixture, steps, truth = leaky_scene(5, seconds=14)
    first, *others = truth
    one_id = refitted(mixture, steps, only=first)
    one_mic = refitted(mixture[:, :1], steps, ARRAY.subset([0]))
    assert not np.array_equal(audio(one_id, first), audio(steps, first))
    for id in others:
        assert np.array_equal(audio(one_id, id), audio(steps, id))
        assert np.array_equal(audio(one_mic, id), audio(steps, id))


def test_the_steps_before_an_error_are_not_lost():
    mixture, steps, _ = leaky_scene(6, seconds=10)

    def breaking():
        yield from steps
        raise UserError("cut off")

    hindsight, given = Hindsight(ARRAY), []
    hindsight.hear(mixture)
    with pytest.raises(UserError):
        given.extend(hindsight(breaking()))
    assert len(given) == len(steps)


@pytest.mark.parametrize("peak", [1, 30, 900, 9e5])
def test_a_bang_or_a_corrupt_stretch_spoils_nothing_round_it(peak):
    mixture, steps, truth = leaky_scene(7, seconds=14)
    bang = np.random.default_rng(0).uniform(-peak, peak, (RATE // 20, len(ARRAY)))
    mixture[7 * RATE :][: len(bang)] += bang
    changed = refitted(mixture, steps)
    for id, true in truth.items():
        before, after = (np.var(audio(one, id)[: len(true)] - true) for one in (steps, changed))
        assert after < 1.25 * before


def test_a_recording_that_is_mostly_digital_silence_keeps_its_level():
    heard = from_bearing(ARRAY, noise(0.5), 0) + from_bearing(ARRAY, noise(0.5, seed=1), 120)
    sound = Sound("short", 2, from_bearing(ARRAY, noise(0.5), 0)[:, 0])
    steps = list(play([sound], 4))
    changed = refitted(np.pad(heard, ((2 * RATE, 2 * RATE), (0, 0))), steps)
    assert audio(changed, "short").std() == pytest.approx(audio(steps, "short").std(), rel=0.1)
