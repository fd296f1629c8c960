import numpy as np
import pytest

from spatial_edge.frontend.field import FrontEnd
from spatial_edge.frontend.stft import BLOCK
from spatial_edge.listening.extract import LocatedBlock
from spatial_edge.listening.locate import Detection, PeakPicker, as_outputs
from tests.listening.test_steady import hiss
from tests.pipeline.test_pipeline import USB
from tests.rigs.sounds import from_bearing


@pytest.mark.parametrize(
    ("elsewhere", "settled", "alone"),
    [(0.1, False, True), (0.3, False, False), (0.3, True, True), (0.5, True, False)],
)
def test_only_a_settled_source_is_alone_beside_a_faint_sign_of_another(elsewhere, settled, alone):
    front, samples = FrontEnd(USB), from_bearing(USB, np.pad(hiss(1), (8 * BLOCK, 0)), 40)
    for block in samples[: 12 * BLOCK].reshape(12, BLOCK, -1):
        field = front.field(front.hear(block.T))
    found = [Detection(0.99, 40, 3, 10, 2), Detection(elsewhere, -90, 3, 10, 2)]
    located = LocatedBlock(0, field, PeakPicker()(as_outputs(found)), [(40, 10)])
    assert located.is_alone(40, settled) == alone
