"""Segment annotations from Praat, ELAN, Audacity, subtitles and RTTM."""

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
from emolab.corpora.formats.sheet import Sheet, TextFile
from emolab.corpora.headers import columns_named_as, denotes_role, mentions_role, normalize_name
from emolab.errors import UserError, unknown

_SUFFIXES = (".TextGrid", ".textgrid", ".eaf", ".txt", ".srt", ".vtt", ".rttm")
_AUDACITY = re.compile(r"(\d+(?:[.,]\d+)?)\t(\d+(?:[.,]\d+)?)(?:\t([^\t]*))?")
_CUE = re.compile(r"^ *([\d:.,]+) +--> +([\d:.,]+)[^\n]*((?:\n[^\n]+)*)", re.MULTILINE)
_SUBTITLES = re.compile(r"\s*(WEBVTT|(\d+\s+)?[\d:]+[.,]\d+ +--> +[\d:.,]+ *[\r\n])")
_RTTM = re.compile(r"\s*(SPEAKER|SPKR-INFO)[ \t]+\S+[ \t]+\S+[ \t]+([\d.]+|<NA>)[ \t]")
# These tiers usually hold a transcript or a speaker. They are labels only if they name emotions.
_SUBTITLE_TIER, _RTTM_TIER = "subtitle", "rttm_name"


class _Interval(NamedTuple):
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
    return bool(times and not Recordings(text.path.parent).find_direct(times[3] or "?"))


def find_annotation_files(folder: Path) -> list[Path]:
    """Return the annotation file of each recording below `folder` that has one."""
    found: list[Path] = []
    listed = functools.cache(lambda parent: set(os.listdir(parent)))  # noqa: PTH208
    for stem in dict.fromkeys(file.rpartition(".")[0] for file in audio_files(folder)):
        parent, name = os.path.split(stem)
        files = (Path(stem + suffix) for suffix in _SUFFIXES if name + suffix in listed(parent))
        # A .txt is more often a transcript.
        annotations = (
            f for f in files if f.suffix != ".txt" or is_annotation(TextFile(f, "latin-1"))
        )
        found += itertools.islice(annotations, 1)
    return found


def read(source: Path, files: Sequence[Path], tier: str | None, encoding: str | None) -> Sheet:
    """Read a row per labelled interval. Other tiers become columns, sampled at its midpoint."""
    rows = []
    notes: list[str] = []
    root = source if source.is_dir() else source.parent
    for file in files:
        text = TextFile(file, encoding)
        in_file = [
            interval
            for interval in _read_intervals(text)
            if interval.text.strip() and interval.end > interval.start
        ]
        name = str(file.relative_to(root).with_suffix(""))
        # ELAN and RTTM name their recording. Use that if no recording has the file's stem.
        media = {interval.media for interval in in_file}
        by_media = all(media) and (len(media) > 1 or not Recordings(root).find_direct(name))
        folder = file.relative_to(root).parent
        rows += [
            (str(folder / interval.media) if by_media else name, *interval) for interval in in_file
        ]
        notes = notes or text.notes()
    if not rows:
        raise UserError(f"{source} has no labelled interval.")
    intervals = pd.DataFrame(rows, columns=["file", *_Interval._fields]).sort_values(
        "start", kind="stable"
    )
    intervals["text"] = intervals["text"].str.strip()
    chosen = _label_tiers(intervals, tier, source)
    labelled = intervals[intervals["tier"].isin(chosen)].reset_index(drop=True)
    table = labelled[["file", "start", "end"]].assign(
        tier=labelled["tier"],
        recording=labelled["file"].map(lambda file: Path(file).name),
        folder=labelled["file"].map(lambda file: (root / file).parent.name),
    )
    for name, other in intervals[~intervals["tier"].isin(chosen)].groupby("tier"):
        table[name if name not in table else f"{name} tier"] = _text_at_middle(labelled, other)
    roles = {"file": "file", "start": "start", "end": "end"}
    if (labelled["participant"] != "").any():
        table["participant"] = labelled["participant"]
        if not any(
            columns_named_as([name], "speaker") or denotes_role(name, "speaker") for name in table
        ):
            roles["speaker"] = "participant"
    label = tier or (chosen[0] if len(chosen) == 1 and chosen[0] not in table else "label")
    table[label] = labelled["text"]
    if unlabelled := sorted(set(intervals["file"]) - set(labelled["file"])):
        notes.append(
            f"Left out {len(unlabelled)} recording(s) without such labels: {examples(unlabelled)}."
        )
    if source.is_dir():
        stems = {file.rpartition(".")[0] for file in audio_files(source)}
        if unannotated := sorted(stems - {str(root / name) for name in intervals["file"].unique()}):
            notes.append(
                f"Left out {len(unannotated)} recording(s) without annotations: "
                f"{examples(unannotated, 3)}."
            )
    return Sheet(source, table, tuple(notes), roles | ({} if tier else {"label": label}))


