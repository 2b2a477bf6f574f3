"""Grouped permutation importance: the drop in score when a group of features is shuffled.

Related features are permuted together. If one were permuted alone, correlated features would make
up for it, and the rows would hold combinations that no voice produces.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from emolab.evaluation.dataset import Subset
from emolab.evaluation.learner import Predictor
from emolab.evaluation.result import Evaluation, FoldResult
from emolab.evaluation.statistics.comparison import paired_gain
from emolab.evaluation.statistics.subgroups import part_names

#: A small corpus is permuted up to MAX_REPEATS times, to get about TARGET_ROWS rows per group.
TARGET_ROWS, MAX_REPEATS = 2000, 10
#: With many features there are fewer repeats, so that about this many values are predicted from.
MAX_VALUES = 25_000_000
#: Outliers are clipped at this many standard deviations.
CLIP_SD = 3


class PermutedOutputs(NamedTuple):
    """What the probe measures in one fold."""

    original: pd.DataFrame
    #: For each group, the outputs of all repeats, one after the other.
    permuted: dict[str, pd.DataFrame]
    #: Shape (features, outputs): the change of an output per standard deviation of a feature.
    effects: np.ndarray


@dataclass(frozen=True, eq=False)
class Importance:
    #: The column indices of each group.
    groups: Mapping[str, np.ndarray]
    seed: int = 0

    def __call__(self, predictor: Predictor, train: Subset, test: Subset) -> PermutedOutputs:
        predictor, rng = predictor.unadapted, np.random.default_rng([self.seed, test.rows[0]])
        X = np.asarray(predictor.input_features(test))
        target_rows = min(TARGET_ROWS, MAX_VALUES / (X.shape[1] * len(self.groups)))
        repeats = int(np.clip(round(target_rows / len(test.dataset.table)), 1, MAX_REPEATS))
        # Test rows are the fairer source of values, but rows of one class would change nothing.
        truth_varies = test.table[list(predictor.task.columns)].nunique().max() > 1
        fallback = train if len(train.rows) else test.dataset.subset()
        pool = X if truth_varies else np.asarray(predictor.input_features(fallback))
        donors = np.concatenate(
            [np.resize(rng.permutation(len(pool)), len(X)) for _ in range(repeats)]
        )
        original = predictor.predict(Subset(test.dataset, test.rows, X))
        tiled = np.tile(np.arange(len(X)), repeats)
        original_values = original.select_dtypes("number").to_numpy()[tiled]
        is_used = predictor.used_features(test.dataset.values.columns)
        X_tiled, permuted = X[tiled], {}
        effects = np.zeros((X.shape[1], original_values.shape[1]), dtype=np.float32)
        for name, group in self.groups.items():
            columns = group[is_used[group]]
            if not len(columns):
                permuted[name] = original.iloc[tiled]
                continue
            old, new = X_tiled[:, columns], pool[:, columns][donors]
            X_tiled[:, columns] = new
            permuted[name] = predictor.predict(Subset(test.dataset, test.rows[tiled], X_tiled))
            X_tiled[:, columns] = old
            output_changes = permuted[name].select_dtypes("number").to_numpy() - original_values
            effects[columns] = _slopes(new - old, output_changes)
        return PermutedOutputs(original, permuted, effects)

    def tables(self, by_fold: list[PermutedOutputs], run: Evaluation) -> dict[str, pd.DataFrame]:
        task, base = run.task, run.with_outputs([fold.original for fold in by_fold])
        parts, rows, drops_by_part = part_names(base), {}, {}

        def part_scores(scored: Evaluation) -> np.ndarray:
            """These are averaged over repeats and held-out corpora, as the primary metric is."""
            return scored.by_part[task.metric.column].reindex(parts, fill_value=0).to_numpy()

        base_by_fold, base_by_part = base.by("fold")[task.primary], part_scores(base)
        for name, columns in self.groups.items():
            permuted = _pool_as_repeats(run, [fold.permuted[name] for fold in by_fold])
            drop = paired_gain(base.predictions, permuted.predictions, task, test=False)
            fold_drops = task.metric.sign * (base_by_fold - permuted.by("fold")[task.primary])
            counts = int((fold_drops > 1e-9).sum()), len(base_by_fold)
            rows[name] = (len(columns), drop.difference, drop.low, drop.high, *counts)
            drops_by_part[name] = task.metric.sign * (base_by_part - part_scores(permuted))
        names = ["features", "fall", "low", "high", "folds_hurt", "folds"]
        groups = pd.DataFrame.from_dict(rows, "index", columns=names).rename_axis("group")
        groups = groups.sort_values("fall", ascending=False, kind="stable")
        return {
            "group_importance": groups,
            "importance_by_part": pd.DataFrame(drops_by_part, parts).T.reindex(groups.index),
            "effects": self._effect_table(by_fold, run),
        }

    def _effect_table(self, by_fold: list[PermutedOutputs], run: Evaluation) -> pd.DataFrame:
        """Return a row for each feature and output, with the strongest effect first."""
        sizes = np.array([len(fold.original) for fold in by_fold])
        weights = sizes / sizes.sum()
        mean = sum(fold.effects * weight for fold, weight in zip(by_fold, weights, strict=True))
        folds_agreeing = sum((fold.effects * mean > 0).astype(int) for fold in by_fold)
        features = run.data.values.columns
        outputs = by_fold[0].original.select_dtypes("number").columns
        group_names = np.empty(len(features), dtype=object)
        for name, columns in self.groups.items():
            group_names[columns] = name
        table = pd.DataFrame(
            {
                "feature": np.repeat(features, len(outputs)),
                "group": np.repeat(group_names, len(outputs)),
                "output": np.tile(outputs if run.task.targets else outputs.str[2:], len(features)),
                "effect": np.ravel(mean),
                "folds_agreeing": np.ravel(folds_agreeing),
            }
        )
        return table.sort_values(
            "effect", key=abs, ascending=False, kind="stable", ignore_index=True
        )


def _slopes(feature_changes: np.ndarray, output_changes: np.ndarray) -> np.ndarray:
    """Regress the outputs on each feature alone, per standard deviation of the feature."""
    changes = np.nan_to_num(feature_changes, copy=False)
    # The difference of two rows has twice the variance of one row.
    changes /= np.maximum(np.sqrt(np.mean(changes**2, axis=0) / 2), 1e-300)
    changes.clip(-CLIP_SD * np.sqrt(2), CLIP_SD * np.sqrt(2), out=changes)
    return changes.T @ output_changes / (2 * len(changes))


def _pool_as_repeats(run: Evaluation, outputs_by_fold: list[pd.DataFrame]) -> Evaluation:
    """Pool the outputs into an evaluation in which each permutation counts as one repeat."""
    results = []
    for result, outputs in zip(run.results, outputs_by_fold, strict=True):
        size = len(result.fold.test)
        for n in range(repeats := len(outputs) // size):
            fold = result.fold.replace(repeat=result.fold.repeat * repeats + n)
            results.append(FoldResult(fold, outputs[n * size : (n + 1) * size], [], []))
    return Evaluation.of(run.data, results)
