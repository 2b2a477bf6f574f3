"""Small learners, one for each kind of input. Each is a ridge on a few numbers per row."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

import emolab

VECTORS = {
    "features": lambda rows: np.nan_to_num(rows.features()),
    "audio": lambda rows: np.log([[s.std(), np.diff(s).std()] for s in rows.audio()]),
    "frames": lambda rows: np.array([frames[-1].std(axis=0) for frames in rows.frames()]),
    "text": lambda rows: np.array([[text.count(c) for c in "adnp"] for text in rows.text()]),
}


@dataclass
class Ridge(emolab.Learner):
    kind: str
    penalty: float = 1.0

    @property
    def reads(self):
        return (self.kind,)

    def fit(self, train):
        copies = [train, *train.augmented()]
        X = np.vstack([VECTORS[self.kind](rows) for rows in copies])
        y = np.tile(train.task.truth(train.table), (len(copies), 1))
        mean, spread = X.mean(axis=0), X.std(axis=0) + 1e-9
        Z = (X - mean) / spread
        weights = np.linalg.solve(Z.T @ Z + self.penalty * np.eye(len(mean)), Z.T @ (y - y.mean(0)))
        return Linear(train.task, self.kind, mean, weights / spread[:, None], y.mean(axis=0))


@dataclass
class Linear(emolab.Predictor):
    task: object
    kind: str
    mean: np.ndarray
    weights: np.ndarray
    offset: np.ndarray

    def predict(self, rows):
        values = (VECTORS[self.kind](rows) - self.mean) @ self.weights + self.offset
        return self.task.outputs(values if self.task.targets else softmax(5 * values, axis=1))
