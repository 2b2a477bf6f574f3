"""Lossy copies, made by FFmpeg's encoders."""

import io

import av
import numpy as np
import soxr

from emolab.dsp.audio import RATE

CONTAINERS = {"aac": "adts", "libmp3lame": "mp3", "libopus": "ogg"}


def reencoded(samples, codec, bit_rate=32_000, rate=48_000):
    """The samples after `codec` at `rate` Hz, at the analysis rate again."""
    file = io.BytesIO()
    with av.open(file, "w", format=CONTAINERS[codec]) as container:
        stream = container.add_stream(codec, rate=rate, layout="mono")
        stream.codec_context.bit_rate = bit_rate
        stream.codec_context.thread_count = 1  # a test that forks must inherit no threads
        source = soxr.resample(samples.astype(np.float32), RATE, rate)
        frame = av.AudioFrame.from_ndarray(source[None], format="fltp", layout="mono")
        frame.sample_rate = rate
        container.mux([*stream.encode(frame), *stream.encode(None)])
    file.seek(0)
    with av.open(file) as container:
        container.streams.audio[0].codec_context.thread_count = 1
        frames = list(container.decode(audio=0))
    decoded = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    return soxr.resample(decoded, frames[0].sample_rate, RATE)


def recut(samples, rng, seconds=0.3):
    """Each end trimmed or padded by up to `seconds`."""
    before, after = rng.integers(-seconds * RATE, seconds * RATE, 2)
    kept = samples[max(-before, 0) : len(samples) - max(-after, 0)]
    return np.pad(kept, (max(before, 0), max(after, 0)))
