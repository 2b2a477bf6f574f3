"""What the recipes share."""

import os
from pathlib import Path

import pandas as pd

from emolab._runtime.files import data_folder
from emolab.corpora.cells import examples
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import (
    Location,
    existing_folder,
    format_rank,
)
from emolab.corpora.patterns import match_names
from emolab.errors import UserError


def locate(name: str, path: Location | None, source: str) -> Path:
    """A public corpus's folder: `path`, else the one under EMOLAB_DATA."""
    usual = data_folder() / name
    if path is None and not usual.is_dir():
        raise UserError(
            f"{usual} does not exist. {source} Unpack it there, or set dataset.path=FOLDER."
        )
    return existing_folder(usual if path is None else path)


def without_copies(corpus: Corpus, identity: list[str]) -> Corpus:
    """One file per utterance, as archives often hold two: the best format, then the shallowest."""
    files = corpus.table["file"].tolist()
    merit = [(format_rank(file), file.count(os.sep)) for file in files]
    best_first = corpus.table.iloc[sorted(range(len(files)), key=merit.__getitem__)]
    copies = best_first.duplicated(identity).sort_index()
    if not copies.any():
        return corpus
    ignored = examples(corpus.table["file"][copies], 1)
    return corpus.take(~copies).with_notes(f"Ignored {copies.sum()} second copies: {ignored}.")


def published(corpus: Corpus, table: pd.DataFrame, size: int) -> Corpus:
    """An adapter's finished table. An incomplete copy cannot be compared with published scores."""
    corpus = Corpus(corpus.name, table, notes=corpus.notes)
    if len(table) == size:
        return corpus
    return corpus.with_notes(f"Found {len(table):,} utterances; the published corpus has {size:,}.")


def labelled_files(
    name: str, root: Path, labels: pd.DataFrame, pattern: str, example: str
) -> Corpus:
    """`labels` with its column `name` replaced by the audio file of that name.

    A labelled utterance without audio keeps its row, so that it is reported as a missing file.
    """
    found = without_copies(match_names(name, root, f"(?P<name>{pattern})", example), ["name"])
    folder = Path(found.table["file"].iloc[0]).parent
    files = labels["name"].map(found.table.set_index("name")["file"]).astype("str")
    files = files.fillna(f"{folder}{os.sep}" + labels["name"].astype("str") + ".wav")
    return Corpus(name, labels.drop(columns="name").assign(file=files), notes=found.notes)
