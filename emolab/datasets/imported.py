"""Reading another tool's table of predictions as the outputs of a task."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from emolab.corpora.cells import (
    as_text,
    examples,
    locate_row,
    normalize_text,
    parse_numbers,
    parse_times,
)
from emolab.corpora.formats.reading import read
from emolab.corpora.headers import columns_named_as, normalize_name
from emolab.corpora.joining import synonyms
from emolab.errors import UserError, unknown
from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.ratings import PREDICTED
from emolab.evaluation.tasks.task import Task

#: The columns that say which utterance a row is about, and in which repeat.
PLACE_COLUMNS = ("file", "start", "end", "channel", "corpus", "speaker", "repeat")
#: Predictions that correlate this well with the corpus's ratings are those ratings.
MAX_CORRELATION = 0.9999


@dataclass(frozen=True, eq=False)
class ImportedPredictions:
    """A table of predictions: `start` and `end` in seconds, and all other `cells` as text."""

    cells: pd.DataFrame
    notes: tuple[str, ...] = ()

    @classmethod
    def read(
        cls,
        source: str | Path | pd.DataFrame,
        task: Task,
        columns: Mapping[str, str] | None,
        sheet: str | None,
        encoding: str | None,
    ) -> Self:
        if not isinstance(source, str | Path | pd.DataFrame):
            raise UserError("predictions must be a file or a DataFrame.")
        if not isinstance(columns or {}, Mapping):
            raise UserError("columns pairs emolab's names with yours, as in columns={file:path}.")
        names = {str(ours): str(theirs) for ours, theirs in (columns or {}).items()}
        known = [*PLACE_COLUMNS, *task.columns.values(), *task.columns]
        try:
            found = read(
                source if isinstance(source, pd.DataFrame) else Path(source).expanduser(),
                sheet=sheet,
                encoding=encoding,
                rated=[*task.columns.values(), *names.values()],
            )
        except UserError as error:  # the readers name the settings of a dataset
            message = str(error).replace("dataset.path", "predictions").replace("dataset.", "")
            raise UserError(message) from error
        cells = _rename_columns(found.cells, names, known)
        cells = pd.DataFrame({name: as_text(cells[name]) for name in cells})
        times = {name: _parse(cells, name, times=True) for name in ("start", "end")}
        notes = tuple(note.replace("dataset.", "") for note in found.notes)
        return cls(cells.assign(**times), notes)

    def take(self, rows: np.ndarray) -> ImportedPredictions:
        return ImportedPredictions(self.cells.iloc[rows], self.notes)

    def is_blank(self, task: Task) -> np.ndarray:
        """A mask of the rows without a prediction, such as those without speech."""
        if task.targets:
            ratings = [_parse(self.cells, self._rating_column(name)) for name in task.targets]
            return np.isnan(ratings).any(axis=0)
        if column := self._class_column():
            return (self.cells[column] == "").to_numpy()
        return self._probabilities().isna().all(axis=1).to_numpy()

    def ratings(self, task: Task, truth: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        """The outputs, and notes on them. `truth` has the corpus's row for each row."""
        outputs, notes = {}, []
        for target in task.targets:
            column, rated = self._rating_column(target), truth[target].reset_index(drop=True)
            outputs[target] = values = pd.Series(_parse(self.cells, column))
            if column == target and values.std() > 0 and values.corr(rated) > MAX_CORRELATION:
                raise UserError(
                    f"The column {target} holds the corpus's own ratings. Name the predictions, as "
                    f"in columns={{{PREDICTED}{target}:NAME}}."
                )
            if values.mean() < rated.min() or values.mean() > rated.max():
                notes.append(
                    f"The predictions of {target} run from {values.min():.3g} to "
                    f"{values.max():.3g}, and the ratings from {rated.min():.3g} to "
                    f"{rated.max():.3g}. If the scales differ, only Pearson's r is meaningful."
                )
        return pd.DataFrame(outputs), notes

    def classes(
        self, task: Task, truth: pd.DataFrame, mapping: Mapping | None, *, keep_unknown: bool
    ) -> tuple[Classes, pd.DataFrame, list[str]]:
        """The task with any further predicted classes, the outputs, and notes on them."""
        probabilities, column = self._probabilities(), self._class_column()
        outside = ~((probabilities >= 0) & (probabilities <= 1 + 1e-6)).all(axis=1)
        if outside.any():
            raise UserError(
                f"The p_<class> columns at {locate_row(self.cells, outside)} are not all "
                "probabilities from 0 to 1. Correct them, or remove these columns."
            )
        given = normalize_text(self.cells[column]) if column else None
        names = _class_names({*probabilities, *(() if given is None else given)}, task, mapping)
        if column == "label" and given is not None:
            _check_most_probable(given, probabilities)
        if given is None and (incomplete := (probabilities.sum(axis=1) - 1).abs() > 0.05).any():
            raise UserError(
                f"The p_<class> columns at {locate_row(self.cells, incomplete)} do not sum to 1. "
                "Add the missing classes, or a column `predicted`."
            )
        merged = probabilities.T.groupby(names).sum().T
        predicted = merged.idxmax(axis=1) if given is None else given.map(names)
        others = predicted[~predicted.isin(task.names)].value_counts()
        listed = examples((f"'{name}' ({count} rows)" for name, count in others.items()), 10)
        if len(others) and not keep_unknown:
            raise UserError(
                f"The predictions have classes that the corpus lacks: {listed}. It has "
                f"{examples(task.names, 20)}. Rename them, as in "
                f"mapping={{{others.index[0]}:{task.names[0]}}}, or count them as errors with "
                "keep_unknown=true."
            )
        if len(merged.columns) and (lacking := sorted(set(predicted) - set(merged))):
            raise UserError(
                f"There are probabilities, but none for the predicted {examples(lacking)}. Add a "
                "column p_<class> for each class, or remove these columns."
            )
        full_task = Classes(tuple(sorted({*task.names, *others.index})), primary=task.primary)
        values = merged if len(merged.columns) else pd.get_dummies(predicted, dtype=float)
        values = values.reindex(columns=full_task.names, fill_value=0.0).to_numpy()
        findings = {
            "Read as the corpus's classes": [f"{a} as {b}" for a, b in names.items() if a != b],
            "Not in the corpus, and counted as errors": [listed] if listed else [],
            "Probabilities of other classes were not used": sorted({*merged} - {*full_task.names}),
        }
        notes = [f"{text}: {examples(items, 20)}." for text, items in findings.items() if items]
        notes += self._compare_labels(task, truth, mapping) if column == "predicted" else []
        return full_task, full_task.outputs(values, predicted.to_numpy()), notes

    def _compare_labels(
        self, task: Task, truth: pd.DataFrame, mapping: Mapping | None
    ) -> list[str]:
        """True classes that differ from the corpus's may mean that the rows are not the same."""
        if "label" not in self.cells:
            return []
        labels = self.cells["label"].map(_class_names({*self.cells["label"]}, task, mapping))
        differs = labels.isin(task.names) & (labels != truth["label"].to_numpy())
        note = (
            f"In {differs.sum()} row(s), the column label differs from the corpus's class, which "
            f"is the one that is scored: {examples(self.cells['file'][differs])}."
        )
        return [note] if differs.any() else []

    def _class_column(self) -> str | None:
        """None if there are only probabilities. Beside them, `predict` writes `label`."""
        if "predicted" in self.cells:
            return "predicted"
        if not any(name.startswith("p_") for name in self.cells):
            raise self._no_column("predicted")
        return "label" if "label" in self.cells else None

    def _rating_column(self, target: str) -> str:
        for name in (PREDICTED + target, target):
            if name in self.cells:
                return name
        raise self._no_column(PREDICTED + target)

    def _probabilities(self) -> pd.DataFrame:
        names = [name for name in self.cells if name.startswith("p_")]
        return pd.DataFrame(
            {name[2:]: _parse(self.cells, name) for name in names}, self.cells.index
        )

    def _no_column(self, name: str) -> UserError:
        hint = " For ratings, set dataset.targets." if name == "predicted" else ""
        present = (column for column in self.cells if self.cells[column].notna().any())
        return UserError(f"{_missing_column(name, [*present])}{hint}")


