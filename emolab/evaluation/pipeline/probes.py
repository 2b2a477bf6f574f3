"""Probes of the pipeline: what its steps selected, and the score by number of features."""

import dataclasses
from typing import Self

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectorMixin

from emolab._runtime.progress import tracked
from emolab.blocks import Blocks
from emolab.evaluation.dataset import Subset
from emolab.evaluation.learner import Learner, Predictor
from emolab.evaluation.pipeline.predictor import FittedPipeline
from emolab.evaluation.pipeline.steps import Steps, fit_steps, transform
from emolab.evaluation.result import Evaluation
from emolab.learn.tags import Abilities, Declared, abilities, findings


def _pipeline_of(predictor: Predictor) -> FittedPipeline:
    assert isinstance(predictor.unadapted, FittedPipeline)
    return predictor.unadapted


class SelectedFeatures:
    """How often each feature, and each type of feature, was selected."""

    def __call__(self, predictor: Predictor, train: Subset, test: Subset) -> set[str]:
        return _pipeline_of(predictor).selected_features()

    def tables(self, results: list[set[str]], evaluation: Evaluation) -> dict[str, pd.DataFrame]:
        chosen = pd.Series([name for names in results for name in names], dtype=str, name="feature")
        if chosen.empty:
            return {}
        counts = chosen.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        types = list(dict.fromkeys(map(feature_type, evaluation.data.values.columns)))
        per_type = (counts.groupby(feature_type).sum() / len(results)).reindex(
            types, fill_value=0.0
        )
        return {
            "selected_features": counts.to_frame("folds"),
            "selected_by_type": per_type.rename_axis("type").to_frame("selected"),
        }


class BinCounts:
    """The number of bins that discretization gave each feature."""

    def __call__(self, predictor: Predictor, train: Subset, test: Subset) -> np.ndarray | None:
        step = dict(next(iter(_pipeline_of(predictor).pipelines.values()))).get("discretization")
        if step is None or not abilities(step).cuts_features:
            return None
        return np.array([len(points) + 1 for points in step.cut_points_])

    def tables(self, results: list[np.ndarray], evaluation: Evaluation) -> dict[str, pd.DataFrame]:
        if results[0] is None:
            return {}
        folds = [f"fold {result.fold.name}" for result in evaluation.results]
        features = evaluation.data.values.columns.rename("feature")
        return {"intervals": pd.DataFrame(np.transpose(results), features, folds)}


class ChosenSettings:
    """The hyperparameters that the last step chose itself, such as `pooling` or `alpha`."""

    def __call__(self, predictor: Predictor, train: Subset, test: Subset) -> dict[str, float]:
        fitted = _pipeline_of(predictor)
        several = len(fitted.pipelines) > 1
        return {
            f"{name} for {target}" if several else name: value
            for target, steps in fitted.pipelines.items()
            for name, value in findings(steps[-1][1]).items()
        }

    def tables(self, results: list[dict], evaluation: Evaluation) -> dict[str, pd.DataFrame]:
        folds = pd.Index([result.fold.name for result in evaluation.results], name="fold")
        return {"chosen_settings": pd.DataFrame(results, folds)}


def feature_type(name: str) -> str:
    """`vogt.pitch` for `vogt.pitch.raw.mean`; `int` for `int.dissonance`."""
    return ".".join(name.split(".")[:-1][:2]) or "other"


class SubsetSizes:
    """Refits the classifier on the selector's smaller subsets, for the score by subset size."""

    def __call__(
        self, predictor: Predictor, train: Subset, test: Subset
    ) -> dict[int, pd.DataFrame]:
        fitted = _pipeline_of(predictor)
        # With domain adaptation there is no curve, because these outputs would not be adapted.
        if fitted is not predictor or not fitted.training:
            return {}
        predictors: dict[int, dict] = {}
        for target, steps in fitted.pipelines.items():
            selector = dict(steps).get("selector")
            if not abilities(selector).ranks_subsets:
                return {}
            before = steps[: list(dict(steps)).index("selector")]
            *smaller, largest = dict(steps)["selector"].subsets_
            subsets = [subset for subset in smaller if _is_on_curve(len(subset))]
            # Only these columns are loaded, which matters for a large table.
            used = np.unique(np.concatenate([largest, *subsets]))
            X = _transformed_columns(fitted.input_features(test), before, used)
            rows = fitted.training.inputs[target]["selector"].columns(used).in_memory()
            predictors.setdefault(len(largest), {})[target] = (
                steps[-1][1],
                X[:, used.searchsorted(largest)],
            )
            for subset in tracked([used.searchsorted(subset) for subset in subsets]):
                fresh = fitted.training.new_steps()
                later = [step for step in fresh if step[0] in ("balancing", "classifier")]
                [(_, classifier)], _ = fit_steps(later, rows.columns(subset))
                predictors.setdefault(len(subset), {})[target] = (classifier, X[:, subset])
        complete = [size for size in predictors if len(predictors[size]) == len(fitted.pipelines)]
        return {size: fitted.task.estimator_outputs(predictors[size]) for size in complete}

    def tables(self, results: list[dict], evaluation: Evaluation) -> dict[str, pd.DataFrame]:
        sizes = pd.Index(sorted(set.intersection(*map(set, results))), name="features")
        scores = [
            evaluation.with_outputs([outputs[size] for outputs in results]).score for size in sizes
        ]
        return {"curve": pd.DataFrame({evaluation.task.primary: scores}, sizes)} if scores else {}


def _transformed_columns(X: Blocks, steps: Steps, chosen: np.ndarray) -> np.ndarray:
    parts = X.map(lambda block, _: transform(steps, block.astype(float, order="C"))[:, chosen])
    return np.concatenate(list(parts))


def _is_on_curve(size: int) -> bool:
    """Larger sizes are sampled sparsely: each costs a fit per fold, and the curve is flat there."""
    return size <= 5 or size == 7 or size % (5 if size <= 50 else 25) == 0


class FixedSubsets(SelectorMixin, Declared):
    """A selector with predefined subsets."""

    abilities = Abilities(ranks_subsets=True)

    def __init__(self, subsets: list[np.ndarray]) -> None:
        self.subsets = subsets

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.n_features_in_, self.subsets_ = X.shape[1], self.subsets
        return self

    def _get_support_mask(self) -> np.ndarray:
        return np.isin(np.arange(self.n_features_in_), self.subsets_[-1])


@dataclasses.dataclass(frozen=True)
class Optimistic:
    """Feature selection on all the data, test folds included, as Yang & Lugger seem to have done.

    This leaks the test speakers into the selection, so the scores are biased upward. It exists only
    to reproduce the paper, and its scores are never logged as `ua_recall`.
    """

    #: A pipeline whose selector is `FixedSubsets`.
    learner: Learner

    def __call__(
        self, predictor: Predictor, train: Subset, test: Subset
    ) -> dict[int, pd.DataFrame]:
        return SubsetSizes()(self.learner.fit(train), train, test)

    def tables(self, results: list[dict], evaluation: Evaluation) -> dict[str, pd.DataFrame]:
        curve = SubsetSizes().tables(results, evaluation)["curve"].add_prefix("optimistic_")
        largest = evaluation.with_outputs([outputs[max(outputs)] for outputs in results])
        confusion = {f"optimistic_{n}": t for n, t in largest.tables.items() if n == "confusion"}
        return {"curve": curve, **confusion}
