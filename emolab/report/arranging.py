"""Runs find their places in a table: a row for each system, and a column for each corpus."""

import itertools
import os
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from emolab._runtime.digests import digest
from emolab.errors import UserError
from emolab.evaluation.statistics.comparison import compare, index_by_item
from emolab.report.stored_run import SEARCHED, StoredRun

#: The parameters that may differ along a row, because each corpus needs its own. Where runs of one
#: corpus differ in them, they tell rows apart after all, and are tried in this order.
OF_THE_CORPUS = ("protocol", "dataset")
#: What a corpus may get unasked, each with its number of folds.
DEFAULT_PROTOCOLS = (("loso", None), ("split", None), ("speaker_kfold", "10"))


class Entry(NamedTuple):
    """What one run predicted for one corpus."""

    run: StoredRun
    corpus: str
    predictions: pd.DataFrame


Rows = dict[str, list[Entry]]


def entries(runs: Sequence[StoredRun]) -> list[Entry]:
    """The same test items are one corpus under any name, and one corpus has the same items."""
    if len({run.task_type for run in runs}) > 1:
        raise UserError(
            "Some of these runs predict classes and others ratings: compare them apart."
        )
    found: list[Entry] = []
    columns: dict[tuple[str, int], Entry] = {}
    for run in runs:
        seen: Counter[str] = Counter()
        for entry in _by_corpus(run):
            items = digest(entry.predictions.index.unique().to_numpy())
            seen[items] += 1
            if (items, seen[items]) not in columns:
                columns[items, seen[items]] = _new_column(entry, list(columns.values()))
            found.append(entry._replace(corpus=columns[items, seen[items]].corpus))
    return found


def _by_corpus(run: StoredRun) -> Iterator[Entry]:
    table = run.predictions
    names = table.get("corpus", pd.Series("", table.index)).replace("", run.corpus)
    for name, own in table.groupby(names.to_numpy(), sort=False):
        yield Entry(run, str(name), index_by_item(own))


def _new_column(entry: Entry, columns: list[Entry]) -> Entry:
    """For test items that no column has. Two spreadsheets of one name get a number."""
    for other in columns:
        if other.run is not entry.run and _of_one_corpus(other, entry):
            _refuse(other, entry)
    taken = {other.corpus for other in columns}
    names = (entry.corpus + f" ({number})" * (number > 1) for number in itertools.count(1))
    return entry._replace(corpus=next(name for name in names if name not in taken))


def _of_one_corpus(one: Entry, other: Entry) -> bool:
    if all("corpus" in own.predictions or not own.run.is_of_own_data for own in (one, other)):
        return one.corpus == other.corpus
    # The name of a user's file says little, so the recordings decide.
    paths = [
        own.run.params.get("dataset.path")
        for own in (one, other)
        if "corpus" not in own.predictions
    ]
    ours, theirs = (
        own.predictions.filter(["file", "start"]).drop_duplicates() for own in (one, other)
    )
    shared = ours.merge(theirs)["file"].astype(str).map(os.path.isabs).any()
    return bool(shared or (len(paths) == 2 and paths[0] and paths[0] == paths[1]))


def _refuse(one: Entry, other: Entry) -> None:
    """Raises the error that says how their items differ."""
    second = other.run.name + " (2)" * (one.run.name == other.run.name)
    compare({one.run.name: one.predictions, second: other.predictions})


def rows_of(runs: Sequence[StoredRun], names: Sequence[str] = ()) -> Rows:
    """Runs that differ only in corpus and seed share a row, as do rows that get the same name."""
    found = entries(runs)
    keys: dict[StoredRun, Hashable] = {run: _set_up(run) for run in runs}
    tuned = [entry.corpus for entry in found if entry.run.is_tuning]
    if len(set(tuned)) < len(tuned):  # only their names can tell which belong together
        keys |= {run: (keys[run], run.name) for run in runs if run.is_tuning}
    facts = {run: {**run.params, **run.tags} for run in runs}
    for told in facts.values():
        is_default = (told["protocol"], told.get("protocol.folds")) in DEFAULT_PROTOCOLS
        told["chosen protocol"] = "" if is_default else told["protocol"]
    # `dataset` itself comes last, as it differs along every row.
    known = sorted({key for run in runs for key in run.params}, key=lambda k: (k == "dataset", k))
    telling = [key for start in OF_THE_CORPUS for key in known if key.startswith(start)]
    for fact in ("tuned_on_test", "chosen protocol", *telling, "data_fingerprint"):
        values = {(keys[e.run], e.corpus, facts[e.run].get(fact)) for e in found}
        mixed = {key for (key, _), count in Counter(v[:2] for v in values).items() if count > 1}
        keys |= {
            run: (key, fact, facts[run].get(fact)) for run, key in keys.items() if key in mixed
        }
    # The same seed twice is no repeat.
    taken: Counter[Hashable] = Counter()
    systems: dict[Hashable, list[Entry]] = {}
    for run in runs:
        own = [entry for entry in found if entry.run is run]
        seed = None if run.is_tuning else run.params.get("seed")
        places = [(keys[run], entry.corpus, seed) for entry in own]
        systems.setdefault((keys[run], max(taken[place] for place in places)), []).extend(own)
        taken.update(places)
    return _named(list(systems.values()), names)


def _set_up(run: StoredRun) -> Hashable:
    if run.is_tuning:  # its parameters include the winner's, which differs by corpus
        return "tuned"
    free = ("seed", *OF_THE_CORPUS)
    return frozenset(item for item in run.params.items() if not item[0].startswith(free))


def _named(systems: list[list[Entry]], names: Sequence[str]) -> Rows:
    several = len({entry.corpus for own in systems for entry in own}) > 1
    spelled = [_name(own, several) for own in systems]
    if names and len(names) != len(systems):
        raise UserError(
            f"names needs a name for each of {len(systems)} rows, and has {len(names)}. The rows "
            f"are: {', '.join(spelled)}."
        )
    rows: Rows = {}
    for number, (name, own) in enumerate(zip(names or spelled, systems, strict=True), 1):
        if name in rows and not names:
            name = f"{name} ({number})"
        if {entry.corpus for entry in own} & {entry.corpus for entry in rows.get(name, ())}:
            raise UserError(f"Two rows with scores on the same corpus cannot both be named {name}.")
        rows.setdefault(name, []).extend(own)
    return rows


def _name(system: list[Entry], several_corpora: bool) -> str:
    """What its runs' names have in common, or else its choices."""
    first, *others = list(dict.fromkeys(entry.run for entry in system))
    parts = [p for p in first.name.split("/") if all(p in run.name.split("/") for run in others)]
    if several_corpora and len(parts) > 1:
        parts = [part for part in parts if part != first.params["dataset"]]
    choices = [first.params.get(key, "") for key in ("features", "classifier")]
    return "/".join(parts) or (SEARCHED if first.is_tuning else "/".join(choices))


def check_comparable(rows: Mapping[str, Sequence[Entry]]) -> None:
    """Several rows of which no two share a corpus compare nothing."""
    corpora = [corpus for own in rows.values() for corpus in {entry.corpus for entry in own}]
    if len(rows) > 1 and len(set(corpora)) == len(corpora):
        first, second, *_ = rows.values()
        _refuse(first[0], second[0])
