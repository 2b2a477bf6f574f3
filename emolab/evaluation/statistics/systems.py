"""Systems by corpora: each one's scores, and its paired differences from the others."""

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

#: In the place of a corpus or a target: the mean of all.
MEAN = ""


def as_repeats(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Predictions of the same items as one table, in which each repeat of each has a number."""
    joined = pd.concat(tables)
    sources = np.repeat(range(len(tables)), [len(table) for table in tables])
    own = joined.get("repeat", pd.Series(0, joined.index)).fillna(0).astype(str).to_numpy()
    return joined.assign(repeat=joined.groupby([sources, own]).ngroup().to_numpy())


@dataclass(frozen=True, eq=False)
class Systems:
    """`cells` has predictions by system and corpus, from `by_item` and `as_repeats`.

    Those of one corpus hold the same items. Only a system that has every corpus has a mean.
    """

    cells: Mapping[tuple[str, str], pd.DataFrame]
    all_pairs: bool = False

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys(system for system, _ in self.cells))

    @cached_property
    def corpora(self) -> dict[str, pd.DataFrame]:
        """Each corpus's utterances, as its first system has them."""
        corpora: dict[str, pd.DataFrame] = {}
        for (_, corpus), table in self.cells.items():
            corpora.setdefault(corpus, table[~table.index.duplicated()])
        return corpora

    @cached_property
    def scored(self) -> dict[tuple[str, str, str], Scored]:
        """By target, system and corpus."""
        tables = dict(self.cells)
        for system in self.names if len(self.corpora) > 1 else ():
            if all((system, corpus) in self.cells for corpus in self.corpora):
                tables[system, MEAN] = self._side_by_side(system)
        return {
            (target, system, corpus): Scored(task, table)
            for (system, corpus), table in tables.items()
            for target, task in self._tasks(table).items()
        }

    @cached_property
    def scores(self) -> pd.DataFrame:
        rows = [
            (*place, own.score, own.spread, len(own.by_repeat), *own.interval)
            for place, own in self.scored.items()
        ]
        columns = ["target", "system", "corpus", "score", "sd", "repeats", "low", "high"]
        table = pd.DataFrame(rows, columns=columns)
        # A corpus that lacks repeats has no spread to add, so that of the mean would be too small.
        alike = table.groupby("system")["repeats"].transform("nunique") == 1
        return table.assign(sd=table["sd"].where(alike | (table["corpus"] != MEAN)))

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Holm's correction is for all the comparisons of one target, on all corpora."""
        first, *others = self.names
        pairs = (
            itertools.combinations(self.names, 2)
            if self.all_pairs
            else itertools.product([first], others)
        )
        rows = [
            (
                target,
                system,
                base,
                corpus,
                *paired_difference(own.predictions, theirs.predictions, own.task),
            )
            for base, system in pairs
            for (target, name, corpus), own in self.scored.items()
            if name == system and (theirs := self.scored.get((target, base, corpus)))
        ]
        columns = ["target", "system", "baseline", "corpus", *Difference._fields]
        table = pd.DataFrame(rows, columns=columns).drop(columns="error")
        table["p_holm"] = table.groupby("target")["p"].transform(lambda p: holm(p.to_numpy()))
        return table

    def _tasks(self, table: pd.DataFrame) -> dict[str, Task]:
        task = infer_task(table)
        rated = {name: part for name, part in task.by_target().items() if table[name].notna().any()}
        return {MEAN: task, **(rated if self._has_several_targets else {})}

    @cached_property
    def _has_several_targets(self) -> bool:
        return (
            len({name for table in self.corpora.values() for name in infer_task(table).targets}) > 1
        )

    def _side_by_side(self, system: str) -> pd.DataFrame:
        """All corpora in one table, each as a held-out fold, so that each weighs the same."""
        tables = {corpus: self.cells[system, corpus] for corpus in self.corpora}
        repeats = math.lcm(*(table["repeat"].nunique() for table in tables.values()))
        parts, before = [], 0
        for corpus, table in tables.items():
            items = self.corpora[corpus].index
            own = as_repeats([table] * (repeats // table["repeat"].nunique()))
            places = items.get_indexer(own.index)
            own = own.assign(corpus=corpus, fold=corpus, speaker=self._voices[corpus][places])
            parts.append(own.set_axis(before + places))
            before += len(items)
        return pd.concat(parts)

    @cached_property
    def _voices(self) -> dict[str, np.ndarray]:
        """Namesakes are other people, unless their corpora share files or one run tested both."""
        voices = {}
        homes: dict[tuple[str, str], str] = {}
        for corpus, table in self.corpora.items():
            speakers = table["speaker"].astype(str)
            files = table["file"].astype(str).str.replace(r"^.*[/\\]", "", regex=True)
            keys = set(zip(files, speakers, strict=True))
            home = next((homes[key] for key in keys if key in homes), corpus)
            homes |= dict.fromkeys(keys, home)
            # In a run of several corpora, a name means one person in all of them.
            named = speakers if "corpus" in table else f"{home}/" + speakers
            if speakers.nunique() == 1:  # utterances take the place of speakers, as in one corpus
                named = named + table.index.astype(str)
            voices[corpus] = named.to_numpy()
        return voices
