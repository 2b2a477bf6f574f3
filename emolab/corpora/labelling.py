"""The last stage of loading: each utterance gets its class, as given or by majority vote."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from emolab.corpora.annotations.columns import SHARE, parse_names
from emolab.corpora.cells import examples
from emolab.corpora.classes import COMMON, choose_classes, find_class, find_synonyms
from emolab.corpora.corpus import Corpus, Vote
from emolab.errors import UserError

# Two votes of three meet a minimum that was typed as 0.67.
_ROUNDING = 0.005


def set_vote_rule(
    corpus: Corpus,
    ties: object = None,
    min_agreement: float | None = None,
    soft_labels: bool | None = None,
) -> Corpus:
    """Validate the options on votes, and store them for `assign_labels`."""
    decides = corpus.vote.decides
    vote = Vote(decides, tuple(parse_names(ties, "ties")), min_agreement or 0, soft_labels or False)
    if vote != Vote(decides) and not voted_rows(corpus).any():
        raise UserError(
            "dataset.ties, min_agreement and soft_labels need several raters' classes: "
            "dataset.raters, dataset.votes, or a row per rating with a column rater."
        )
    if vote.ties and not decides:
        raise UserError(f"dataset.ties breaks tied votes, but {corpus.name} has its own labels.")
    return replace(corpus, vote=vote)


def assign_labels(
    corpus: Corpus,
    labels: Sequence | None = None,
    mapping: str | Mapping | None = None,
    spellings: Mapping[str, str] | None = None,
) -> Corpus:
    """Count the votes, and keep, rename and merge the classes of the table and its judgements.

    Classes are merged before the votes are counted. A class that is left out still competes, so an
    utterance with a majority for it is left out too. `spellings` renames classes before any other
    step.
    """
    table, vote = corpus.table, corpus.vote
    ballots = _ballots(corpus)
    if not vote.decides and (table["label"] == "").all():
        if labels is not None or mapping is not None:
            raise UserError(f"dataset.labels and mapping choose classes; {corpus.name} has none.")
        return corpus
    names, selected = _resolve_class_names(corpus, ballots, labels, mapping, spellings or {})
    tally = _tally(ballots.assign(label=ballots["label"].map(names)))
    table = table.drop(columns=_share_columns(table))
    corpus = replace(corpus, table=table.assign(label=table["label"].map(names).astype("str")))
    if vote.decides:
        corpus = _apply_majority_vote(corpus, tally, names)
    if vote.min_agreement:
        corpus = _apply_min_agreement(corpus, tally, selected)

    table, judgements = corpus.table, corpus.judgements
    classless = (table["label"] == "") & bool(corpus.targets) & (labels is None)
    is_selected = table["label"].isin(selected) | classless
    if not is_selected.any():
        raise UserError(" ".join([f"No row of {corpus.name} is left.", *corpus.notes[-2:]]))
    if vote.soft_labels:
        shares = _vote_shares(
            tally, table["label"], sorted(selected & set(table["label"].unique()))
        )
        table = table.rename(columns={name: f"{name}_original" for name in shares}).join(shares)
    if judgements is not None and "label" in judgements:
        votes = judgements["label"]
        judgements = judgements.assign(label=votes.map(names).fillna(votes))
    return replace(corpus, table=table, judgements=judgements).take(is_selected)


def voted_rows(corpus: Corpus) -> np.ndarray:
    return np.isin(np.arange(len(corpus.table)), _ballots(corpus)["row"])


def votes_by_class(corpus: Corpus) -> pd.DataFrame:
    """Return the votes as counts or shares, with a row per utterance and a column per class."""
    votes = _tally(_ballots(corpus)).pivot(index="row", columns="label", values="weight")
    return votes.reindex(range(len(corpus.table))).fillna(0.0)


def check_single_labels(corpus: Corpus, columns: Sequence[str]) -> None:
    """Refuse a cell such as `anger;fear` or `anger fear`, which would become a new class."""
    cells = [*filter(None, possible_labels(corpus).unique())]
    parts = {cell: _split_labels(cell) for cell in cells}
    uses = Counter(part for labels in parts.values() for part in set(labels))
    known = {*COMMON, *map(str.casefold, cells)}
    for cell, labels in parts.items():
        # `other/unsure` and `hot anger` are single classes, because not every part is a class.
        is_list = len(labels) > 1 and all(part in COMMON or uses[part] > 1 for part in labels)
        words = cell.casefold().split()
        if is_list or (len(words) > 1 and known.issuperset(words)):
            is_number = cell.replace(",", "", 1).isdigit()
            raise UserError(
                f"The label '{cell}' holds several labels. Give each class a column of 0 and 1, "
                "and name those in dataset.votes; or keep one label in each cell. With "
                "dataset.mapping={}, each combination is a class."
                + (f" If it is a rating, set dataset.targets={columns[0]}." if is_number else "")
            )


def _split_labels(cell: str) -> list[str]:
    listed = re.search(r"\[(.*)\]", cell)  # as JSON and Python write lists
    parts = re.split(r"[,;|+/&]| and ", listed[1] if listed else cell)
    return [part.strip(" '\"").casefold() for part in parts if part.strip()]


def possible_labels(corpus: Corpus) -> pd.Series:
    """Return each row's label or, for a row without one, every class that got a vote."""
    labels = corpus.table["label"]
    votes = _ballots(corpus).set_index("row")["label"]
    return pd.concat([labels[labels != ""], votes[(labels == "").to_numpy()[votes.index]]])


