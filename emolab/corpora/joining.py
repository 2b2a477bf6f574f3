"""Joining several corpora into one table, with common classes and distinct speakers."""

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


def concatenate(parts: Sequence[Corpus]) -> Corpus:
    """Concatenate corpora, adding a column `corpus`. Folds are kept if all have the same kind."""
    unlabelled = [part for part in parts if part.why_unlabelled]
    if 0 < len(unlabelled) < len(parts):
        raise UserError(
            f"{unlabelled[0].name}: {unlabelled[0].why_unlabelled} To use all the corpora without "
            "their labels, set dataset.labels=false."
        )
    if len({frozenset(part.targets) for part in parts}) > 1:
        found = "; ".join(f"{part.name}: {', '.join(part.targets) or 'none'}" for part in parts)
        raise UserError(f"The corpora must have the same targets ({found}).")
    parts, vote = _unify_vote_rules(parts)
    tables, judgements = [], []
    for part in parts:
        table = part.table if "corpus" in part.table else part.table.assign(corpus=part.name)
        if part.judgements is not None:
            table = table.assign(item=f"{part.name}:" + table["item"])
            ids = {key: f"{part.name}:" + part.judgements[key] for key in ("item", "rater")}
            judgements.append(part.judgements.assign(**ids))
        tables.append(table)
    table = pd.concat(tables, ignore_index=True)
    table = table.fillna(dict.fromkeys(table.select_dtypes(exclude=float), ""))
    is_split = {each["fold"].isin(["train", "dev", "test"]).all() for each in tables}
    keeps_folds = len(is_split) == 1 and (table["fold"] != "").all()
    return Corpus(
        "+".join(part.name for part in parts),
        table if keeps_folds else table.assign(fold=""),
        _concatenate_features(parts),
        synthetic=any(part.synthetic for part in parts),
        notes=tuple(f"{part.name}: {note}" for part in parts for note in part.notes),
        targets=parts[0].targets,
        scales=parts[0].scales,
        judgements=pd.concat(judgements, ignore_index=True) if judgements else None,
        vote=vote,
        why_unlabelled=parts[0].why_unlabelled,
        listed=pd.concat([p.as_listed for p in parts], ignore_index=True) if unlabelled else None,
        text_only=any(part.text_only for part in parts),
        derived=tuple(
            name
            for name in table
            if all(name in part.derived for part in parts if name in part.table)
            and any(name in part.derived for part in parts)
        ),
    )


def _unify_vote_rules(parts: Sequence[Corpus]) -> tuple[Sequence[Corpus], Vote]:
    """Return the common voting rule. If the rules differ, first count each corpus by its own."""
    rules = {part.vote for part in parts if voted_rows(part).any()} or {Vote()}
    if len(rules) == 1:
        return parts, rules.pop()
    soft_labels = any(rule.soft_labels for rule in rules)
    return [assign_labels(part) for part in parts], Vote(soft_labels=soft_labels)


def assign_joint_labels(
    corpus: Corpus, labels: Sequence | None, mapping: str | Mapping | None
) -> Corpus:
    """Merge synonyms across the corpora, then apply `labels` and `mapping` in any spelling."""
    names = synonyms(_classes_by_corpus(corpus).values())
    by_spelling = {old.casefold(): new for old, new in names.items()}

    def joint_name(name: object) -> object:
        return by_spelling.get(str(name).casefold(), name)

    if isinstance(labels, list | tuple):
        labels = [joint_name(label) for label in labels]
    if isinstance(mapping, Mapping):
        mapping = {joint_name(old): new and joint_name(new) for old, new in mapping.items()}
    if names:
        pairs = ", ".join(f"{old} as {new}" for old, new in names.items())
        corpus = corpus.with_notes(f"Joined synonyms: {pairs}.")
    chosen = assign_labels(corpus, labels, mapping, names)
    if emptied := sorted(set(corpus.table["corpus"]) - set(chosen.table["corpus"])):
        raise UserError(f"dataset.labels and dataset.mapping leave no row of {', '.join(emptied)}.")
    return chosen


