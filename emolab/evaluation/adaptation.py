"""Adapting a classifier's outputs to a new corpus, by that corpus's unlabelled rows."""

from dataclasses import dataclass

import numpy as np
import scipy
from scipy.special import softmax

from emolab.errors import UserError
from emolab.evaluation.class_shares import Shares, estimate_shares

NOT_FOR_RATINGS = (
    "Ratings are not adapted: without labels, a corpus's shift cannot be told from a real "
    "difference in its ratings."
)
#: Of the scores while the rows teach each other; it decides how soft their labels are.
SPREAD = 2.0
#: The weight of what the rows teach each other, against the model's own scores.
TAUGHT = 0.6
#: A speaker's offset is shrunk as if they had this many more rows without one.
SPEAKER_PRIOR_ROWS = 5
#: More rows than this teach no better, and cost their number cubed.
MOST_TEACHERS = 3000
#: Between even predictions (0), best for UA recall, and the classes' shares (1), best for WA.
SHARE_EXPONENT = 0.7
#: From this probability that a class dominates, it loses none of its unadapted predictions.
PLAUSIBLE = 0.5
#: Between these certainties, the estimated shares come to replace the model's own votes.
TRUSTED = (0.6, 0.95)
#: Unless the classes are even, none gets more than this many times the model's votes for it.
MOST_GROWTH = 4
FAINTEST = 1e-12


