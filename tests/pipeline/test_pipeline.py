import tracemalloc
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from edge_export.evaluate.scenes import Outcome
from edge_export.evaluate.separation import si_snr
from edge_export.simulate.arrays import TETRAHEDRON, random_build, ring
from edge_export.simulate.room import random_room
from edge_export.simulate.scene import Cue, Placement, render
from spatial_edge import MicArray, Pipeline, load_array, load_bundle
from spatial_edge.arrays.geometry import wrap
from spatial_edge.frontend.stft import BLOCK, RATE
from spatial_edge.pipeline import source as sources
from tests.rigs.sounds import PRESET, demo, demo_sources, excerpt, quiet

USB = load_array(PRESET).geometry
MODELS = load_bundle()
GRID = np.array([[x, y, 0] for x in range(4) for y in range(4)]) * 0.042


def run(samples, array=USB, pipeline=None):
    pipeline = pipeline or Pipeline(array, MODELS)
    return pipeline.process(samples) + pipeline.finish()


def ended(steps):
    return [event for step in steps for event in step.events if event.phase == "end"]


def speech(start, seconds, backwards=False):
    clip = excerpt("speech", 0, 0)[0][:: -1 if backwards else 1, 0]
    return np.pad(clip, (int(start * RATE), seconds * RATE))[: seconds * RATE]


def scene(array, *cues, seed=0):
    rng = np.random.default_rng(seed)
    room = random_room(rng, random_build(rng, array, 0.3), 0.25)
    room = replace(room, size=np.array([6.0, 5, 3]), centre=np.array([2.8, 2.4, 1.1]), table=0)
    return render(rng, room, cues, len(cues[0].dry), 25)


def test_the_demo_gives_each_sound_once_at_its_place_and_time():
    found = ended(run(demo()))
    assert len(found) == len(demo_sources())
    for source in demo_sources():
        middle = (source["azimuth"] + source["end_azimuth"]) / 2
        [event] = [
            e
            for e in found
            if abs(wrap(e.azimuth - middle)) < 8 and abs(e.start - source["start"]) < 0.4
        ]
        assert event.label == source["label"]
        assert event.end == pytest.approx(source["end"], abs=0.7)


@pytest.mark.parametrize("seed", range(4))
def test_any_way_of_cutting_the_input_gives_the_same_output(seed):
    samples = excerpt("dog")[0]
    cuts = np.sort(np.random.default_rng(seed).integers(len(samples), size=[1, 7, 60, 900][seed]))
    pipeline = Pipeline(USB, MODELS)
    pieces = [step for part in np.split(samples, cuts) for step in pipeline.process(part)]
    whole = run(samples)
    assert ended(whole)
    for one, other in zip(whole, pieces + pipeline.finish(), strict=True):
        assert replace(one, audio=()) == replace(other, audio=())
        for first, second in zip(one.audio, other.audio, strict=True):
            np.testing.assert_array_equal(first.samples, second.samples)


