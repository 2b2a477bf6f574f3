"""A finished run as the input of a report, from the MLflow store or from the Python API."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Self

import pandas as pd

from emolab.errors import UserError
from emolab.evaluation.predictions import parse_numeric_columns
from emolab.evaluation.result import Evaluation
from emolab.evaluation.tasks.classes import Classes, confusion
from emolab.evaluation.tasks.ratings import Ratings
from emolab.evaluation.tasks.task import Task

#: The caveat that a report shows for a tag and its value.
CAVEATS = {
    ("synthetic", "true"): "synthetic audio",
    ("speaker_independent", "false"): "speaker-dependent",
    ("speaker_independent", "unknown"): "speaker independence unknown",
    ("imported", "true"): "another tool's predictions with unverified folds",
    ("tuned_on_test", "true"): "tuned on these test items",
    ("trained_on_test", "true"): "trained on some of these test items",
    ("speaker_normalized", "true"): "speaker-normalised",
    ("adapted", "true"): "adapted to the test audio",
}
#: What a tuning run logs for a searched choice. The chosen value is under `winner.<choice>`.
SEARCHED = "nested search"
#: The protocol that a run of `score` logs.
IMPORTED = "imported"
USER_DATASETS = ("manifest", "table", "folder")
PROTOCOLS = {
    "loso": "leave one speaker out",
    "speaker_kfold": "speaker-independent folds",
    "kfold": "random folds",
    "split": "the corpus's predefined split",
    "leave_corpus_out": "leave one corpus out",
    "cross_corpus": "cross-corpus",
    "saved model": "a saved model",
    IMPORTED: "another tool's",
}


@dataclass(frozen=True, eq=False)
class StoredRun:
    name: str
    params: Mapping[str, str]
    metrics: Mapping[str, float]
    tags: Mapping[str, str]
    #: Reads one of the run's CSV artifacts, with every cell as text.
    table: Callable[[str], pd.DataFrame]

    @classmethod
    def from_evaluation(cls, name: str, evaluation: Evaluation, corpus: str = "") -> Self:
        """Present an evaluation as if it had been read from the store."""
        if not isinstance(evaluation, Evaluation):
            raise UserError(
                f"Expected an evaluation, but got a {type(evaluation).__name__}. Pass the result "
                "of evaluate, test or score."
            )
        folds = len(evaluation.results) // len(evaluation.by_repeat)
        protocol = f"{folds} folds" if folds > 1 else "one split"
        if "trained_on_test" in evaluation.tags:  # only `test` sets this tag
            protocol = "saved model"
        if "imported" in evaluation.tags:
            protocol = IMPORTED

        def read_table(file: str) -> pd.DataFrame:
            if file == "predictions.csv":
                return evaluation.predictions
            return evaluation.tables[Path(file).stem].reset_index()

        params = {"dataset": str(corpus or evaluation.data.corpus.name), "protocol": protocol}
        params["metric"] = evaluation.task.primary
        tags = {key: format_flag(value) for key, value in evaluation.tags.items()}
        if "winners" in evaluation.tables:
            tags["study"] = name
        return cls(name, params, evaluation.scores, tags, read_table)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return parse_numeric_columns(self.table("predictions.csv"))

    @property
    def task(self) -> Task:
        """The kind of task and its primary metric. Only the predictions name its parts."""
        task = next(task for task in (Classes(()), Ratings(())) if task.primary in self.metrics)
        return task.with_metric(self.params.get("metric"))

    @property
    def score(self) -> float:
        return self.metrics[self.task.primary]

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
    def is_on_user_data(self) -> bool:
        return self.params["dataset"] in USER_DATASETS

    @property
    def corpus(self) -> str:
        return corpus_name(self.params)

    @property
    def is_tuning(self) -> bool:
        return "study" in self.tags

    @property
    def is_imported(self) -> bool:
        return "imported" in self.tags

    @property
    def protocol(self) -> str:
        """The protocol in words."""
        name = self.params["protocol"]
        return PROTOCOLS.get(name, name) + ", with a nested search" * self.is_tuning

    @property
    def caveats(self) -> str:
        return describe_caveats(self.tags)


def corpus_name(params: Mapping[str, object]) -> str:
    """Return the dataset's name. The user's own data is named after its file or files."""
    path = str(params.get("dataset.path", "")) if params["dataset"] in USER_DATASETS else ""
    paths = re.findall(r"'([^']+)'", path) if path.startswith("[") else [path]
    return "+".join(PureWindowsPath(file).stem for file in paths) or str(params["dataset"])


def format_flag(value: object) -> str:
    """Format a boolean as the value of a tag. None means that the value is unknown."""
    return "unknown" if value is None else str(bool(value)).lower()


def describe_caveats(tags: Mapping[str, str]) -> str:
    """List the reasons why a score is not an ordinary speaker-independent one on real speech."""
    return ", ".join(caveat for (tag, value), caveat in CAVEATS.items() if tags.get(tag) == value)
