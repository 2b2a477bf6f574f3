"""Annotations in any shape become a row per utterance, and a row per judgement beside it."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from emolab._runtime import large
from emolab.corpora.annotations.columns import OWN_COLUMNS, SHARE, Claims
from emolab.corpora.annotations.ratings import numbers_in, without_missing
from emolab.corpora.cells import (
    as_text,
    first_place,
    merge_spellings,
    one_spelling,
    segment_times,
    tidy,
)
from emolab.corpora.corpus import Corpus
from emolab.errors import UserError

# As R, pandas and people write that a rater gave no class. "None" may well be a class.
_NO_VOTE = ("na", "n/a", "nan", "#n/a", "null", "-", "?", ".")
# Intersection over union. Sliding windows, which different raters may get, overlap by less.
_SAME_REGION = 0.7


def judged(
    corpus: Corpus,
    claims: Claims,
    cells: pd.DataFrame,
    ratings: dict[str, pd.DataFrame],
    missing: Sequence[str],
) -> tuple[Corpus, bool]:
    """The corpus with mean ratings and judgements; and whether votes are to decide its labels.

    `cells` are the claimed columns, and `ratings` each target's numbers, row for row.
    """
    table = corpus.table.assign(**{name: own.mean(axis=1) for name, own in ratings.items()})
    if corpus.judgements is None and "rater" in table:
        table, notes = _with_regions_aligned(table)
        corpus, items = corpus.with_notes(*notes), _items(table)
        if items.duplicated().any():
            if claims.raters or claims.votes:
                raise UserError(
                    f"{corpus.name} has a row per rating, so its votes are read from one column. "
                    "Name that with dataset.columns.label=NAME, not dataset.raters or votes."
                )
            return _from_rows(replace(corpus, table=_with_items(table, items)), missing)
    if not (claims.raters or claims.votes or any(own.shape[1] > 1 for own in ratings.values())):
        return replace(corpus, table=table), False

    if corpus.judgements is None:
        table = _with_items(table, _items(table, each_row=True))
    parts = [
        _long(table["item"], own, name).dropna()
        for name, own in ratings.items()
        if own.shape[1] > 1
    ]
    if claims.raters:
        votes = _long(table["item"], cells[claims.raters], "label")
        labels, notes = _as_votes(cells, claims.raters, missing)
        parts.append(votes.assign(label=labels.array).dropna())
        corpus = corpus.with_notes(*notes)
    if claims.votes:
        counts = counts_in(cells, claims.votes, missing)
        if are_shares(counts):
            shares = counts.add_prefix(SHARE)
            table = table.assign(**{name: shares[name] for name in shares})
            corpus = corpus.with_notes(
                "Read dataset.votes as shares, which hide the single raters."
            )
        else:
            parts.append(single_votes(table["item"], counts))
    voted = bool(claims.raters or claims.votes)
    if voted and (table["label"] != "").any():
        table = table.assign(label_original=table["label"], label="")
    if corpus.judgements is not None:
        parts.insert(0, corpus.judgements.drop(columns=["label"] * voted, errors="ignore"))
    judgements = _one_per_rater(pd.concat(parts)) if parts else None
    return replace(corpus, table=table, judgements=judgements), voted


def _items(table: pd.DataFrame, *, each_row: bool = False) -> pd.Series:
    """A number for each utterance, which does not depend on the order of the rows."""
    start, end = segment_times(table)
    identity = table.filter(["corpus", "file", "channel"]).assign(start=start, end=end)
    numbers = identity.groupby(list(identity), dropna=False).ngroup()
    return (numbers.rank(method="first") if each_row else numbers + 1).astype(int).astype("str")


def _with_regions_aligned(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Regions that different raters drew around the same speech get their median times."""
    start, end = segment_times(table)
    spans = table.filter(["corpus", "file", "channel"]).assign(start=start, end=end)
    spans = spans.reset_index(drop=True).dropna(subset="end")
    raters, regions = table["rater"].to_numpy(), list[list[int]]()
    last: list[tuple[tuple, set[str], list[int]]] = []
    for span, own in sorted(spans.groupby(list(spans)).indices.items()):
        rows, (*source, begins, ends) = spans.index[own].tolist(), span
        last = [
            region for region in last if list(region[0][:-2]) == source and region[0][-1] > begins
        ]
        for (*_, a, b), drawn_by, members in last:
            shared = (min(b, ends) - begins) / (max(b, ends) - a)
            if shared >= _SAME_REGION and drawn_by.isdisjoint(raters[rows]):
                drawn_by.update(raters[rows])
                members += rows
                break
        else:
            last.append((span, set(raters[rows]), rows))
            regions.append(rows)
    merged = [rows for rows in regions if np.ptp(start[rows]) or np.ptp(end[rows])]
    if not merged:
        return table, []
    for rows in merged:
        start[rows], end[rows] = np.median(start[rows]), np.median(end[rows])
    note = (
        f"Merged regions of different raters that overlap by {_SAME_REGION:.0%} or more into "
        f"{len(merged)} utterance(s), with their median times."
    )
    start_text, end_text = (as_text(pd.Series(times)).array for times in (start, end))
    return table.assign(start=start_text, end=end_text), [note]


