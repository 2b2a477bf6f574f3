"""What permutation importance needs of a feature table: its column groups and their meaning."""

import os
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from emolab.datasets.features import Features
from emolab.errors import UserError
from emolab.evaluation.result import Evaluation

#: Each group costs one more prediction of every test row.
MAX_GROUPS = 24
#: A group is split by the next part of its names only if that gives at most this many subgroups.
MAX_SPLIT = 12
#: Medians are computed on a sample of at most this many rows.
MAX_MEDIAN_ROWS = 2000


def column_groups(features: Features, prefixes: Sequence[str] = ()) -> dict[str, np.ndarray]:
    """Return the column indices of each group. A column belongs to its longest matching prefix.

    Without `prefixes`, the groups are the feature groups. A single feature group, or a feature
    table, is split by its column names.
    """
    names = features.values.columns.astype(str)
    if prefixes:
        keys = np.full(len(names), "others", dtype=object)
        for prefix in sorted(prefixes, key=len):
            if not names.str.startswith(prefix).any():
                raise UserError(
                    f"No feature's name starts with '{prefix}'. Give groups the start of a name "
                    f"such as {names[0]}."
                )
            keys[names.str.startswith(prefix)] = prefix
    elif len(features.groups) > 1:
        keys = np.array([group.name for group in features.groups for _ in group.columns()])
    else:
        keys = _group_by_name(names)
    indices = pd.Series(keys).groupby(keys, sort=False).indices
    groups = {str(key): columns for key, columns in indices.items()}
    return groups if prefixes or len(groups) <= MAX_GROUPS else _merge_neighbours(groups)


def _group_by_name(names: pd.Index) -> np.ndarray:
    keys = pd.Series(_stems(list(names)))
    for stem, columns in keys.groupby(keys).indices.items():
        # This splits `std` into `std.pitch`, `std.zcr` and so on, where it stands beside `vq`.
        if keys.nunique() > 1 and names[columns].str.startswith(f"{stem}.").all():
            parts = pd.Series(_stems(list(names[columns])))
            if parts.nunique() <= MAX_SPLIT and parts.value_counts().min() > 1:
                keys[columns] = parts.to_numpy()
    return keys.to_numpy()


def _stems(names: list[str]) -> list[str]:
    """Cut each name after the first word in which the names differ, and drop a trailing number."""
    shared = len(re.sub(r"[^._ ]*$", "", os.path.commonprefix(names)))  # noqa: RUF071 (no paths)
    stems = [
        name[:shared] + re.sub(r"(?s)(?<=.)[._ ].*|(?<=\D)\d+$", "", name[shared:], count=1)
        for name in names
    ]
    return stems if len(set(stems)) > 1 else names


def _merge_neighbours(groups: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    names = sorted(groups, key=lambda name: groups[name][0])
    return {
        " … ".join(dict.fromkeys([part[0], part[-1]])): np.concatenate([groups[n] for n in part])
        for part in np.array_split(np.array(names, dtype=object), MAX_GROUPS)
    }


def annotate_effects(effects: pd.DataFrame, refit: Evaluation[Features]) -> pd.DataFrame:
    """Add each feature's `unit` and `meaning`, and its medians.

    `median` is over the rows of the output's class, or over the upper half of a rating.
    `median_elsewhere` is over the other rows.
    """
    features, rows = refit.data, refit.predictions.index.unique()
    table, medians = features.table.loc[rows], {}
    for output in effects["output"].unique():
        truth = table[output] if refit.task.targets else (table["label"] == output).astype(float)
        middle = truth.median() if refit.task.targets else 0.5
        upper = truth > middle if (truth > middle).any() else truth >= middle
        sides = {"median": upper, "median_elsewhere": ~upper & truth.notna()}
        medians[output] = pd.DataFrame(
            {name: _medians(features.values, rows[side]) for name, side in sides.items()}
        )
    annotated = effects.join(pd.concat(medians), on=["output", "feature"])
    columns = {f"{g.name}.{c.name}": c for g in features.groups for c in g.columns()}
    descriptions = pd.DataFrame(columns.values(), list(columns), ["name", "unit", "meaning"])
    for key in ("unit", "meaning"):
        annotated[key] = effects["feature"].map(descriptions[key]).astype(str).fillna("")
    return annotated


def _medians(values: pd.DataFrame, rows: pd.Index) -> pd.Series:
    sample = np.sort(values.iloc[rows[:: 1 + len(rows) // MAX_MEDIAN_ROWS]].to_numpy(), axis=0)
    if not len(sample):
        return pd.Series(np.nan, values.columns)
    # NaN sorts last. NumPy's nanmedian would be slow, because it loops over the columns.
    counts, columns = (~np.isnan(sample)).sum(axis=0), np.arange(sample.shape[1])
    middle = sample[(counts - 1) // 2, columns] + sample[counts // 2, columns]
    return pd.Series(middle / 2, values.columns)
