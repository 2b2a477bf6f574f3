"""Any splitter of scikit-learn as a protocol."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.metadata_routing import get_routing_for_object

from emolab.errors import UserError
from emolab.evaluation.protocols import Fold, grouped_rows, within_rows


@dataclass(frozen=True)
class FromScikitLearn:
    """The splitter gets the speakers as `groups` if it asks for them."""

    splitter: Any

    def split(self, table: pd.DataFrame) -> list[Fold]:
        grouped = get_routing_for_object(self.splitter).consumes("split", ["groups"])
        rows, speakers = (
            grouped_rows(table, "speaker") if grouped else (np.arange(len(table)), None)
        )
        labels, groups = table["label"].iloc[rows], {"groups": speakers} if grouped else {}
        try:
            pairs = list(self.splitter.split(rows[:, None], labels, **groups))
        except ValueError as error:
            raise UserError(f"{type(self.splitter).__name__}: {error}") from error
        repeats = _repeats([test for _, test in pairs])
        folds = [
            Fold(str(place + 1), np.sort(train), np.sort(test), repeats[place])
            for place, (train, test) in enumerate(pairs)
        ]
        return within_rows(rows, folds)


def _repeats(tests: list[np.ndarray]) -> list[int]:
    """A repeat tests each tested row once. Where the splits do not fall so, each is a repeat."""
    rows, starts = len(np.unique(np.concatenate(tests))), np.cumsum([0, *map(len, tests[:-1])])
    repeats = starts // rows
    rounds = (np.concatenate([*compress(tests, repeats == n)]) for n in np.unique(repeats))
    whole = all(len(own) == len(np.unique(own)) == rows for own in rounds)
    return repeats.tolist() if whole else list(range(len(tests)))
