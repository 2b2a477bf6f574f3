"""Ready-made features, a row per utterance, as emolab, openSMILE, Weka or pandas write them."""

import functools
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import pandas as pd

from emolab._runtime import large
from emolab._runtime.progress import show_progress
from emolab.corpora import headers
from emolab.corpora.cells import as_text, examples
from emolab.corpora.columns.listing import Listing
from emolab.corpora.columns.measurements import Measurements, Patterns, text_columns
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import Location, existing, is_audio_name
from emolab.corpora.formats.reading import read
from emolab.corpora.formats.rows import Sheet
from emolab.corpora.headers import Columns, key
from emolab.corpora.manifest import Locations, joined, sources
from emolab.errors import UserError

#: Rows with equal values in this column, which `extract` writes, hold the same audio.
SAME_AUDIO = "same_audio"
# What openSMILE calls every row unless it is told a name.
_NO_NAME = ("unknown", "noname")


def load(
    path: Locations = None,
    *,
    manifest: Location | None = None,
    audio: Location | None = None,
    columns: Columns = None,
    keep: Patterns = (),
    ignore: Patterns = (),
    sheet: object = None,
    encoding: str | None = None,
    time_unit: str | None = None,
    first_channel: int | None = None,
    pattern: str | None = None,
    rated: Sequence[str] = (),
) -> Corpus:
    """`keep` and `ignore` overrule which columns are features, by name or by wildcard.

    The other options are a manifest's. No recording is opened, so `audio` is only remarked on.
    """
    reading = functools.partial(read, columns=columns, encoding=encoding, rated=rated)
    listed = None if manifest is None else reading(existing(manifest, "dataset.manifest"))
    given, paths, tables, measured, notes = sources(path), [], [], [], []
    for number, one in enumerate(given, 1):
        with show_progress("Reading the feature table"):
            found = reading(one, sheet=sheet, short_rows=False)
        paths.append(source := found.source)
        measurements = Measurements.of(found.cells, keep, ignore)
        own, lent = _shared_out(found, columns, rated) if listed else ((columns, rated), None)
        listing = _listing(found, *own, pattern, measurements.kept | measurements.ignored)
        features = measurements.among(
            found.cells, {*listing.roles.values(), *listing.claimed.values(), SAME_AUDIO}
        )
        table = listing.table(time_unit, first_channel or 0)
        table = table.drop(
            columns=features.columns.difference(["file", "label", *listing.roles]), errors="ignore"
        )
        aside = [
            n for names in measurements.left_out.values() for n in names if n not in listing.cells
        ]
        aside += [SAME_AUDIO] if SAME_AUDIO in found.cells else []
        table = table.assign(**{name: as_text(found.cells[name]) for name in aside})
        notes += [listing.summary(), *listing.notes]
        if listed and lent:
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
            prefix = f"{number}:" if len(given) > 1 else ""
            table["file"] = [f"{prefix}{row}" for row in range(1, len(table) + 1)]
        tables.append(table)
        measured.append(features)
    if audio is not None:
        notes.append("dataset.audio is unused: a feature table opens no recording.")
    table, joining = joined(tables, paths)
    learned = (table["label"] != "").to_numpy() | bool(rated)
    features = measurements.without_giveaways(_stacked(measured, paths), table, learned)
    if features.columns.empty:
        raise UserError(
            f"{source} has no features.{measurements.summary()} "
            "A list of files is dataset=manifest."
        )
    notes[0] += measurements.summary()
    return Corpus("table", table, features, notes=(*dict.fromkeys(notes), *joining))


def _shared_out(
    found: Sheet, columns: Columns, rated: Sequence[str]
) -> tuple[tuple[Columns, Sequence[str]], tuple[Columns, Sequence[str]]]:
    """The `columns` and `rated` that the table has, and the rest, which its manifest must have."""
    present = set(map(key, found.cells))
    lent = {role: n for role, n in headers.given(columns).items() if key(n) not in present}
    own = {role: name for role, name in (columns or {}).items() if role not in lent}
    off = dict.fromkeys(headers.switched_off(columns), False)
    own_ratings = [name for name in rated if key(name) in present]
    return (own, own_ratings), (off | lent, [name for name in rated if name not in own_ratings])


def _listing(
    found: Sheet, columns: Columns, rated: Sequence[str], pattern: str | None, unwanted: set[str]
) -> Listing:
    """Among thousands of columns, only text and names that speak of a role can have one."""
    cells = found.cells
    asked = headers.asked_for(
        cells, [*headers.given(columns).values(), *found.roles.values(), *rated]
    )
    likely = (
        text_columns(cells) | {found.last_resort} | set(filter(headers.speaks_of_a_role, cells))
    )
    wanted = asked | (likely - unwanted - {SAME_AUDIO})
    text = {name: as_text(cells[name]) for name in cells if name in wanted}
    return Listing(found, pd.DataFrame(text, cells.index), columns, rated, pattern=pattern)


def _stacked(tables: list[pd.DataFrame], paths: list[Path]) -> pd.DataFrame:
    for table, path in zip(tables[1:], paths[1:], strict=True):
        if len(odd := table.columns.symmetric_difference(tables[0].columns)):
            raise UserError(
                f"Only one of {paths[0].name} and {path.name} has the features {examples(odd)}. "
                "Give both the same columns."
            )
    return tables[0] if len(tables) == 1 else large.vstack(tables)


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
