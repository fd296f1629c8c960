"""A source's file as mono samples."""

import io

import av
import numpy as np
import soundfile
import soxr

from edge_export.corpus.soundfont import tunes
from spatial_edge.frontend.stft import RATE


def _with_ffmpeg(content: bytes, container: str | None) -> tuple[np.ndarray, int]:
    with av.open(io.BytesIO(content), "r", container) as file:
        to_float = av.AudioResampler("fltp")
        frames = [part for frame in file.decode(audio=0) for part in to_float.resample(frame)]
    return np.concatenate([frame.to_ndarray().T for frame in frames]), frames[0].sample_rate


def decode(name: str, content: bytes) -> np.ndarray:
    """Float32 at RATE."""
    if name.endswith(".sf2"):
        return np.concatenate(list(tunes(content))).astype(np.float32)
    # libsndfile lacks G.722 and refuses some of the listed MP3 files; FFmpeg refuses some Ogg ones.
    if name.endswith((".g722", ".mp3")):
        audio, rate = _with_ffmpeg(content, "g722" if name.endswith(".g722") else None)
    else:
        audio, rate = soundfile.read(io.BytesIO(content), dtype="float32", always_2d=True)
    return soxr.resample(audio.mean(axis=1), rate, RATE)
