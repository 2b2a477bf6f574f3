"""Fitted objects that are not emolab's go through skops, which builds only trusted types."""

import copy
import warnings
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import Any

import numpy as np
from sklearn.exceptions import InconsistentVersionWarning

from emolab._runtime.versions import imported_version

#: Where scikit-learn notes what `fit` wants routed to it. Predicting needs none of that.
FIT_ONLY = "_metadata_request"

# What scikit-learn's estimators hold beyond the types that skops trusts by itself.
_HELPERS = {
    "numpy": "dtype mean",
    "sklearn._loss.loss": "HalfTweedieLossIdentity",
    "sklearn.calibration": "_CalibratedClassifier _SigmoidCalibration _TemperatureScaling",
    "sklearn.feature_selection._mutual_info": "mutual_info_classif mutual_info_regression",
    "sklearn.feature_selection._univariate_selection": "chi2 f_classif f_regression r_regression",
    "sklearn.gaussian_process._gpc": "_BinaryGaussianProcessClassifierLaplace",
    "sklearn.gaussian_process.kernels": "ConstantKernel DotProduct ExpSineSquared Exponentiation "
    "Matern Product RBF RationalQuadratic Sum WhiteKernel",
    "sklearn.metrics._classification": "accuracy_score balanced_accuracy_score f1_score log_loss "
    "matthews_corrcoef precision_score recall_score",
    "sklearn.metrics._dist_metrics": "ChebyshevDistance64 EuclideanDistance64 ManhattanDistance64 "
    "MinkowskiDistance64",
    "sklearn.metrics._ranking": "average_precision_score roc_auc_score",
    "sklearn.metrics._regression": "explained_variance_score mean_absolute_error "
    "mean_squared_error r2_score root_mean_squared_error",
    "sklearn.metrics._scorer": "_MultimetricScorer _PassthroughScorer _Scorer",
    "sklearn.model_selection._split": "GroupKFold GroupShuffleSplit KFold LeaveOneGroupOut "
    "LeaveOneOut LeavePGroupsOut RepeatedKFold RepeatedStratifiedKFold ShuffleSplit "
    "StratifiedGroupKFold StratifiedKFold StratifiedShuffleSplit",
    "sklearn.neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
    "sklearn.utils._bunch": "Bunch",
    # These hold indices that compiled code follows unchecked, so `check_trees` checks them.
    "sklearn.ensemble._hist_gradient_boosting.predictor": "TreePredictor",
    "sklearn.neighbors._ball_tree": "BallTree",
    "sklearn.neighbors._kd_tree": "KDTree",
    "sklearn.tree._tree": "Tree",
}
TRUSTED = {f"{module}.{name}" for module, names in _HELPERS.items() for name in names.split()}


def dumps(objects: Any) -> bytes:
    import skops.io  # slow: it imports all of scikit-learn

    return skops.io.dumps(objects)


def untrusted(payload: bytes) -> list[str]:
    """The classes and functions in it that only the user can vouch for."""
    import skops.io

    return sorted(set(skops.io.get_untrusted_types(data=payload)) - TRUSTED)


def loads(payload: bytes, trust: Iterable[str]) -> Any:
    import skops.io

    from emolab.models.storage.tree_checks import check_trees

    # The probe tells whether another version matters.
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        objects = skops.io.loads(payload, trusted=[*TRUSTED, *trust])
    check_trees(objects, parts)
    return objects


def library_versions(objects: Any) -> dict[str, str]:
    """By the name that it is imported under, for each library whose objects are among these."""
    names = {type(part).__module__.partition(".")[0] for part in parts(objects)}
    return {name: version for name in sorted(names) if (version := imported_version(name))}


def parts(whole: Any, stop_at: Callable[[Any], bool] = lambda part: False) -> Iterator[Any]:
    """`whole` and all that it holds, each once."""
    waiting, seen = [whole], {}
    while waiting:
        part = waiting.pop()
        if id(part) in seen:
            continue
        seen[id(part)] = part
        yield part
        if stop_at(part) or isinstance(part, type | ModuleType):
            continue
        if isinstance(part, dict):
            waiting += [*part, *part.values()]
        elif isinstance(part, list | tuple | set):
            waiting += part
        elif isinstance(part, np.ndarray) and part.dtype == object:
            waiting += np.asarray(part).ravel().tolist()
        waiting += getattr(part, "__dict__", {}).values()


def swapped(whole: Any, by_id: dict[int, Any]) -> Any:
    """A copy, with other objects in place of the parts that have these ids."""
    copied = copy.deepcopy(whole, dict(by_id))
    for part in parts(copied):
        if FIT_ONLY in getattr(part, "__dict__", {}):
            delattr(part, FIT_ONLY)
    return copied
