"""What microphones, recorders and telephone lines do to a signal."""

import dataclasses
import io
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import scipy
import soxr

from emolab.alterations.base import Amount, Seeded, as_loud, draw, filtered
from emolab.dsp.audio import RATE, resample

TELEPHONE_RATE = 8000
#: FFmpeg's encoder, a container that records its delay, and bits a second at 8 kHz.
CODECS = {
    "mulaw": ("pcm_mulaw", "wav", 64_000),
    "alaw": ("pcm_alaw", "wav", 64_000),
    "g726": ("g726", "wav", 32_000),
    "opus": ("libopus", "ogg", 12_000),
}


@dataclasses.dataclass(frozen=True)
class Gain(Seeded):
    limits: ClassVar = {"db": (-120, 120)}

    db: Amount = -20.0

    def alter(self, samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return samples * 10 ** (draw(self.db, random) / 20)


@dataclasses.dataclass(frozen=True)
class Tilt(Seeded):
    """A spectral slope in dB an octave. The power is kept."""

    limits: ClassVar = {"slope": (-24, 24)}

    slope: Amount = -3.0

    def alter(self, samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        slope = draw(self.slope, random)
        return as_loud(filtered(samples, lambda octaves: slope * octaves), samples)


@dataclasses.dataclass(frozen=True)
class Equaliser(Seeded):
    """A microphone's uneven response: random gains, with a standard deviation of `db`."""

    limits: ClassVar = {"db": (0, 40)}

    db: Amount = 4.0

    def alter(self, samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return as_loud(filtered(samples, bumps(draw(self.db, random), random)), samples)


@dataclasses.dataclass(frozen=True)
class Clipping(Seeded):
    """Cuts off the waveform `db` below its peak."""

    limits: ClassVar = {"db": (0, 80)}

    db: Amount = 12.0

    def alter(self, samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        ceiling = abs(samples).max() * 10 ** (-draw(self.db, random) / 20)
        return samples.clip(-ceiling, ceiling)


@dataclasses.dataclass(frozen=True)
class Speed(Seeded):
    """Plays `factor` times as fast, as a tape would: pitch and formants move too."""

    limits: ClassVar = {"factor": (0.25, 4)}

    factor: Amount = 1.1

    def alter(self, samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return resample(samples, RATE * draw(self.factor, random))


@dataclasses.dataclass(frozen=True)
class Codec(Seeded):
    """Opus at `kbps` kilobits a second, as in calls over the internet."""

    limits: ClassVar = {"kbps": (6, 256)}

    kbps: Amount = 12.0

    def alter(self, samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return _coded(samples, RATE, "libopus", "ogg", round(1000 * draw(self.kbps, random)))


@dataclasses.dataclass(frozen=True)
class Telephone(Seeded):
    """The band from `low` to `high` Hz, sampled at 8 kHz and sent through one of `codecs`."""

    limits: ClassVar = {"low": (20, 1000), "high": (1500, 3950)}
    choices: ClassVar = {"codecs": ("none", *CODECS)}

    low: Amount = 300.0
    high: Amount = 3400.0
    codecs: tuple[str, ...] = ("mulaw",)

    def alter(self, samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        band = draw(self.low, random), draw(self.high, random)
        sections = scipy.signal.butter(4, band, "bandpass", fs=RATE, output="sos")
        line = soxr.resample(scipy.signal.sosfilt(sections, samples), RATE, TELEPHONE_RATE)
        if (codec := random.choice(self.codecs)) != "none" and line.any():
            line = _coded(line, TELEPHONE_RATE, *CODECS[codec])
        return _fitted(soxr.resample(line, TELEPHONE_RATE, RATE), len(samples))


def bumps(db: float, random: np.random.Generator) -> Callable[[np.ndarray], np.ndarray]:
    """A gain for `filtered` that joins random values, one an octave."""
    knots = np.arange(-5, 4) + random.random()
    gains = random.normal(0, db, len(knots))
    return lambda octaves: np.interp(octaves, knots, gains)


def _coded(samples: np.ndarray, rate: int, encoder: str, container: str, bits: int) -> np.ndarray:
    """Encoded with its peak at half of full scale, decoded, and brought back to its own level."""
    import av  # slow to import

    scale = 0.5 / abs(samples).max()
    # The padding flushes the encoder's last frame.
    padded = np.pad(samples * scale, (0, rate // 10)).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(padded[None], format="flt", layout="mono")
    frame.sample_rate, frame.pts = rate, 0
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        stream: Any = output.add_stream(encoder, rate=rate, layout="mono", bit_rate=bits)
        # Threads would hang a forked worker.
        stream.codec_context.thread_count = 1
        output.mux([*stream.encode(frame), *stream.encode(None)])
    file.seek(0)
    resampler = av.AudioResampler("flt", "mono", rate, threads=1)
    with av.open(file, "r", format=container) as coded:
        coded.streams.audio[0].codec_context.thread_count = 1
        parts = [part for heard in coded.decode(audio=0) for part in resampler.resample(heard)]
    return _fitted(np.concatenate([part.to_ndarray()[0] for part in parts]), len(samples)) / scale


def _fitted(samples: np.ndarray, length: int) -> np.ndarray:
    return np.pad(samples[:length].astype(float), (0, max(0, length - len(samples))))
