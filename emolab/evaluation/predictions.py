"""The predictions table. Every score is computed from it, both in a run and for a stored run."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from emolab.evaluation.protocols import Fold
from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.ratings import PREDICTED, Ratings
from emolab.evaluation.tasks.task import Task

ITEM_COLUMNS = ["file", "start", "end", "speaker", "sex"]


def predictions_table(
    task: Task, table: pd.DataFrame, folds: Sequence[Fold], outputs: Sequence[pd.DataFrame]
) -> pd.DataFrame:
    """One row per tested utterance and repeat, with the index and order of the corpus `table`.

    The corpus's other columns come last. A column with a reserved name gets the prefix `own_`.
    """
    tested = table.iloc[np.concatenate([fold.test for fold in folds])]
    rows, sizes = tested.reset_index(drop=True), [len(fold.test) for fold in folds]
    items = rows.filter(ITEM_COLUMNS).assign(fold=np.repeat([fold.name for fold in folds], sizes))
    if any(fold.repeat for fold in folds):
        items["repeat"] = np.repeat([fold.repeat + 1 for fold in folds], sizes)
    scored = task.prediction_columns(rows, pd.concat(outputs, ignore_index=True))
    extra = rows.drop(columns=[*ITEM_COLUMNS, "fold", *task.columns], errors="ignore")
    extra = extra.rename(columns=lambda name: f"own_{name}" if _is_reserved(name) else name)
    return (
        pd.concat([items, scored, extra], axis=1).set_axis(tested.index).sort_index(kind="stable")
    )


def _is_reserved(name: str) -> bool:
    return name in ("predicted", "repeat") or name.startswith((PREDICTED, "p_"))


def infer_task(predictions: pd.DataFrame) -> Task:
    """The task, as shown by the columns of a predictions table."""
    if "predicted" in predictions:
        return Classes(tuple(sorted({*predictions["label"], *predictions["predicted"]})))
    names = (name for name in predictions if name.startswith(PREDICTED))
    return Ratings(tuple(name.removeprefix(PREDICTED) for name in names))


def parse_numeric_columns(predictions: pd.DataFrame) -> pd.DataFrame:
    """Convert the times, probabilities and ratings of a table that was read as text to floats."""
    task = infer_task(predictions)
    ratings = [name for target in task.targets for name in (target, task.columns[target])]
    names = [n for n in predictions if n in ("start", "end", *ratings) or n.startswith("p_")]
    return predictions.assign(**{name: _to_float(predictions[name]) for name in names})


def item_keys(predictions: pd.DataFrame) -> pd.Index:
    """A hash that identifies each test item across runs.

    It ignores the folder of the file and the corpus prefix of the speaker.
    """
    parts = {
        "file": predictions["file"].astype(str).str.replace(r"^.*[/\\]", "", regex=True),
        # In joined corpora, speakers are written as `corpus:speaker`.
        "speaker": predictions["speaker"].astype(str).str.replace(r"^.*:", "", regex=True),
    }
    for name in sorted({"start", "end", *infer_task(predictions).columns} & {*predictions}):
        column = predictions[name]
        parts[name] = column.astype(str) if name == "label" else _to_float(column).round(6)
    hashes = pd.util.hash_pandas_object(pd.DataFrame(parts), index=False).reset_index(drop=True)
    repeats = np.asarray(predictions.get("repeat", np.zeros(len(hashes))))
    # Rows with the same hash are distinguished by their order.
    return pd.Index(hashes + hashes.groupby([hashes, repeats]).cumcount().astype(np.uint64))


def _to_float(column: pd.Series) -> pd.Series:
    return column.mask(column == "").astype(float)
