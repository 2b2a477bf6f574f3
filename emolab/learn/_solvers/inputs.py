"""What an estimator that takes `Blocks` does in place of `validate_data`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from emolab.blocks import Blocks

#: Either passes without a copy.
FLOATS = (np.float64, np.float32)


def as_blocks(
    estimator: BaseEstimator, X: ArrayLike | Blocks, y: ArrayLike, **checks: Any
) -> tuple[Blocks, np.ndarray]:
    if isinstance(X, Blocks):  # from the pipeline, which has seen to its values
        estimator.n_features_in_ = X.shape[1]
        return X, np.asarray(y)
    rows, target = validate_data(estimator, X, y, dtype=FLOATS, **checks)
    return Blocks.of(rows), target
