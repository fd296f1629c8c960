import numpy as np
import pytest

from spatial_edge.capture.pace import Pace
from spatial_edge.frontend.stft import BLOCK, RATE


def hiss(blocks, seed=0):
    return np.random.default_rng(seed).normal(0, 1e-3, (blocks * BLOCK, 5)).astype(np.float32)


def wakes(sound, patience, piece=BLOCK):
    """The numbers of the blocks with which a reader is woken."""
    pace, woken = Pace(), []
    for end in range(piece, len(sound) + 1, piece):
        if pace.is_due(sound[end - piece : end], end):
            woken.append(end // BLOCK)
            pace.allow(end, patience)
    return woken


@pytest.mark.parametrize("piece", [BLOCK, BLOCK // 4])
@pytest.mark.parametrize("patience", [1, 2, 3, 4, 5, 8, 16])
def test_a_steady_sound_wakes_the_reader_when_it_asked(patience, piece):
    assert set(np.diff(wakes(hiss(60), patience, piece)[1:])) == {patience}


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("offset", [0, 0.2])
@pytest.mark.parametrize("patience, blocks", [(4, 2), (100, 3)])
def test_an_onset_wakes_the_reader_within_a_few_blocks(seed, offset, patience, blocks):
    rng, sound = np.random.default_rng(seed), hiss(40, seed) + np.float32(offset)
    onset, hertz = rng.integers(8 * BLOCK, 30 * BLOCK), rng.uniform(800, 6000)
    tone = 0.01 * np.sin(2 * np.pi * hertz / RATE * np.arange(len(sound) - onset))
    sound[onset:, :-1] += tone[:, None]
    # A last few samples are too little to tell by, for the locator as well.
    first, last = onset // BLOCK + 1, (onset + BLOCK // 4) // BLOCK + blocks
    assert any(first <= block <= last for block in wakes(sound, patience))


def test_corrupt_samples_and_playback_hide_no_onset():
    sound = hiss(40)
    sound[4 * BLOCK], sound[:, -1] = np.nan, 0.9
    sound[20 * BLOCK :, :-1] *= 3
    assert wakes(sound, 100)[-1] in (21, 22, 23)


def test_hurrying_ends_a_nap_and_the_wait():
    pace = Pace()
    pace.allow(0, 8)
    pace.hurry()
    pace.nap(3600)
    assert pace.is_due(np.zeros((BLOCK, 5), np.float32), BLOCK)
