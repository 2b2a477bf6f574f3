"""The scales that ratings were given on. Different ones are never pooled silently."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd

from emolab.corpora.annotations.ratings import refuse_strays
from emolab.corpora.corpus import Corpus, Scale
from emolab.errors import UserError, unknown

#: By corpus, then by target.
Stated = dict[str, dict[str, Scale]]

# In the order in which a range of ratings is taken to be one of them.
_CUSTOMARY = (
    *((0, 1), (-1, 1), (1, 5), (0, 5), (1, 7), (0, 7), (-3, 3), (1, 10), (0, 10), (-5, 5)),
    *((-10, 10), (0, 20), (0, 100), (-100, 100)),
)
# Ranges are alike while neither end differs by this share of their joint span.
_ALIKE = 0.15
_FORMS = "[1,5], {arousal:[1,5],valence:[-2,2]} or, by corpus, {a:[1,5],b:[1,7]}"


def checked_scales(
    corpus: Corpus, cells: pd.DataFrame, ratings: dict[str, pd.DataFrame], option: object
) -> Stated:
    """`dataset.scale` for the corpora of one table, once each one's ratings fit theirs."""
    parts = _rows_by_corpus(corpus.table)
    stated = _stated_scales(option, corpus.targets, list(parts))
    for target, values in ratings.items():
        for part, rows in parts.items():
            # A published corpus is taken as it is, though a few of its ratings may be off scale.
            if target in stated[part] or target not in corpus.scales:
                own = values.mul(np.where(rows, 1, np.nan), axis=0)
                refuse_strays(own, cells, stated[part].get(target))
    return stated


def _stated_scales(option: object, targets: Sequence[str], corpora: Sequence[str]) -> Stated:
    """What `dataset.scale` says of each corpus and target. The more specific entry wins."""
    stated: Stated = {name: {} for name in corpora}

    def enter(entry: object, targets: Sequence[str], corpora: Sequence[str]) -> None:
        if not isinstance(entry, Mapping):
            for corpus in corpora:
                stated[corpus] |= dict.fromkeys(targets, _scale(entry))
            return
        for name in sorted(entry, key=lambda name: str(name) not in targets):
            if str(name) in targets:
                enter(entry[name], [str(name)], corpora)
            elif str(name) in corpora:
                enter(entry[name], targets, [str(name)])
            else:
                names = [*targets, *filter(None, corpora)]
                raise unknown("target or corpus in dataset.scale", name, names)

    if option is not None:
        if not targets:
            raise UserError("dataset.scale describes ratings. Name them with dataset.targets.")
        enter(option, targets, corpora)
    return stated


def _scale(entry: object) -> Scale:
    ends = list(entry) if isinstance(entry, Sequence) else []
    if len(ends) != 2 or not all(isinstance(end, Real) for end in ends) or not ends[0] < ends[1]:
        raise UserError(f"dataset.scale takes the lowest and the highest rating, as in {_FORMS}.")
    return float(ends[0]), float(ends[1])


def align_scales(corpora: Sequence[Corpus], scale: object = None) -> list[Corpus]:
    """The corpora, with each target mapped linearly onto the first one's stated scale.

    `scale` is `dataset.scale`, by the corpora's names. Where a scale is not stated, ratings
    whose ranges clearly differ are refused.
    """
    targets = list(dict.fromkeys(target for corpus in corpora for target in corpus.targets))
    stated = _stated_scales(scale, targets, [corpus.name for corpus in corpora])
    for corpus in corpora:
        for target in stated[corpus.name].keys() & {*corpus.targets} - corpus.scales.keys():
            _refuse_off_scale(corpus, target, stated[corpus.name][target])
    result = [replace(c, scales={**stated[c.name], **c.scales}) for c in corpora]
    for target in targets:
        rated = {n: c for n, c in enumerate(result) if target in c.targets}
        parts = [(c.name, c.table[target], c.scales.get(target)) for c in rated.values()]
        if common := _common_scale(target, parts):
            for n, corpus in rated.items():
                everywhere = np.ones(len(corpus.table), dtype=bool)
                own = corpus.scales.get(target, common)
                result[n] = _mapped(corpus, corpus.name, everywhere, target, own, common)
    return result


def _refuse_off_scale(corpus: Corpus, target: str, scale: Scale) -> None:
    tables = (corpus.judgements, corpus.table)
    ratings = next(own[target] for own in tables if own is not None and target in own).dropna()
    if len(stray := ratings[~ratings.between(*scale)]):
        raise UserError(
            f"{corpus.name} has the {target} {stray.iloc[0]:g}, which is off its scale of "
            f"{scale[0]:g} to {scale[1]:g}. Take it as blank with dataset.missing="
            f"[{stray.iloc[0]:g}], or correct dataset.scale."
        )


def parts_on_one_scale(corpus: Corpus, stated: Stated) -> Corpus:
    """The same for the corpora that one table's column `corpus` names."""
    rows = _rows_by_corpus(corpus.table)
    for target in corpus.targets:
        own = {name: stated[name].get(target, corpus.scales.get(target)) for name in rows}
        parts = [(name, corpus.table[target][rows[name]], own[name]) for name in rows]
        if common := _common_scale(target, parts):
            for name in rows:
                corpus = _mapped(corpus, name, rows[name], target, own[name] or common, common)
    return corpus


def _rows_by_corpus(table: pd.DataFrame) -> dict[str, np.ndarray]:
    """A mask for each name in the column `corpus`; without one, for the name ""."""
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
            seen = (f"{a:g} to {b:g} in {name}" for name, (a, b) in zip(names, ranges, strict=True))
            option = ",".join(f"{name}:[LOW,HIGH]" for name in names)
            raise UserError(
                f"The corpora seem to rate {target} on different scales: {', '.join(seen)}. State "
                f"them with dataset.scale={{{option}}}, or the one they share with "
                "dataset.scale=[LOW,HIGH]."
            )
        return None
    return scales[0] if scales else None


def _clearly_differ(ranges: list[Scale]) -> bool:
    """A calm corpus uses less of a scale than a lively one, which alone is no difference."""
    lows, highs = np.array(ranges).T
    if max(np.ptp(lows), np.ptp(highs)) <= _ALIKE * (highs.max() - lows.min()):
        return False
    likely = {next((s for s in _CUSTOMARY if s[0] <= a and b <= s[1]), (a, b)) for a, b in ranges}
    return len(likely) > 1


def _mapped(
    corpus: Corpus, name: str, rows: np.ndarray, target: str, old: Scale, new: Scale
) -> Corpus:
    corpus = replace(corpus, scales={**corpus.scales, target: new})
    if old == new:
        return corpus

    def moved(frame: pd.DataFrame, where: np.ndarray | pd.Series) -> pd.DataFrame:
        values = new[0] + (frame[target] - old[0]) * (new[1] - new[0]) / (old[1] - old[0])
        return frame.assign(**{target: frame[target].mask(where, values)})

    judgements = corpus.judgements
    if judgements is not None and target in judgements:
        others = judgements["item"].isin(corpus.table["item"][~rows])
        judgements = moved(judgements, ~others)
    return replace(corpus, table=moved(corpus.table, rows), judgements=judgements).with_notes(
        f"Mapped {target} of {name} from its scale of {old[0]:g} to {old[1]:g} onto "
        f"{new[0]:g} to {new[1]:g}."
    )
