"""Rating scales: `dataset.scale`, and mapping the corpora's ratings onto a common scale."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd

from emolab.corpora.annotations.ratings import check_rating_range
from emolab.corpora.corpus import Corpus, Scale
from emolab.errors import UserError, unknown

#: By corpus, then by target.
StatedScales = dict[str, dict[str, Scale]]

# In order of preference.
_COMMON_SCALES = (
    *((0, 1), (-1, 1), (1, 5), (0, 5), (1, 7), (0, 7), (-3, 3), (1, 10), (0, 10), (-5, 5)),
    *((-10, 10), (0, 20), (0, 100), (-100, 100)),
)
# Ranges count as equal if neither end differs by more than this fraction of their joint span.
_RANGE_TOLERANCE = 0.15
_FORMS = "[1,5], {arousal:[1,5],valence:[-2,2]} or, by corpus, {a:[1,5],b:[1,7]}"


def check_scales(
    corpus: Corpus,
    cells: pd.DataFrame,
    ratings: dict[str, pd.DataFrame],
    scale: object,
    shared_scale: object,
) -> StatedScales:
    """Return the stated scales of the corpora in one table, and check the ratings against them.

    `shared_scale` is the option of a list of datasets. It applies where no other scale is known.
    """
    parts = _rows_by_corpus(corpus.table)
    stated = _parse_scales(scale, corpus.targets, list(parts))
    if corpus.targets:
        shared = _parse_scales(shared_scale, corpus.targets, list(parts), member=corpus.name)
        for part in parts:
            defaults = {t: ends for t, ends in shared[part].items() if t not in corpus.scales}
            stated[part] = defaults | stated[part]
    for target, values in ratings.items():
        for part, rows in parts.items():
            # A published corpus is accepted, although a few of its ratings may be off scale.
            if target in stated[part] or target not in corpus.scales:
                part_values = values.mul(np.where(rows, 1, np.nan), axis=0)
                check_rating_range(part_values, cells, stated[part].get(target))
    return stated


def _parse_scales(
    option: object, targets: Sequence[str], corpora: Sequence[str], member: str | None = None
) -> StatedScales:
    """Parse `dataset.scale` by corpus and target. The more specific entry wins.

    With `member`, `corpora` are those within that member of a list of datasets. Entries for other
    members are then skipped.
    """
    stated: StatedScales = {name: {} for name in corpora}

    def enter(entry: object, targets: Sequence[str], corpora: Sequence[str]) -> None:
        if not isinstance(entry, Mapping):
            for corpus in corpora:
                stated[corpus] |= dict.fromkeys(targets, _parse_scale(entry))
            return
        entries = {str(name): value for name, value in entry.items()}
        for name in sorted(entries, key=lambda name: (name not in targets, name != member)):
            if name in targets:
                enter(entries[name], [name], corpora)
            elif name in corpora:
                enter(entries[name], targets, [name])
            elif name == member:
                enter(entries[name], targets, corpora)
            elif member is None:
                names = [*targets, *filter(None, corpora)]
                raise unknown("target or corpus in dataset.scale", name, names)

    if option is not None:
        if not targets:
            raise UserError("dataset.scale describes ratings. Name them with dataset.targets.")
        enter(option, targets, corpora)
    return stated


def _parse_scale(entry: object) -> Scale:
    ends = list(entry) if isinstance(entry, Sequence) else []
    if len(ends) != 2 or not all(isinstance(end, Real) for end in ends) or not ends[0] < ends[1]:
        raise UserError(f"dataset.scale takes the lowest and the highest rating, as in {_FORMS}.")
    return float(ends[0]), float(ends[1])


def align_scales(corpora: Sequence[Corpus], scale: object = None) -> list[Corpus]:
    """Map each target linearly onto the first corpus's stated scale.

    `scale` is `dataset.scale`, keyed by the corpora's names. If a scale is not stated, ratings with
    clearly different ranges are refused.
    """
    targets = list(dict.fromkeys(target for corpus in corpora for target in corpus.targets))
    # Entries for values of a column `corpus` are valid, and were applied by `check_scales`.
    names = [name for c in corpora for name in (c.name, *_rows_by_corpus(c.table))]
    stated = _parse_scales(scale, targets, list(dict.fromkeys(names)))
    for corpus in corpora:
        for target in stated[corpus.name].keys() & {*corpus.targets} - corpus.scales.keys():
            _check_within_scale(corpus, target, stated[corpus.name][target])
    result = [replace(c, scales={**stated[c.name], **c.scales}) for c in corpora]
    for target in targets:
        rated = {n: c for n, c in enumerate(result) if target in c.targets}
        parts = [(c.name, c.table[target], c.scales.get(target)) for c in rated.values()]
        if common := _common_scale(target, parts):
            for n, corpus in rated.items():
                all_rows = np.ones(len(corpus.table), dtype=bool)
                old = corpus.scales.get(target, common)
                result[n] = _rescale(corpus, corpus.name, all_rows, target, old, common)
    return result


def _check_within_scale(corpus: Corpus, target: str, scale: Scale) -> None:
    tables = (corpus.judgements, corpus.table)
    ratings = next(
        table[target] for table in tables if table is not None and target in table
    ).dropna()
    if len(outside := ratings[~ratings.between(*scale)]):
        raise UserError(
            f"{corpus.name} has the {target} {outside.iloc[0]:g}, which is off its scale of "
            f"{scale[0]:g} to {scale[1]:g}. Take it as blank with dataset.missing="
            f"[{outside.iloc[0]:g}], or correct dataset.scale."
        )


def align_scales_within(corpus: Corpus, stated: StatedScales) -> Corpus:
    """Like `align_scales`, for the corpora that one table's column `corpus` names."""
    rows = _rows_by_corpus(corpus.table)
    for target in corpus.targets:
        scales = {name: stated[name].get(target, corpus.scales.get(target)) for name in rows}
        parts = [(name, corpus.table[target][rows[name]], scales[name]) for name in rows]
        if common := _common_scale(target, parts):
            for name in rows:
                corpus = _rescale(corpus, name, rows[name], target, scales[name] or common, common)
    return corpus


