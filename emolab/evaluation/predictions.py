"""The one predictions table, from which every score is drawn, in a run and once it is stored."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from emolab.evaluation.protocols import Fold
from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.task import Task

PLACE = ["file", "start", "end", "speaker", "sex"]


def predictions_table(
    task: Task, table: pd.DataFrame, folds: Sequence[Fold], outputs: Sequence[pd.DataFrame]
) -> pd.DataFrame:
    """A row per tested utterance and repeat, indexed and ordered as the corpus `table` is."""
    tested = table.iloc[np.concatenate([fold.test for fold in folds])]
    rows, sizes = tested.reset_index(drop=True), [len(fold.test) for fold in folds]
    place = rows.filter(PLACE).assign(fold=np.repeat([fold.name for fold in folds], sizes))
    if any(fold.repeat for fold in folds):
        place["repeat"] = np.repeat([fold.repeat + 1 for fold in folds], sizes)
    scored = task.beside_truth(rows, pd.concat(outputs, ignore_index=True))
    return pd.concat([place, scored], axis=1).set_axis(tested.index).sort_index(kind="stable")


def task_of(predictions: pd.DataFrame) -> Task:
    labels = {*predictions["label"], *predictions["predicted"]}
    return Classes(tuple(sorted(labels)))


def item_names(predictions: pd.DataFrame) -> pd.Index:
    """An item is known by its file's name, not its folder, and by its speaker's own name."""
    parts = pd.DataFrame(
        {
            "file": predictions["file"].astype(str).str.replace(r"^.*[/\\]", "", regex=True),
            # Joining corpora puts each one's name before its speakers'.
            "speaker": predictions["speaker"].astype(str).str.replace(r"^.*:", "", regex=True),
            "label": predictions["label"],
        }
    ).reset_index(drop=True)
    for name in predictions.columns.intersection(["start", "end", "channel"]):
        numbers = pd.to_numeric(predictions[name].replace("", None)).to_numpy(dtype=float)
        parts = parts.assign(**{name: numbers.round(6)}) if np.isfinite(numbers).any() else parts
    names = pd.util.hash_pandas_object(parts, index=False)
    repeats = np.asarray(predictions.get("repeat", np.zeros(len(names))))
    # Rows that agree in all this are told apart by their order.
    return pd.Index(names + names.groupby([names, repeats]).cumcount().astype(np.uint64))
