"""The one predictions table, from which every score is drawn, in a run and once it is stored."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from emolab.evaluation.protocols import Fold
from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.ratings import PREDICTED, Ratings
from emolab.evaluation.tasks.task import Task

PLACE = ["file", "start", "end", "speaker", "sex"]


def predictions_table(
    task: Task, table: pd.DataFrame, folds: Sequence[Fold], outputs: Sequence[pd.DataFrame]
) -> pd.DataFrame:
    """A row per tested utterance and repeat, indexed and ordered as the corpus `table` is.

    The corpus's further columns come last. One named like ours gets `own_` before its name.
    """
    tested = table.iloc[np.concatenate([fold.test for fold in folds])]
    rows, sizes = tested.reset_index(drop=True), [len(fold.test) for fold in folds]
    place = rows.filter(PLACE).assign(fold=np.repeat([fold.name for fold in folds], sizes))
    if any(fold.repeat for fold in folds):
        place["repeat"] = np.repeat([fold.repeat + 1 for fold in folds], sizes)
    scored = task.prediction_columns(rows, pd.concat(outputs, ignore_index=True))
    own = rows.drop(columns=[*PLACE, "fold", *task.columns], errors="ignore")
    own = own.rename(columns=lambda name: f"own_{name}" if _is_ours(name) else name)
    return pd.concat([place, scored, own], axis=1).set_axis(tested.index).sort_index(kind="stable")


def _is_ours(name: str) -> bool:
    return name in ("predicted", "repeat") or name.startswith((PREDICTED, "p_"))


def infer_task(predictions: pd.DataFrame) -> Task:
    if "predicted" in predictions:
        return Classes(tuple(sorted({*predictions["label"], *predictions["predicted"]})))
    names = (name for name in predictions if name.startswith(PREDICTED))
    return Ratings(tuple(name.removeprefix(PREDICTED) for name in names))


def parse_numeric_columns(predictions: pd.DataFrame) -> pd.DataFrame:
    """A table that was read as text, with its times, probabilities and ratings as floats."""
    task = infer_task(predictions)
    ratings = [name for target in task.targets for name in (target, task.columns[target])]
    names = [n for n in predictions if n in ("start", "end", *ratings) or n.startswith("p_")]
    return predictions.assign(**{name: _numbers(predictions[name]) for name in names})


def item_keys(predictions: pd.DataFrame) -> pd.Index:
    """An item is known by its file's name, not its folder, and by its speaker's own name."""
    parts = {
        "file": predictions["file"].astype(str).str.replace(r"^.*[/\\]", "", regex=True),
        # Joining corpora puts each one's name before its speakers'.
        "speaker": predictions["speaker"].astype(str).str.replace(r"^.*:", "", regex=True),
    }
    for name in sorted({"start", "end", *infer_task(predictions).columns} & {*predictions}):
        column = predictions[name]
        parts[name] = column.astype(str) if name == "label" else _numbers(column).round(6)
    names = pd.util.hash_pandas_object(pd.DataFrame(parts), index=False).reset_index(drop=True)
    repeats = np.asarray(predictions.get("repeat", np.zeros(len(names))))
    # Rows that agree in all this are told apart by their order.
    return pd.Index(names + names.groupby([names, repeats]).cumcount().astype(np.uint64))


def _numbers(column: pd.Series) -> pd.Series:
    return column.mask(column == "").astype(float)
