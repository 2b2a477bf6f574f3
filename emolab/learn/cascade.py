"""A hierarchical classifier along the emotion dimensions, as Yang & Lugger proposed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from emolab._runtime.progress import part, tracked
from emolab.learn._base import HasMethods, ProbabilisticClassifier, check_parameters
from emolab.learn.gaussian import GaussianBayes
from emolab.learn.routing import fit_with
from emolab.learn.tags import Abilities, Declared


@dataclass
class Stage:
    """One decision: `branches` holds the class numbers on each side."""

    branches: list[np.ndarray]
    columns: np.ndarray
    classifier: Any


class Cascade(ProbabilisticClassifier, Declared):
    """Splits the classes by one dimension after another, each stage with its own features.

    A stage selects features for its own split. It models each of its classes separately, because
    a side such as low activation is not a single Gaussian. The probability of a class is the
    product of the probabilities along its path, so later stages can correct an uncertain early one.

    Parameters
    ----------
    dimensions : dict, optional
        {dimension: {side: [class, ...]}}, in the order of the stages. Classes that a dimension does
        not list form an additional side. Classes that no dimension separates share a last stage.
    selector : selector, optional
        A feature selector, which is fitted separately for each stage.
    estimator : classifier, optional
        The classifier of each stage. None means `GaussianBayes()`.

    Attributes
    ----------
    classes_ : array of shape (classes,)
        The classes, sorted.
    stages_ : list of Stage
        Each stage's `branches`, `columns` and fitted `classifier`.
    support_ : array of bool
        The columns that any stage uses.

    Examples
    --------
    >>> from emolab.learn import Cascade
    >>> X, y = [[0], [1], [5], [6], [10], [11]], ["sad", "sad", "glad", "glad", "mad", "mad"]
    >>> cascade = Cascade({"activation": {"low": ["sad"], "high": ["glad", "mad"]}}).fit(X, y)
    >>> len(cascade.stages_), cascade.predict([[5.5]]).tolist()
    (2, ['glad'])
    """

    abilities = Abilities(needs_classes=True, takes_selector=True)
    __metadata_request__fit: ClassVar[dict] = {"groups": True}
    _parameter_constraints: ClassVar[dict] = {
        "dimensions": [dict, None],
        "selector": [HasMethods(["fit", "get_support"]), None],
        "estimator": [HasMethods(["fit", "predict_proba"]), None],
    }

    def __init__(
        self,
        dimensions: Mapping[str, Mapping[str, Sequence[str]]] | None = None,
        selector: BaseEstimator | None = None,
        estimator: BaseEstimator | None = None,
    ) -> None:
        self.dimensions = dimensions
        self.selector = selector
        self.estimator = estimator

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit each stage on the rows of the classes that reach it.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.
        y : array of shape (rows,)
            The classes.
        groups : array of shape (rows,), optional
            Group labels, usually the speakers. Inner folds never split a group.

        Returns
        -------
        self
        """
        check_parameters(self)
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        speakers = np.zeros(len(rows)) if groups is None else np.asarray(groups)
        nodes, forks = [np.arange(len(self.classes_))], []
        for sides in [*map(self._sides, (self.dimensions or {}).values()), nodes[0]]:
            splits = [
                [node[sides[node] == side] for side in np.unique(sides[node])] for node in nodes
            ]
            forks += [branches for branches in splits if len(branches) > 1]
            nodes = [branch for branches in splits for branch in branches]
        self.stages_ = [self._fit_stage(fork, rows, classes, speakers) for fork in tracked(forks)]
        self.support_ = np.zeros(rows.shape[1], dtype=bool)
        for stage in self.stages_:
            self.support_[stage.columns] = True
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        probabilities = np.ones((len(rows), len(self.classes_)))
        for stage in self.stages_:
            stage_probabilities = stage.classifier.predict_proba(rows[:, stage.columns])
            for branch in stage.branches:
                within = np.isin(stage.classifier.classes_, branch)
                probabilities[:, branch] *= stage_probabilities[:, within].sum(
                    axis=1, keepdims=True
                )
        return probabilities

    def findings(self) -> dict[str, float]:
        return {"stages": len(self.stages_)}

    def remarks(self) -> list[str]:
        remark = (
            "The cascade has a single stage, as its dimensions do not divide these classes. "
            "Set classifier.dimensions, or use the usual names with dataset.mapping=common."
        )
        return [remark] if len(self.stages_) == 1 and len(self.classes_) > 2 else []

    def _sides(self, dimension: Mapping[str, Sequence[str]]) -> np.ndarray:
        side_of = {
            str(label).casefold(): side
            for side, labels in enumerate(dimension.values())
            for label in labels
        }
        return np.array([side_of.get(str(label).casefold(), -1) for label in self.classes_])

    def _fit_stage(
        self, branches: list[np.ndarray], X: np.ndarray, classes: np.ndarray, groups: np.ndarray
    ) -> Stage:
        branch_of = np.full(len(self.classes_), -1)
        for number, branch in enumerate(branches):
            branch_of[branch] = number
        reached = branch_of[classes] >= 0
        X, y, groups = X[reached], classes[reached], groups[reached]
        columns = np.arange(X.shape[1])
        if self.selector is not None:
            with part(0, 0.8):
                selector = fit_with(clone(self.selector), X, branch_of[y], groups=groups)
            columns = selector.get_support(indices=True)
        classifier = GaussianBayes() if self.estimator is None else clone(self.estimator)
        with part(0 if self.selector is None else 0.8, 1):
            return Stage(branches, columns, fit_with(classifier, X[:, columns], y, groups=groups))
