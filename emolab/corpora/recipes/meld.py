"""MELD (Poria et al., ACL 2019): utterances from the series Friends, seven emotions.

`train_sent_emo.csv`, `dev_sent_emo.csv` and `test_sent_emo.csv` give the text, speaker and class.
The clips are named like `dia0_utt3.mp4`, in a folder for each split, and the names repeat between
the splits. Without clips, the corpus is text alone.
"""

import os
import re
from pathlib import Path

import pandas as pd

from emolab.corpora.classes import COMMON
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import Location, audio_files, format_rank
from emolab.corpora.formats.sheet import TextFile
from emolab.corpora.formats.spreadsheets import read_text
from emolab.corpora.headers import split_part
from emolab.corpora.recipes.common import check_published_size, find_corpus_folder
from emolab.errors import UserError

_COLUMNS = {
    "Speaker": "speaker",
    "Emotion": "label",
    "Sentiment": "sentiment",
    "Dialogue_ID": "dialogue",
    "Utterance_ID": "turn",
    "Season": "season",
    "Episode": "episode",
    "Utterance": "transcript",
}
# Some copies hold Windows-1252's punctuation as control characters, at times after a stray Â.
_DAMAGED = re.compile("Â?([\x85\x91-\x97\xa0])")
_SOURCE = "MELD is at https://github.com/declare-lab/MELD."


def load(path: Location | None = None, *, clips: bool = True) -> Corpus:
    root = find_corpus_folder("meld", path, _SOURCE)
    parts = [_read_split(root, fold) for fold in ("train", "dev", "test")]
    table = pd.concat(parts, ignore_index=True)
    names = table["fold"] + "_dia" + table["dialogue"] + "_utt" + table["turn"]
    table = table.assign(file=names, label=table["label"].replace(COMMON))
    files = _find_clips(root) if clips else {}
    corpus = check_published_size(Corpus("meld", table, text_only=not files), table, 13_708)
    if not clips:
        return corpus
    if not files:
        return corpus.with_notes(f"{root} has no clips, so MELD is text alone.")
    if lacking := sorted(set(table["fold"]) - set(table["fold"][names.isin(files)])):
        raise UserError(
            f"{root} has MELD's clips, but none of {' or '.join(lacking)}. Unpack every split's "
            "archive, or use the text alone with dataset.clips=false."
        )
    # An utterance without a clip keeps its row, so that it is reported as a missing file.
    table["file"] = names.map(files).fillna(f"{root}{os.sep}" + names + ".mp4")
    return Corpus("meld", table, notes=corpus.notes)


def _read_split(root: Path, fold: str) -> pd.DataFrame:
    listing = min(root.rglob(f"{fold}_sent_emo.csv"), default=None)
    if listing is None:
        raise UserError(f"{fold}_sent_emo.csv is not in {root}. {_SOURCE}")
    cells = read_text(TextFile(listing, None)).cells
    if lacking := [name for name in _COLUMNS if name not in cells]:
        raise UserError(f"{listing} is not as MELD publishes it: it lacks {', '.join(lacking)}.")
    table = cells[list(_COLUMNS)].rename(columns=_COLUMNS)
    repaired = {name: table[name].map(_repair) for name in ("speaker", "transcript")}
    return table.assign(**repaired, fold=fold)


def _repair(text: str) -> str:
    return _DAMAGED.sub(lambda match: match[1].encode("latin-1").decode("cp1252"), text)


def _find_clips(root: Path) -> dict[str, str]:
    """Map names such as `dev_dia0_utt3` to the file in the best format, so audio before video."""
    found: dict[str, str] = {}
    for file in sorted(audio_files(root), key=format_rank):
        path = Path(file).relative_to(root)
        fold = next(filter(None, map(split_part, reversed(path.parent.parts))), None)
        if fold and re.fullmatch(r"dia\d+_utt\d+", path.stem):
            found.setdefault(f"{fold}_{path.stem}", file)
    return found
