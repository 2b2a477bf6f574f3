"""What makes a feature's effect readable: its unit, its meaning and its usual values."""

from typing import cast

import numpy as np
import pandas as pd

from emolab.api.features import Features
from emolab.evaluation.result import Evaluation

MOST_ROWS = 2000


def described(effects: pd.DataFrame, refit: Evaluation) -> pd.DataFrame:
    """With each feature's unit and meaning, and its medians in the output's rows and elsewhere."""
    features, rows = cast(Features, refit.data), refit.predictions.index.unique()
    columns = {f"{g.name}.{c.name}": c for g in features.groups for c in g.columns()}
    table, medians = features.table.loc[rows], {}
    for output in effects["output"].unique():
        truth = table[output] if refit.task.parts() else (table["label"] == output).astype(float)
        middle = truth.median() if refit.task.parts() else 0.5
        upper = truth > middle if (truth > middle).any() else truth >= middle
        sides = {"median": upper, "median_elsewhere": ~upper & truth.notna()}
        medians[output] = pd.DataFrame(
            {name: _medians(features.values, rows[side]) for name, side in sides.items()}
        )
    words = pd.DataFrame(columns.values(), list(columns), ["name", "unit", "meaning"])
    joined = effects.join(pd.concat(medians), on=["output", "feature"])
    return joined.assign(
        **{
            key: effects["feature"].map(words[key]).astype(str).fillna("")
            for key in ("unit", "meaning")
        }
    )


def _medians(values: pd.DataFrame, rows: pd.Index) -> pd.Series:
    """Of an even sample, where the rows are many."""
    sample = np.sort(values.iloc[rows[:: 1 + len(rows) // MOST_ROWS]].to_numpy(), axis=0)
    if not len(sample):
        return pd.Series(np.nan, values.columns)
    # NaN sorts last. NumPy's nanmedian would loop over the columns.
    defined, columns = (~np.isnan(sample)).sum(axis=0), np.arange(sample.shape[1])
    middle = sample[(defined - 1) // 2, columns] + sample[defined // 2, columns]
    return pd.Series(middle / 2, values.columns)
