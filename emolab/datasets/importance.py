"""The columns of a feature table: which belong together, and what each means."""

import os
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from emolab.datasets.features import Features
from emolab.errors import UserError
from emolab.evaluation.result import Evaluation

#: Each costs a prediction of every test row.
MOST_GROUPS = 24
MOST_PARTS = 12


def column_groups(features: Features, starts: Sequence[str] = ()) -> dict[str, np.ndarray]:
    """The numbers of the columns, by the longest of `starts` that their names start with.

    Without `starts`, by feature group; and within a single one, or in a table, by their names.
    """
    names = features.values.columns.astype(str)
    if starts:
        keys = np.full(len(names), "others", dtype=object)
        for start in sorted(starts, key=len):
            if not names.str.startswith(start).any():
                raise UserError(f"No feature's name starts with '{start}'. One is {names[0]}.")
            keys[names.str.startswith(start)] = start
    elif len(features.groups) > 1:
        keys = np.array([group.name for group in features.groups for _ in group.columns()])
    else:
        keys = _by_name(names)
    groups = {
        str(key): own for key, own in pd.Series(keys).groupby(keys, sort=False).indices.items()
    }
    return groups if starts or len(groups) <= MOST_GROUPS else _neighbours_joined(groups)


def _by_name(names: pd.Index) -> np.ndarray:
    keys = pd.Series(_stems(list(names)))
    for stem, own in keys.groupby(keys).indices.items():
        if keys.nunique() > 1 and names[own].str.startswith(f"{stem}.").all():  # std.pitch and vq
            parts = pd.Series(_stems(list(names[own])))
            if parts.nunique() <= MOST_PARTS and parts.value_counts().min() > 1:
                keys[own] = parts.to_numpy()
    return keys.to_numpy()


def _stems(names: list[str]) -> list[str]:
    """Each name up to the end of the first word in which they differ, less a closing number."""
    shared = len(re.sub(r"[^._ ]*$", "", os.path.commonprefix(names)))  # noqa: RUF071 (no paths)
    stems = [
        name[:shared] + re.sub(r"(?s)(?<=.)[._ ].*|(?<=\D)\d+$", "", name[shared:], count=1)
        for name in names
    ]
    return stems if len(set(stems)) > 1 else names


def _neighbours_joined(groups: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    names = sorted(groups, key=lambda name: groups[name][0])
    return {
        " … ".join(dict.fromkeys([run[0], run[-1]])): np.concatenate([groups[n] for n in run])
        for run in np.array_split(np.array(names, dtype=object), MOST_GROUPS)
    }


MOST_ROWS = 2000


def described(effects: pd.DataFrame, refit: Evaluation[Features]) -> pd.DataFrame:
    """With each feature's unit and meaning, and its medians in the output's rows and elsewhere."""
    features, rows = refit.data, refit.predictions.index.unique()
    columns = {f"{g.name}.{c.name}": c for g in features.groups for c in g.columns()}
    table, medians = features.table.loc[rows], {}
    for output in effects["output"].unique():
        truth = table[output] if refit.task.targets else (table["label"] == output).astype(float)
        middle = truth.median() if refit.task.targets else 0.5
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
