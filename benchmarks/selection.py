"""Floating search beside mlxtend's, on six EmoDB classes and 306 features."""

import warnings
from collections.abc import Iterator

import numpy as np
from mlxtend.feature_selection import SequentialFeatureSelector
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.preprocessing import scale

import emolab
from benchmarks.timing import Row, cpu_seconds
from emolab.learn import SFFS


def measure() -> Iterator[Row]:
    features = emolab.extract(emolab.load_corpus("emodb6"))
    X = scale(SimpleImputer().fit_transform(features.values))
    y = np.unique(features.table["label"], return_inverse=True)[1]
    speakers = features.table["speaker"].to_numpy(dtype=str)
    folds = list(LeaveOneGroupOut().split(X, y, speakers))

    peer = SequentialFeatureSelector(
        QuadraticDiscriminantAnalysis(reg_param=0.1),
        k_features=3,
        floating=True,
        scoring="balanced_accuracy",
        cv=folds,
    )
    with warnings.catch_warnings(action="ignore"):
        theirs = cpu_seconds(lambda: peer.fit(X, y))
    ours = cpu_seconds(lambda: SFFS(3).fit(X, y, speakers), repeats=5)
    yield Row("SFFS, 489 × 306, the first 3 features", "mlxtend with QDA", theirs, ours, 500)
