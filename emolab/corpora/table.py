"""Ready-made features, a row per utterance, as emolab, openSMILE, Weka or pandas write them."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from emolab.corpora import headers
from emolab.corpora.bookkeeping import giveaways, named_as_bookkeeping, ratings_by_name
from emolab.corpora.cells import as_text, cell_text, examples, first_place
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import Location, existing
from emolab.corpora.formats.numbers import parse_numbers, refuse_thousands
from emolab.corpora.formats.reading import read
from emolab.corpora.formats.rows import Sheet
from emolab.corpora.headers import Columns
from emolab.corpora.listing import Listing, Locations, joined, sources
from emolab.corpora.lookup import is_audio_name
from emolab.errors import UserError

_Patterns = Sequence[str] | str
# What openSMILE calls every row unless it is told a name.
_NO_NAME = ("unknown", "noname")


def load(
    path: Locations = None,
    *,
    manifest: Location | None = None,
    audio: Location | None = None,
    columns: Columns = None,
    keep: _Patterns = (),
    ignore: _Patterns = (),
    sheet: object = None,
    encoding: str | None = None,
    time_unit: str | None = None,
    first_channel: int | None = None,
    rated: Sequence[str] = (),
) -> Corpus:
    """`keep` and `ignore` overrule which columns are features, by name or by wildcard.

    `rated` is as for a manifest. So is `audio`, which is of no use here, as no audio is read.
    """
    paths, tables, measured, notes = sources(path), [], [], []
    left_out: dict[str, list[str]] = {}
    for source in paths:
        found = read(
            source, columns=columns, sheet=sheet, encoding=encoding, rated=rated, short_rows=False
        )
        kept, ignored = (
            _matching(found.cells, keep, "keep"),
            _matching(found.cells, ignore, "ignore"),
        )
        # What the table lacks is the manifest's to have.
        own, lent = _shared_out(found, columns, rated, manifest is not None)
        listing = _listing(found, *own, unwanted=kept | ignored)
        table = listing.table(time_unit, first_channel or 0)
        used = {*listing.roles.values(), *listing.claimed.values(), *ignored}
        features = _features(found.cells, [n for n in found.cells if n not in used], kept, left_out)
        placed = {*used, *features, *listing.cells}
        aside = [name for name in found.cells if name not in placed]
        table = table.drop(columns=features.columns.difference(headers.ROLES), errors="ignore")
        table = table.assign(**{name: as_text(found.cells[name]) for name in aside})
        notes += [listing.summary(), *listing.notes]
        if manifest is not None:
            listed = read(
                existing(manifest, "dataset.manifest"),
                columns=lent[0],
                encoding=encoding,
                rated=lent[1],
            )
            labels = Listing(listed, listed.cells.apply(as_text), *lent)
            table = _with_manifest(
                table, labels.table(time_unit, first_channel or 0), listed.source
            )
            notes += [labels.summary(), *labels.notes]
        if not rated and (table["label"] == "").all():
            raise UserError(
                f"{source} has no labels. Name their column with dataset.columns.label=NAME, or "
                "take them from a list of files, labels and speakers with dataset.manifest=FILE."
            )
        if "file" not in listing.roles or table["file"].isin(_NO_NAME).all():
            prefix = f"{len(tables) + 1}:" if len(paths) > 1 else ""
            table["file"] = [f"{prefix}{row}" for row in range(1, len(table) + 1)]
        tables.append(table)
        measured.append(features)
    table, joining = joined(tables, paths)
    features = _stacked(measured, paths)
    labelled = (table["label"] != "").to_numpy() | bool(rated)
    for reason, mask in giveaways(features.to_numpy()[labelled], table[labelled]).items():
        gone = kept.union(*left_out.values())
        left_out[reason] = [name for name in features.columns[mask] if name not in gone]
    features = features.drop(columns=[n for ns in left_out.values() for n in ns], errors="ignore")
    reasons = [f"{examples(names, 10)} ({reason})" for reason, names in left_out.items() if names]
    unused = f" Not taken as features: {'; '.join(reasons)}." if reasons else ""
    if features.columns.empty:
        raise UserError(f"{source} has no features.{unused} A list of files is dataset=manifest.")
    overrule = " dataset.keep=[NAME] overrules that." if reasons else ""
    notes[0] += f" {features.shape[1]} feature(s).{unused}{overrule}"
    return Corpus("table", table, features, notes=(*notes, *joining))


def _shared_out(
    found: Sheet, columns: Columns, rated: Sequence[str], has_manifest: bool
) -> tuple[tuple[Columns, Sequence[str]], tuple[Columns, Sequence[str]]]:
    """The `columns` and `rated` for the table, and those for its manifest."""
    if not has_manifest:
        return (columns, rated), (None, ())
    present = set(map(headers.key, found.cells))
    lent = {
        r: name for r, name in headers.given(columns).items() if headers.key(name) not in present
    }
    own = {role: name for role, name in (columns or {}).items() if role not in lent}
    off = dict.fromkeys(headers.switched_off(columns), False)
    return (own, [n for n in rated if headers.key(n) in present]), (
        off | lent,
        [name for name in rated if headers.key(name) not in present],
    )


def _listing(found: Sheet, columns: Columns, rated: Sequence[str], unwanted: set[str]) -> Listing:
    """Among thousands of columns, only text and names that speak of a role can have one."""
    cells = found.cells
    given = [part for n in headers.given(columns).values() for part in headers.template_parts(n)]
    for name in [*headers.given(columns).values(), *map(str, rated)]:
        if len(headers.template_parts(name)) == 1:
            headers.column_called(name, cells)
    asked = set(map(headers.key, [*given, *rated, *found.roles.values()]))
    first = [cell_text(cell) for row in cells.head(1).to_numpy(object) for cell in row]
    values, _ = parse_numbers(pd.Series(first, dtype="str"))
    names = [
        name
        for name, value in zip(cells, values, strict=False)
        if headers.key(name) in asked
        or (
            name not in unwanted
            and (
                np.isnan(value)
                or name == found.last_resort
                or headers.names_a_role(name)
                or any(headers.means(name, role) for role in headers.ROLES)
            )
        )
    ]
    text = pd.DataFrame({name: as_text(cells[name]) for name in names}, cells.index)
    return Listing(found, text, columns, rated)


def _features(
    cells: pd.DataFrame, names: list[str], kept: set[str], left_out: dict[str, list[str]]
) -> pd.DataFrame:
    """The columns that are numbers and not named as something else. The rest join `left_out`."""
    free = [name for name in names if name not in kept]
    ratings = ratings_by_name(free)
    named = [name for name in free if name not in ratings and named_as_bookkeeping(name)]
    aside = {*ratings, *named}
    features, text = _numeric(cells, [name for name in names if name not in aside])
    for reason, found in {"text": text, "ratings": ratings, "bookkeeping": named}.items():
        left_out[reason] = list(dict.fromkeys([*left_out.get(reason, []), *found]))
    return features


def _stacked(tables: list[pd.DataFrame], paths: list[Path]) -> pd.DataFrame:
    for table, path in zip(tables[1:], paths[1:], strict=True):
        if len(odd := table.columns.symmetric_difference(tables[0].columns)):
            raise UserError(
                f"Only one of {paths[0].name} and {path.name} has the features {examples(odd)}. "
                "Give both the same columns."
            )
    return tables[0] if len(tables) == 1 else pd.concat(tables, ignore_index=True)


def _matching(cells: pd.DataFrame, patterns: Sequence[str] | str, option: str) -> set[str]:
    found: set[str] = set()
    for pattern in map(str, [patterns] if isinstance(patterns, str) else patterns or ()):
        names = {name for name in cells if name == pattern or fnmatchcase(name, pattern)}
        if not names:
            raise UserError(f"dataset.{option}: no column matches {pattern}.")
        found |= names
    return found


def _numeric(cells: pd.DataFrame, names: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """The columns that hold numbers, and the names of the rest."""
    numeric, parsed, text = {}, [], []
    for name in names:
        column = cells[name]
        if column.dtype.kind in "biuf":
            numeric[name] = column.to_numpy(np.float64, na_value=np.nan)
            continue
        if isinstance(column.dtype, pd.CategoricalDtype):
            text.append(name)
            continue
        if isinstance(column.dtype, pd.StringDtype):
            parsed.append(name)
        else:
            column = as_text(column)
        values, other = parse_numbers(column)
        if not other.any():
            numeric[name] = values
        elif column[other].str.contains(r"^\W*\d[\d\W]*$").all() or other.mean() < 0.5:
            place = first_place(cells[[]], pd.Series(other))
            raise UserError(
                f"'{column[other].iloc[0]}' in column {name} at {place} is not a plain number. "
                f"Correct it, or leave the column out with dataset.ignore=[{name}]."
            )
        else:
            text.append(name)
    refuse_thousands(cells, [name for name in parsed if name in numeric])
    values = np.array(list(numeric.values())).reshape(len(numeric), len(cells)).T
    return pd.DataFrame(values, columns=list(numeric), copy=False), text


def _with_manifest(table: pd.DataFrame, listed: pd.DataFrame, path: Path) -> pd.DataFrame:
    """openSMILE knows no labels or speakers: look each row up by its file's bare name."""
    if len(table) > 1 and table["file"].isin(_NO_NAME).all():
        raise UserError(
            f"Every row of the table is named '{table['file'].iloc[0]}', so none can be found in "
            f"{path.name}. Run openSMILE with -instname NAME for each file."
        )
    listed = listed[listed["file"] != ""].drop(columns=["start", "end"], errors="ignore")
    listed = listed.set_axis(listed["file"].map(_bare_name)).drop_duplicates()
    if not listed.index.is_unique:
        twice = listed.index[listed.index.duplicated()][0]
        raise UserError(f"{path} lists {twice} twice, so features cannot be matched to it by name.")
    names = table["file"].map(_bare_name)
    if not (known := names.isin(listed.index)).all():
        raise UserError(f"{path} does not list {examples(table['file'][~known].unique())}.")
    own = [name for name in table if name == "file" or name not in listed]
    return listed.loc[names].set_axis(table.index).assign(**{name: table[name] for name in own})


def _bare_name(file: str) -> str:
    path = PureWindowsPath(file)  # which splits at both kinds of slash
    return path.stem if is_audio_name(file) else path.name
