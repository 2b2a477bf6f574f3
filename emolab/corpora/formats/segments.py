"""Segments marked in Praat, ELAN, Audacity, subtitles or RTTM, in a file named like its audio."""

import functools
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree

import pandas as pd

from emolab.corpora.cells import examples, parse_times
from emolab.corpora.contents import holds_emotions
from emolab.corpora.files import Recordings, audio_files
from emolab.corpora.formats.rows import Sheet, TextFile
from emolab.corpora.headers import key, means, mentions, named
from emolab.errors import UserError, unknown

_SUFFIXES = (".TextGrid", ".textgrid", ".eaf", ".txt", ".srt", ".vtt", ".rttm")
_AUDACITY = re.compile(r"(\d+(?:[.,]\d+)?)\t(\d+(?:[.,]\d+)?)(?:\t([^\t]*))?")
_CUE = re.compile(r"^ *([\d:.,]+) +--> +([\d:.,]+)[^\n]*((?:\n[^\n]+)*)", re.MULTILINE)
_SUBTITLES = re.compile(r"\s*(WEBVTT|(\d+\s+)?[\d:]+[.,]\d+ +--> +[\d:.,]+ *[\r\n])")
_RTTM = re.compile(r"\s*(SPEAKER|SPKR-INFO)[ \t]+\S+[ \t]+\S+[ \t]+([\d.]+|<NA>)[ \t]")
# The text of these is usually a transcript or a speaker, and only a label if it names emotions.
_SUBTITLE_TIER, _RTTM_TIER = "subtitle", "rttm_name"


class _Mark(NamedTuple):
    tier: str
    start: float
    end: float
    text: str
    participant: str = ""
    media: str = ""


def is_annotation(text: TextFile) -> bool:
    opening = "".join(itertools.islice(text, 3))[:2000].strip().removeprefix("ï»¿")
    if "ooTextFile" in opening or "<ANNOTATION_DOCUMENT" in opening:
        return True
    if _SUBTITLES.match(opening) or _RTTM.match(opening):
        return True
    times = _AUDACITY.fullmatch(opening.partition("\n")[0].strip())
    # A list without a header may start with two numbers as well, but then it names files.
    return bool(times and not Recordings(text.path.parent).in_place(times[3] or "?"))


def beside_recordings(folder: Path) -> list[Path]:
    """For each recording below `folder` that has one, its annotation file."""
    found: list[Path] = []
    listed = functools.cache(lambda parent: set(os.listdir(parent)))  # noqa: PTH208
    for stem in dict.fromkeys(file.rpartition(".")[0] for file in audio_files(folder)):
        parent, name = os.path.split(stem)
        files = (Path(stem + suffix) for suffix in _SUFFIXES if name + suffix in listed(parent))
        # A .txt is more often a transcript.
        marks = (f for f in files if f.suffix != ".txt" or is_annotation(TextFile(f, "latin-1")))
        found += itertools.islice(marks, 1)
    return found


def read(source: Path, files: Sequence[Path], tier: str | None, encoding: str | None) -> Sheet:
    """A row per labelled interval. Other tiers are columns, with their text at its middle."""
    rows = []
    notes: list[str] = []
    root = source if source.is_dir() else source.parent
    for file in files:
        text = TextFile(file, encoding)
        marks = [mark for mark in _marks(text) if mark.text.strip() and mark.end > mark.start]
        name = str(file.relative_to(root).with_suffix(""))
        # ELAN and RTTM name the recording, which helps where none has the file's own name.
        media = {mark.media for mark in marks}
        by_media = all(media) and (len(media) > 1 or not Recordings(root).in_place(name))
        folder = file.relative_to(root).parent
        rows += [(str(folder / mark.media) if by_media else name, *mark) for mark in marks]
        notes = notes or text.notes()
    if not rows:
        raise UserError(f"{source} has no labelled interval.")
    marked = pd.DataFrame(rows, columns=["file", *_Mark._fields]).sort_values(
        "start", kind="stable"
    )
    marked["text"] = marked["text"].str.strip()
    chosen = _label_tiers(marked, tier, source)
    labelled = marked[marked["tier"].isin(chosen)].reset_index(drop=True)
    table = labelled[["file", "start", "end"]].assign(
        tier=labelled["tier"],
        recording=labelled["file"].map(lambda file: Path(file).name),
        folder=labelled["file"].map(lambda file: (root / file).parent.name),
    )
    for name, other in marked[~marked["tier"].isin(chosen)].groupby("tier"):
        table[name if name not in table else f"{name} tier"] = _text_at_middle(labelled, other)
    roles = {"file": "file", "start": "start", "end": "end"}
    if (labelled["participant"] != "").any():
        table["participant"] = labelled["participant"]
        if not any(named([name], "speaker") or means(name, "speaker") for name in table):
            roles["speaker"] = "participant"
    label = tier or (chosen[0] if len(chosen) == 1 and chosen[0] not in table else "label")
    table[label] = labelled["text"]
    if bare := sorted(set(marked["file"]) - set(labelled["file"])):
        notes.append(f"Left out {len(bare)} recording(s) without such labels: {examples(bare)}.")
    if source.is_dir():
        stems = {file.rpartition(".")[0] for file in audio_files(source)}
        if unmarked := sorted(stems - {str(root / name) for name in marked["file"].unique()}):
            notes.append(
                f"Left out {len(unmarked)} recording(s) without marks: {examples(unmarked, 3)}."
            )
    return Sheet(source, table, tuple(notes), roles | ({} if tier else {"label": label}))


