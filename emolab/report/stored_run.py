"""A finished run, as reports see it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PureWindowsPath

import pandas as pd

from emolab.evaluation.predictions import parse_numeric_columns
from emolab.evaluation.tasks.classes import Classes, confusion
from emolab.evaluation.tasks.ratings import Ratings
from emolab.evaluation.tasks.task import Task

CAVEATS = {
    ("synthetic", "true"): "synthetic audio",
    ("speaker_independent", "false"): "speaker-dependent",
    ("speaker_independent", "unknown"): "speaker independence unknown",
    ("tuned_on_test", "true"): "tuned on these test items",
    ("trained_on_test", "true"): "trained on some of these test items",
    ("speaker_normalized", "true"): "speaker-normalised",
    ("adapted", "true"): "adapted to the test audio",
}
#: A tuning run's value for a choice that was searched. The winner's is under `winner.<choice>`.
SEARCHED = "nested search"
OWN_DATA = ("manifest", "table", "folder")
PROTOCOLS = {
    "loso": "leave one speaker out",
    "speaker_kfold": "folds of speakers",
    "kfold": "random folds",
    "split": "the corpus's own split",
    "leave_corpus_out": "leave one corpus out",
    "cross_corpus": "trained on other corpora",
    "saved model": "a saved model",
}


@dataclass(frozen=True, eq=False)
class StoredRun:
    name: str
    params: Mapping[str, str]
    metrics: Mapping[str, float]
    tags: Mapping[str, str]
    #: Reads one of the run's CSV artifacts, with every cell as text.
    table: Callable[[str], pd.DataFrame]

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return parse_numeric_columns(self.table("predictions.csv"))

    @property
    def task_type(self) -> type[Task]:
        return next(kind for kind in (Classes, Ratings) if kind.primary in self.metrics)

    @property
    def score(self) -> float:
        return self.metrics[self.task_type.primary]

    @property
    def confusion(self) -> pd.DataFrame:
        return confusion(self.predictions)

    @property
    def classes(self) -> list[str]:
        return sorted(set(self.predictions["label"]))

    def curve(self, column: str = "ua_recall") -> pd.Series:
        table = self.table("curve.csv")
        return pd.Series(table[column].astype(float).to_numpy(), table["features"].astype(int))

    @property
    def is_of_own_data(self) -> bool:
        return self.params["dataset"] in OWN_DATA

    @property
    def corpus(self) -> str:
        return corpus_name(self.params)

    @property
    def is_tuning(self) -> bool:
        return "study" in self.tags

    @property
    def protocol(self) -> str:
        """In words."""
        name = self.params["protocol"]
        return PROTOCOLS.get(name, name) + ", with a nested search" * self.is_tuning

    @property
    def caveats(self) -> str:
        return describe_caveats(self.tags)


def corpus_name(params: Mapping[str, object]) -> str:
    """For the user's own data, the name of its file, or of its files."""
    path = str(params.get("dataset.path", "")) if params["dataset"] in OWN_DATA else ""
    paths = re.findall(r"'([^']+)'", path) if path.startswith("[") else [path]
    return "+".join(PureWindowsPath(own).stem for own in paths) or str(params["dataset"])


def format_flag(value: object) -> str:
    """A yes-or-no fact as the value of a tag. None means that it is not known."""
    return "unknown" if value is None else str(bool(value)).lower()


def describe_caveats(tags: Mapping[str, str]) -> str:
    """Why a score is not a plain speaker-independent one on real speech."""
    return ", ".join(caveat for (tag, value), caveat in CAVEATS.items() if tags.get(tag) == value)
