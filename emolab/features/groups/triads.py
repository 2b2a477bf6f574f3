"""Triad features: the third-order correlation that Yang and Lugger propose (their equation 8)."""

import dataclasses
import functools
from itertools import product

import numpy as np

from emolab.dsp import harmony
from emolab.features import contours
from emolab.features.group import Column, Utterance
from emolab.features.groups.intervals import require_count, voiced_pitches

SEMITONES = 12
#: By their gaps in semitones, in the least rotation.
NAMED = {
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
        require_count("q of the group tri", self.q, 1, 25)

    def columns(self) -> list[Column]:
        meaning = "share of pitch triples with gaps of {}, {} and {} semitones around the octave"
        return [
            Column(NAMED.get(gaps, "gaps_{}_{}_{}".format(*gaps)), "1", meaning.format(*gaps))
            for gaps in CHORDS
        ]

    def __call__(self, utterance: Utterance) -> np.ndarray:
        pitches = voiced_pitches(utterance, self.pitch, SEMITONES)
        joint = harmony.triad_histogram(harmony.circular_histogram(pitches, SEMITONES, self.q))
        # Distances are rounded to semitones, not pitches, so the speaker's key does not matter.
        coarse = np.einsum(
            "aj,jb->ab", self._rounding, np.einsum("jk,bk->jb", joint, self._rounding)
        )
        return np.array([coarse[cells].sum() for cells in _cells()])

    @functools.cached_property
    def _rounding(self) -> np.ndarray:
        """(semitones, bins): 1 at each bin's nearest semitone; a bin midway gives half to each."""
        offsets = np.arange(SEMITONES * self.q) - self.q * np.arange(SEMITONES)[:, None]
        distances = np.minimum(offsets % (SEMITONES * self.q), -offsets % (SEMITONES * self.q))
        return (np.sign(self.q - 2 * distances) + 1) / 2


@functools.cache
def _cells() -> list[np.ndarray]:
    """For each chord, which cells of the 12 × 12 histogram stand for it."""
    classes = [harmony.triad_class(a, b, SEMITONES) for a, b in product(range(SEMITONES), repeat=2)]
    return [np.reshape([c == chord for c in classes], (SEMITONES, SEMITONES)) for chord in CHORDS]
