"""The contracts of the evaluation: a learner, the predictor that it fits, and a probe of that."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from emolab._runtime.parallel import Workers
from emolab.blocks import Blocks
from emolab.errors import UserError
from emolab.evaluation.dataset import CorpusLike, Subset
from emolab.evaluation.fit_cache import FitCache
from emolab.evaluation.memory import limit_workers_for_table
from emolab.evaluation.tasks.task import Task

INPUTS = ("features", "audio", "frames", "text")


class Predictor(ABC):
    """What a learner gives when it is fitted. A subclass needs `task` and `predict`.

    Attributes
    ----------
    task : Task
        That of the training rows.
    remarks : list of str
        What the user should know about the fit. They become notes of the run.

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
        """`task.outputs(values)`, with a probability for each class or a value for each rating."""

    @property
    def remarks(self) -> Sequence[str]:
        return ()

    def state(self) -> dict[str, Any]:
        """What a model file stores: arrays, JSON data and fitted scikit-learn estimators."""
        return {name: value for name, value in vars(self).items() if name != "task"}

    @classmethod
    def from_state(cls, task: Task, state: Mapping[str, Any]) -> Self:
        """The inverse of `state`."""
        predictor = object.__new__(cls)
        vars(predictor).update(state, task=task)
        return predictor

    def input_features(self, rows: Subset) -> Blocks:
        """The features as the predictor sees them. Permutation importance replaces these."""
        return rows.blocks()

    def used_features(self, names: pd.Index) -> np.ndarray:
        """A mask of the features that can change a prediction."""
        return np.ones(len(names), dtype=bool)

    @property
    def unadapted(self) -> Predictor:
        """This predictor without domain adaptation, so that each row is predicted by itself."""
        return self


class Probe(Protocol):
    """Examines each fitted fold, and makes tables of what it found in all of them."""

    def __call__(self, predictor: Any, train: Subset, test: Subset) -> Any: ...

    def tables(self, found: list[Any], evaluation: Any, /) -> dict[str, pd.DataFrame]: ...


class Learner(ABC):
    """Any system that can be fitted on some rows and then predict others. It needs only `fit`.

    Attributes
    ----------
    reads : tuple of str
        The inputs that it uses: any of "features" (the default), "audio", "frames" and "text".
    forkable : bool
        Whether folds may be fitted in forked processes. On a GPU they may not.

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
    def forkable(self) -> bool:
        return True

    @abstractmethod
    def fit(self, train: Subset) -> Predictor:
        """A new predictor. The learner itself must not change, because all folds share it."""

    def check(self, corpus: CorpusLike) -> None:  # noqa: B027 (it is optional)
        """Raise `UserError` for a corpus that it cannot learn from, before any work is done."""

    def probes(self) -> list[Probe]:
        """What to record of each fitted fold, beside its predictions."""
        return []

    def limit_workers(self, workers: Workers, rows: int, width: int) -> Workers:
        """No more processes than there is memory for, with a feature table of this shape.

        Raises `UserError` if not even one fits.
        """
        return limit_workers_for_table(workers, rows, width, type(self).__name__)

    def sharing_fits(self, cache: FitCache) -> Learner:
        """The same learner, which may keep slow steps in `cache` for other runs of a sweep."""
        return self

    def tags(self) -> dict[str, bool]:
        """How it uses the unlabelled test rows together: `speaker_normalized` or `adapted`."""
        return {}

    def describe(self) -> dict[str, str]:
        """Its parts by name, for a model's provenance."""
        return {"learner": repr(self)}


def checked_outputs(predictor: Predictor, rows: Subset) -> pd.DataFrame:
    """`predictor.predict(rows)`, refused if it could not be scored correctly."""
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
