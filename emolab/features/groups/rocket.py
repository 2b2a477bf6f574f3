"""Random convolutions of the prosodic contours, after ROCKET (Dempster et al. 2020).

Statistics of a contour ignore the order of its frames. A kernel responds to a shape in time, such
as pitch that falls just after the level has peaked.
"""

import dataclasses
import functools
from itertools import combinations, product

import numpy as np
import scipy

from emolab.dsp.framing import FRAME
from emolab.dsp.pitch import semitones
from emolab.dsp.series import bridge, dilated_windows, pooled_responses
from emolab.features import contours
from emolab.features.group import Column, Utterance
from emolab.features.groups import mel

#: Each contour is divided by its typical variation, given here in st, dB, 1 and dB.
CONTOURS = {"pitch": 2, "level": 6, "voicing": 0.5, "tilt": 15}
INPUTS = (*combinations(CONTOURS, 1), *combinations(CONTOURS, 2))
KERNELS, TAPS = 8, 9
#: The dilations: frames from one tap to the next.
STEPS = (1, 2, 4, 8)
#: A smaller response counts as 0, because on a flat contour its sign is a rounding error.
MIN_RESPONSE = 0.01
POOLINGS = {
    "share": ("1", "share of frames with a positive response"),
    "size": ("log2", "mean size of the response"),
}


@dataclasses.dataclass(frozen=True)
class Rocket(contours.PitchedGroup):
    name = "rocket"

    def columns(self) -> list[Column]:
        return [
            Column(
                f"{'_'.join(inputs)}.k{kernel + 1}_{10 * TAPS * step}ms.{pooling}",
                unit,
                f"{meaning} to kernel {kernel + 1} on {' and '.join(inputs)}",
            )
            for inputs, kernel, step, (pooling, (unit, meaning)) in product(
                INPUTS, range(KERNELS), STEPS, POOLINGS.items()
            )
        ]

    def __call__(self, utterance: Utterance) -> np.ndarray:
        pooled = np.full((len(INPUTS) * KERNELS, len(STEPS), len(POOLINGS)), np.nan)
        prosody = self.prosody(utterance)
        if not prosody.size:
            return pooled.ravel()
        for column, step in enumerate(STEPS):
            windows = dilated_windows(prosody, TAPS, step).reshape(-1, prosody.shape[1])
            pooled[:, column] = pooled_responses(_weights(), windows, MIN_RESPONSE)
        pooled[..., 1] = np.log2(pooled[..., 1] + MIN_RESPONSE)
        return pooled.ravel()

    def prosody(self, utterance: Utterance) -> np.ndarray:
        """The scaled CONTOURS from the first frame of speech to the last, (4, frames)."""
        voicing = contours.voicing(utterance, self.pitch)
        pitch = bridge(semitones(contours.f0(utterance, self.pitch)))
        rows = [
            # The median removes the tracker's brief octave jumps.
            scipy.ndimage.median_filter(pitch, 5, mode="nearest"),
            contours.level(utterance, FRAME),
            voicing.voiced,
            mel.coefficients(utterance)[1],
        ]
        return np.array(rows)[:, voicing.span] / np.c_[list(CONTOURS.values())]


@functools.cache
def kernels() -> dict[tuple[str, ...], np.ndarray]:
    """For each of INPUTS, weights (KERNELS, contours, TAPS) of norm 1 that ignore an offset."""
    # Unlike Generator's, RandomState's numbers are the same in every version of NumPy.
    random = np.random.RandomState(0)
    drawn = {inputs: random.normal(size=(KERNELS, len(inputs), TAPS)) for inputs in INPUTS}
    for weights in drawn.values():
        weights -= weights.mean(axis=2, keepdims=True)
        weights /= np.linalg.norm(weights, axis=(1, 2), keepdims=True)
    return drawn


@functools.cache
def _weights() -> np.ndarray:
    """A row for each kernel, over the taps of all CONTOURS; 0 for those that it does not use."""
    weights = np.zeros((len(INPUTS), KERNELS, len(CONTOURS), TAPS))
    for block, (inputs, drawn) in zip(weights, kernels().items(), strict=True):
        block[:, [list(CONTOURS).index(name) for name in inputs]] = drawn
    return weights.reshape(len(INPUTS) * KERNELS, -1)
