"""Yang and Lugger's harmony features: intervals and triads (their section 4)."""

import dataclasses
import functools
from itertools import product
from typing import NamedTuple

import numpy as np

from emolab.dsp import harmony
from emolab.dsp.harmony import DISSONANCES, rational
from emolab.dsp.pitch import semitones
from emolab.errors import UserError, unknown
from emolab.features import contours
from emolab.features.group import Column, Utterance


class Histograms(NamedTuple):
    """The three histograms of the paper's Fig. 4. Each sums to 1, and its bins are 1/q wide."""

    #: The lower edges of the bins of `pitch`; those of the other two are k/q.
    pitch_edges: np.ndarray
    pitch: np.ndarray
    circular: np.ndarray
    interval: np.ndarray


def voiced_pitches(utterance: Utterance, tracker: str, L: int) -> np.ndarray:
    """The pitch of each voiced frame, on a scale of L steps per octave."""
    f0 = contours.f0(utterance, tracker)
    return semitones(f0[~np.isnan(f0)], L)


def _validate_count(option: str, value: object, lowest: int, highest: int) -> None:
    if type(value) is not int or not lowest <= value <= highest:
        raise UserError(
            f"{option} must be a whole number from {lowest} to {highest}, not {value!r}."
        )


@dataclasses.dataclass(frozen=True)
class Intervals(contours.PitchedGroup):
    name = "int"
    L: int = 12
    q: int = 5
    tolerance: float = 0.02
    dissonance: str = "geometric_mean"

    def __post_init__(self) -> None:
        super().__post_init__()
        _validate_count("L of the group int", self.L, 2, 72)
        _validate_count("q of the group int", self.q, 1, 25)
        if not isinstance(self.tolerance, float) or not 1e-6 <= self.tolerance <= 0.5:
            raise UserError(
                f"tolerance of the group int must be from 1e-6 to 0.5, not {self.tolerance!r}."
            )
        if self.dissonance not in list(DISSONANCES):
            raise unknown("dissonance function", self.dissonance, DISSONANCES)

    def columns(self) -> list[Column]:
        meaning = "share of pitch pairs that lie {:.3g} semitones apart, ignoring octaves"
        return [
            *(Column(f"h{k:02}", "1", meaning.format(12 * k / self.L / self.q)) for k in self.bins),
            Column("dis", "1", f"mean dissonance of the pitch pairs, by {self.dissonance}"),
        ]

    def __call__(self, utterance: Utterance) -> np.ndarray:
        shares = self.histograms(utterance).interval[self.bins]
        return np.append(shares, (self.dissonances * shares).sum())

    def histograms(self, utterance: Utterance) -> Histograms:
        pitches = voiced_pitches(utterance, self.pitch, self.L)
        circular = harmony.circular_histogram(pitches, self.L, self.q)
        return Histograms(
            *harmony.pitch_histogram(pitches, self.q),
            circular,
            harmony.interval_histogram(circular),
        )

    @property
    def bins(self) -> range:
        """Without the unison (the paper's P2), or the upper half, which mirrors the lower (P5)."""
        return range(1, self.L * self.q // 2 + 1)

    @functools.cached_property
    def dissonances(self) -> np.ndarray:
        """d(s_k) of equation 7, with s_k = (k + 0.5)/q as printed."""
        ratios = (2 ** ((k + 0.5) / self.q / self.L) for k in self.bins)
        function = DISSONANCES[self.dissonance]
        return np.array([function(*rational(ratio, self.tolerance)) for ratio in ratios], float)


SEMITONES = 12
#: The chords that have a name, by their gaps in semitones in the smallest rotation.
CHORD_NAMES = {
    (3, 5, 4): "major",
    (3, 4, 5): "minor",
    (3, 3, 6): "diminished",
    (4, 4, 4): "augmented",
    (2, 5, 5): "suspended",
}
#: The 19 chords of three different notes. With a note doubled, a triad is an interval.
CHORDS = sorted(
    {harmony.triad_class(a, b, SEMITONES) for b in range(SEMITONES) for a in range(1, b)}
)


@dataclasses.dataclass(frozen=True)
class Triads(contours.PitchedGroup):
    name = "tri"
    q: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        _validate_count("q of the group tri", self.q, 1, 25)

    def columns(self) -> list[Column]:
        meaning = "share of pitch triples with gaps of {}, {} and {} semitones around the octave"
        return [
            Column(CHORD_NAMES.get(gaps, "gaps_{}_{}_{}".format(*gaps)), "1", meaning.format(*gaps))
            for gaps in CHORDS
        ]

    def __call__(self, utterance: Utterance) -> np.ndarray:
        pitches = voiced_pitches(utterance, self.pitch, SEMITONES)
        joint = harmony.triad_histogram(harmony.circular_histogram(pitches, SEMITONES, self.q))
        # Distances are rounded to semitones, not pitches, so the speaker's key does not matter.
        coarse = np.einsum(
            "aj,jb->ab", self._rounding, np.einsum("jk,bk->jb", joint, self._rounding)
        )
        return np.array([coarse[cells].sum() for cells in _chord_cells()])

    @functools.cached_property
    def _rounding(self) -> np.ndarray:
        """(semitones, bins): 1 at each bin's nearest semitone; a bin midway gives half to each."""
        offsets = np.arange(SEMITONES * self.q) - self.q * np.arange(SEMITONES)[:, None]
        distances = np.minimum(offsets % (SEMITONES * self.q), -offsets % (SEMITONES * self.q))
        return (np.sign(self.q - 2 * distances) + 1) / 2


@functools.cache
def _chord_cells() -> list[np.ndarray]:
    """For each chord, which cells of the 12 × 12 histogram stand for it."""
    classes = [harmony.triad_class(a, b, SEMITONES) for a, b in product(range(SEMITONES), repeat=2)]
    return [np.reshape([c == chord for c in classes], (SEMITONES, SEMITONES)) for chord in CHORDS]