def _with_items(table: pd.DataFrame, items: pd.Series) -> pd.DataFrame:
    return table.rename(columns={"item": "item_original"}).assign(item=items)


def _from_rows(corpus: Corpus, missing: Sequence[str]) -> tuple[Corpus, bool]:
    """A row per rating."""
    table, targets = corpus.table, list(corpus.targets)
    labels, notes = _as_votes(table, ["label"], missing)
    given = table[["item", *targets]].assign(rater=tidy(table["rater"]), label=labels.array)
    answered = given[["label", *targets]].notna().any(axis=1)
    if (nameless := answered & (given["rater"] == "")).any():
        raise UserError(f"The rater is blank at {first_place(table, nameless)}. Fill it in.")
    given = given[answered].assign(rater=merge_spellings(given["rater"][answered])[0])
    repeats = max(
        given.dropna(subset=column).duplicated(["item", "rater"]).sum()
        for column in ("label", *targets)
    )
    if repeats:
        notes.append(f"A rater judged an utterance again {repeats} time(s); the last counts.")

    first = ~table["item"].duplicated().to_numpy()
    if corpus.features is not None:
        _refuse_differing_features(corpus.features, table["item"])
    others = [name for name in table if name not in {*OWN_COLUMNS, *targets}]
    varying = [name for name in others if _differs(table[name], table["item"]).any()]
    utterances = table[first].drop(columns=["rater", *varying])
    if (
        "sex" in table
        and _differs(table["sex"].str.lower().replace("", np.nan), table["item"]).any()
    ):
        notes.append("Left the sex unused, as it differs between raters' rows for one utterance.")
        utterances = utterances.drop(columns="sex")
    for column in utterances.filter(["speaker", "fold", "sex"]):
        utterances[column] = _the_one_value(table, column, utterances["item"])
    # Beside ratings, a label that is the same for every rater is the acted class, not a vote.
    voted = labels.notna().any() and (
        not targets or given.groupby("item")["label"].nunique().max() > 1
    )
    acted = utterances["item"].map(labels.groupby(table["item"].array).first()).fillna("")
    judgements = _one_per_rater(given if voted else given.drop(columns="label"))
    means = judgements.groupby("item")[targets].mean()
    utterances = utterances.assign(
        label="" if voted else acted, **{n: utterances["item"].map(means[n]) for n in targets}
    )
    corpus = replace(corpus.take(first), table=utterances, judgements=judgements)
    return corpus.with_notes(*notes), bool(voted)


def _the_one_value(table: pd.DataFrame, column: str, items: pd.Series) -> pd.Series:
    """What the rows of each item say about the utterance itself. It may stand on just one."""
    values = table[column].mask(table[column] == "")
    if (differs := _differs(values.str.casefold(), table["item"])).any():
        raise UserError(
            f"The {column} at {first_place(table, differs)} differs from that on another rater's "
            f"row for the same utterance. Correct it, or set dataset.columns.{column}=false."
        )
    return items.map(values.groupby(table["item"].array).first()).fillna("").astype("str")


