"""Group runs into a main table, which has a row for each system and a column for each corpus."""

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

#: The prefixes of the parameters that may differ within a row, because each corpus needs its own.
#: If runs on the same corpus differ in them, they do separate rows, and are tried in this order.
CORPUS_PARAMS = ("protocol", "dataset")
#: The protocols that a corpus can get by default, each with its number of folds.
DEFAULT_PROTOCOLS = (("loso", None), ("split", None), ("speaker_kfold", "10"))


class Entry(NamedTuple):
    """One run's predictions for one corpus."""

    run: StoredRun
    corpus: str
    predictions: pd.DataFrame


#: The entries of each system, by the system's name.
Rows = dict[str, list[Entry]]


def as_names(setting: object) -> list[str]:
    """Normalise a setting that takes one name, a list of names, or None."""
    if isinstance(setting, list | tuple):
        return list(map(str, setting))
    return [] if setting is None else [str(setting)]


def assign_columns(runs: Sequence[StoredRun]) -> list[Entry]:
    """Split the runs by corpus. Entries with the same test items get the same corpus name.

    Two runs on the same corpus are refused if their test items differ.
    """
    if len({type(run.task) for run in runs}) > 1:
        raise UserError(
            "Some of these runs predict classes and others ratings. Compare them separately."
        )
    entries: list[Entry] = []
    columns: dict[tuple[str, int], Entry] = {}
    for run in runs:
        occurrences: Counter[str] = Counter()
        for entry in _split_by_corpus(run):
            items = digest(entry.predictions.index.unique().to_numpy())
            occurrences[items] += 1
            key = items, occurrences[items]
            if key not in columns:
                columns[key] = _new_column(entry, list(columns.values()))
            entries.append(entry._replace(corpus=columns[key].corpus))
    return entries


def _split_by_corpus(run: StoredRun) -> Iterator[Entry]:
    table = run.predictions
    names = table.get("corpus", pd.Series("", table.index)).replace("", run.corpus)
    for name, predictions in table.groupby(names.to_numpy(), sort=False):
        yield Entry(run, str(name), index_by_item(predictions))


def _new_column(entry: Entry, columns: list[Entry]) -> Entry:
    """Name a column for new test items. A second spreadsheet of the same name gets a number."""
    for other in columns:
        if other.run is not entry.run and _is_same_corpus(other, entry):
            _raise_different_items(other, entry)
    taken = {other.corpus for other in columns}
    names = (entry.corpus + f" ({number})" * (number > 1) for number in itertools.count(1))
    return entry._replace(corpus=next(name for name in names if name not in taken))


def _is_same_corpus(first: Entry, second: Entry) -> bool:
    pair = (first, second)
    if all("corpus" in entry.predictions or not entry.run.is_on_user_data for entry in pair):
        return first.corpus == second.corpus
    # The name of a user's spreadsheet does not identify it, so look for shared recordings.
    paths = [e.run.params.get("dataset.path") for e in pair if "corpus" not in e.predictions]
    a, b = (entry.predictions.filter(["file", "start"]).drop_duplicates() for entry in pair)
    shares_audio = a.merge(b)["file"].astype(str).map(os.path.isabs).any()
    return bool(shares_audio or (len(paths) == 2 and paths[0] and paths[0] == paths[1]))


def _raise_different_items(first: Entry, second: Entry) -> None:
    """`compare` raises the error, which says how the test items differ."""
    second_name = second.run.name + " (2)" * (first.run.name == second.run.name)
    compare({first.run.name: first.predictions, second_name: second.predictions})


def group_runs(runs: Sequence[StoredRun], names: Sequence[str] = ()) -> Rows:
    """Put runs that differ only in corpus and seed in one row, and merge rows of the same name."""
    entries = assign_columns(runs)
    keys = _row_keys(runs, entries)
    # A second run with the same seed is not a repeat, so it starts another row.
    counts: Counter[Hashable] = Counter()
    systems: dict[Hashable, list[Entry]] = {}
    for run in runs:
        run_entries = [entry for entry in entries if entry.run is run]
        seed = None if run.is_tuning else run.params.get("seed")
        slots = [(keys[run], entry.corpus, seed) for entry in run_entries]
        systems.setdefault((keys[run], max(counts[slot] for slot in slots)), []).extend(run_entries)
        counts.update(slots)
    return _name_rows(list(systems.values()), names)


