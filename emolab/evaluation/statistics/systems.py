"""The scores of several systems on several corpora, and their paired differences."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from emolab.evaluation.predictions import infer_task
from emolab.evaluation.scoring import Scored
from emolab.evaluation.statistics.comparison import Difference, holm, paired_difference
from emolab.evaluation.tasks.task import Task

#: Stands in place of a corpus or a target for the mean over all of them.
MEAN = ""


def concat_repeats(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Join predictions of the same items, and give each repeat of each table its own number."""
    joined = pd.concat(tables)
    sources = np.repeat(range(len(tables)), [len(table) for table in tables])
    repeats = joined.get("repeat", pd.Series(0, joined.index)).fillna(0).astype(str).to_numpy()
    return joined.assign(repeat=joined.groupby([sources, repeats]).ngroup().to_numpy())


@dataclass(frozen=True, eq=False)
class Systems:
    """The statistics behind a main table. Only a system that has every corpus gets a mean."""

    #: Predictions by system and corpus, from `index_by_item` and `concat_repeats`. All tables of
    #: one corpus hold the same items.
    cells: Mapping[tuple[str, str], pd.DataFrame]
    #: Test each system against every earlier one, not only against the first.
    all_pairs: bool = False
    #: The key of the primary metric; None is the task's default.
    metric: str | None = None

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys(system for system, _ in self.cells))

    @cached_property
    def corpora(self) -> dict[str, pd.DataFrame]:
        """For each corpus, one row per utterance, from the predictions of its first system."""
        corpora: dict[str, pd.DataFrame] = {}
        for (_, corpus), table in self.cells.items():
            corpora.setdefault(corpus, table[~table.index.duplicated()])
        return corpora

    @property
    def has_several_corpora(self) -> bool:
        return len(self.corpora) > 1

    @property
    def task(self) -> Task:
        """The first cell's task. All cells have its metric."""
        return next(iter(self.scored.values())).task

    @cached_property
    def scored(self) -> dict[tuple[str, str, str], Scored]:
        """The scored predictions by target, system and corpus."""
        tables = dict(self.cells)
        for system in self.names if self.has_several_corpora else ():
            if all((system, corpus) in self.cells for corpus in self.corpora):
                tables[system, MEAN] = self._concat_corpora(system)
        return {
            (target, system, corpus): Scored(task, table)
            for (system, corpus), table in tables.items()
            for target, task in self._tasks_by_target(table).items()
        }

    @cached_property
    def scores(self) -> pd.DataFrame:
        rows = [
            (*key, cell.score, cell.spread, len(cell.by_repeat), *cell.interval)
            for key, cell in self.scored.items()
        ]
        columns = ["target", "system", "corpus", "score", "sd", "repeats", "low", "high"]
        table = pd.DataFrame(rows, columns=columns)
        # A corpus without repeats adds no variance, so the mean's sd would be too small.
        equal_repeats = table.groupby("system")["repeats"].transform("nunique") == 1
        return table.assign(sd=table["sd"].where(equal_repeats | (table["corpus"] != MEAN)))

    @cached_property
    def differences(self) -> pd.DataFrame:
        """The paired tests. Holm's correction covers all tests of one target, on all corpora."""
        first, *others = self.names
        pairs = (
            itertools.combinations(self.names, 2)
            if self.all_pairs
            else itertools.product([first], others)
        )
        rows = []
        for baseline, system in pairs:
            for (target, name, corpus), cell in self.scored.items():
                if name == system and (base := self.scored.get((target, baseline, corpus))):
                    difference = paired_difference(cell.predictions, base.predictions, cell.task)
                    rows.append((target, system, baseline, corpus, *difference))
        columns = ["target", "system", "baseline", "corpus", *Difference._fields]
        table = pd.DataFrame(rows, columns=columns).drop(columns="error")
        table["p_holm"] = table.groupby("target")["p"].transform(lambda p: holm(p.to_numpy()))
        return table

    @cached_property
    def results(self) -> pd.DataFrame:
        """The scores, each with its difference from the first system's score."""
        keys = ["target", "system", "corpus"]
        from_first = self.differences[self.differences["baseline"] == self.names[0]]
        return self.scores.merge(from_first[[*keys, "difference", "p_holm"]], "left", keys)

    def _tasks_by_target(self, table: pd.DataFrame) -> dict[str, Task]:
        task = infer_task(table).with_metric(self.metric)
        rated = {name: part for name, part in task.by_target().items() if table[name].notna().any()}
        return {MEAN: task, **(rated if self._has_several_targets else {})}

    @cached_property
    def _has_several_targets(self) -> bool:
        targets = {name for table in self.corpora.values() for name in infer_task(table).targets}
        return len(targets) > 1

    def _concat_corpora(self, system: str) -> pd.DataFrame:
        """Join all corpora, each as one held-out fold, so that each gets the same weight."""
        tables = {corpus: self.cells[system, corpus] for corpus in self.corpora}
        repeats = math.lcm(*(table["repeat"].nunique() for table in tables.values()))
        parts, offset = [], 0
        for corpus, table in tables.items():
            items = self.corpora[corpus].index
            repeated = concat_repeats([table] * (repeats // table["repeat"].nunique()))
            positions = items.get_indexer(repeated.index)
            speakers = self._speaker_ids[corpus][positions]
            part = repeated.assign(corpus=corpus, fold=corpus, speaker=speakers)
            parts.append(part.set_axis(offset + positions))
            offset += len(items)
        return pd.concat(parts)

    @cached_property
    def _speaker_ids(self) -> dict[str, np.ndarray]:
        """For each corpus, an id for each utterance's speaker that is valid across corpora.

        The same name in two corpora means two people, unless the corpora share files or one run
        tested both.
        """
        speaker_ids = {}
        first_corpus: dict[tuple[str, str], str] = {}  # by file name and speaker
        for corpus, table in self.corpora.items():
            speakers = table["speaker"].astype(str)
            files = table["file"].astype(str).str.replace(r"^.*[/\\]", "", regex=True)
            keys = set(zip(files, speakers, strict=True))
            source = next((first_corpus[key] for key in keys if key in first_corpus), corpus)
            first_corpus |= dict.fromkeys(keys, source)
            # In a run on several corpora, the names are already unique across the corpora.
            ids = speakers if "corpus" in table else f"{source}/" + speakers
            if speakers.nunique() == 1:  # resample utterances, as on this corpus alone
                ids = ids + table.index.astype(str)
            speaker_ids[corpus] = ids.to_numpy()
        return speaker_ids
