"""The interfaces of the evaluation: `Learner`, the `Predictor` that it fits, and `Probe`."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from emolab._runtime.parallel import Workers
from emolab.blocks import Blocks
from emolab.errors import UserError
from emolab.evaluation.dataset import CorpusLike, Dataset, Subset
from emolab.evaluation.fit_cache import FitCache
from emolab.evaluation.memory import limit_workers_for_table
from emolab.evaluation.tasks.task import Task

INPUTS = ("features", "audio", "frames", "text")


class Weights(dict[str, np.ndarray]):
    """A network's tensors by name. In a predictor's state, they are saved as safetensors."""


class Predictor(ABC):
    """The result of `Learner.fit`. A subclass must provide `task` and `predict`.

    Attributes
    ----------
    task : Task
        The task of the training rows: their classes or ratings.
    remarks : list of str
        Warnings about the fit. They are added to the notes of the run.

    Examples
    --------
    >>> import numpy as np
    >>> class Uniform(emolab.Predictor):
    ...     def __init__(self, task):
    ...         self.task = task
    ...     def predict(self, rows):
    ...         classes = len(self.task.names)
    ...         return self.task.outputs(np.full((len(rows), classes), 1 / classes))
    """

    task: Task

    @abstractmethod
    def predict(self, rows: Subset) -> pd.DataFrame:
        """Return `task.outputs(values)`, from class probabilities or predicted ratings."""

    @property
    def remarks(self) -> Sequence[str]:
        return ()

    @property
    def feature_groups(self) -> list[Any]:
        """As for `Learner`. A served model must bring their code and their libraries."""
        return []

    @property
    def training_curves(self) -> pd.DataFrame:
        """A row for each epoch and a column for each metric, if the training had epochs."""
        return pd.DataFrame()

    def state(self) -> dict[str, Any]:
        """The values that a model file stores: arrays, JSON data and scikit-learn estimators."""
        return {name: value for name, value in vars(self).items() if name != "task"}

    @classmethod
    def from_state(cls, task: Task, state: Mapping[str, Any]) -> Self:
        """Rebuild a predictor from the result of `state`."""
        predictor = object.__new__(cls)
        vars(predictor).update(state, task=task)
        return predictor

    def input_features(self, rows: Subset) -> Blocks:
        """The features that the predictor receives. Permutation importance replaces these."""
        return rows.blocks()

    def used_features(self, names: pd.Index) -> np.ndarray:
        """A mask of the features that can change a prediction."""
        return np.ones(len(names), dtype=bool)

    @property
    def unadapted(self) -> Predictor:
        """This predictor without domain adaptation, so that rows are predicted independently."""
        return self


class Probe(Protocol):
    """Examines the fitted predictor of each fold, and combines the results into tables."""

    def __call__(self, predictor: Any, train: Subset, test: Subset) -> Any: ...

    def tables(self, results: list[Any], evaluation: Any, /) -> dict[str, pd.DataFrame]: ...


class Learner(ABC):
    """A system that is fitted on some rows and predicts others. A subclass must provide `fit`.

    Attributes
    ----------
    reads : tuple of str
        The inputs that it uses: any of "features" (the default), "audio", "frames" and "text".
    reads_words : bool
        Whether it can memorise sentences. By default, that is so if it reads "text".
    forkable : bool
        Whether folds may be fitted in forked processes. Set it to False if a GPU is used.

    Examples
    --------
    >>> class Prior(emolab.Learner, emolab.Predictor):
    ...     def fit(self, train):
    ...         shares = train.task.truth(train.table).mean(axis=0)
    ...         return self.from_state(train.task, {"shares": shares})
    ...     def predict(self, rows):
    ...         return self.task.outputs([self.shares] * len(rows))
    >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
    >>> emolab.evaluate(features, learner=Prior(), jobs=1).score
    0.25
    """

    @property
    def reads(self) -> tuple[str, ...]:
        return ("features",)

    @property
    def reads_words(self) -> bool:
        return "text" in self.reads

    @property
    def feature_groups(self) -> list[Any]:
        """The feature groups that it extracts by itself, as an ensemble does for its members."""
        return []

    @property
    def forkable(self) -> bool:
        return True

    @abstractmethod
    def fit(self, train: Subset) -> Predictor:
        """Return a new predictor. The learner must not change, because all folds share it."""

    def check(self, corpus: CorpusLike) -> None:  # noqa: B027 (it is optional)
        """Raise `UserError` if the corpus is unsuitable. This is called before any work."""

    def probes(self) -> list[Probe]:
        """Probes that record more about each fitted fold than its predictions."""
        return []

    def limit_workers(self, workers: Workers, rows: int, width: int) -> Workers:
        """Limit the number of processes to what memory allows for a feature table of this shape.

        Raises `UserError` if there is not enough memory for one process.
        """
        return limit_workers_for_table(workers, rows, width, type(self).__name__)

    @contextlib.contextmanager
    def running(
        self, data: Dataset, workers: Workers, training_rows: Sequence[np.ndarray]
    ) -> Iterator[tuple[Learner, Workers]]:
        """Surrounds the fits of one run, whose rows are `training_rows`.

        It can prepare inputs that all folds share, but must fit nothing. It gives the learner and
        the workers to use for these fits.
        """
        yield self, workers

    def sharing_fits(self, cache: FitCache) -> Learner:
        """Return this learner, set up to share slow fits with other runs through `cache`."""
        return self

    def tags(self) -> dict[str, bool]:
        """The tags `speaker_normalized` or `adapted`, if it uses the unlabelled test rows."""
        return {}

    def describe(self) -> dict[str, str]:
        """A description of each component by name, for a model's provenance."""
        return {"learner": repr(self)}


def checked_outputs(predictor: Predictor, rows: Subset) -> pd.DataFrame:
    """Call `predictor.predict(rows)`, and raise `UserError` if the result cannot be scored."""
    if not isinstance(predictor, Predictor):
        raise UserError(f"A learner's fit must return an emolab.Predictor, not {predictor!r}.")
    outputs, name = predictor.predict(rows), f"{type(predictor.unadapted).__name__}.predict"
    expected = predictor.task.outputs(np.empty((0, len(predictor.task.names)))).columns
    if not (isinstance(outputs, pd.DataFrame) and outputs.columns.equals(expected)):
        raise UserError(
            f"{name} must return task.outputs(values), whose columns are {[*expected]}."
        )
    if len(outputs) != len(rows):
        raise UserError(f"{name} gave {len(outputs)} predictions for {len(rows)} rows.")
    return outputs.reset_index(drop=True)
