"""Systems side by side, on one corpus or several: the tables, and what they say in words."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from emolab.evaluation.statistics.systems import MEAN, Systems, concat_repeats
from emolab.evaluation.tasks.task import Task
from emolab.report.arranging import Rows, check_comparable
from emolab.report.scores import (
    difference_table,
    score_row,
    short_metric_name,
    with_spread,
    without_blank_caveats,
)
from emolab.report.summary import described
from emolab.report.tables import Cell, metric_label
from emolab.report.verdicts import SIGNIFICANCE, SIGNIFICANCE_LEVEL, verdicts

METHOD = (
    "Intervals are 95% and resample speakers. p is a two-sided paired permutation test over "
    "speakers, and p (Holm) corrects it for the comparisons shown{}. Where a single speaker was "
    "tested, utterances take the place of speakers."
)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    rows: Rows
    all_pairs: bool = False

    def __post_init__(self) -> None:
        check_comparable(self.rows)

    @cached_property
    def systems(self) -> Systems:
        cells: dict[tuple[str, str], list[pd.DataFrame]] = {}
        for name, own in self.rows.items():
            for entry in own:
                cells.setdefault((name, entry.corpus), []).append(entry.predictions)
        return Systems({place: concat_repeats(own) for place, own in cells.items()}, self.all_pairs)

    @property
    def task_type(self) -> type[Task]:
        return next(iter(self.rows.values()))[0].run.task_type

    @property
    def several_corpora(self) -> bool:
        return len(self.systems.corpora) > 1

    def caveat(self, system: str) -> str:
        """Why a system's scores are not plain speaker-independent ones on real speech.

        Parameters
        ----------
        system : str
            A row's name.

        Returns
        -------
        str
            Each caveat with its corpora, unless it holds for all; "" if there is none.
        """
        own = self.rows[system]
        corpora: dict[str, dict[str, None]] = {}
        for entry in own:
            for caveat in filter(None, entry.run.caveats.split(", ")):
                corpora.setdefault(caveat, {})[entry.corpus] = None
        every = len({entry.corpus for entry in own})
        return ", ".join(
            caveat + f" ({', '.join(where)})" * (len(where) < every)
            for caveat, where in corpora.items()
        )

    @cached_property
    def results(self) -> pd.DataFrame:
        """The scores, each with its difference from the first system's."""
        differences, keys = self.systems.differences, ["target", "system", "corpus"]
        first = differences[differences["baseline"] == self.systems.names[0]]
        return self.systems.scores.merge(first[[*keys, "difference", "p_holm"]], "left", keys)

    def score_tables(self) -> dict[str, pd.DataFrame]:
        """The scores as they are printed.

        Returns
        -------
        dict of str to DataFrame
            By title. With several corpora, each target has its own.
        """
        if not self.several_corpora:
            return {"Scores": self._on_one_corpus()}
        by_target, title = self.results.groupby("target", sort=False), metric_label(self.task_type)
        whole = title + ", the mean of the targets" * (by_target.ngroups > 1)
        return {f"{title} of {t}" if t else whole: self._by_corpus(own) for t, own in by_target}

    def _on_one_corpus(self) -> pd.DataFrame:
        rows, primary = {}, self.task_type.primary
        for (target, system, _), own in self.systems.scored.items():
            if target == MEAN:
                ends = {f"{primary}_{end}": value for end, value in own.interval._asdict().items()}
                metrics = {**own.scores, **ends, f"{primary}_sd": own.spread}
                rows[system] = score_row(self.task_type, system, metrics, self.caveat(system))
            else:
                rows[system][f"{short_metric_name(self.task_type)} {target}"] = with_spread(
                    self.task_type, own.score, own.spread
                )
        table = pd.DataFrame(rows.values())
        return without_blank_caveats(table[sorted(table, key="caveat".__eq__)])

    def _by_corpus(self, results: pd.DataFrame) -> pd.DataFrame:
        # Scores that print alike are best together.
        printed = results["score"].map(self.task_type.format_score).astype(float)
        rivals = printed.groupby(results["corpus"])
        best = (printed == rivals.transform("max")) & (rivals.transform("size") > 1)
        cells = {
            (row.system, row.corpus): Cell(
                with_spread(self.task_type, row.score, row.sd),
                bold,
                row.p_holm < SIGNIFICANCE_LEVEL,
            )
            for row, bold in zip(results.itertuples(), best, strict=True)
        }
        corpora = [*self.systems.corpora, MEAN]
        rows = [
            [name, *(cells.get((name, corpus), "") for corpus in corpora)] for name in self.rows
        ]
        table = pd.DataFrame(rows, columns=["system", *self.systems.corpora, "mean"])
        caveats = [self.caveat(name) for name in self.rows]
        if any(caveats):
            table.insert(table.shape[1], "caveat", caveats, allow_duplicates=True)
        return table

    def differences(self) -> pd.DataFrame:
        """The paired differences as they are printed.

        Returns
        -------
        DataFrame
            Text: each difference with its interval and p.
        """
        table = self.systems.differences.rename(columns={"system": "run"})
        alike = [key for key in ("corpus", "target") if self.results[key].nunique() == 1]
        named = table.replace({"corpus": {MEAN: "mean"}, "target": {MEAN: "mean"}})
        return difference_table(named.drop(columns=alike), self.task_type)

    def numbers(self) -> pd.DataFrame:
        """The score tables for a spreadsheet.

        Returns
        -------
        DataFrame
            One number in each cell, in the score's unit.
        """
        results, columns = self.results.set_index(["target", "system"]), {}
        measures = {"score": "", "sd": " sd", "low": " low", "high": " high", "p_holm": " p (Holm)"}
        for measure, ending in measures.items():
            scale, decimals = (
                (1, 5) if measure == "p_holm" else (self.task_type.scale, self.task_type.decimals)
            )
            for corpus in [*self.systems.corpora, MEAN]:
                values = results.loc[results["corpus"] == corpus, measure].astype(float)
                if values.count():
                    columns[(corpus or "mean") + ending] = (scale * values).round(decimals)
        table = pd.DataFrame(columns, results.index.unique()).reset_index(allow_duplicates=True)
        table["caveat"] = table["system"].map(self.caveat)
        named = table.replace({"target": {MEAN: "mean"}})
        return named if table["target"].any() else table.drop(columns="target")

    def corpora(self) -> pd.DataFrame:
        """What was tested, and how.

        Returns
        -------
        DataFrame
            Text: each corpus's utterances, speakers, classes or targets, and protocol.
        """
        rows = []
        for corpus, table in self.systems.corpora.items():
            protocols = self._protocols(corpus)
            counts = self.results.loc[self.results["corpus"] == corpus, "repeats"]
            repeats = " to ".join(map(str, dict.fromkeys([counts.min(), counts.max()])))
            rows.append(
                {"corpus": corpus, **described(table), "protocol": protocols, "repeats": repeats}
            )
        table = pd.DataFrame(rows)
        return table if (table["repeats"] != "1").any() else table.drop(columns="repeats")

    def _protocols(self, corpus: str) -> str:
        """Each with its systems, unless all have the same."""
        systems: dict[str, dict[str, None]] = {}
        for name, own in self.rows.items():
            for entry in own:
                if entry.corpus == corpus:
                    systems.setdefault(entry.run.protocol, {})[name] = None
        return "; ".join(
            protocol + f" ({', '.join(names)})" * (len(systems) > 1)
            for protocol, names in systems.items()
        )

    @property
    def legend(self) -> str:
        """How to read the score tables."""
        rivals = self.several_corpora and len(self.rows) > 1
        sentences = {
            "Scores are in percent.": self.task_type.scale == 100,
            "± is the standard deviation over repeats and seeds.": self.results["sd"].count(),
            "The mean weighs each corpus the same.": self.several_corpora,
            "Bold is the best of a column.": rivals,
            f"* differs significantly from {self.systems.names[0]} ({SIGNIFICANCE}).": rivals,
        }
        method = METHOD.format(" for the same target" * (self.results["target"].nunique() > 1))
        return " ".join([*(text for text, holds in sentences.items() if holds), method])

    def verdicts(self) -> list[str]:
        """Which differences are significant, in words.

        Returns
        -------
        list of str
            A summary of all tests, then a sentence or two for each pair of systems.
        """
        return verdicts(self.systems, self.task_type)
