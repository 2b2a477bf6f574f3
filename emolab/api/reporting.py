"""What the twins of `compare` and `explain` share."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from emolab.errors import UserError, unknown
from emolab.evaluation.result import Evaluation
from emolab.report.stored_run import StoredRun, format_flag


def as_run(name: str, evaluation: Evaluation, corpus_name: str = "") -> StoredRun:
    """An evaluation, as it would be found in the store."""
    if not isinstance(evaluation, Evaluation):
        raise UserError(
            f"This takes evaluations, from evaluate or test, and no {type(evaluation).__name__}."
        )
    corpus, tested = evaluation.data.corpus, "trained_on_test" in evaluation.tags
    folds = len(evaluation.results) // len(evaluation.by_repeat)
    protocol = "saved model" if tested else f"{folds} folds" if folds > 1 else "one split"

    def table(file: str) -> pd.DataFrame:
        return (
            evaluation.predictions
            if file == "predictions.csv"
            else evaluation.tables[Path(file).stem].reset_index()
        )

    texts = {key: format_flag(value) for key, value in evaluation.tags.items()}
    if "winners" in evaluation.tables:
        texts["study"] = name
    return StoredRun(
        name,
        {"dataset": str(corpus_name or corpus.name), "protocol": protocol},
        evaluation.scores,
        texts,
        table,
    )


def format_of(path: str | Path, formats: Collection[str]) -> str:
    if (suffix := Path(path).suffix.lower()) not in formats:
        raise unknown("format", suffix, formats)
    return suffix


def checked_path(path: str | Path, formats: Collection[str], overwrite: bool) -> tuple[Path, str]:
    file = Path(path).expanduser()
    if file.exists() and not overwrite:
        raise UserError(f"{file} exists. Choose another name, or pass overwrite=True.")
    return file, format_of(file, formats)


def listed(names: object) -> list[str]:
    """A setting that takes one name, several or none."""
    if isinstance(names, list | tuple):
        return list(map(str, names))
    return [] if names is None else [str(names)]
