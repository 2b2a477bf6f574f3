"""Several corpora as one: one table, one set of classes, and speakers who stay themselves."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from emolab._runtime import large
from emolab.corpora.cells import examples
from emolab.corpora.classes import COMMON, is_code
from emolab.corpora.corpus import Corpus, Vote
from emolab.corpora.labelling import assign_labels, possible_labels, voted_rows
from emolab.errors import UserError


def concatenated(parts: Sequence[Corpus]) -> Corpus:
    """The rows of all, with a column `corpus`. Their own folds stay if all have one kind."""
    if len({frozenset(part.targets) for part in parts}) > 1:
        found = "; ".join(f"{part.name}: {', '.join(part.targets) or 'none'}" for part in parts)
        raise UserError(f"The corpora must have the same targets ({found}).")
    parts, vote = _under_one_vote(parts)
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
    has_roles = {own["fold"].isin(["train", "dev", "test"]).all() for own in tables}
    folds_fit = len(has_roles) == 1 and (table["fold"] != "").all()
    return Corpus(
        "+".join(part.name for part in parts),
        table if folds_fit else table.assign(fold=""),
        _joined_features(parts),
        synthetic=any(part.synthetic for part in parts),
        notes=tuple(f"{part.name}: {note}" for part in parts for note in part.notes),
        targets=parts[0].targets,
        scales=parts[0].scales,
        judgements=pd.concat(judgements, ignore_index=True) if judgements else None,
        vote=vote,
    )


def _under_one_vote(parts: Sequence[Corpus]) -> tuple[Sequence[Corpus], Vote]:
    """Where the corpora have different rules for their votes, each is counted by its own, now."""
    rules = {part.vote for part in parts if voted_rows(part).any()} or {Vote()}
    if len(rules) == 1:
        return parts, rules.pop()
    soft_labels = any(rule.soft_labels for rule in rules)
    return [assign_labels(part) for part in parts], Vote(soft_labels=soft_labels)


def with_joined_classes(
    corpus: Corpus, labels: Sequence | None, mapping: str | Mapping | None
) -> Corpus:
    """Synonyms are joined, and then the user's choices applied, in whichever spelling."""
    names = synonyms(_classes(corpus).values())
    by_spelling = {old.casefold(): new for old, new in names.items()}

    def joined(name: object) -> object:
        return by_spelling.get(str(name).casefold(), name)

    if isinstance(labels, list | tuple):
        labels = [joined(label) for label in labels]
    if isinstance(mapping, Mapping):
        mapping = {joined(old): new and joined(new) for old, new in mapping.items()}
    if names:
        pairs = ", ".join(f"{old} as {new}" for old, new in names.items())
        corpus = corpus.with_notes(f"Joined synonyms: {pairs}.")
    chosen = assign_labels(corpus, labels, mapping, names)
    if lost := sorted(set(corpus.table["corpus"]) - set(chosen.table["corpus"])):
        raise UserError(f"dataset.labels and dataset.mapping leave no row of {', '.join(lost)}.")
    return chosen


def refuse_shared_codes(corpus: Corpus, mapping: object) -> None:
    """`a` is anger in one corpus and fear (Angst) in another, unless the `mapping` names it."""
    if corpus.targets or mapping == {}:
        return
    stated = (
        {str(new).casefold() for new in mapping.values()} if isinstance(mapping, Mapping) else ()
    )
    homes = Counter(name for own in _classes(corpus).values() for name in own)
    codes = [name for name in sorted(homes) if homes[name] > 1 and is_code(name)]
    if codes := [name for name in codes if name.casefold() not in stated]:
        raise UserError(
            f"Several corpora have the class codes {examples(codes)}, which may mean something "
            "else in each. Give each corpus its own mapping, as in "
            f"'dataset=[{{path:my.csv,mapping:{{{codes[0]}:anger,...}}}},...]'. If the codes mean "
            "the same in all, set dataset.mapping={}."
        )


def with_shared_classes(corpus: Corpus, *, unshared: bool) -> Corpus:
    if corpus.targets:
        return corpus
    classes = _classes(corpus)
    everywhere, anywhere = set.intersection(*classes.values()), set.union(*classes.values())
    kept = sorted(anywhere if unshared else everywhere)
    if len(kept) < 2 <= len(anywhere):
        found = "; ".join(f"{name}: {', '.join(sorted(own))}" for name, own in classes.items())
        raise UserError(
            f"The corpora share fewer than two classes ({found}). Rename them with "
            "dataset.mapping, or keep them all with dataset.unshared_classes=true."
        )
    note = f"The classes are {', '.join(kept)}."
    if len(classes) > 1 and all(map(is_code, kept)):
        note += " Each code is taken to mean the same in every corpus."
    if left_out := sorted(anywhere.difference(kept)):
        note += f" Left out those that not every corpus has: {', '.join(left_out)}."
        corpus = assign_labels(corpus, kept)
    return corpus.with_notes(note)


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


def with_distinct_speakers(corpus: Corpus, public: Mapping[str, str], separate: bool) -> Corpus:
    """Speakers get their corpus's name before their own, unless they may be the same people.

    `public` gives the public corpus, if any, that each value of the column `corpus` stands for.
    """
    table = corpus.table
    own = table[~table["corpus"].isin(public) & (table["speaker"] != "")]
    homes = own.groupby("speaker")["corpus"].nunique()
    if shared := homes.index[homes > 1].tolist():
        corpus = corpus.with_notes(
            f"Speakers of one name in several corpora ({examples(shared)}) are taken as "
            f"{'different people' if separate else 'one person'}. If that is wrong, set "
            f"dataset.separate_speakers={str(not separate).lower()}."
        )
    if not table["speaker"].any():
        return corpus
    apart = table["corpus"].isin(public) | (table["speaker"] == "") | separate
    prefix = table["corpus"].replace(dict(public)) + ":"
    return replace(corpus, table=table.assign(speaker=prefix.where(apart, "") + table["speaker"]))


def _classes(corpus: Corpus) -> dict[str, set[str]]:
    labels = possible_labels(corpus)
    corpora = corpus.table["corpus"].to_numpy()[labels.index]
    return {name: set(own.unique()) for name, own in labels.groupby(corpora)}


def _joined_features(parts: Sequence[Corpus]) -> pd.DataFrame | None:
    tables = [part.features for part in parts if part.features is not None]
    if not tables:
        return None
    if len(tables) < len(parts) or len({frozenset(table.columns) for table in tables}) > 1:
        raise UserError("A feature table can only be joined with tables of the same features.")
    return large.vstack(tables)