def _refuse_differing_features(features: pd.DataFrame, items: pd.Series) -> None:
    codes = items.factorize()[0]
    own_first = np.unique(codes, return_index=True)[1][codes]
    values = features.to_numpy()
    for rows in large.by_rows(values.shape):
        own, first = values[rows], values[own_first[rows]]
        for name in features.columns[((own != first) & ~(np.isnan(own) & np.isnan(first))).any(0)]:
            raise UserError(
                f"The column {name} differs between the raters' rows for one utterance, so it "
                f"does not measure the audio. Leave it out with dataset.ignore=[{name}]."
            )


def _differs(values: pd.Series, items: pd.Series) -> pd.Series:
    return values.notna() & (values != values.groupby(items.array).transform("first"))


def _as_votes(
    table: pd.DataFrame, columns: list[str], missing: Sequence[str]
) -> tuple[pd.Series, list[str]]:
    """The columns one after the other, in one spelling, and NaN where there is no vote."""
    votes, placeholders = [], set()
    for column in columns:
        labels = without_missing(tidy(table[column]), missing)
        blank = labels.str.casefold().isin(_NO_VOTE)
        placeholders.update(labels[blank].unique())
        votes.append(labels.mask(blank, ""))
        one_spelling(table.assign(**{column: votes[-1]}), column)  # names a failed formula's line
    labels, notes = one_spelling(pd.concat(votes, ignore_index=True).to_frame("label"), "label")
    if placeholders:
        notes.append(f"Took as no vote: {', '.join(sorted(placeholders))}.")
    return labels.mask(labels == ""), notes


def _long(items: pd.Series, wide: pd.DataFrame, name: str) -> pd.DataFrame:
    """A column per rater as item, rater and `name`, one rater after the other."""
    return pd.concat(
        pd.DataFrame({"item": items.array, "rater": rater, name: wide[column].array})
        for column, rater in zip(wide, _rater_names(list(wide)), strict=True)
    )


def _rater_names(columns: list[str]) -> list[str]:
    """What tells the columns apart, so that r1_arousal and r1_class are one rater."""
    words = [re.split(r"[\W_]+", column) for column in columns]
    shared = set.intersection(*map(set, words))
    names = ["_".join(word for word in own if word not in shared) for own in words]
    return names if all(names) and len(set(names)) == len(names) else columns


def _one_per_rater(judgements: pd.DataFrame) -> pd.DataFrame:
    merged = judgements.groupby(["item", "rater"], as_index=False).last()
    return merged.fillna({"label": ""})


# Larger numbers under dataset.votes are weights, not a count of listeners.
_MOST_VOTES = 1000


def counts_in(cells: pd.DataFrame, classes: list[str], missing: Sequence[str]) -> pd.DataFrame:
    cells = cells.assign(**{name: cells[name].str.rstrip("% ") for name in classes})
    counts = numbers_in(cells, classes, missing).fillna(0.0)
    if (negative := (counts < 0).any(axis=1)).any():
        lowest = counts[negative].iloc[0].min()
        raise UserError(
            f"There are {lowest:g} votes at {first_place(cells, negative)}. Correct it, or take "
            f"it as blank with dataset.missing=[{lowest:g}]."
        )
    return counts


def are_shares(counts: pd.DataFrame) -> bool:
    totals = counts.sum(axis=1)
    rounded_percent = ((totals[totals > 0] - 100).abs() <= counts.shape[1] / 2).all()
    return bool((counts % 1).any(axis=None) or rounded_percent or totals.max() > _MOST_VOTES)


def single_votes(items: pd.Series, counts: pd.DataFrame) -> pd.DataFrame:
    """Counts hide who voted, so an item's raters are just numbered."""
    rows, columns = np.nonzero(counts.to_numpy())
    times = counts.to_numpy(int)[rows, columns]
    rows, columns = np.repeat(rows, times), np.repeat(columns, times)
    numbers = pd.Series(np.arange(len(rows)) - np.searchsorted(rows, rows) + 1).astype("str")
    return pd.DataFrame(
        {"item": items.array[rows], "rater": "vote " + numbers, "label": counts.columns[columns]}
    )
