"""A tiny corpus of synthesised birdsong."""

import numpy as np
import soundfile

from edge_export.simulate.synth.tones import birdsong
from spatial_edge.frontend.stft import RATE


def write_sounds(folder, groups):
    """Serves as a corpus, and as a folder of one label."""
    (folder / "bird").mkdir(parents=True)
    rng, rows = np.random.default_rng(0), ["path,label,split,group"]
    for group in range(groups):
        soundfile.write(folder / f"bird/{group}.wav", 0.2 * birdsong(rng), RATE)
        rows.append(f"bird/{group}.wav,bird,train,{group}")
    (folder / "manifest.csv").write_text("\n".join(rows))
    return folder
