from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from edge_export.simulate import sphere
from edge_export.simulate.arrays import TETRAHEDRON, random_build
from edge_export.simulate.diffuse import DiffuseField
from edge_export.simulate.room import LEAD, random_room
from edge_export.simulate.scene import place, random_scene
from edge_export.simulate.sounds import synthetic_sounds
from spatial_edge.arrays.geometry import MicArray
from spatial_edge.frontend.stft import BINS, FREQUENCIES, RATE

ARRAY = MicArray("tetrahedron", 0.05 * TETRAHEDRON)


def room_and_source(seed, rt60):
    rng = np.random.default_rng(seed)
    room = random_room(rng, replace(random_build(rng, ARRAY, 0), offsets=ARRAY.mics), rt60)
    placement = place(rng, room)
    return rng, room, placement.waypoints()[0], placement.distance


@pytest.mark.parametrize("seed", range(3))
def test_the_direct_sound_is_the_steering_vector(seed):
    _, room, direction, distance = room_and_source(seed, 0.3)
    room = replace(room, walls=np.zeros((3, 2)), table=0)
    response, _ = room.early(direction * distance)
    assert abs(np.abs(response[0]).argmax() - LEAD) <= 3
    spectrum = np.fft.rfft(response[:, :512])[:, 10:200]
    expected = ARRAY.steering(direction, FREQUENCIES[10:200])
    np.testing.assert_allclose(spectrum / spectrum[0], expected, atol=0.05)


@pytest.mark.parametrize("rt60", [0.4, 0.7])
def test_the_echo_dies_in_its_reverberation_time(rt60):
    rng, room, direction, distance = room_and_source(1, rt60)
    early, power = replace(room, dullness=0).early(direction * distance)
    response = np.hstack([early, replace(room, dullness=0).tail(rng, power)])
    left_db = 10 * np.log10(np.cumsum((response**2).sum(axis=0)[::-1])[::-1])
    first, last = (np.argmax(left_db < left_db[0] - drop) for drop in (10, 30))
    assert 3 * (last - first) / RATE == pytest.approx(room.rt60, rel=0.25)


def test_diffuse_noise_has_unit_power_and_the_coherence_of_theory():
    noise = DiffuseField(ARRAY, 0).noise(np.random.default_rng(0), 10 * RATE, np.ones(BINS))
    assert noise.std() == pytest.approx(1, rel=0.05)
    shared, own = (signal.csd(noise[0], noise[mic], nperseg=512)[1].real for mic in (1, 0))
    assert np.abs(shared / own - ARRAY.coherence(FREQUENCIES)[:, 0, 1]).mean() < 0.04


@pytest.mark.parametrize("seed", range(8))
def test_a_scene_is_its_sources_and_its_noise(seed):
    scene = random_scene(np.random.default_rng(seed), synthetic_sounds, 2.0)
    assert scene.mixture.shape == (2 * RATE, len(scene.array))
    assert np.abs(scene.mixture).max() < 1
    noise = scene.mixture[:, 0] - sum(source.image for source in scene.sources)
    assert noise.var() == pytest.approx(scene.noise_power, rel=0.02)


def test_a_rigid_sphere_stretches_low_delays_by_half_and_doubles_high_pressure_in_front():
    modes = sphere.modes(0.042, 160)[:, [1, 80]]  # 100 Hz and 8 kHz
    front, back = (np.polynomial.legendre.legval(cosine, modes) for cosine in (1, -1))
    open_air = 2 * np.pi * 100 * 2 * 0.042 / 343
    assert np.angle(front[0] / back[0]) == pytest.approx(1.5 * open_air, rel=0.02)
    assert abs(front[1]) == pytest.approx(2, abs=0.15)