def _label_tiers(marked: pd.DataFrame, wanted: str | None, source: Path) -> list[str]:
    texts = dict(iter(marked.groupby("tier")["text"]))
    if wanted is not None:
        if chosen := [t for t in texts if key(t) == key(wanted) or fnmatchcase(t, wanted)]:
            return chosen
        raise unknown("tier", wanted, texts)
    chosen = (
        [tier for tier in texts if named([tier], "label") or means(tier, "label")]
        or [tier for tier in texts if holds_emotions(texts[tier])]
        or [tier for tier in texts if mentions(tier, "label")]
        or [tier for tier in texts if tier not in (_SUBTITLE_TIER, _RTTM_TIER)]
    )
    if not chosen:
        raise UserError(
            f"The segments of {source} hold no emotion names, but text such as "
            f"'{marked['text'].iloc[0]}'. If that is their label, set "
            f"dataset.columns.label={next(iter(texts))}."
        )
    # A tier for each party to a conversation is no choice, nor is another name in another file.
    own = marked[marked["tier"].isin(chosen)].groupby(["file", "participant"])["tier"].nunique()
    if own.max() > 1:
        raise UserError(
            f"The tiers {examples(chosen)} of {source} could each hold the labels. Choose, as in "
            f"""dataset.columns.label={chosen[0]}; "dataset.columns.label='emo*'" takes several."""
        )
    return chosen


def _text_at_middle(labelled: pd.DataFrame, other: pd.DataFrame) -> pd.Series:
    middles = labelled[["file"]].assign(at=(labelled["start"] + labelled["end"]) / 2)
    middles = middles.sort_values("at")
    found = pd.merge_asof(middles, other, left_on="at", right_on="start", by="file")
    return found["text"].where(found["at"] < found["end"], "").set_axis(middles.index)


def _marks(text: TextFile) -> list[_Mark]:
    content = "".join(text).replace("\r\n", "\n").replace("\r", "\n")
    opening = content[:2000]
    read = _praat if "ooTextFile" in opening else _elan if "<ANNOTATION_" in opening else _audacity
    read = _subtitles if _SUBTITLES.match(opening) else _rttm if _RTTM.match(opening) else read
    try:
        return list(read(content))
    except Exception as error:  # praatio has no one type for a damaged file
        raise UserError(f"Cannot read the annotations in {text.path}: {error}") from error


def _praat(content: str) -> Iterator[_Mark]:
    from praatio.utilities.textgrid_io import parseTextgridStr  # slow to import

    for tier in parseTextgridStr(content)["tiers"]:
        if tier["class"] == "IntervalTier":
            yield from (_Mark(tier["name"], float(a), float(b), t) for a, b, t in tier["entries"])


def _elan(content: str) -> Iterator[_Mark]:
    document = ElementTree.fromstring(content.strip())
    media = next((link.attrib for link in document.iter("MEDIA_DESCRIPTOR")), {})
    url = media.get("RELATIVE_MEDIA_URL") or media.get("MEDIA_URL", "").rpartition("/")[2]
    origin = float(media.get("TIME_ORIGIN", 0))
    slots = {
        slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE") for slot in document.iter("TIME_SLOT")
    }
    by_id = {mark.get("ANNOTATION_ID"): mark for mark in document.iterfind("TIER/ANNOTATION/*")}
    for tier in document.iter("TIER"):
        for mark in tier.iterfind("ANNOTATION/*"):
            aligned = mark
            for _ in by_id:  # a dependent tier takes its times from its parent
                if "ANNOTATION_REF" not in aligned.attrib:
                    break
                aligned = by_id[aligned.get("ANNOTATION_REF")]
            times = [slots[aligned.get(f"TIME_SLOT_REF{side}")] for side in (1, 2)]
            start, end = ((float(time or "nan") + origin) / 1000 for time in times)
            value, who = mark.findtext("ANNOTATION_VALUE", ""), tier.get("PARTICIPANT", "")
            yield _Mark(tier.get("TIER_ID", ""), start, end, value, who, unquote(url))


def _subtitles(content: str) -> Iterator[_Mark]:
    """SubRip and WebVTT, whose `<v Name>` names the speaker."""
    for *ends, text in _CUE.findall(re.sub(r"(?m)^[ \t]+$", "", content)):
        times, unread = parse_times(pd.Series(ends, dtype="str"))
        if unread.any():
            raise ValueError(f"{' --> '.join(ends)} are not two times.")
        voice = re.search(r"<v(?:\.\S+)? +([^>]+)>", text)
        plain = " ".join(re.sub(r"<[^>]*>", "", text).split())
        yield _Mark(_SUBTITLE_TIER, times[0], times[1], plain, voice[1] if voice else "")


def _rttm(content: str) -> Iterator[_Mark]:
    for fields in map(str.split, content.split("\n")):
        if fields[:1] == ["SPEAKER"]:
            start, end = float(fields[3]), round(float(fields[3]) + float(fields[4]), 9)
            yield _Mark(_RTTM_TIER, start, end, fields[7], media=fields[1])


def _audacity(content: str) -> Iterator[_Mark]:
    for number, line in enumerate(content.split("\n"), 1):
        if match := _AUDACITY.fullmatch(line.strip()):
            start, end = (float(time.replace(",", ".")) for time in match.group(1, 2))
            yield _Mark("label", start, end, match[3] or "")
        elif line.strip() and not line.startswith("\\"):  # a label's frequencies
            raise ValueError(f"line {number} is not a start, an end and a label.")
