"""One's own recordings, listed in a spreadsheet or marked in annotation files."""

from collections.abc import Sequence

from emolab.corpora.cells import as_text, examples
from emolab.corpora.columns.headers import Columns
from emolab.corpora.columns.listing import Listing
from emolab.corpora.columns.lookup import Recordings
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import Location, existing_folder
from emolab.corpora.formats.reading import read
from emolab.corpora.split_files import Locations, joined, sources
from emolab.errors import UserError


def load(
    path: Locations = None,
    *,
    audio: Location | None = None,
    columns: Columns = None,
    sheet: object = None,
    encoding: str | None = None,
    time_unit: str | None = None,
    first_channel: int | None = None,
    rated: Sequence[str] = (),
) -> Corpus:
    """`rated` names columns of ratings, which come back as they are and stand in for a label."""
    paths, tables, notes = [], [], []
    for one in sources(path):
        found = read(one, columns=columns, sheet=sheet, encoding=encoding, rated=rated)
        paths.append(source := found.source)
        folder = source if source.is_dir() else source.parent
        recordings = Recordings(
            folder if audio is None else existing_folder(audio, "dataset.audio")
        )
        listing = Listing(found, found.cells.apply(as_text), columns, rated, recordings)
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