@dataclass(frozen=True)
class Unlabelled:
    """Removes the corpus's and each speaker's offset, and lets the rows teach each other.

    `rounds` of self-training refine the scores. With fewer than `rows_per_class` rows for each
    of the model's classes, nothing is done.
    """

    rounds: int = 4
    rows_per_class: int = 12

    def __post_init__(self) -> None:
        for name, least in (("rounds", 0), ("rows_per_class", 2)):
            if not (isinstance(getattr(self, name), int) and getattr(self, name) >= least):
                raise UserError(f"adaptation.{name} must be a whole number, {least} or more.")

    def adapt(
        self, X: np.ndarray, probabilities: np.ndarray, speakers: np.ndarray
    ) -> tuple[np.ndarray, str | None]:
        """The adapted probabilities, or the given ones and the reason why.

        `X` holds the raw features, NaN allowed. Speakers that are unknown are "".
        """
        needed = self.rows_per_class * probabilities.shape[1]
        if len(X) < needed:
            return probabilities, f"Not adapted where there are fewer than {needed} utterances."
        if np.mean(probabilities.max(axis=1) > 1 - FAINTEST) > 0.5:
            return probabilities, "Not adapted: that needs graded probabilities, as ridge gives."
        known = probabilities.any(axis=0)
        own = np.log(probabilities[:, known].astype(float) + FAINTEST)
        own -= own.mean(axis=1, keepdims=True)
        if (spread := own.std(axis=0).mean()) < 1e-6:
            return probabilities, "Not adapted: the model scores all these utterances alike."
        own = _standard(own)
        voices = _Voices(speakers)
        votes = np.bincount(probabilities[:, known].argmax(axis=1), minlength=known.sum()) / len(X)
        shares = estimate_shares(voices.removed(own), votes)
        scores = self._refined(
            own, _standardised(X), voices, _hedged(shares.expected, shares, votes)
        )
        quota = _quota(shares, votes)
        # Sharpened, the mean probabilities come close to the shares of the predictions.
        scores += _biases(3 * scores, quota) / 3
        adapted = np.zeros(probabilities.shape)
        adapted[:, known] = softmax(scores * spread / SPREAD, axis=1)
        return adapted, None

    def _refined(
        self, own: np.ndarray, Z: np.ndarray, voices: _Voices, shares: np.ndarray
    ) -> np.ndarray:
        # Chosen by their scores, so that the order of the rows does not matter.
        teachers = np.argsort(own[:, 0])[:: -(-len(Z) // MOST_TEACHERS)]
        scores = own
        for _ in range(self.rounds):
            members = softmax(scores + _biases(scores, shares), axis=1)
            taught = _taught(voices.removed(Z, members), members.argmax(1), teachers, len(shares))
            scores = _standard(
                (1 - TAUGHT) * _standard(voices.removed(own, members)) + TAUGHT * _standard(taught)
            )
        return scores


class _Voices:
    def __init__(self, speakers: np.ndarray) -> None:
        _, self.codes, counts = np.unique(speakers, return_inverse=True, return_counts=True)
        weights = (1 / (counts + SPEAKER_PRIOR_ROWS))[self.codes] * (np.asarray(speakers) != "")
        rows = np.arange(len(self.codes))
        self.means = scipy.sparse.csr_array((weights.astype(np.float32), (self.codes, rows)))

    def removed(self, values: np.ndarray, members: np.ndarray | None = None) -> np.ndarray:
        """Centred `values`, less what of each speaker's mean their rows' classes do not explain."""
        offsets = self.means @ values
        if members is not None:
            classes = (members - members.mean(axis=0)).astype(values.dtype)
            offsets -= self.means @ classes @ (np.linalg.pinv(classes, rtol=1e-4) @ values)
        return values - offsets[self.codes]


def _standardised(X: np.ndarray) -> np.ndarray:
    """In float32, and scaled so that a row's squared length is about 1."""
    missing = ~np.isfinite(X)
    Z = np.where(missing, np.float32(0), X.astype(np.float32, copy=False))
    Z -= Z.sum(axis=0, dtype=float) / np.maximum(len(Z) - missing.sum(axis=0), 1)
    Z[missing] = 0
    lengths = np.sqrt(np.einsum("ij,ij->j", Z, Z, dtype=float) * Z.shape[1] / len(Z))
    Z /= np.where(lengths > 0, lengths, 1)
    return Z


def _standard(scores: np.ndarray) -> np.ndarray:
    return SPREAD * (scores - scores.mean(axis=0)) / (scores.std(axis=0).mean() or 1.0)


def _taught(Z: np.ndarray, labels: np.ndarray, teachers: np.ndarray, classes: int) -> np.ndarray:
    """Each row's scores from a class-balanced ridge on the teachers other than itself."""
    targets = np.eye(classes)[labels[teachers]]
    weights = 1 / (targets @ targets.sum(axis=0))
    root = np.sqrt(weights / weights.mean())[:, None]
    targets -= 1 / classes
    rows = np.c_[Z[teachers], np.ones(len(teachers), Z.dtype)] * root.astype(Z.dtype)
    residuals, unexplained = _ridge_residuals(rows, root * targets)
    coefficients = rows.T @ residuals.astype(Z.dtype)
    scores = (Z @ coefficients[:-1] + coefficients[-1]).astype(float)
    # A row that taught itself would only confirm its own label.
    scores[teachers] = targets - residuals / (root * unexplained[:, None])
    return scores


def _ridge_residuals(rows: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With a penalty of 1, and 1 less each row's leverage. The shorter side is inverted."""
    if rows.shape[1] >= len(rows):
        inverse = scipy.linalg.inv(rows @ rows.T + np.eye(len(rows)), assume_a="pos")
        return inverse @ targets, inverse.diagonal()
    rows = rows.astype(float)
    solved = rows @ scipy.linalg.inv(rows.T @ rows + np.eye(rows.shape[1]), assume_a="pos")
    return targets - solved @ (rows.T @ targets), 1 - np.vecdot(solved, rows)


def _hedged(wanted: np.ndarray, shares: Shares, votes: np.ndarray) -> np.ndarray:
    """Back towards the model's votes where no hypothesis stands out."""
    trust, even = np.interp([shares.certainty, shares.evenness], TRUSTED, (0, 1))
    hedged = trust * wanted / wanted.sum() + (1 - trust) * votes
    hedged = np.minimum(hedged, MOST_GROWTH * votes + even) + 1e-4
    return hedged / hedged.sum()


def _quota(shares: Shares, unadapted: np.ndarray) -> np.ndarray:
    """The share of the predictions that each class is to get."""
    # A class with most of the model's own votes may be the dominant one, whichever the shape names.
    dominance = np.where(unadapted > 0.5, shares.dominance.sum(), shares.dominance)
    floor = unadapted * np.minimum(dominance / PLAUSIBLE, 1)
    quota = _hedged(shares.expected**SHARE_EXPONENT, shares, unadapted)
    for _ in range(100):
        quota = np.maximum(quota / quota.sum(), floor)
    return quota / quota.sum()


def _biases(scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """What to add to each class's scores for its mean probability to be its share (Sinkhorn)."""
    biases = np.zeros(len(shares))
    for _ in range(60):
        biases += np.log(shares / (softmax(scores + biases, axis=1).mean(axis=0) + FAINTEST))
    return biases
