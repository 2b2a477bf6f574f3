"""Which column is the file, the label, the speaker ...: by its name, else by what it holds."""

from collections.abc import Callable

import pandas as pd

from emolab.corpora.cells import mostly, sample
from emolab.corpora.columns import contents
from emolab.corpora.columns.headers import means, mentions, named, names_a_role, only
from emolab.corpora.columns.lookup import Recordings, is_audio_name

_Test = Callable[[str, pd.Series], bool]

# Where no column has one of a role's usual names, the first of these that any column passes.
_TESTS: dict[str, tuple[_Test, ...]] = {
    "fold": (
        lambda _, cells: contents.holds_a_split(cells),
        lambda name, cells: means(name, "fold") and _deals_rows(name, cells),
    ),
    "label": (
        lambda name, cells: means(name, "label") and contents.holds_emotions(cells),
        lambda _, cells: contents.holds_emotions(cells),
        lambda name, cells: means(name, "label") and contents.has_few_values(cells),
    ),
    "speaker": (lambda name, _: means(name, "speaker"),),
    "sex": (lambda name, cells: not mentions(name, "rater") and contents.holds_sexes(cells),),
    "corpus": (),
    "rater": (),
}
DESCRIBING = tuple(_TESTS)


def by_name(cells: pd.DataFrame, role: str) -> str | None:
    found = named(cells, role)
    if role == "label" and len(found) == 1 and not named(found, role, tiers=1):
        found += _other_emotions(cells, found[0])
    # Two columns that say the same are no choice, nor are a speaker's number and name.
    said = {n: pd.factorize(cells[n])[0] if role == "speaker" else cells[n] for n in found}
    return only(found[:1] + [n for n in found[1:] if (said[n] != said[found[0]]).any()], role)


def _other_emotions(cells: pd.DataFrame, label: str) -> list[str]:
    """A `category` or `target` may be of anything, so emotions that it does not follow rival it."""
    if contents.holds_emotions(cells[label]):
        return []
    emotions = [name for name in cells if contents.holds_emotions(cells[name])]
    return [name for name in emotions if cells[label].groupby(cells[name]).nunique().max() > 1]


def refuse_second_split(fold: pd.Series, free: pd.DataFrame) -> None:
    """Such as the official train and test beside numbered folds."""
    for name in [name for name in free if contents.holds_a_split(free[name])]:
        if fold.groupby(free[name].to_numpy()).nunique().max() > 1:
            only([str(fold.name), name], "fold")


def by_content(cells: pd.DataFrame, role: str) -> str | None:
    for test in _TESTS[role]:
        if found := [name for name in cells if test(name, cells[name])]:
            # Nothing is fitted on the sex, so a doubt about it need not stop the run.
            return None if role == "sex" and len(found) > 1 else only(found, role)
    return None


def _deals_rows(name: str, cells: pd.Series) -> bool:
    if contents.part_of_split(name):
        return cells.nunique() > 1 and split_of_flags(name, cells) is not None
    return contents.has_few_values(cells) and (cells != "").all()


def split_of_flags(name: str, cells: pd.Series) -> pd.Series | None:
    """train and test, for a column such as `is_test` that holds yes and no."""
    part = contents.part_of_split(name)
    other = "test" if part == "train" else "train"
    meaning = dict.fromkeys(["1", "true", "yes"], part) | dict.fromkeys(["0", "false", "no"], other)
    split = cells.str.lower().map(meaning)
    return split if part and split.notna().all() else None


def file_column(cells: pd.DataFrame, recordings: Recordings | None) -> str | None:
    """The column whose values are files. Without `recordings`, any id will do."""
    plainly = [name for name in cells if named([name], "file", tiers=1)]
    if len(plainly) == 1 and mostly(map(is_audio_name, sample(cells[plainly[0]]))):
        return plainly[0]
    others = [name for name in cells if named([name], "file") or not names_a_role(name)]
    for names in (plainly, others):
        if found := _most_like_files(cells[names], recordings):
            return only(named(found, "file") or found, "file")
    if recordings is None and not plainly:
        plainly = [name for name in cells if not contents.holds_sentences(cells[name])]
    return only(named(plainly, "file"), "file")


def _most_like_files(cells: pd.DataFrame, recordings: Recordings | None) -> list[str]:
    """The columns with the best evidence; of those that lead to the same files, the first."""

    def as_named(name: str) -> str | None:
        return name.replace("\\", "/").rpartition("/")[2] if is_audio_name(name) else None

    finders: list[Callable[[str], str | None]] = [as_named]
    if recordings is not None:
        finders[:0] = [recordings.in_place, lambda name: next(iter(recordings.below(name)), None)]
    samples = {name: sample(cells[name]) for name in cells}
    for find in finders:
        files = {name: tuple(find(cell) or "" for cell in samples[name]) for name in samples}
        found = [name for name in files if mostly(map(is_audio_name, files[name]))]
        if found:
            # The takes 1 and 2 may happen to be the names of files too.
            most = max(cells[name].nunique() for name in found)
            fullest = [name for name in found if cells[name].nunique() == most]
            fullest = [n for n in fullest if is_audio_name(samples[n][0])] or fullest
            if find is as_named:  # the one with folders tells more files apart
                fullest.sort(key=lambda name: -len("".join(samples[name])))
            return list({files[name]: name for name in reversed(fullest)}.values())[::-1]
    return []
