"""Sequential floating forward search (Pudil, Novovičová and Kittler, 1994), for any criterion."""

from typing import Protocol

import numpy as np

from emolab.progress import advance

# Scores closer than this are tied: the lowest column wins, and no backward step is taken.
TIE = 1e-6


class Criterion(Protocol):
    """Scores the neighbours of the current subset; higher is better."""

    selected: list[int]

    def scores_of_additions(self) -> np.ndarray:
        """One score per column; those of selected columns are ignored."""

    def scores_of_removals(self) -> np.ndarray:
        """One score per entry of `selected`."""

    def add(self, column: int) -> None: ...

    def remove(self, column: int) -> None: ...


def floating_search(criterion: Criterion, size: int) -> dict[int, tuple[float, list[int]]]:
    """The best score and subset found at each size up to `size`.

    A backward step must beat the best subset of the smaller size, so the search ends.
    """
    best: dict[int, tuple[float, list[int]]] = {}

    def beats_record(score: float, length: int) -> bool:
        return length not in best or score > best[length][0] + TIE

    while len(criterion.selected) < size:
        advance(len(best) / size)
        scores = criterion.scores_of_additions()
        scores[criterion.selected] = -np.inf
        column = int(np.argmax(scores >= scores.max() - TIE))
        criterion.add(column)
        if beats_record(scores[column], len(criterion.selected)):
            best[len(criterion.selected)] = float(scores[column]), sorted(criterion.selected)
        while len(criterion.selected) > 2:
            scores = criterion.scores_of_removals()
            if not beats_record(scores.max(), len(criterion.selected) - 1):
                break
            criterion.remove(int(np.array(criterion.selected)[scores >= scores.max() - TIE].min()))
            best[len(criterion.selected)] = float(scores.max()), sorted(criterion.selected)
    return best
