"""Channel effects: gain, filters, clipping, speed, codecs and telephone lines."""

import dataclasses
import io
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import scipy
import soxr

from emolab.alterations.base import Amount, Seeded, apply_filter, draw, match_rms
from emolab.dsp.audio import RATE, resample

TELEPHONE_RATE = 8000
#: FFmpeg's encoder, a container that records its delay, and the bit rate at 8 kHz.
CODECS = {
    "mulaw": ("pcm_mulaw", "wav", 64_000),
    "alaw": ("pcm_alaw", "wav", 64_000),
    "g726": ("g726", "wav", 32_000),
    "opus": ("libopus", "ogg", 12_000),
}


@dataclasses.dataclass(frozen=True)
class Gain(Seeded):
    """Changes the level by `db`."""

    limits: ClassVar = {"db": (-120, 120)}

    db: Amount = -20.0

    def alter(self, samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return samples * 10 ** (draw(self.db, random) / 20)


@dataclasses.dataclass(frozen=True)
class Tilt(Seeded):
    """A spectral slope in dB per octave. The power stays the same."""

    limits: ClassVar = {"slope": (-24, 24)}

    slope: Amount = -3.0

    def alter(self, samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        slope = draw(self.slope, random)
        return match_rms(apply_filter(samples, lambda octaves: slope * octaves), samples)


@dataclasses.dataclass(frozen=True)
class Equaliser(Seeded):
    """An uneven microphone response: a random gain per octave, with standard deviation `db`."""

    limits: ClassVar = {"db": (0, 40)}

    db: Amount = 4.0

    def alter(self, samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return match_rms(
            apply_filter(samples, random_response(draw(self.db, random), random)), samples
        )


@dataclasses.dataclass(frozen=True)
class Clipping(Seeded):
    """Clips the waveform at `db` below its peak."""

    limits: ClassVar = {"db": (0, 80)}

    db: Amount = 12.0

    def alter(self, samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        ceiling = abs(samples).max() * 10 ** (-draw(self.db, random) / 20)
        return samples.clip(-ceiling, ceiling)


@dataclasses.dataclass(frozen=True)
class Speed(Seeded):
    """Speed perturbation: plays `factor` times as fast, so pitch and formants shift too."""

    limits: ClassVar = {"factor": (0.25, 4)}

    factor: Amount = 1.1

    def alter(self, samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return resample(samples, RATE * draw(self.factor, random))


@dataclasses.dataclass(frozen=True)
class Codec(Seeded):
    """Opus at `kbps` kbit/s, as in calls over the internet."""

    limits: ClassVar = {"kbps": (6, 256)}

    kbps: Amount = 12.0

    def alter(self, samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return _through_codec(
            samples, RATE, "libopus", "ogg", round(1000 * draw(self.kbps, random))
        )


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
            line = _through_codec(line, TELEPHONE_RATE, *CODECS[codec])
        return _fix_length(soxr.resample(line, TELEPHONE_RATE, RATE), len(samples))


def random_response(db: float, random: np.random.Generator) -> Callable[[np.ndarray], np.ndarray]:
    """A gain curve for `apply_filter` that interpolates one random value per octave."""
    knots = np.arange(-5, 4) + random.random()
    gains = random.normal(0, db, len(knots))
    return lambda octaves: np.interp(octaves, knots, gains)


def _through_codec(
    samples: np.ndarray, rate: int, encoder: str, container: str, bit_rate: int
) -> np.ndarray:
    """Encode with the peak at half of full scale, decode, and restore the original level."""
    import av  # slow to import

    scale = 0.5 / abs(samples).max()
    # The padding flushes the encoder's last frame.
    padded = np.pad(samples * scale, (0, rate // 10)).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(padded[None], format="flt", layout="mono")
    frame.sample_rate, frame.pts = rate, 0
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        stream: Any = output.add_stream(encoder, rate=rate, layout="mono", bit_rate=bit_rate)
        # Threads would hang a forked worker.
        stream.codec_context.thread_count = 1
        output.mux([*stream.encode(frame), *stream.encode(None)])
    file.seek(0)
    resampler = av.AudioResampler("flt", "mono", rate, threads=1)
    with av.open(file, "r", format=container) as coded:
        coded.streams.audio[0].codec_context.thread_count = 1
        parts = [part for decoded in coded.decode(audio=0) for part in resampler.resample(decoded)]
    return (
        _fix_length(np.concatenate([part.to_ndarray()[0] for part in parts]), len(samples)) / scale
    )


def _fix_length(samples: np.ndarray, length: int) -> np.ndarray:
    return np.pad(samples[:length].astype(float), (0, max(0, length - len(samples))))