def _rows_by_corpus(table: pd.DataFrame) -> dict[str, np.ndarray]:
    """Return a row mask for each value of the column `corpus`; without that column, for ""."""
    if "corpus" not in table:
        return {"": np.ones(len(table), dtype=bool)}
    names = table["corpus"].str.strip()
    return {name: (names == name).to_numpy() for name in sorted(names.unique())}


def _common_scale(target: str, parts: list[tuple[str, pd.Series, Scale | None]]) -> Scale | None:
    parts = [part for part in parts if part[1].notna().any()]
    scales = [scale for _, _, scale in parts if scale]
    if len(scales) < len(parts):
        ranges = [scale or (values.min(), values.max()) for _, values, scale in parts]
        if len(set(scales)) > 1 or _clearly_differ(ranges):
            names = [name for name, _, _ in parts]
            described = (
                f"{a:g} to {b:g} in {name}" for name, (a, b) in zip(names, ranges, strict=True)
            )
            option = ",".join(f"{name}:[LOW,HIGH]" for name in names)
            raise UserError(
                f"The corpora seem to rate {target} on different scales: {', '.join(described)}. "
                f"State them with dataset.scale={{{option}}}, or the one they share with "
                "dataset.scale=[LOW,HIGH]."
            )
        return None
    return scales[0] if scales else None


def _clearly_differ(ranges: list[Scale]) -> bool:
    """Whether ranges suggest different scales. A corpus may use only a part of its scale."""
    lows, highs = np.array(ranges).T
    if max(np.ptp(lows), np.ptp(highs)) <= _RANGE_TOLERANCE * (highs.max() - lows.min()):
        return False
    return len({likely_scale(low, high) for low, high in ranges}) > 1


def likely_scale(low: float, high: float) -> Scale:
    """Return the first common scale that contains a range, or else the range itself."""
    return next((s for s in _COMMON_SCALES if s[0] <= low and high <= s[1]), (low, high))


def _rescale(
    corpus: Corpus, name: str, rows: np.ndarray, target: str, old: Scale, new: Scale
) -> Corpus:
    corpus = replace(corpus, scales={**corpus.scales, target: new})
    if old == new:
        return corpus

    def rescaled(frame: pd.DataFrame, where: np.ndarray | pd.Series) -> pd.DataFrame:
        values = new[0] + (frame[target] - old[0]) * (new[1] - new[0]) / (old[1] - old[0])
        return frame.assign(**{target: frame[target].mask(where, values)})

    judgements = corpus.judgements
    if judgements is not None and target in judgements:
        others = judgements["item"].isin(corpus.table["item"][~rows])
        judgements = rescaled(judgements, ~others)
    return replace(corpus, table=rescaled(corpus.table, rows), judgements=judgements).with_notes(
        f"Mapped {target} of {name} from its scale of {old[0]:g} to {old[1]:g} onto "
        f"{new[0]:g} to {new[1]:g}."
    )