def _label_tiers(intervals: pd.DataFrame, wanted: str | None, source: Path) -> list[str]:
    texts = dict(iter(intervals.groupby("tier")["text"]))
    if wanted is not None:
        if chosen := [
            t
            for t in texts
            if normalize_name(t) == normalize_name(wanted) or fnmatchcase(t, wanted)
        ]:
            return chosen
        raise unknown("tier", wanted, texts)
    chosen = (
        [tier for tier in texts if columns_named_as([tier], "label") or denotes_role(tier, "label")]
        or [tier for tier in texts if holds_emotions(texts[tier])]
        or [tier for tier in texts if mentions_role(tier, "label")]
        or [tier for tier in texts if tier not in (_SUBTITLE_TIER, _RTTM_TIER)]
    )
    if not chosen:
        raise UserError(
            f"The segments of {source} hold no emotion names, but text such as "
            f"'{intervals['text'].iloc[0]}'. If that is their label, set "
            f"dataset.columns.label={next(iter(texts))}."
        )
    # Tiers only compete if they belong to the same file and participant.
    n_tiers = (
        intervals[intervals["tier"].isin(chosen)].groupby(["file", "participant"])["tier"].nunique()
    )
    if n_tiers.max() > 1:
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


def _read_intervals(text: TextFile) -> list[_Interval]:
    content = "".join(text).replace("\r\n", "\n").replace("\r", "\n")
    opening = content[:2000]
    read = (
        _parse_praat
        if "ooTextFile" in opening
        else _parse_elan
        if "<ANNOTATION_" in opening
        else _parse_audacity
    )
    read = (
        _parse_subtitles
        if _SUBTITLES.match(opening)
        else _parse_rttm
        if _RTTM.match(opening)
        else read
    )
    try:
        return list(read(content))
    except Exception as error:  # praatio has no single exception type for a damaged file
        raise UserError(f"Cannot read the annotations in {text.path}: {error}") from error


def _parse_praat(content: str) -> Iterator[_Interval]:
    from praatio.utilities.textgrid_io import parseTextgridStr  # slow to import

    for tier in parseTextgridStr(content)["tiers"]:
        if tier["class"] == "IntervalTier":
            yield from (
                _Interval(tier["name"], float(a), float(b), t) for a, b, t in tier["entries"]
            )


def _parse_elan(content: str) -> Iterator[_Interval]:
    document = ElementTree.fromstring(content.strip())
    media = next((link.attrib for link in document.iter("MEDIA_DESCRIPTOR")), {})
    url = media.get("RELATIVE_MEDIA_URL") or media.get("MEDIA_URL", "").rpartition("/")[2]
    origin = float(media.get("TIME_ORIGIN", 0))
    slots = {
        slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE") for slot in document.iter("TIME_SLOT")
    }
    by_id = {
        element.get("ANNOTATION_ID"): element for element in document.iterfind("TIER/ANNOTATION/*")
    }
    for tier in document.iter("TIER"):
        for element in tier.iterfind("ANNOTATION/*"):
            aligned = element
            for _ in by_id:  # a dependent tier takes its times from its parent
                if "ANNOTATION_REF" not in aligned.attrib:
                    break
                aligned = by_id[aligned.get("ANNOTATION_REF")]
            times = [slots[aligned.get(f"TIME_SLOT_REF{side}")] for side in (1, 2)]
            start, end = ((float(time or "nan") + origin) / 1000 for time in times)
            value, participant = (
                element.findtext("ANNOTATION_VALUE", ""),
                tier.get("PARTICIPANT", ""),
            )
            yield _Interval(tier.get("TIER_ID", ""), start, end, value, participant, unquote(url))


def _parse_subtitles(content: str) -> Iterator[_Interval]:
    """Parse SubRip or WebVTT. In WebVTT, `<v Name>` gives the speaker."""
    for *ends, text in _CUE.findall(re.sub(r"(?m)^[ \t]+$", "", content)):
        times, invalid = parse_times(pd.Series(ends, dtype="str"))
        if invalid.any():
            raise ValueError(f"{' --> '.join(ends)} are not two times.")
        voice = re.search(r"<v(?:\.\S+)? +([^>]+)>", text)
        plain = " ".join(re.sub(r"<[^>]*>", "", text).split())
        yield _Interval(_SUBTITLE_TIER, times[0], times[1], plain, voice[1] if voice else "")


def _parse_rttm(content: str) -> Iterator[_Interval]:
    for fields in map(str.split, content.split("\n")):
        if fields[:1] == ["SPEAKER"]:
            start, end = float(fields[3]), round(float(fields[3]) + float(fields[4]), 9)
            yield _Interval(_RTTM_TIER, start, end, fields[7], media=fields[1])


def _parse_audacity(content: str) -> Iterator[_Interval]:
    for number, line in enumerate(content.split("\n"), 1):
        if match := _AUDACITY.fullmatch(line.strip()):
            start, end = (float(time.replace(",", ".")) for time in match.group(1, 2))
            yield _Interval("label", start, end, match[3] or "")
        elif line.strip() and not line.startswith("\\"):  # a label's frequencies
            raise ValueError(f"line {number} is not a start, an end and a label.")