@pytest.mark.parametrize(
    ("array", "azimuth", "elevation"),
    [
        (MicArray("seven", np.vstack([np.zeros(3), ring(6, 0.043)])), 130, 25),
        (MicArray("sixteen", GRID), 130, 25),
        (MicArray("solid", 0.042 * TETRAHEDRON), 130, -20),
        (MicArray.ambix(), 130, -20),
        (MicArray("line", np.outer([-3, 1, -1, 3], [0, 0.01, 0])), 140, None),
        (MicArray("pair", np.outer([-1, 1], [0, 0.029, 0])), 140, None),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_each_kind_of_array_reports_what_it_can_know(array, azimuth, elevation):
    heard = scene(array, Cue("speech", speech(0.7, 4), Placement(azimuth, elevation or 0, 1.3)))
    [event] = ended(run(heard.mixture, array))
    assert 0.5 < event.distance < 3
    assert abs(event.distance - 1.3) < 3 * event.message("node", 0)["distance_error"]
    if elevation is None:
        assert event.elevation is None
        assert event.azimuth == pytest.approx(180 - azimuth, abs=8)
        assert event.mirror_azimuth == pytest.approx(azimuth, abs=8)
    else:
        assert event.azimuth == pytest.approx(azimuth, abs=5)
        assert event.elevation == pytest.approx(elevation, abs=12)
        assert event.mirror_azimuth is None


@pytest.mark.parametrize(
    ("mics", "azimuth"),
    [
        (ring(4, 0.475), 75),
        (ring(4, 0.475), -122),
        (ring(6, 0.45), 173),
        (np.outer([-3, -1, 1, 3], [0, 0.15, 0]), -25),
    ],
)
def test_an_array_of_nearly_a_metre_finds_a_talker_once(mics, azimuth):
    array = MicArray("wide", mics)
    heard = scene(array, Cue("speech", speech(0.7, 4), Placement(azimuth, 20, 1.4)))
    [event] = ended(run(heard.mixture, array))
    assert event.azimuth == pytest.approx(azimuth, abs=5)
    assert event.start == pytest.approx(0.7, abs=0.3)


@pytest.mark.parametrize("channels", [[0], [0, 0, 0, 0]], ids=["one mic", "copies"])
def test_without_distinct_mics_sounds_are_named_but_not_placed(channels):
    [event] = ended(run(excerpt("speech")[0][:, channels], USB.subset(range(len(channels)))))
    assert (event.label, event.azimuth, event.elevation, event.distance) == ("speech", *[None] * 3)


def test_two_talkers_get_an_event_and_a_clean_clip_each():
    heard = scene(
        USB,
        Cue("speech", speech(0.7, 5), Placement(30, 15, 1.2)),
        Cue("speech", speech(1.2, 5, backwards=True), Placement(-100, 15, 1.2)),
    )
    outcome = Outcome.of(run(heard.mixture), len(heard.mixture))
    assert len(outcome.events) == 2
    for source in heard.sources:
        [event] = [e for e in outcome.events if abs(e.azimuth - source.cue.placement.azimuth) < 6]
        clip = outcome.audio[event.id]
        assert si_snr(clip, source.image) > si_snr(heard.mixture[:, 0], source.image) + 4
        assert clip @ source.image / (source.image @ source.image) == pytest.approx(1, abs=0.3)


def test_a_walker_stays_one_event_whose_path_follows():
    heard = scene(USB, Cue("speech", speech(0.3, 4), Placement(150, 20, 1.3, sweep=70)))
    [event] = ended(run(heard.mixture))
    for point in event.path:
        assert abs(wrap(point.azimuth - 150 - 70 * point.time / 4)) < 12
    assert event.azimuth_now == event.path[-1].azimuth != pytest.approx(event.azimuth, abs=10)


def test_a_clip_holds_its_onset_and_has_no_gaps():
    samples = excerpt("knock")[0]
    steps = run(samples)
    [event], pieces = ended(steps), [piece for step in steps for piece in step.audio]
    assert all(a.offset + len(a.samples) == b.offset for a, b in pairwise(pieces))
    assert pieces[0].offset == round(event.audio_start * RATE)
    onset = np.argmax(np.abs(samples[:, 0]) > 0.2 * np.abs(samples[:, 0]).max())
    first = slice(onset - 80, onset + 800)
    assert si_snr(Outcome.of(steps, len(samples)).audio[event.id][first], samples[first, 0]) > 8


def test_an_endless_source_is_cut_into_events_and_hides_nothing(monkeypatch):
    monkeypatch.setattr(sources, "LONGEST_SECONDS", 5.0)
    dog, azimuth = excerpt("dog")
    samples = np.tile(excerpt("speech", -0.1, -0.3)[0], (6, 1))
    samples[11 * RATE :][: len(dog)] += dog
    found = ended(steps := run(samples))
    talk = [event for event in found if abs(event.azimuth - 40) < 10]
    assert len(talk) >= 3
    assert all(b.start == a.end for a, b in pairwise(talk))
    renewed = [e for step in steps for e in step.events if e.id in {e.id for e in talk[1:]}]
    assert {event.label for event in renewed} == {"speech"}  # the label never drops out
    assert [event.label for event in found if abs(event.azimuth - azimuth) < 10] == ["dog"]


def test_an_endless_source_grows_no_memory():
    pipeline, samples = Pipeline(USB, MODELS), excerpt("speech", -0.1, -0.3)[0]
    sizes = []
    tracemalloc.start()
    for _ in range(24):
        pipeline.process(samples)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    # It swings with what the last blocks needed. The audio of that time would be over 2 MB.
    assert min(sizes[-4:]) - min(sizes[8:12]) < 300_000


def test_a_gap_ends_events_and_moves_the_clock_on():
    pipeline, samples = Pipeline(USB, MODELS), excerpt("speech")[0]
    cut = 2 * RATE + 123
    [first] = ended(pipeline.process(samples[:cut]) + pipeline.skip(10 * RATE))
    assert first.end == pytest.approx(cut / RATE)
    steps = run(samples[cut:], pipeline=pipeline)
    [second] = ended(steps)
    assert second.start == pytest.approx(10 + cut / RATE, abs=0.3)
    assert min(piece.offset for step in steps for piece in step.audio) >= cut + 10 * RATE


@pytest.mark.parametrize("length", [0, 100, BLOCK, 3 * BLOCK - 100, 3 * BLOCK + 5])
def test_a_bearing_gives_exactly_the_input_length(length):
    pipeline = Pipeline(USB, MODELS)
    pipeline.steer("ahead", 0)
    pieces = [piece for step in run(demo()[:length], pipeline=pipeline) for piece in step.audio]
    assert sum(len(piece.samples) for piece in pieces) == length


@pytest.mark.parametrize("fault", [0.0, 0.4, np.nan, np.inf, 1e30])
def test_broken_input_raises_no_event_and_poisons_nothing(fault):
    samples, azimuth = excerpt("dog", before=1.0)
    broken = np.r_[np.full((RATE, 4), fault, np.float32), quiet(1) + (fault == 0.4) * 0.4]
    [event] = ended(run(np.r_[broken, samples + (fault == 0.4) * 0.4]))
    assert event.azimuth == pytest.approx(azimuth, abs=5)
    assert event.start == pytest.approx(3, abs=0.2)


def test_shedding_keeps_the_events():
    pipeline = Pipeline(USB, MODELS)
    pipeline.max_extracted = 0
    assert [e.label for e in ended(run(excerpt("speech")[0], pipeline=pipeline))] == ["speech"]


@pytest.mark.parametrize("samples", [np.zeros((10, 3)), np.zeros(10), np.zeros((10, 4), np.int16)])
def test_the_wrong_shape_or_type_is_refused_by_name(samples):
    with pytest.raises(ValueError, match=r"floats of shape \(samples, 4\)"):
        Pipeline(USB, MODELS).process(samples)
