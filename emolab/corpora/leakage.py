"""Detecting label leakage: columns of a feature table that are derived from the targets.

The targets are all of the corpus's annotations: labels, votes and ratings, both those of individual
raters and their consensus. The checks use the values, because such a column may have any name.
"""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from emolab._runtime import large
from emolab.blocks import Blocks
from emolab.corpora.annotations.ratings import MISSING_CODES, find_missing_codes
from emolab.corpora.annotations.scales import likely_scale
from emolab.corpora.cells import examples, parse_numbers
from emolab.corpora.classes import COMMON
from emolab.corpora.columns.features import MIN_ROWS, constant_within
from emolab.corpora.corpus import Corpus
from emolab.corpora.headers import MAX_RATERS, find_families, normalize_name, split_words
from emolab.corpora.labelling import votes_by_class
from emolab.errors import UserError

_SAMPLED_ROWS = 300
# With fewer rows, a real feature may follow a target by chance.
_MIN_ROWS_FOR_STATISTICS = 20
# The fraction of a target's variance that an exact formula may leave unexplained due to rounding.
_ROUNDING = 1e-3
# No single acoustic feature explains this fraction of the variance of listeners' ratings.
_NEAR_COPY = 0.95
# The chi-squared statistic that an unrelated column exceeds with a probability of 0.001.
_CHI2_CRITICAL = 11
# Listeners choose among about this many classes or points of a scale, at most.
_MAX_OPTIONS = 12
# The mean of ten ratings from 1 to 5 has this many steps.
_MAX_STEPS = 40
_SCORE_WORDS = "p|prob|probability|score|share|mean|is|logit"  # no digits: F0 is not the class F
_COUNT_WORDS = {"n", "num", "number", "count", "counts"}


def drop_leaking_features(
    corpus: Corpus, features: pd.DataFrame, keep: Collection[str], missing: Sequence[str]
) -> Corpus:
    """Leave out the leaking columns that are not in `keep`, with a note. Ask about unclear ones."""
    leaking, reasons = pd.Index([]), []
    if len(features) >= MIN_ROWS:
        leaks, unclear = _find_leaks(corpus, features.to_numpy(), features.columns, keep, missing)
        for reason, mask in leaks.items():
            if len(names := features.columns[mask].difference([*keep, *leaking], sort=False)):
                leaking = leaking.append(names)
                reasons.append(f"{examples(names, 10)} ({reason})")
        if len(names := features.columns[unclear].difference([*keep, *leaking], sort=False)):
            listed = ",".join(names)
            raise UserError(
                f"The column(s) {examples(names, 10)} could be features or listeners' answers: "
                "they, or columns with similar names, follow the target closely. If they were "
                f"measured from the audio, set 'dataset.keep=[{listed}]'; if not, set "
                f"'dataset.ignore=[{listed}]'."
            )
    note = f"{features.shape[1] - len(leaking)} feature(s)."
    if reasons:
        note += f" Left out as leakage, unless dataset.keep names them: {'; '.join(reasons)}."
    if len(leaking) == features.shape[1]:
        raise UserError(f"The table has {note}")
    remaining = large.take(features, columns=~features.columns.isin(leaking))
    return replace(corpus, features=remaining).with_notes(note)


