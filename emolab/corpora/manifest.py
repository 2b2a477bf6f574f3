"""One's own recordings, listed in a spreadsheet or marked in annotation files."""

from collections.abc import Sequence

import pandas as pd

from emolab._runtime import large
from emolab._runtime.progress import show_progress
from emolab.corpora.cells import as_text, examples
from emolab.corpora.columns.headers import Columns, asked_for, given, speaks_of_a_role
from emolab.corpora.columns.listing import Listing
from emolab.corpora.columns.lookup import Recordings
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import Location, existing_folder
from emolab.corpora.formats.reading import read
from emolab.corpora.formats.rows import Sheet
from emolab.corpora.split_files import Locations, joined, sources
from emolab.errors import UserError

#: More columns of floats than this, in a large table, are features and describe no recording.
MOST_FLOATS = 200


def load(
    path: Locations = None,
    *,
    audio: Location | None = None,
    columns: Columns = None,
    sheet: object = None,
    encoding: str | None = None,
    time_unit: str | None = None,
    first_channel: int | None = None,
    pattern: str | None = None,
    rated: Sequence[str] = (),
    filtered: Sequence[str] = (),
) -> Corpus:
    """`rated` names columns of ratings, which come back as they are and stand in for a label.

    `filtered` names the columns that rows will be filtered by.
    """
    paths, tables, notes = [], [], []
    for one in sources(path):
        with show_progress("Reading the list"):
            found = read(one, columns=columns, sheet=sheet, encoding=encoding, rated=rated)
        paths.append(source := found.source)
        folder = source if source.is_dir() else source.parent
        recordings = Recordings(
            folder if audio is None else existing_folder(audio, "dataset.audio")
        )
        cells = _as_text(found, columns, rated)
        listing = Listing(found, cells, columns, rated, recordings, pattern, filtered)
        if "label" not in listing.roles and not rated:
            raise UserError(
                f"{source} has no label column; it has {examples(found.cells, 12)}. Name it with "
                "dataset.columns.label=NAME. Columns of ratings are dataset.targets, of each "
                "rater's class dataset.raters, and of votes per class dataset.votes."
            )
        tables.append(listing.without_repeats(listing.table(time_unit, first_channel)))
        notes += [listing.summary() + listing.unused(), *listing.notes]
    table, joining = joined(tables, paths)
    return Corpus("manifest", table, notes=(*notes, *joining))


def _as_text(found: Sheet, columns: Columns, rated: Sequence[str]) -> pd.DataFrame:
    cells = found.cells
    floats = [name for name, kind in cells.dtypes.items() if kind.kind == "f"]
    if len(floats) > MOST_FLOATS and large.is_large(cells.shape):
        asked = asked_for(cells, [*given(columns).values(), *found.roles.values(), *rated])
        features = {name for name in floats if name not in asked and not speaks_of_a_role(name)}
        return pd.DataFrame({name: as_text(cells[name]) for name in cells if name not in features})
    return cells.apply(as_text)