def _resolve_class_names(
    corpus: Corpus,
    ballots: pd.DataFrame,
    labels: Sequence | None,
    mapping: str | Mapping | None,
    spellings: Mapping[str, str],
) -> tuple[dict[str, str], set[str]]:
    """Return every class's new name, and the set of new names that are kept."""
    ballots = ballots.assign(label=ballots["label"].replace(spellings))
    winning = {spellings.get(name, name) for name in corpus.table["label"].unique()} - {""}
    classes = sorted(winning.union(ballots["label"].unique()))
    if corpus.vote.decides:
        winning.update(_winners(_tally(ballots), []).unique())
    else:
        choose_classes(sorted(winning), labels, None)  # refuses a class that no row can get
    chosen = choose_classes(classes, labels, mapping, minor=set(classes) - winning)
    selected = set(chosen.values())
    left_out = {name: f"{name} (left out)" if name in selected else name for name in classes}
    names = left_out | chosen | {"": ""}
    return {old: names[new] for old, new in spellings.items()} | names, selected


def _apply_majority_vote(corpus: Corpus, tally: pd.DataFrame, names: dict[str, str]) -> Corpus:
    current = {name: name for name in names.values() if name}
    if synonyms := find_synonyms(current):
        corpus = corpus.with_notes(
            f"Votes for {', '.join(synonyms)} are counted separately; dataset.mapping=common "
            "merges synonyms."
        )
    known = {old: new for old, new in names.items() if old} | current
    ties = [known[find_class(name, [*known], "class in dataset.ties")] for name in corpus.vote.ties]
    winners = _winners(tally, ties).reindex(corpus.table.index)
    advice = " dataset.ties=[CLASS,...] names the classes that win a tie."
    corpus = _note_unlabelled(corpus, winners == "", "whose votes are tied", advice)
    table = corpus.table.assign(label=winners.fillna(corpus.table["label"]).astype("str"))
    return replace(corpus, table=table, vote=replace(corpus.vote, ties=tuple(ties)))


def _apply_min_agreement(corpus: Corpus, tally: pd.DataFrame, selected: set[str]) -> Corpus:
    label, minimum = corpus.table["label"], corpus.vote.min_agreement
    for_label = tally["share"] * (tally["label"] == tally["row"].map(label))
    agreement = for_label.groupby(tally["row"]).sum().reindex(label.index)
    disputed = (agreement < minimum - _ROUNDING) & label.isin(selected)
    corpus = _note_unlabelled(
        corpus, disputed, f"on which under {100 * minimum:g}% of the votes agree"
    )
    return replace(corpus, table=corpus.table.assign(label=label.mask(disputed, "")))


def _note_unlabelled(corpus: Corpus, rows: pd.Series, cause: str, advice: str = "") -> Corpus:
    if not rows.any():
        return corpus
    action = "Gave no class to" if corpus.targets else "Left out"
    files = examples(corpus.table["file"][rows], 3)
    return corpus.with_notes(
        f"{action} {rows.sum()} of {len(rows)} row(s) {cause}: {files}.{advice}"
    )


def _share_columns(table: pd.DataFrame) -> list[str]:
    """Find the columns of vote shares. A user's column with such a name is text, not float."""
    return [name for name in table.select_dtypes(float) if name.startswith(SHARE)]


def _ballots(corpus: Corpus) -> pd.DataFrame:
    """Return the votes as `row`, `label` and `weight`, from judgements or else from shares."""
    table, judgements = corpus.table, corpus.judgements
    shares = table[_share_columns(table)]
    rows, columns = np.nonzero(shares.to_numpy(float) > 0)
    classes = pd.array([name.removeprefix(SHARE) for name in shares], dtype="str")
    weights = shares.to_numpy(float)[rows, columns]
    ballots = pd.DataFrame({"row": rows, "label": classes[columns], "weight": weights})
    if judgements is None or "label" not in judgements:
        return ballots
    votes = judgements.loc[judgements["label"].fillna("") != "", ["item", "label"]]
    votes = votes.merge(table[["item"]].assign(row=np.arange(len(table))), on="item")
    single = votes[["row", "label"]].assign(weight=1.0)
    return pd.concat([single, ballots[~ballots["row"].isin(single["row"])]], ignore_index=True)


def _tally(ballots: pd.DataFrame) -> pd.DataFrame:
    tally = ballots.groupby(["row", "label"], as_index=False)["weight"].sum()
    return tally.assign(share=tally["weight"] / tally.groupby("row")["weight"].transform("sum"))


def _winners(tally: pd.DataFrame, ties: list[str]) -> pd.Series:
    """Return each row's class with the most votes, or "" for a tie that `ties` does not break."""
    leaders = tally[np.isclose(tally["share"], tally.groupby("row")["share"].transform("max"))]
    rank = leaders["label"].map({name: ties.index(name) for name in ties}).fillna(len(ties))
    best = leaders[rank == rank.groupby(leaders["row"]).transform("min")]
    tied = best["row"].duplicated(keep=False)
    return best.assign(label=best["label"].mask(tied, "")).groupby("row")["label"].first()


def _vote_shares(tally: pd.DataFrame, label: pd.Series, classes: list[str]) -> pd.DataFrame:
    """Normalise each row's votes for `classes` to sum to 1. Without votes, its label gets 1."""
    names = pd.Index(classes)
    votes = tally[tally["label"].isin(classes)]
    weights = np.zeros((len(label), len(classes)))
    weights[votes["row"], names.get_indexer(votes["label"])] = votes["weight"]
    label_columns = names.get_indexer(label)
    unvoted = np.flatnonzero((weights.sum(axis=1) == 0) & (label_columns >= 0))
    weights[unvoted, label_columns[unvoted]] = 1
    shares = pd.DataFrame(weights, label.index, SHARE + names)
    return shares.div(shares.sum(axis=1), axis=0)
