import numpy as np
import pytest

from spatial_edge.capture.decimate import SPAN, Decimator
from spatial_edge.frontend.stft import BLOCK, RATE


@pytest.mark.parametrize("factor", [2, 3, 6])
def test_tones_pass_or_vanish_however_the_input_is_cut(factor):
    rng, hertz = np.random.default_rng(factor), np.array([100, 3000, 7200, 8800, 15000])

    def tones(times):
        return np.sin(2 * np.pi * np.outer(times, hertz) / RATE).astype("f4")

    samples, decimate = tones(np.arange(2 * BLOCK * factor) / factor), Decimator(factor, 5)
    pieces = np.split(samples, np.sort(rng.integers(len(samples), size=20)))
    heard = np.concatenate([decimate(piece) for piece in pieces])
    expected = tones(np.arange(2 * BLOCK) - SPAN / 2) * (hertz < RATE / 2)
    np.testing.assert_allclose(heard[SPAN:], expected[SPAN:], atol=1e-3)