def _find_leaks(
    corpus: Corpus,
    values: np.ndarray,
    names: pd.Index,
    keep: Collection[str],
    missing: Sequence[str],
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return masks of the leaking columns, keyed by the reason, and a mask of unclear columns."""
    table, votes = corpus.table.reset_index(drop=True), votes_by_class(corpus)
    classes = _class_targets(table, votes)
    # A random sample, because evenly spaced rows may all be of one class.
    rows = np.sort(np.random.default_rng(0).permutation(len(values))[:_SAMPLED_ROWS])
    X = _take_rows(values, rows)
    labels = [column.iloc[rows].reset_index(drop=True) for column in classes]
    ratings = [table[name].to_numpy()[rows] for name in corpus.targets]
    shares = votes.div(votes.sum(axis=1), axis=0)
    numbers = [*ratings, *votes.to_numpy()[rows].T, *shares.to_numpy()[rows].T]
    numbers += _individual_ratings(corpus, table.iloc[rows])
    groupings = [table[name] for name in table.filter(["speaker", "corpus", "sex"])]
    groupings = [pd.Series("", table.index), *(g for g in groupings if g.nunique() > 1)]

    def union(masks: Iterable[np.ndarray]) -> np.ndarray:
        return np.any([np.zeros(len(names), dtype=bool), *masks], axis=0)

    # A count, such as n_pauses, has the coarse values of an answer but is a feature.
    is_count = np.array([not _COUNT_WORDS.isdisjoint(split_words(name)) for name in names])
    # A code for "no answer" hides a rater's column, but the same number may be a real value.
    answered = _blank_missing_codes(X, missing)
    views = [X] if np.array_equal(X, answered, equal_nan=True) else [X, answered]
    answers = union(
        [_are_class_codes(V, y, 1) for V in views for y in labels]
        + [_are_on_scale(V, y) for V in views for y in ratings]
    )
    leaks = {
        "constant within each class": union(
            _constant_within_classes(values, y, groups) for y in classes for groups in groupings
        ),
        "a copy of the ratings or votes": union(
            _are_monotone_in(V, y) for V in views for y in numbers
        ),
        "what the ratings are computed from": union(
            _are_terms_of(V, y) | _have_median(V, y) for V in views for y in ratings
        ),
        "nearly a copy of the ratings": union(
            _are_near_copies(values, table[target], groups)
            for target in corpus.targets
            for groups in groupings
        ),
        "a rater's answers, by their values": answers & ~is_count,
        "scores of the classes": union(
            _are_named_scores(V, names, y) | _have_argmax(V, y) for V in views for y in labels
        ),
    }
    leaking = union(leaks.values()) & ~names.isin(keep)
    unclear = _could_be_answers(answered, labels, ratings) & ~is_count
    unclear |= union(_are_cut_into_classes(answered, y) for y in labels)
    suspects = leaking | (unclear & ~names.isin(keep))
    return leaks, unclear | _in_suspect_families(answered, names, suspects, labels)


def _blank_missing_codes(X: np.ndarray, missing: Sequence[str]) -> np.ndarray:
    """Blank `dataset.missing`, and the usual codes that lie apart from a column's other values."""
    X = np.where(np.isin(X, parse_numbers(pd.Series(missing, dtype="str"))[0]), np.nan, X)
    for column in (X[:, n] for n in np.flatnonzero(np.isin(X, [*MISSING_CODES, 8]).any(axis=0))):
        column[np.isin(column, find_missing_codes(column))] = np.nan
    return X


def _grid_step(X: np.ndarray) -> np.ndarray:
    """Return the spacing of each column that takes a few evenly spaced values, and else NaN."""
    low = np.fmin.reduce(X)
    span, gaps = np.fmax.reduce(X) - low, np.diff(np.sort(X, axis=0), axis=0)
    gaps[~(gaps > 1e-6 * span)] = np.nan
    n_steps = (span / np.fmin.reduce(gaps)).round()
    steps = (X - low) / (span / n_steps)
    is_grid = (n_steps <= _MAX_STEPS) & ~(np.abs(steps - steps.round()) > 0.1).any(axis=0)
    is_grid &= 3 * np.isfinite(gaps).sum(axis=0) < np.isfinite(X).sum(axis=0)
    return np.where(is_grid, span / n_steps, np.nan)


def _could_be_answers(
    X: np.ndarray, labels: list[pd.Series], ratings: list[np.ndarray]
) -> np.ndarray:
    """Find columns that resemble listeners' answers, but that a measurement could resemble too."""
    found = np.zeros(X.shape[1], dtype=bool)
    if len(X) < _MIN_ROWS_FOR_STATISTICS:
        return found
    # Undo any linear rescaling of answers. Steps such as 1 and 0.01 come from rounding instead.
    step = _grid_step(X)
    steps = ((X - np.fmin.reduce(X)) / step).round()
    is_rounded = np.isclose(step[:, None], 0.1 ** np.arange(7), rtol=1e-3, atol=0).any(axis=1)
    is_rescaled = (np.fmax.reduce(steps) <= _MAX_OPTIONS) & ~is_rounded
    X = np.where(is_rescaled, steps, X)

    is_candidate = is_rescaled | _are_coarse_at_edges(X)
    candidates = pd.DataFrame(X[:, is_candidate])
    for y in labels:
        found |= _are_class_codes(X, y, _MAX_OPTIONS - y.nunique())
        if is_rescaled.sum() >= y.nunique():
            found[is_rescaled] |= _have_argmax(X[:, is_rescaled], y)
        if len(X) >= 4 * y.nunique():
            within = candidates - candidates.groupby(y).transform("mean")
            found[is_candidate] |= (within.var() < candidates.var() / 2).to_numpy()
    for rating in ratings:
        found[is_candidate] |= _correlate_above(X[:, is_candidate], rating, 0.5)
        # Ratios and min-max scaled features fit a scale that ends at 1, as a slider does.
        ends = np.fmin.reduce(rating), np.fmax.reduce(rating)
        if likely_scale(*ends)[1] == 1 and not _is_min_max_scaled(X):
            found |= _agree_within_scale(X, rating)
    return found


def _is_min_max_scaled(X: np.ndarray) -> bool:
    """Whether most columns lie within -1 and 1, so that it says nothing about one of them."""
    return bool((np.fmax.reduce(np.abs(X)) <= 1 + 1e-6).mean() > 0.5)


def _are_cut_into_classes(X: np.ndarray, labels: pd.Series) -> np.ndarray:
    """Find columns of which the classes are adjacent intervals, as after a median split.

    A real feature may separate the classes too, but its values thin out between them.
    """
    found, step = np.zeros(X.shape[1], dtype=bool), np.nan_to_num(_grid_step(X))
    parts = [X[rows] for rows in labels.groupby(labels).indices.values()]
    if len(parts) < 2:
        return found
    lows = np.sort([np.fmin.reduce(part) for part in parts], axis=0)
    highs = np.sort([np.fmax.reduce(part) for part in parts], axis=0)
    separates = (highs[:-1] < lows[1:]).all(axis=0)
    for position in np.flatnonzero(separates):
        columns = (part[:, position] for part in parts)
        intervals = sorted((np.sort(c[np.isfinite(c)]) for c in columns), key=lambda c: c[0])
        for below, above in itertools.pairwise(intervals):
            if (n := min(len(below), len(above)) // 5) >= 6:
                # Three ranges with equally many rows: across the boundary, and on either side.
                across = above[n - 1] - below[-n]
                beside = min(below[-n] - below[-3 * n], above[3 * n - 1] - above[n - 1])
                found[position] |= across < 1.6 * max(beside, step[position])
    # If most of the separating columns leave a gap, the classes are just easy.
    return found & (2 * found.sum() >= separates.sum())


def _in_suspect_families(
    X: np.ndarray, names: pd.Index, suspects: np.ndarray, labels: list[pd.Series]
) -> np.ndarray:
    """Judge columns with similar names together, like j1 to j3 or the shares of all options."""
    found, is_grid = np.zeros(len(names), dtype=bool), np.isfinite(_grid_step(X))
    for family in find_families(names):
        n_suspects, is_coarse = suspects[family].sum(), is_grid[family].all()
        if (n_suspects and is_coarse) or n_suspects > len(family) / 2:
            found[family] = True
        elif len(family) > 2 and len(X) >= _MIN_ROWS_FOR_STATISTICS:
            scores = np.nan_to_num(X[:, family])
            totals = scores.sum(axis=1)
            are_shares = np.ptp(totals) < 0.05 * totals.mean() and totals.std() < scores.std() / 9
            # The shares of energy in a few bands may tell two classes apart.
            for y in labels:
                if are_shares and (is_coarse or y.nunique() > 2) and len(X) >= 4 * y.nunique():
                    found[family] |= _codes_agree(pd.Series(scores.argmax(axis=1)), y, MAX_RATERS)
    return found


def _take_rows(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    X = np.array(Blocks.of(values)[rows], float)
    X[np.isinf(X)] = np.nan
    return X


def _class_targets(table: pd.DataFrame, votes: pd.DataFrame) -> list[pd.Series]:
    """Return the label, the majority vote and the acted class, as far as the corpus has them."""
    is_tied = votes.eq(votes.max(axis=1), axis=0).sum(axis=1) != 1
    majority = votes.idxmax(axis=1).mask(is_tied) if votes.size else np.nan
    classes = pd.DataFrame({"label": table["label"], "vote": majority})
    classes["acted"] = table.get("label_original", np.nan)
    classes = classes.replace("", np.nan).dropna(axis=1, how="all")
    return [classes[name] for name in classes]


def _individual_ratings(corpus: Corpus, rows: pd.DataFrame) -> list[np.ndarray]:
    """Return the ratings of each rater who judged at least a quarter of the rows."""
    if corpus.judgements is None:
        return []
    judgements = corpus.judgements[corpus.judgements["item"].isin(rows["item"])]
    judgements = judgements[judgements.groupby("rater")["item"].transform("size") >= len(rows) / 4]
    tables = (
        judgements.pivot(index="item", columns="rater", values=target).reindex(rows["item"])
        for target in corpus.targets
        if target in judgements
    )
    return [column for table in tables for column in table.to_numpy(float).T]


def _constant_within_classes(
    values: np.ndarray, labels: pd.Series, groups: pd.Series
) -> np.ndarray:
    """Find class codes, including those that were normalised within groups such as speakers."""
    found = constant_within(values, groups + ":" + labels.astype("str").where(labels.notna()))
    # If most columns are constant, each group and class is one utterance on several rows.
    return found & (groups.nunique() == 1 or found.mean() < 0.5)


def _are_monotone_in(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Find columns that only rise or only fall with `y`: scaled, rounded or binned copies."""
    order = np.argsort(y.round(9), kind="stable")[: np.isfinite(y).sum()]
    if len(order) < _MIN_ROWS_FOR_STATISTICS:
        return np.zeros(X.shape[1], dtype=bool)
    X = X[order]
    low, high = np.fmin.accumulate(X), np.fmax.accumulate(X)
    margin = 1e-6 * (high[-1] - low[-1])
    is_monotone = ~(high - margin > X).any(axis=0) | ~(low + margin < X).any(axis=0)
    # A nearly constant column can be in order by chance.
    n_varying = np.minimum((low[-1] < X).sum(axis=0), (high[-1] > X).sum(axis=0))
    enough = (np.isfinite(X).sum(axis=0) >= _MIN_ROWS_FOR_STATISTICS / 2) & (n_varying >= 5)
    return is_monotone & enough & (len(np.unique(y[order])) > 1)


def _rounding_tolerance(y: np.ndarray) -> float:
    """Return the fraction of the variance of `y` that an exact formula may leave unexplained."""
    has_one_decimal = np.allclose(y, y.round(1)) and (y % 1).any()
    # Rounding to one decimal adds a variance of 0.1² / 12. This allows twice as much.
    return _ROUNDING + has_one_decimal * 0.1**2 / 6 / max(y.var(), 0.2)


def _are_terms_of(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Find a few columns of which `y` is exactly a weighted sum, by forward selection."""
    X, y = X[np.isfinite(y)], y[np.isfinite(y)]
    found = np.zeros(X.shape[1], dtype=bool)
    if len(y) < MIN_ROWS or not np.ptp(y):
        return found
    tolerance = _rounding_tolerance(y)
    # The mean over the raters who answered does not change if the blanks are filled with it.
    X = np.where(np.isnan(X), y[:, None], X) * (np.isfinite(X).mean(axis=0) > 1 / 3)
    X, y = X - X.mean(axis=0), (y - y.mean()) / np.linalg.norm(y - y.mean())
    X /= np.linalg.norm(X, axis=0) + 1e-300
    chosen, residual, unexplained = list[int](), y, np.ones(X.shape[1])
    for _ in range(min(MAX_RATERS + 8, len(y) // 5)):
        gains = (residual @ X) ** 2 / np.maximum(unexplained, 1e-9)
        chosen.append(int(gains.argmax()))
        basis = np.linalg.qr(X[:, chosen]).Q
        unexplained -= (basis[:, -1] @ X) ** 2
        residual = y - basis @ (basis.T @ y)
        if residual @ residual < tolerance:
            # A real feature that was selected on the way ends up with no weight.
            found[chosen] = np.abs(np.linalg.lstsq(X[:, chosen], y)[0]) > 0.5 / MAX_RATERS
            break
    return found


def _have_median(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Find a few columns whose median is exactly `y`, by backward elimination."""
    X, y = X[np.isfinite(y)], y[np.isfinite(y)]
    found = np.zeros(X.shape[1], dtype=bool)
    if len(y) < _MIN_ROWS_FOR_STATISTICS or not np.ptp(y):
        return found
    concordance = _concordance(X, y)
    chosen = [c for c in np.argsort(-concordance)[:MAX_RATERS] if concordance[c] > 0.25]
    # The median does not change either if the blanks are filled with it.
    X = np.where(np.isnan(X), y[:, None], X)

    def error(columns: list[int]) -> float:
        return np.mean((np.median(X[:, columns], axis=1) - y) ** 2) / y.var()

    while len(chosen) >= 3:
        if error(chosen) < _rounding_tolerance(y):
            found[chosen] = True
            break
        chosen = min(([c for c in chosen if c != dropped] for dropped in chosen), key=error)
    return found


def _concordance(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return each column's concordance (CCC) with `y`, or 0 if they share too few rows."""
    known = np.isfinite(X) & np.isfinite(y)[:, None]
    counts = np.maximum(known.sum(axis=0), 1)
    a, b = np.where(known, X, 0), np.where(known, y[:, None], 0)
    covariance = (a * b).sum(axis=0) / counts - a.sum(axis=0) * b.sum(axis=0) / counts**2
    spread = 2 * covariance + ((a - b) ** 2).sum(axis=0) / counts
    is_defined = (counts >= _MIN_ROWS_FOR_STATISTICS / 2) & (spread > 0)
    return np.divide(2 * covariance, spread, out=np.zeros(len(spread)), where=is_defined)


def _are_near_copies(values: np.ndarray, target: pd.Series, groups: pd.Series) -> np.ndarray:
    """Find columns that almost determine a rating within each group, like z-scores by speaker."""
    # Sample whole groups, up to a size, because a random sample may hold one row per speaker.
    shuffled = groups[target.notna()].sample(frac=1, random_state=0)
    group_size = max(_SAMPLED_ROWS // max(shuffled.nunique(), 1), 15)
    shuffled = shuffled.groupby(shuffled).head(group_size)
    shuffled = shuffled[shuffled.duplicated(keep=False)]
    order = np.argsort(shuffled.factorize()[0], kind="stable")
    rows = np.sort(shuffled.index[order[:_SAMPLED_ROWS]])
    if not len(rows):
        return np.zeros(values.shape[1], dtype=bool)
    X, y, members = _take_rows(values, rows), target.to_numpy()[rows], groups.to_numpy()[rows]

    explained, degrees_of_freedom = np.zeros(X.shape[1]), np.zeros(X.shape[1])
    for group in np.unique(members):
        in_group = members == group
        weights = np.maximum(np.isfinite(X[in_group]).sum(axis=0) - 2, 0) * bool(
            np.ptp(y[in_group])
        )
        explained += weights * _squared_correlation(X[in_group], y[in_group])
        degrees_of_freedom += weights
    is_reliable = degrees_of_freedom >= _MIN_ROWS_FOR_STATISTICS
    return is_reliable & (explained >= _NEAR_COPY * degrees_of_freedom)


def _squared_correlation(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return each column's r² with `y` over the rows that both have, or 0 if it is undefined."""
    known = np.isfinite(X) & np.isfinite(y)[:, None]
    counts = np.maximum(known.sum(axis=0), 1)
    a, b = np.where(known, X, 0), np.where(known, y[:, None], 0)
    a, b = (a - a.sum(axis=0) / counts) * known, (b - b.sum(axis=0) / counts) * known
    spread = (a**2).sum(axis=0) * (b**2).sum(axis=0)
    return np.divide((a * b).sum(axis=0) ** 2, spread, out=np.zeros(len(spread)), where=spread > 0)


def _correlate_above(X: np.ndarray, y: np.ndarray, minimum: float) -> np.ndarray:
    """Find columns whose r² with `y` is above `minimum`, and significant."""
    counts = (np.isfinite(X) & np.isfinite(y)[:, None]).sum(axis=0)
    return _squared_correlation(X, y) > np.maximum(minimum, _CHI2_CRITICAL / np.maximum(counts, 1))


def _are_small_integers(X: np.ndarray) -> np.ndarray:
    low, high = np.fmin.reduce(X), np.fmax.reduce(X)
    return ~(X % 1 > 0).any(axis=0) & (low >= -100) & (high <= 100) & (low < high)


def _is_coarse(column: np.ndarray) -> bool:
    """Whether the values could be means of a few integers, or have at most two decimals."""
    multiples = column[np.isfinite(column), None] * np.r_[7:MAX_RATERS, 100]
    return bool((np.abs(multiples - multiples.round()) < 2e-3).any(axis=1).all())


def _are_on_scale(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Find columns that span the scale of `y` and agree with it, like a rater or a second panel."""
    if len(X) < _MIN_ROWS_FOR_STATISTICS or np.isnan(y).all():
        return np.zeros(X.shape[1], dtype=bool)
    low, high = np.fmin.reduce(X), np.fmax.reduce(X)
    lowest, highest = np.nanmin(y), np.nanmax(y)
    gap = abs(low - np.floor(lowest)) + abs(high - np.ceil(highest))
    spans_scale = gap <= (np.ceil(highest) - np.floor(lowest)) / 4
    integers = _are_small_integers(X) & spans_scale & _correlate_above(X, y, 0.25)

    fractions = _agree_within_scale(X, y)
    floor, ceiling = likely_scale(lowest, highest)
    if floor < -1:  # any standardised feature fits a scale such as -5 to 5
        fractions[fractions] = [_is_coarse(column) for column in X[:, fractions].T]
    return integers | (fractions & (ceiling != 1))


def _agree_within_scale(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Find means and sliders. Unlike a noisy measurement, they never leave the scale."""
    low, high = np.fmin.reduce(X), np.fmax.reduce(X)
    lowest, highest = np.nanmin(y), np.nanmax(y)
    floor, ceiling = likely_scale(lowest, highest)
    fits = (floor <= low) & (high <= ceiling) & (high - low >= 0.75 * (highest - lowest))
    return fits & (_concordance(X, y) > 0.6) & _correlate_above(X, y, 0)


def _are_class_codes(X: np.ndarray, labels: pd.Series, n_other: int) -> np.ndarray:
    """Find columns of integers that agree with the labels like a rater's coded answers."""
    found = np.zeros(X.shape[1], dtype=bool)
    if len(X) >= max(_MIN_ROWS_FOR_STATISTICS, 4 * labels.nunique()):
        for position in np.flatnonzero(_are_small_integers(X)):
            found[position] = _codes_agree(pd.Series(X[:, position]), labels, n_other)
    return found


def _codes_agree(codes: pd.Series, labels: pd.Series, n_other: int) -> bool:
    """Whether each class has its own code, with a significant Cohen's kappa above 0.4.

    Up to `n_other` codes may be options that are not among the classes.
    """
    if not 1 < labels.nunique() <= codes.nunique() <= labels.nunique() + n_other:
        return False
    counts = pd.crosstab(labels, codes).to_numpy()
    shares = counts / max(counts.sum(), 1)
    if not counts.size or len(set(modes := shares.argmax(axis=1))) < len(modes):
        return False
    chance = shares.sum(axis=1) @ shares.sum(axis=0)[modes]
    min_kappa = max(0.4, (_CHI2_CRITICAL / counts.sum() / max(len(modes) - 1, 1)) ** 0.5)
    return bool(shares.max(axis=1).sum() - chance > min_kappa * (1 - chance))


def _are_coarse_at_edges(X: np.ndarray) -> np.ndarray:
    """Find columns of small, coarse values before or after the features."""
    width = X.shape[1]
    edges: list[int] = []
    for order in (range(width), reversed(range(width))):
        edges += itertools.takewhile(lambda position: _is_coarse(X[:, position]), order)
    if len(edges) > width:  # then every column is coarse
        return np.zeros(width, dtype=bool)
    is_short_scale = (np.fmin.reduce(X) >= -5) & (np.fmax.reduce(X) <= 10)
    return np.isin(np.arange(width), edges) & (_are_small_integers(X) | is_short_scale)


def _are_named_scores(X: np.ndarray, names: pd.Index, labels: pd.Series) -> np.ndarray:
    """Find columns that are named after a class, like p_anger, and are clearly higher in it."""
    classes = {normalize_name(name): name for name in labels.dropna().unique()}
    alternatives = "|".join(filter(str.isalpha, classes))
    pattern = re.compile(f"(?:{_SCORE_WORDS})?({alternatives})(?:{_SCORE_WORDS})?")
    # An emotion may be any word of the name, also as a synonym or abbreviated, as in how_happy.
    emotions = {
        synonym[:length]: name
        for key, name in classes.items()
        for synonym, emotion in COMMON.items()
        if emotion == COMMON.get(key)
        for length in range(3, len(synonym) + 1)
    }
    words = [sorted(split_words(name) & emotions.keys()) for name in names]
    uses = Counter(itertools.chain(*words))  # fea_1 to fea_88 are not about fear
    found = np.zeros(len(names), dtype=bool)
    for position, name in enumerate(names):
        named = [emotions[word] for word in words[position] if uses[word] <= 4]
        if match := pattern.fullmatch(normalize_name(name)):
            named = [classes.get(match[1])]
        if named:
            in_class = (labels == named[0]).to_numpy()
            column = pd.Series(X[:, position])
            found[position] = column[in_class].mean() - column[~in_class].mean() > column.std()
    return found


def _have_argmax(X: np.ndarray, labels: pd.Series) -> np.ndarray:
    """Find sets of one column per class, such as votes or probabilities, that give the label."""
    X = np.nan_to_num(X[labels.notna().to_numpy()])  # a blank is no vote
    y, classes = labels.dropna().factorize()
    found = np.zeros(X.shape[1], dtype=bool)
    if len(classes) < 2 or len(y) < max(_MIN_ROWS_FOR_STATISTICS, 4 * len(classes)):
        return found
    class_means = np.array([X[y == code].mean(axis=0) for code in range(len(classes))])
    effects = (class_means - X.mean(axis=0)) / np.maximum(X.std(axis=0), 1e-12)

    def accuracy(columns: list[int]) -> float:
        return np.mean(X[:, columns].argmax(axis=1) == y)

    # A table may hold several sets, such as both the counts and their shares.
    while True:
        shortlists = np.argsort(np.where(found, np.inf, -effects), axis=1)[:, :8].tolist()
        chosen = [shortlist[0] for shortlist in shortlists]
        for code in 2 * list(range(len(classes))):
            trials = ([*chosen[:code], column, *chosen[code + 1 :]] for column in shortlists[code])
            chosen = max(trials, key=accuracy)
        is_new = len(set(chosen)) == len(chosen) and not found[chosen].any()
        if not is_new or not _are_class_scores(X[:, chosen], y):
            break
        found[chosen] = True
    if len(classes) == 2 and not _is_min_max_scaled(X):  # one probability is enough
        is_probability = (X.min(axis=0) >= 0) & (X.max(axis=0) <= 1)
        signs = np.sign(X - 0.5) * (2 * y[:, None] - 1)
        separates = (signs >= 0).all(axis=0) | (signs <= 0).all(axis=0)
        found |= is_probability & separates & (np.abs(signs).mean(axis=0) > 0.5)
    return found & (np.ptp(X, axis=0) > 0)


def _are_class_scores(scores: np.ndarray, y: np.ndarray) -> bool:
    """Whether column k of `scores` is the votes, probability or logit of the class k."""
    is_label = np.arange(scores.shape[1]) == y[:, None]
    margins = scores[is_label] - np.where(is_label, -np.inf, scores).max(axis=1)
    if np.median(margins) <= 0:
        return False
    if scores.min() >= 0:
        totals = scores.sum(axis=1)
        are_shares = totals.std() < 0.05 * totals.mean() or totals.max() <= 1.02
        are_counts = not (scores % 1).any()
        if (are_shares or are_counts) and np.mean(margins >= 0) >= 0.95:
            return True
        # Listeners' shares need not match an acted label. Two shares may be voiced and unvoiced.
        if np.allclose(totals, totals.mean(), rtol=0.05) and scores.shape[1] > 2:
            return bool(np.mean(margins > 0) > 0.6)
    # Strong features keep the classes far apart. Other scores come close, but never cross.
    return bool((margins >= 0).all() and np.mean(margins < np.median(margins) / 4) >= 0.1)
