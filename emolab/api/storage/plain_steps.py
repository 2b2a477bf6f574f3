"""scikit-learn's simplest fitted steps as a few arrays, which no release of it can outdate."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_array


@dataclass(eq=False)
class Imputer:
    values: np.ndarray

    def transform(self, X: np.ndarray) -> np.ndarray:
        X = check_array(X, ensure_all_finite="allow-nan")
        if X.shape[1] != len(self.values):
            raise ValueError(f"X has {X.shape[1]} features, and the model {len(self.values)}.")
        return np.where(np.isnan(X), self.values, X)


@dataclass(eq=False)
class Scaler:
    centre: np.ndarray | float
    scale: np.ndarray | float

    def transform(self, X: np.ndarray) -> np.ndarray:
        return (X - self.centre) / self.scale


@dataclass(eq=False)
class Columns:
    kept: np.ndarray

    def get_support(self) -> np.ndarray:
        return self.kept

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X[:, self.kept]


@dataclass(eq=False)
class KernelMap:
    gamma: float
    landmarks: np.ndarray
    normalization: np.ndarray

    def transform(self, X: np.ndarray) -> np.ndarray:
        return rbf_kernel(X, self.landmarks, gamma=self.gamma) @ self.normalization.T


PLAIN_STEPS = {step.__name__: step for step in (Imputer, Scaler, Columns, KernelMap)}


def plain(step: Any) -> Any:
    """The plain twin of a fitted step, or else the step. Only documented attributes are read."""
    kind = type(step)
    if kind not in (SimpleImputer, StandardScaler, Nystroem) or "n_features_in_" not in vars(step):
        return step
    if kind is StandardScaler:
        return Scaler(step.mean_ if step.with_mean else 0.0, step.scale_ if step.with_std else 1.0)
    if kind is Nystroem:
        is_rbf = step.kernel == "rbf" and not step.kernel_params
        return KernelMap(step.gamma, step.components_, step.normalization_) if is_rbf else step
    fills_nan = isinstance(step.missing_values, float) and np.isnan(step.missing_values)
    if fills_nan and step.keep_empty_features and not step.add_indicator:
        return Imputer(step.statistics_.astype(float))
    return step