def check_class_codes(corpus: Corpus, mapping: object) -> None:
    """Refuse class codes that several corpora share, unless `mapping` assigns them.

    For example, `a` is anger in one corpus and fear (Angst) in another.
    """
    if corpus.targets or mapping == {}:
        return
    stated = (
        {str(new).casefold() for new in mapping.values()} if isinstance(mapping, Mapping) else ()
    )
    n_corpora = Counter(name for classes in _classes_by_corpus(corpus).values() for name in classes)
    codes = [name for name in sorted(n_corpora) if n_corpora[name] > 1 and is_code(name)]
    if codes := [name for name in codes if name.casefold() not in stated]:
        raise UserError(
            f"Several corpora have the class codes {examples(codes)}, which may mean something "
            "else in each. Replace them by class names, or give each corpus its own mapping, as in "
            f"'dataset=[{{path:my.csv,mapping:{{{codes[0]}:anger,...}}}},...]'. If the codes mean "
            "the same in all, set dataset.mapping={}."
        )


def keep_shared_classes(corpus: Corpus, *, unshared: bool) -> Corpus:
    """Leave out the classes that some corpus lacks, unless `unshared` is true."""
    if corpus.targets:
        return corpus
    classes = _classes_by_corpus(corpus)
    in_all, in_any = set.intersection(*classes.values()), set.union(*classes.values())
    selected = sorted(in_any if unshared else in_all)
    if len(selected) < 2 <= len(in_any):
        found = "; ".join(f"{name}: {', '.join(sorted(names))}" for name, names in classes.items())
        raise UserError(
            f"The corpora share fewer than two classes ({found}). Rename them with "
            "dataset.mapping, or keep them all with dataset.unshared_classes=true."
        )
    note = f"The classes are {', '.join(selected)}."
    if len(classes) > 1 and all(map(is_code, selected)):
        note += " Each code is taken to mean the same in every corpus."
    if left_out := sorted(in_any.difference(selected)):
        note += f" Left out those that not every corpus has: {', '.join(left_out)}."
        corpus = assign_labels(corpus, selected)
    return corpus.with_notes(note)


def synonyms(class_sets: Iterable[set[str]]) -> dict[str, str]:
    """Return a common name for classes that the sets spell differently.

    Two synonyms that occur in the same set stay distinct.
    """
    sets = list(class_sets)
    common = {
        name: COMMON.get(name.casefold(), name.casefold()) for classes in sets for name in classes
    }
    for classes in sets:
        meanings = [common[name] for name in classes]
        common |= {name: name.casefold() for name in classes if meanings.count(common[name]) > 1}
    spellings = pd.Series(common, dtype=str).sort_index()
    return {
        old: new for old, new in spellings[spellings.duplicated(keep=False)].items() if old != new
    }


def qualify_speakers(corpus: Corpus, public: Mapping[str, str], separate: bool) -> Corpus:
    """Prefix speakers with their corpus's name, unless they may be the same people.

    `public` maps values of the column `corpus` to the public corpora that they refer to.
    """
    table = corpus.table
    private = table[~table["corpus"].isin(public) & (table["speaker"] != "")]
    n_corpora = private.groupby("speaker")["corpus"].nunique()
    if shared := n_corpora.index[n_corpora > 1].tolist():
        corpus = corpus.with_notes(
            f"Speakers with the same name in several corpora ({examples(shared)}) are taken as "
            f"{'different people' if separate else 'one person'}. If that is wrong, set "
            f"dataset.separate_speakers={str(not separate).lower()}."
        )
    if not table["speaker"].any():
        return corpus
    needs_prefix = table["corpus"].isin(public) | (table["speaker"] == "") | separate
    needs_prefix &= (table["speaker"] != "") | (not corpus.why_unlabelled)
    prefix = table["corpus"].replace(dict(public)) + ":"
    return replace(
        corpus, table=table.assign(speaker=prefix.where(needs_prefix, "") + table["speaker"])
    )


def _classes_by_corpus(corpus: Corpus) -> dict[str, set[str]]:
    labels = possible_labels(corpus)
    corpora = corpus.table["corpus"].to_numpy()[labels.index]
    return {name: set(group.unique()) for name, group in labels.groupby(corpora)}


def _concatenate_features(parts: Sequence[Corpus]) -> pd.DataFrame | None:
    tables = [part.features for part in parts if part.features is not None]
    if not tables:
        return None
    if len(tables) < len(parts) or len({frozenset(table.columns) for table in tables}) > 1:
        raise UserError("A feature table can only be joined with tables of the same features.")
    return large.vstack(tables)