def _missing_column(name: str, present: list[str]) -> str:
    return (
        f"The predictions have no column {name}, only {examples(present, 12)}. Say which it is, "
        f"as in columns={{{name}:NAME}}."
    )


def _rename_columns(
    cells: pd.DataFrame, names: Mapping[str, str], known: list[str]
) -> pd.DataFrame:
    """Give the columns emolab's names: those in `names`, and others in any spelling."""
    for ours, theirs in names.items():
        if ours not in known and not ours.startswith("p_"):
            raise unknown("name in columns", ours, known)
        if theirs not in cells:
            raise unknown("column of the predictions", theirs, cells.columns)
    free = [name for name in cells if name not in names.values()]
    found = dict(names)
    for ours in (name for name in known if name not in names and name not in free):
        candidates = [name for name in free if normalize_name(name) == normalize_name(ours)]
        if ours in ("file", "start", "end"):
            candidates = candidates or columns_named_as(free, ours)
        if len(candidates) == 1:
            found[ours] = candidates[0]
    renamed = cells[[name for name in free if name not in found.values()]].assign(
        **{ours: cells[theirs] for ours, theirs in found.items()}
    )
    if "file" not in renamed:
        raise UserError(_missing_column("file", [*cells]))
    return renamed


def _parse(cells: pd.DataFrame, name: str, *, times: bool = False) -> np.ndarray:
    """A column as numbers, with NaN where it is blank or absent."""
    if name not in cells:
        return np.full(len(cells), np.nan)
    values, other = (parse_times if times else parse_numbers)(cells[name])
    if (invalid := pd.Series(other | np.isinf(values), cells.index)).any():
        raise UserError(
            f"'{cells[name][invalid].iloc[0]}' in the column {name} of the predictions, at "
            f"{locate_row(cells, invalid)}, is not a {'time' if times else 'finite number'}."
        )
    return values


def _class_names(given: set[str], task: Task, mapping: Mapping | None) -> dict[str, str]:
    """Each name after `mapping`, as the corpus spells it or its synonym."""
    if not isinstance(mapping or {}, Mapping) or None in (mapping or {}).values():
        raise UserError("mapping gives classes new names, as in mapping={0:anger,1:sadness}.")
    new_names = {str(old).casefold(): str(new) for old, new in (mapping or {}).items()}
    mapped = {name: new_names.get(name.casefold(), name) for name in sorted(given)}
    common = synonyms([set(mapped.values()), set(task.names)])
    ours = {common.get(name, name): name for name in task.names}
    return {
        old: new if new in task.names else ours.get(common.get(new, new), new)
        for old, new in mapped.items()
    }


def _check_most_probable(labels: pd.Series, probabilities: pd.DataFrame) -> None:
    """Elsewhere, `label` is the true class. Scoring that would give a perfect result."""
    columns, values = probabilities.columns.get_indexer(labels), probabilities.to_numpy()
    if ((columns < 0) | (values[np.arange(len(values)), columns] < values.max(axis=1))).any():
        raise UserError(
            "The predictions have no column predicted, and label is not always the most probable "
            "class. If label is the prediction, set columns={predicted:label}. If it is the true "
            "class, remove it."
        )
