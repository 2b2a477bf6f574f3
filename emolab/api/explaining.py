"""An evaluation becomes a page: its scores, errors, groups, and the features that matter."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from emolab._runtime.files import write_output
from emolab._runtime.interrupts import interruptible
from emolab._runtime.parallel import Workers
from emolab.api.reporting import as_run, checked_path, listed
from emolab.datasets.features import Features
from emolab.datasets.importance import column_groups, described
from emolab.diagnostics.error_clips import with_audio
from emolab.errors import UserError, unknown
from emolab.evaluation.learner import Learner
from emolab.evaluation.loop import cross_validate
from emolab.evaluation.memory import limit_workers_for_table
from emolab.evaluation.predictions import infer_task, item_keys
from emolab.evaluation.probes.importance import Importance
from emolab.evaluation.protocols import Fold, GivenFolds
from emolab.evaluation.result import Evaluation
from emolab.evaluation.scoring import Scored
from emolab.evaluation.statistics.subgroups import subgroup_gaps
from emolab.report.explanation import Findings
from emolab.report.export import to_pdf
from emolab.report.sections import as_html
from emolab.report.stored_run import StoredRun

FORMATS = (".html", ".pdf")
#: The tables that are shown as the run stored them.
STORED_TABLES = (
    *("by_corpus", "by_target", "ceiling"),
    *("conditions", "curve", "learning_curve", "matrix"),
)
MOST_CLIPS = 200
NOT_ASKED = "it was not asked for."
NO_IMPORTANCE_IN_SEARCH = (
    "each fold of a nested search has the configuration that its own search chose. Run the "
    "winner, and explain that run."
)
#: A refit on another machine may round a few near ties the other way.
LEAST_UNCHANGED = 0.99


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Findings):
    """The outcome of `explain`.

    Attributes
    ----------
    tables : dict of str to DataFrame
        Among them `group_importance`, each feature group's `fall` in score when it is swapped;
        `importance_by_part`, that fall by class or target; and `effects`, how each feature moves
        each class's probability or each rating, the strongest first.
    gaps : DataFrame
        The score of each group of utterances, and its `gap` to the others with `p_holm`, which
        is NaN for a group that cannot be tested.
    calibration : DataFrame
        Bins of like outputs, with what was `predicted` and `observed` in each.
    errors : DataFrame
        The worst, each with its `place` and its `mp3` or None.
    notes : list of str
        What a reader of the scores should know.
    why_no_importance : str
        Why `tables` lacks the importance; "" if it has it.
    run, scored : StoredRun, Scored
        The run's name and settings, and its predictions with their scores.

    Examples
    --------
    >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
    >>> evaluation = emolab.evaluate(features, selector="none", jobs=1)
    >>> explanation = emolab.explain(evaluation, importance=False, clips=0)
    >>> explanation.gaps.query("column == 'sex'")["group"].tolist()
    ['female', 'male']
    """

    @classmethod
    def of(
        cls,
        run: StoredRun,
        tables: Mapping[str, pd.DataFrame],
        notes: Sequence[str],
        by: str | Sequence[str] | None,
        clips: int,
    ) -> Self:
        """All that a run's predictions tell, which is all but the importance.

        Parameters
        ----------
        run : StoredRun
            The run.
        tables : mapping of str to DataFrame
            Its further tables.
        notes : list of str
            Its notes.
        by : str, list of str or None
            As for `explain`.
        clips : int
            As for `explain`.

        Returns
        -------
        Explanation
        """
        if not isinstance(clips, int) or not 0 <= clips <= MOST_CLIPS:
            raise UserError(f"clips must be from 0 to {MOST_CLIPS}.")
        items = pd.factorize(item_keys(run.predictions))[0]
        scored = Scored(infer_task(run.predictions), run.predictions.set_axis(items))
        table = scored.predictions
        usual = [name for name in ("sex", "corpus") if name in table and table[name].nunique() > 1]
        last = ["speaker"] if table["speaker"].nunique() > 1 else []
        columns = list(dict.fromkeys([*listed(by), *usual, *last]))
        tables = {scored.task.part_table: scored.by_part, **scored.task.tables(table), **tables}
        worst = tables["errors"][~tables["errors"].index.duplicated()][:clips]
        return cls(
            run,
            scored,
            tables,
            subgroup_gaps(scored, columns),
            with_audio(worst, table),
            notes,
            NOT_ASKED,
        )

    def lacking_importance(self, reason: str) -> Self:
        """A copy that says why it shows no importance.

        Parameters
        ----------
        reason : str
            It follows "Importance is not shown:".

        Returns
        -------
        Explanation
        """
        return dataclasses.replace(self, why_no_importance=reason)

    def with_importance(self, refit: Evaluation) -> Self:
        """A copy with the importance, if the folds predict as they did in the run.

        Parameters
        ----------
        refit : Evaluation
            The folds, fitted again with the probe `Importance`.

        Returns
        -------
        Explanation
        """
        then, now = self.scored.predictions, refit.predictions
        same_rows = item_keys(then).equals(item_keys(now))
        if not same_rows or self.scored.task.unchanged(then, now) < LEAST_UNCHANGED:
            return self.lacking_importance(
                "fitted again, the folds give other predictions than the run did. Its code or "
                "libraries may have changed since: repeat the run, and explain the new one."
            )
        found = {name: refit.tables[name] for name in ("group_importance", "importance_by_part")}
        found["effects"] = described(refit.tables["effects"], refit)
        return dataclasses.replace(self, tables={**self.tables, **found}, why_no_importance="")

    def save(
        self, path: str | Path, *, figure: str | None = None, overwrite: bool = False
    ) -> list[str]:
        """Write the page as .html, or its figures as .pdf, one on a page.

        Parameters
        ----------
        path : str or Path
            Its ending chooses the format.
        figure : str, optional
            The one figure that the PDF is to hold.
        overwrite : bool
            Replace a file of that name.

        Returns
        -------
        list of str
            The names of the PDF's figures.
        """
        file, suffix = checked_path(path, FORMATS, overwrite)
        figures = {}
        if suffix == ".pdf":
            figures = {name: f for own in self.figures().values() for name, f in own.items()}
            if figure and figure not in figures:
                raise unknown("figure", figure, figures)
            figures = {figure: figures[figure]} if figure else figures
        content = to_pdf(*figures.values()) if figures else as_html(self).encode()
        with write_output(file) as stream:
            stream.write(content)
        return list(figures)

    def __repr__(self) -> str:
        return f"<Explanation of {self.run.name}>"


def why_no_importance(learner: Learner) -> str:
    """Empty if permutation importance can be measured for this learner."""
    others = [kind for kind in learner.reads if kind != "features"]
    return (
        f"the learner reads {others[0]}, and only feature columns can be permuted."
        if others
        else ""
    )


def refit_with_importance(
    learner: Learner, features: Features, folds: list[Fold], groups: Sequence[str], workers: Workers
) -> Evaluation[Features]:
    probe, (rows, width) = Importance(column_groups(features, groups)), features.values.shape
    workers = learner.limit_workers(workers, rows * (1 + len(features.copies)), width)
    tested = max(len(fold.test) for fold in folds)
    workers = limit_workers_for_table(workers, tested, width, "Importance", of_test_rows=True)
    return cross_validate(learner, features, GivenFolds(folds), [probe], workers=workers)


@interruptible()
def explain(
    evaluation: Evaluation[Features],
    *,
    by: str | Sequence[str] | None = None,
    groups: Sequence[str] | None = None,
    importance: bool = True,
    clips: int = 20,
    name: str | None = None,
    jobs: int | Workers | None = None,
) -> Explanation:
    """Look into an evaluation: which features matter, its worst errors, and whom it serves less.

    Parameters
    ----------
    evaluation : Evaluation
        From `evaluate` or `test`, or a tuning's.
    by : str or list of str, optional
        Columns of the corpus to score by, beside speaker, sex and corpus.
    groups : list of str, optional
        The starts of feature names, each of which makes a group; by default the feature groups.
    importance : bool
        Measuring it fits the folds again.
    clips : int
        How many errors are shown, with their audio.
    name : str, optional
        For the page's title.
    jobs : int, optional
        Processes; all cores by default.

    Returns
    -------
    Explanation
        Its `save` writes the page, or the figures as PDF.

    Examples
    --------
    >>> features = emolab.extract(emolab.load_corpus("demo"), "std.pitch+std.zcr", jobs=1)
    >>> evaluation = emolab.evaluate(features, selector="none", jobs=1)
    >>> sorted(emolab.explain(evaluation, clips=0, jobs=1).tables["group_importance"].index)
    ['std.pitch', 'std.zcr']
    """
    run = as_run(name or "", evaluation)
    run = dataclasses.replace(run, name=name or f"on {run.params['dataset']}")
    notes = [*evaluation.data.corpus.notes, *evaluation.notes]
    further = {key: table for key, table in evaluation.tables.items() if key in STORED_TABLES}
    explanation = Explanation.of(run, further, notes, by, clips)
    if "winners" in evaluation.tables:
        return explanation.lacking_importance(NO_IMPORTANCE_IN_SEARCH)
    if not importance or evaluation.learner is None:
        return explanation
    if reason := why_no_importance(evaluation.learner):
        return explanation.lacking_importance(reason)
    folds = [result.fold for result in evaluation.results]
    return explanation.with_importance(
        refit_with_importance(
            evaluation.learner, evaluation.data, folds, listed(groups), Workers.of(jobs)
        )
    )
