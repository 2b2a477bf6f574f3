"""Fitted objects of other libraries are stored with skops, which builds only trusted types."""

import copy
import warnings
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import Any

import numpy as np
from sklearn.exceptions import InconsistentVersionWarning

from emolab._runtime.versions import imported_version

#: The attribute in which scikit-learn stores metadata routing. Prediction does not need it.
ROUTING_ATTRIBUTE = "_metadata_request"

# Types inside scikit-learn's estimators that skops does not trust by default.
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
    """The classes and functions in the payload that are loaded only if the user trusts them."""
    import skops.io

    return sorted(set(skops.io.get_untrusted_types(data=payload)) - TRUSTED)


def loads(payload: bytes, trust: Iterable[str]) -> Any:
    import skops.io

    from emolab.models.storage.tree_checks import check_trees

    # The self-check of the outputs shows whether the other version changes any result.
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        objects = skops.io.loads(payload, trusted=[*TRUSTED, *trust])
    check_trees(objects, walk)
    return objects


def library_versions(objects: Any) -> dict[str, str]:
    """The version of each library that these objects come from, by its import name."""
    names = {type(part).__module__.partition(".")[0] for part in walk(objects)}
    return {name: version for name in sorted(names) if (version := imported_version(name))}


def walk(root: Any, stop_at: Callable[[Any], bool] = lambda part: False) -> Iterator[Any]:
    """Yield `root` and every object that it contains, each once."""
    pending, seen = [root], {}
    while pending:
        part = pending.pop()
        if id(part) in seen:
            continue
        seen[id(part)] = part
        yield part
        if stop_at(part) or isinstance(part, type | ModuleType):
            continue
        if isinstance(part, dict):
            pending += [*part, *part.values()]
        elif isinstance(part, list | tuple | set):
            pending += part
        elif isinstance(part, np.ndarray) and part.dtype == object:
            pending += np.asarray(part).ravel().tolist()
        pending += getattr(part, "__dict__", {}).values()


def copy_replacing(root: Any, replacements: dict[int, Any]) -> Any:
    """A deep copy in which the objects with these ids are replaced."""
    copied = copy.deepcopy(root, dict(replacements))
    for part in walk(copied):
        if ROUTING_ATTRIBUTE in getattr(part, "__dict__", {}):
            delattr(part, ROUTING_ATTRIBUTE)
    return copied
