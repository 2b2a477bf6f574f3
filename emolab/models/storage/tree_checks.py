"""Validate the indices in loaded trees.

scikit-learn follows them without bounds checks, so a wrong index could crash or hang the process.
For that reason skops does not trust trees by default.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.neighbors import BallTree, KDTree
from sklearn.tree import BaseDecisionTree

# These check the number of input features, and then pass the input to all their trees.
_OWNERS = (
    BaseDecisionTree,
    ensemble.GradientBoostingClassifier,
    ensemble.GradientBoostingRegressor,
    ensemble.HistGradientBoostingClassifier,
    ensemble.HistGradientBoostingRegressor,
)


def check_trees(objects: Any, walk: Callable[[Any], Iterator[Any]]) -> None:
    widths: dict[int, int] = {}
    for owner in walk(objects):
        if isinstance(owner, _OWNERS):
            width = getattr(owner, "n_features_in_", 0)
            widths |= {id(part): min(width, widths.get(id(part), width)) for part in walk(owner)}
    for part in walk(objects):
        if not _is_valid(part, widths.get(id(part), 0)):
            raise ValueError("a tree in it points outside itself")


def _is_valid(part: Any, width: int) -> bool:
    if isinstance(part, KDTree | BallTree):
        return _neighbours_are_valid(part)
    match type(part).__module__.partition(".")[0], type(part).__name__:
        case "sklearn", "Tree":
            if not 0 < part.node_count == part.capacity or not part.value.size:
                return False
            left, right = part.children_left, part.children_right
            return _splits_are_valid(left != -1, left, right, part.feature, width)
        case "sklearn", "TreePredictor":
            nodes = part.nodes
            splits = nodes["is_leaf"] == 0
            sets = nodes["bitset_idx"][nodes["is_categorical"] != 0]
            return _within(sets, len(part.raw_left_cat_bitsets)) and _splits_are_valid(
                splits, nodes["left"], nodes["right"], nodes["feature_idx"], width
            )
    return True


def _splits_are_valid(
    splits: np.ndarray, left: np.ndarray, right: np.ndarray, features: np.ndarray, width: int
) -> bool:
    """Children must come after their parent, which guarantees that every path ends."""
    children = np.array([left[splits], right[splits]])
    descends = len(splits) > 0 and bool((children > np.flatnonzero(splits)).all())
    return descends and _within(children, len(splits)) and _within(features[splits], width)


def _neighbours_are_valid(tree: Any) -> bool:
    rows, order, nodes, bounds = tree.get_arrays()
    sides = 2 if isinstance(tree, KDTree) else 1
    return (
        len(nodes) > 0
        and bounds.shape == (sides, len(nodes), rows.shape[1])
        and _within(order, len(rows))
        and _within(np.array([nodes["idx_start"], nodes["idx_end"]]), len(order) + 1)
        and _within(2 * np.flatnonzero(nodes["is_leaf"] == 0) + 2, len(nodes))
    )


def _within(indices: np.ndarray, length: int) -> bool:
    return bool(((indices >= 0) & (indices < length)).all())