def _row_keys(runs: Sequence[StoredRun], entries: Sequence[Entry]) -> dict[StoredRun, Hashable]:
    """Give the runs of one system the same key."""
    keys = {run: _configuration_key(run) for run in runs}
    tuned = [entry.corpus for entry in entries if entry.run.is_tuning]
    if len(set(tuned)) < len(tuned):  # with several on one corpus, only names can match them
        keys |= {run: (keys[run], run.name) for run in runs if run.is_tuning}
    facts = {run: {**run.params, **run.tags} for run in runs}
    for run_facts in facts.values():
        is_default = (run_facts["protocol"], run_facts.get("protocol.folds")) in DEFAULT_PROTOCOLS
        run_facts["chosen protocol"] = "" if is_default else run_facts["protocol"]
    # `dataset` itself comes last, because it differs within every row.
    params = sorted({key for run in runs for key in run.params}, key=lambda k: (k == "dataset", k))
    corpus_params = [key for prefix in CORPUS_PARAMS for key in params if key.startswith(prefix)]
    # Split a row by each fact in which its runs on the same corpus differ.
    for fact in ("tuned_on_test", "chosen protocol", *corpus_params, "data_fingerprint"):
        values = {(keys[e.run], e.corpus, facts[e.run].get(fact)) for e in entries}
        mixed = {key for (key, _), count in Counter(v[:2] for v in values).items() if count > 1}
        keys |= {
            run: (key, fact, facts[run].get(fact)) for run, key in keys.items() if key in mixed
        }
    return keys


def _configuration_key(run: StoredRun) -> Hashable:
    if run.is_tuning:  # its parameters include the winner's, which differ by corpus
        return "tuned"
    if run.is_imported:  # only its name says which system it is
        return "imported", run.name
    ignored = ("seed", "metric", *CORPUS_PARAMS)
    return frozenset(item for item in run.params.items() if not item[0].startswith(ignored))


def _name_rows(systems: list[list[Entry]], names: Sequence[str]) -> Rows:
    several_corpora = len({entry.corpus for entries in systems for entry in entries}) > 1
    defaults = [_default_name(entries, several_corpora) for entries in systems]
    if names and len(names) != len(systems):
        raise UserError(
            f"names= needs one name for each of {len(systems)} rows, but has {len(names)}. The "
            f"rows are: {', '.join(defaults)}."
        )
    rows: Rows = {}
    for number, (name, entries) in enumerate(zip(names or defaults, systems, strict=True), 1):
        if name in rows and not names:
            name = f"{name} ({number})"
        if {entry.corpus for entry in entries} & {entry.corpus for entry in rows.get(name, ())}:
            raise UserError(
                f"Two rows with scores on the same corpus cannot both be named {name}. Give them "
                "different names."
            )
        rows.setdefault(name, []).extend(entries)
    return rows


def _default_name(entries: list[Entry], several_corpora: bool) -> str:
    """Return the parts that the runs' names have in common, or else features and classifier."""
    first, *others = list(dict.fromkeys(entry.run for entry in entries))
    parts = [p for p in first.name.split("/") if all(p in run.name.split("/") for run in others)]
    if several_corpora and len(parts) > 1:
        parts = [part for part in parts if part != first.params["dataset"]]
    choices = [first.params.get(key, "") for key in ("features", "classifier")]
    return "/".join(parts) or (SEARCHED if first.is_tuning else "/".join(choices))


def check_comparable(rows: Mapping[str, Sequence[Entry]]) -> None:
    """Refuse several rows if no two of them share a corpus."""
    corpora = [corpus for row in rows.values() for corpus in {entry.corpus for entry in row}]
    if len(rows) > 1 and len(set(corpora)) == len(corpora):
        first, second, *_ = rows.values()
        _raise_different_items(first[0], second[0])
