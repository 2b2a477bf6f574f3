"""What a fitted fold relies on: its test rows, with a group of features taken from other rows.

Features that go together are swapped together. One alone would be covered for by its neighbours,
and would make rows that no voice gives.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from emolab.evaluation.dataset import Subset
from emolab.evaluation.learner import Predictor
from emolab.evaluation.result import Evaluation, FoldResult
from emolab.evaluation.statistics.comparison import paired_difference
from emolab.evaluation.statistics.subgroups import part_names

#: The rows of a small corpus are swapped several times, for about so many swaps of each group.
SWAPS, MOST_DRAWS = 2000, 10
#: But with many features, no more often than it takes to predict from so many values in all.
SWAPPED_VALUES = 25_000_000
#: Standard deviations, beyond which an outlier counts no further.
FARTHEST = 3


class Swapped(NamedTuple):
    unchanged: pd.DataFrame
    #: For each group, the outputs of one draw after another.
    outputs: dict[str, pd.DataFrame]
    #: How far each output (across) rises with a standard deviation of each feature (down).
    effects: np.ndarray


@dataclass(frozen=True, eq=False)
class Importance:
    #: The numbers of each group's columns.
    groups: Mapping[str, np.ndarray]
    seed: int = 0

    def __call__(self, predictor: Predictor, train: Subset, test: Subset) -> Swapped:
        predictor, rng = predictor.unadapted, np.random.default_rng([self.seed, test.rows[0]])
        X = np.asarray(predictor.input_features(test))
        wanted = min(SWAPS, SWAPPED_VALUES / (X.shape[1] * len(self.groups)))
        draws = int(np.clip(round(wanted / len(test.dataset.table)), 1, MOST_DRAWS))
        # Held-out rows are the fairer donors, but those of a single class would change nothing.
        varied = test.table[list(predictor.task.columns)].nunique().max() > 1
        others = train if len(train.rows) else test.dataset.subset()
        pool = X if varied else np.asarray(predictor.input_features(others))
        donors = np.concatenate(
            [np.resize(rng.permutation(len(pool)), len(X)) for _ in range(draws)]
        )
        unchanged = predictor.predict(Subset(test.dataset, test.rows, X))
        repeated = np.tile(np.arange(len(X)), draws)
        before = unchanged.select_dtypes("number").to_numpy()[repeated]
        used = predictor.used_features(test.dataset.values.columns)
        rows, outputs = X[repeated], {}
        effects = np.zeros((X.shape[1], before.shape[1]), dtype=np.float32)
        for name, group in self.groups.items():
            columns = group[used[group]]
            if not len(columns):
                outputs[name] = unchanged.iloc[repeated]
                continue
            old, new = rows[:, columns], pool[:, columns][donors]
            rows[:, columns] = new
            outputs[name] = predictor.predict(Subset(test.dataset, test.rows[repeated], rows))
            rows[:, columns] = old
            moved = outputs[name].select_dtypes("number").to_numpy() - before
            effects[columns] = _slopes(new - old, moved)
        return Swapped(unchanged, outputs, effects)

    def tables(self, found: list[Swapped], run: Evaluation) -> dict[str, pd.DataFrame]:
        task, base = run.task, run.with_outputs([own.unchanged for own in found])
        parts, rows, by_part = part_names(base), {}, {}

        def part_scores(scored: Evaluation) -> np.ndarray:
            """Averaged over repeats and held-out corpora, as the primary metric is."""
            return scored.by_part.iloc[:, 1].reindex(parts, fill_value=0).to_numpy()

        by_fold, by_class = base.by("fold")[task.primary], part_scores(base)
        for name, columns in self.groups.items():
            swapped = _as_repeats(run, [own.outputs[name] for own in found])
            fall = paired_difference(base.predictions, swapped.predictions, task, test=False)
            hurt = int((by_fold - swapped.by("fold")[task.primary] > 1e-9).sum())
            rows[name] = (len(columns), fall.difference, fall.low, fall.high, hurt, len(by_fold))
            by_part[name] = by_class - part_scores(swapped)
        names = ["features", "fall", "low", "high", "folds_hurt", "folds"]
        groups = pd.DataFrame.from_dict(rows, "index", columns=names).rename_axis("group")
        groups = groups.sort_values("fall", ascending=False, kind="stable")
        return {
            "group_importance": groups,
            "importance_by_part": pd.DataFrame(by_part, parts).T.reindex(groups.index),
            "effects": self._effects(found, run),
        }

    def _effects(self, found: list[Swapped], run: Evaluation) -> pd.DataFrame:
        """A row for each feature and output, the strongest first."""
        sizes = np.array([len(own.unchanged) for own in found])
        mean = sum(
            own.effects * share for own, share in zip(found, sizes / sizes.sum(), strict=True)
        )
        agreeing = sum((own.effects * mean > 0).astype(int) for own in found)
        features, outputs = (
            run.data.values.columns,
            found[0].unchanged.select_dtypes("number").columns,
        )
        group_of = np.empty(len(features), dtype=object)
        for name, columns in self.groups.items():
            group_of[columns] = name
        table = pd.DataFrame(
            {
                "feature": np.repeat(features, len(outputs)),
                "group": np.repeat(group_of, len(outputs)),
                "output": np.tile(outputs if run.task.targets else outputs.str[2:], len(features)),
                "effect": np.ravel(mean),
                "folds_agreeing": np.ravel(agreeing),
            }
        )
        return table.sort_values(
            "effect", key=abs, ascending=False, kind="stable", ignore_index=True
        )


def _slopes(steps: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """Of the outputs' `moves` on each feature's `steps`, per standard deviation of the feature."""
    steps = np.nan_to_num(steps, copy=False)
    # The difference of two rows has twice the variance of one.
    steps /= np.maximum(np.sqrt(np.mean(steps**2, axis=0) / 2), 1e-300)
    steps.clip(-FARTHEST * np.sqrt(2), FARTHEST * np.sqrt(2), out=steps)
    return steps.T @ moves / (2 * len(steps))


def _as_repeats(run: Evaluation, outputs: list[pd.DataFrame]) -> Evaluation:
    results = []
    for done, own in zip(run.results, outputs, strict=True):
        size = len(done.fold.test)
        for draw in range(draws := len(own) // size):
            fold = done.fold.replace(repeat=done.fold.repeat * draws + draw)
            results.append(FoldResult(fold, own[draw * size : (draw + 1) * size], [], []))
    return Evaluation.of(run.data, results)
