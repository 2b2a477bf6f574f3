"""`score`: another tool's predictions as an evaluation."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emolab.api.evaluating import common_probes
from emolab.corpora.cells import examples
from emolab.corpora.corpus import Corpus
from emolab.corpora.row_matching import AMBIGUOUS, NOT_FOUND, match_rows
from emolab.datasets.features import Features
from emolab.datasets.imported import ImportedPredictions
from emolab.diagnostics.inspection import utterance_names
from emolab.errors import UserError
from emolab.evaluation.choices import default_protocol, make_protocol
from emolab.evaluation.dataset import make_task
from emolab.evaluation.protocols import Fold, each_held_out
from emolab.evaluation.result import Evaluation, FoldResult

UNVERIFIED = (
    "These predictions come from another tool, so emolab cannot vouch for its folds: the tool may "
    "have been trained or tuned on the test speakers."
)


@dataclass(frozen=True, eq=False, repr=False)
class ImportedEvaluation(Evaluation[Features]):
    """The evaluation of predictions whose training data is unknown."""

    @property
    def speaker_independent(self) -> bool | None:
        return None

    @property
    def tags(self) -> dict[str, bool | None]:
        return super().tags | {"speaker_normalized": None, "adapted": None, "imported": True}


def score(
    corpus: Corpus,
    predictions: str | Path | pd.DataFrame,
    *,
    protocol: Any = None,
    metric: str | None = None,
    columns: Mapping[str, str] | None = None,
    mapping: Mapping | None = None,
    keep_unknown: bool = False,
    skip_missing: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
) -> ImportedEvaluation:
    """Score another tool's predictions, for `compare`, `main_table` and `explain`.

    Parameters
    ----------
    corpus : Corpus
        It gives the true classes or ratings, and the speakers. No audio is analysed.
    predictions : str, Path or DataFrame
        A table with `file`, and `start` and `end` for segments. For classes it has `predicted`,
        and optionally `p_<class>`. For each rating X it has `predicted_X`.
    protocol : str, dict or splitter, optional
        As for `evaluate`. It decides which rows are tested, and whether scores are averaged over
        held-out corpora.
    metric : str, optional
        The key of the primary metric, such as "macro_f1". The default is UA recall, or CCC.
    columns : dict, optional
        The table's own names for those columns, as in {"file": "path", "predicted": "guess"}.
    mapping : dict, optional
        The corpus's names for the tool's classes, as in {0: "anger"}. Synonyms need none.
    keep_unknown : bool
        Count predictions of classes that the corpus lacks as errors. Otherwise they are refused.
    skip_missing : bool
        Leave out test rows without a prediction. Otherwise they are refused.
    sheet, encoding : str, optional
        A workbook's sheet, or a text file's encoding. By default they are detected.
    seed : int
        The random seed of the protocol.

    Returns
    -------
    Evaluation
        Its `speaker_independent` is None, and its `notes` name the rows that were not scored.

    Examples
    --------
    >>> corpus = emolab.load_corpus("demo")
    >>> emolab.score(corpus, corpus.table[["file"]].assign(predicted="anger")).score
    0.25
    """
    if not isinstance(corpus, Corpus):
        raise UserError("score takes a corpus and predictions: score(load_corpus(...), FILE).")
    task, table = make_task(corpus, metric), corpus.table
    task.check(table)
    given = ImportedPredictions.read(predictions, task, columns, sheet, encoding)
    folds = _test_folds(table, protocol, seed)
    positions = match_rows(table, given.cells, folds != "")
    notes = [UNVERIFIED, *given.notes, *_unscored_notes(given.cells, positions, folds != "")]
    rows = _rows_by_repeat(table, given.cells, positions, folds != "")
    rows[np.isin(rows, np.flatnonzero(given.is_blank(task)))] = NOT_FOUND
    is_missing = (folds != "") & (rows < 0).any(axis=0)
    is_scored = (folds != "") & ~is_missing
    if is_missing.any():
        missing = (
            f"{is_missing.sum()} of the {(folds != '').sum()} test utterances have no prediction"
            f"{' in some repeat' * (len(rows) > 1)}: {_names(table[is_missing])}."
        )
        if not (skip_missing and is_scored.any()):
            remedy = "Add them, or leave them out with skip_missing=true."
            raise UserError(" ".join([missing, *notes[1:], *[remedy] * bool(is_scored.any())]))
        notes.append(f"{missing} They are not scored, which may flatter the tool.")

    tested = corpus.take(is_scored)
    given, truth = given.take(rows[:, is_scored].ravel()), pd.concat([tested.table] * len(rows))
    if task.targets:
        outputs, output_notes = given.ratings(task, truth)
    else:
        task, outputs, output_notes = given.classes(task, truth, mapping, keep_unknown=keep_unknown)
    count, probes = len(tested.table), common_probes(tested, {}, trains=False)
    results = [
        FoldResult(
            # Without a prefix in later repeats, a fold keeps the name of its held-out corpus.
            fold.replace(train=[], repeat=repeat),
            outputs.iloc[repeat * count + fold.test],
            [],
            [None] * len(probes),
        )
        for repeat in range(len(rows))
        for fold in each_held_out(folds[is_scored])
    ]
    data = Features(
        tested,
        pd.DataFrame(index=tested.table.index, dtype=float),
        np.arange(count),
        metric=metric,
        skipped=table[is_missing].assign(cause="no prediction"),
    )
    pooled = Evaluation.of(data, results).predictions
    return ImportedEvaluation(task, pooled, data, results, probes, remarks=[*notes, *output_notes])


def _test_folds(table: pd.DataFrame, protocol: Any, seed: int) -> np.ndarray:
    """For each row, the name of its test set, or "" if the protocol does not test it.

    The tool's folds are unknown, so there is one test set, unless corpora are held out.
    """
    try:
        splitter = make_protocol(default_protocol(table) if protocol is None else protocol, seed)
        folds = [Fold(*fold) for fold in splitter.split(table)]
    except UserError:
        if protocol is not None:
            raise
        return np.full(len(table), "test")  # there are no speakers to hold out
    names = np.full(len(table), "", dtype=object)
    for fold in folds:
        is_corpus = "corpus" in table and (table["corpus"].iloc[fold.test] == fold.name).all()
        names[fold.test] = fold.name if is_corpus or len(folds) == 1 else "test"
    return names.astype(str)


def _unscored_notes(cells: pd.DataFrame, positions: np.ndarray, is_tested: np.ndarray) -> list[str]:
    findings = {
        "match no utterance of the corpus": positions == NOT_FOUND,
        "are outside the test set": (positions >= 0) & ~is_tested[positions.clip(0)],
    }
    return [
        f"{rows.sum()} prediction(s) {finding}, and are not scored: {_names(cells[rows])}."
        for finding, rows in findings.items()
        if rows.any()
    ]


def _rows_by_repeat(
    table: pd.DataFrame, cells: pd.DataFrame, positions: np.ndarray, is_tested: np.ndarray
) -> np.ndarray:
    """The row of `cells` for each repeat and tested utterance; NOT_FOUND where there is none."""
    if (is_ambiguous := positions == AMBIGUOUS).any():
        raise UserError(
            f"{is_ambiguous.sum()} prediction(s) fit several utterances: "
            f"{_names(cells[is_ambiguous])}. Add the folder to the file's name, or a column that "
            "tells them apart: start and end, channel, speaker or corpus."
        )
    used = np.flatnonzero((positions >= 0) & is_tested[positions.clip(0)])
    repeats = pd.factorize(cells["repeat"].iloc[used])[0] if "repeat" in cells else 0 * used
    is_repeated = pd.MultiIndex.from_arrays([repeats, positions[used]]).duplicated()
    if len(repeated := np.unique(positions[used][is_repeated])):
        raise UserError(
            f"{len(repeated)} utterance(s) have several predictions: "
            f"{_names(table.iloc[repeated])}. Keep one row for each. If they come from repeats or "
            "seeds, number those in a column `repeat`."
        )
    rows = np.full((repeats.max(initial=0) + 1, len(table)), NOT_FOUND)
    rows[repeats, positions[used]] = used
    return rows


def _names(rows: pd.DataFrame) -> str:
    return examples(utterance_names(rows), limit=10)
