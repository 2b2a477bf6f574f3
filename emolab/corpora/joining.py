"""Several corpora as one: one table, one set of classes, and speakers who stay themselves."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from emolab.corpora.cells import examples
from emolab.corpora.classes import COMMON
from emolab.corpora.corpus import Corpus
from emolab.corpora.voting import Vote, with_classes
from emolab.errors import UserError

# As each corpus counts its own speakers: 03, S1, spk_12.
_NUMBERED = re.compile(r"(?i)(s|sp|spk|speaker|actor|subject|p|id|[fm])?[-_ ]?\d+[fm]?")


def concatenated(parts: Sequence[Corpus]) -> Corpus:
    """The rows of all, with a column `corpus`. Their own folds stay only if each has some."""
    tables, judgements = [], []
    for part in parts:
        table = part.table if "corpus" in part.table else part.table.assign(corpus=part.name)
        if part.judgements is not None:
            table = table.assign(item=f"{part.name}:" + table["item"])
            own = {key: f"{part.name}:" + part.judgements[key] for key in ("item", "rater")}
            judgements.append(part.judgements.assign(**own))
        tables.append(table)
    table = pd.concat(tables, ignore_index=True)
    table = table.fillna(dict.fromkeys(table.select_dtypes(exclude=float), ""))
    kinds = {
        (own["fold"].isin(["train", "dev", "test"]).all(), own["fold"].all()) for own in tables
    }
    return Corpus(
        "+".join(part.name for part in parts),
        table if kinds in ({(True, True)}, {(False, True)}) else table.assign(fold=""),
        _joined_features(parts),
        synthetic=any(part.synthetic for part in parts),
        notes=tuple(f"{part.name}: {note}" for part in parts for note in part.notes),
        targets=parts[0].targets,
        scales=parts[0].scales,
        judgements=pd.concat(judgements, ignore_index=True) if judgements else None,
        vote=next((part.vote for part in parts if part.vote != Vote()), Vote()),
    )


def with_one_class_set(
    corpus: Corpus, labels: Sequence | None, mapping: str | Mapping | None, *, unshared: bool
) -> Corpus:
    """Synonyms are joined, the user's choices applied, and then only the shared classes kept."""
    if names := synonyms(_classes(corpus).values()):
        joined = ", ".join(f"{old} as {new}" for old, new in names.items())
        corpus = with_classes(corpus, None, names).noting(f"Joined synonyms: {joined}.")
    if isinstance(labels, list | tuple):
        labels = [names.get(label, label) for label in labels]
    if isinstance(mapping, Mapping):
        mapping = {names.get(old, old): names.get(new, new) for old, new in mapping.items()}
    present = set(corpus.table["corpus"])
    corpus = with_classes(corpus, labels, mapping)
    if corpus.targets:
        return corpus
    classes = {name: set[str]() for name in sorted(present)} | _classes(corpus)
    everywhere, anywhere = set.intersection(*classes.values()), set.union(*classes.values())
    kept = sorted(anywhere if unshared else everywhere)
    if len(kept) < 2:
        found = "; ".join(f"{name}: {', '.join(sorted(own))}" for name, own in classes.items())
        raise UserError(
            f"The corpora share fewer than two classes ({found}). Rename them with "
            "dataset.mapping, or keep them all with dataset.unshared_classes=true."
        )
    note = f"The classes are {', '.join(kept)}."
    if left_out := sorted(anywhere.difference(kept)):
        note += f" Left out those that not every corpus has: {', '.join(left_out)}."
        corpus = with_classes(corpus, kept)
    return corpus.noting(note)


def synonyms(class_sets: Iterable[set[str]]) -> dict[str, str]:
    """New names for classes that the sets spell differently. What one set tells apart stays so."""
    sets = list(class_sets)
    common = {name: COMMON.get(name.casefold(), name.casefold()) for own in sets for name in own}
    for own in sets:
        meanings = [common[name] for name in own]
        common |= {name: name.casefold() for name in own if meanings.count(common[name]) > 1}
    spellings = pd.Series(common, dtype=str).sort_index()
    return {
        old: new for old, new in spellings[spellings.duplicated(keep=False)].items() if old != new
    }


def with_distinct_speakers(
    corpus: Corpus, public: Mapping[str, str], separate: bool | None
) -> Corpus:
    """Speakers get their corpus's name before their own, unless they may be the same people.

    `public` gives the public corpus, if any, that each value of the column `corpus` stands for.
    """
    table = corpus.table
    own = table[~table["corpus"].isin(public) & (table["speaker"] != "")]
    homes = own.groupby("speaker")["corpus"].nunique()
    if shared := homes.index[homes > 1].tolist():
        if separate is None:
            folders = own.groupby(own["file"].map(os.path.dirname))["corpus"].nunique()
            separate = all(map(_NUMBERED.fullmatch, shared)) and bool(folders.max() == 1)
        corpus = corpus.noting(
            f"The speakers {examples(shared)} stand in several corpora, and are taken as "
            f"{'different' if separate else 'the same'} people in each. If that is wrong, set "
            f"dataset.separate_speakers={str(not separate).lower()}."
        )
    if not table["speaker"].any():
        return corpus
    apart = table["corpus"].isin(public) | (table["speaker"] == "") | bool(separate)
    prefix = table["corpus"].replace(dict(public)) + ":"
    return replace(corpus, table=table.assign(speaker=prefix.where(apart, "") + table["speaker"]))


def _classes(corpus: Corpus) -> dict[str, set[str]]:
    return {name: set(own) - {""} for name, own in corpus.table.groupby("corpus")["label"]}


def _joined_features(parts: Sequence[Corpus]) -> pd.DataFrame | None:
    tables = [part.features for part in parts if part.features is not None]
    if not tables:
        return None
    if len(tables) < len(parts) or len({frozenset(table.columns) for table in tables}) > 1:
        raise UserError("A feature table can only be joined with tables of the same features.")
    return pd.concat(tables, ignore_index=True)
