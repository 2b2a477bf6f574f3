"""Segment annotations from Praat, ELAN, Audacity, subtitles, RTTM and Whisper's JSON."""

import functools
import itertools
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree

import pandas as pd

from emolab.corpora.cells import cell_text, examples, parse_times
from emolab.corpora.contents import holds_emotions, holds_sentences
from emolab.corpora.files import Recordings, audio_files
from emolab.corpora.formats.sheet import Sheet, TextFile
from emolab.corpora.headers import (
    Columns,
    assigned_columns,
    columns_named_as,
    denotes_role,
    disabled_roles,
    mentions_role,
    normalize_name,
)
from emolab.errors import UserError, unknown

_SUFFIXES = (".TextGrid", ".textgrid", ".eaf", ".txt", ".srt", ".vtt", ".json", ".rttm")
_AUDACITY = re.compile(r"(\d+(?:[.,]\d+)?)\t(\d+(?:[.,]\d+)?)(?:\t([^\t]*))?")
_CUE = re.compile(r"^ *([\d:.,]+) +--> +([\d:.,]+)[^\n]*((?:\n[^\n]+)*)", re.MULTILINE)
_SUBTITLES = re.compile(r"\s*(WEBVTT|(\d+\s+)?[\d:]+[.,]\d+ +--> +[\d:.,]+ *[\r\n])")
_RTTM = re.compile(r"\s*(SPEAKER|SPKR-INFO)[ \t]+\S+[ \t]+\S+[ \t]+([\d.]+|<NA>)[ \t]")
_WHISPER = re.compile(r'(?s)\s*\{.*?"segments"\s*:\s*\[\s*\{.*?"start"')
# How WhisperX and other tools put a diarized speaker before a subtitle.
_SPEAKER_PREFIX = re.compile(r"(?i)\[?(speaker[ _]?\d+)(?:\]:?|:) *")
# These tiers usually hold a transcript or a speaker. They are labels only if they name emotions.
_SUBTITLE_TIER, _RTTM_TIER = "subtitle", "rttm_name"
# The tiers of a forced aligner, whose intervals are too short to be utterances.
_ALIGNMENT = re.compile(r"(?i)\b(words?|phones?|phonemes?|syllables?)$")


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
        found += itertools.islice(filter(_holds_segments, files), 1)
    return found


def _holds_segments(file: Path) -> bool:
    """A .txt is more often a transcript, and a .json may hold anything."""
    if file.suffix == ".json":
        return bool(_WHISPER.match("".join(TextFile(file, "latin-1"))))
    return file.suffix != ".txt" or is_annotation(TextFile(file, "latin-1"))


def read(
    source: Path,
    files: Sequence[Path],
    columns: Columns,
    rated: Sequence[str],
    encoding: str | None,
) -> Sheet:
    """Read a row per labelled interval or, without labels, per interval of speech.

    Other tiers become columns, sampled at its midpoint.
    """
    root = source if source.is_dir() else source.parent
    intervals, notes = _read_files(root, files, encoding)
    if intervals.empty:
        raise UserError(f"{source} has no labelled interval.")
    assigned = assigned_columns(columns)
    tier = assigned.get("label") or next(iter(rated), None)
    is_wanted = tier or "label" not in disabled_roles(columns)
    chosen = _label_tiers(intervals, tier, source) if is_wanted else []
    if has_labels := bool(chosen):
        role, name = "label", tier
    else:
        # A recogniser's segments get their speakers from a diarization beside them.
        diarized = [file.with_suffix(".rttm") for file in files if file.suffix != ".rttm"]
        if source.is_dir() and (diarized := [file for file in diarized if file.is_file()]):
            intervals, _ = _read_files(root, [*files, *diarized], encoding)
        role, chosen = _speech_tiers(intervals, assigned, source)
        name = assigned.get(role)

    rows = intervals[intervals["tier"].isin(chosen)].reset_index(drop=True)
    table = rows[["file", "start", "end"]].assign(
        tier=rows["tier"],
        recording=rows["file"].map(lambda file: Path(file).name),
        folder=rows["file"].map(lambda file: (root / file).parent.name),
    )
    for key, other in intervals[~intervals["tier"].isin(chosen)].groupby("tier"):
        table[key if key not in table else f"{key} tier"] = _text_at_middle(rows, other)
    roles = {"file": "file", "start": "start", "end": "end"}
    if (rows["participant"] != "").any():
        table["participant"] = rows["participant"]
    if role != "speaker" and not any(map(_names_speaker, table)):
        speakers = ["participant"] if has_labels else ["participant", _RTTM_TIER]
        if found := [column for column in speakers if column in table]:
            roles["speaker"] = found[0]
        elif not has_labels and _tiers_per_file(rows) > 1:
            roles["speaker"] = "tier"
    column = name or (chosen[0] if len(chosen) == 1 and chosen[0] not in table else role or "text")
    table[column] = rows["text"]
    roles |= {role: column} if role and not name else {}

    stems = {file.rpartition(".")[0] for file in audio_files(source)} if source.is_dir() else set()
    unannotated = sorted(stems - {str(root / name) for name in intervals["file"].unique()})
    lacking = sorted(set(intervals["file"]) - set(rows["file"]))
    if not has_labels:
        whole = [*lacking, *(os.path.relpath(stem, root) for stem in unannotated)]
        return _unlabelled_sheet(Sheet(source, table, tuple(notes), roles), whole, rows)
    if lacking:
        notes.append(
            f"Left out {len(lacking)} recording(s) without such labels: {examples(lacking)}."
        )
    if unannotated:
        notes.append(
            f"Left out {len(unannotated)} recording(s) without annotations: "
            f"{examples(unannotated, 3)}."
        )
    return Sheet(source, table, tuple(notes), roles, is_table=False)


def _unlabelled_sheet(sheet: Sheet, whole: list[str], rows: pd.DataFrame) -> Sheet:
    """Add the recordings that have no segments as `whole` files, and order the rows by file."""
    table, notes = sheet.cells, sheet.notes
    if whole:
        names = [Path(file).name for file in whole]
        table = pd.concat([table, pd.DataFrame({"file": whole, "recording": names})])
        notes += (f"Took {len(whole)} recording(s) without segments whole: {examples(whole, 3)}.",)
    why = (
        f"The segments of {sheet.source} hold no emotion names, but text such as "
        f"'{rows['text'].iloc[0]}'. If that is their label, set "
        f"dataset.columns.label={rows['tier'].iloc[0]}."
    )
    table = table.sort_values("file", kind="stable", ignore_index=True)
    return replace(sheet, cells=table, notes=notes, is_table=False, why_unlabelled=why)


def _read_files(
    root: Path, files: Sequence[Path], encoding: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """Return the intervals that have text, sorted by their start, and notes for the user."""
    rows = []
    notes: list[str] = []
    for file in files:
        text = TextFile(file, encoding)
        in_file = [
            interval._replace(text=interval.text.strip())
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
    intervals = pd.DataFrame(rows, columns=["file", *_Interval._fields])
    return intervals.sort_values("start", kind="stable"), notes


def _names_speaker(tier: str) -> bool:
    return bool(columns_named_as([tier], "speaker")) or denotes_role(tier, "speaker")


def _holds_transcript(tier: str, texts: pd.Series) -> bool:
    is_named = tier == _SUBTITLE_TIER or columns_named_as([tier], "transcript")
    return bool(is_named or (holds_sentences(texts) and texts.nunique() > len(texts) / 2))


def _matching_tiers(wanted: str, tiers: Iterable[str]) -> list[str]:
    return [
        t for t in tiers if normalize_name(t) == normalize_name(wanted) or fnmatchcase(t, wanted)
    ]


def _tiers_per_file(intervals: pd.DataFrame) -> int:
    """Tiers only compete if they belong to the same file and participant."""
    return intervals.groupby(["file", "participant"])["tier"].nunique().max()


def _label_tiers(intervals: pd.DataFrame, wanted: str | None, source: Path) -> list[str]:
    """Return the tiers that hold the labels; none if there are only words and speakers."""
    texts = dict(iter(intervals.groupby("tier")["text"]))
    if wanted is not None:
        if chosen := _matching_tiers(wanted, texts):
            return chosen
        raise unknown("tier", wanted, texts)
    chosen = (
        [tier for tier in texts if columns_named_as([tier], "label") or denotes_role(tier, "label")]
        or [tier for tier in texts if holds_emotions(texts[tier])]
        or [tier for tier in texts if mentions_role(tier, "label")]
        or [
            tier
            for tier in texts
            if tier != _RTTM_TIER
            and not (_names_speaker(tier) or _ALIGNMENT.search(tier))
            and not _holds_transcript(tier, texts[tier])
        ]
    )
    if chosen and _tiers_per_file(intervals[intervals["tier"].isin(chosen)]) > 1:
        raise UserError(
            f"The tiers {examples(chosen)} of {source} could each hold the labels. Choose, as in "
            f"""dataset.columns.label={chosen[0]}; "dataset.columns.label='emo*'" takes several. """
            "If there are no labels, set dataset.labels=false."
        )
    return chosen


def _speech_tiers(
    intervals: pd.DataFrame, assigned: dict[str, str], source: Path
) -> tuple[str, list[str]]:
    """Choose the tiers that divide unlabelled speech. Also return their text's role, or ""."""
    texts = dict(iter(intervals.groupby("tier")["text"]))
    for role in ("transcript", "speaker"):
        if role in assigned and (chosen := _matching_tiers(assigned[role], texts)):
            return role, chosen
    options = {
        "transcript": [tier for tier in texts if _holds_transcript(tier, texts[tier])],
        "speaker": [tier for tier in texts if tier == _RTTM_TIER or _names_speaker(tier)],
        "": [tier for tier in texts if not _ALIGNMENT.search(tier)],
    }
    role, chosen = next(((role, tiers) for role, tiers in options.items() if tiers), ("", []))
    # Several tiers are several speakers' turns, unless they describe the same speech.
    rows = intervals[intervals["tier"].isin(chosen)]
    previous = rows.groupby(["file", "participant"])[["tier", "end"]].shift()
    overlaps = (previous["end"] > (rows["start"] + rows["end"]) / 2) & (
        previous["tier"] != rows["tier"]
    )
    if not chosen or overlaps.mean() > 0.3:
        raise UserError(
            f"Which of the tiers {examples(texts)} of {source} divides the speech into "
            f"utterances? Choose, as in dataset.columns.transcript={next(iter(texts))}, or with "
            "dataset.columns.speaker if it names the speakers."
        )
    return role, chosen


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
    read = _parse_whisper if text.path.suffix == ".json" else read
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
        if not voice and (voice := _SPEAKER_PREFIX.match(plain)):
            plain = plain[voice.end() :]
        yield _Interval(_SUBTITLE_TIER, times[0], times[1], plain, voice[1] if voice else "")


def _parse_whisper(content: str) -> Iterator[_Interval]:
    """Each segment's text, and any label that was added to it."""
    for segment in json.loads(content)["segments"]:
        start, end, speaker = float(segment["start"]), float(segment["end"]), segment.get("speaker")
        tiers = {"text": _SUBTITLE_TIER} | {key: key for key in columns_named_as(segment, "label")}
        for key, tier in tiers.items():
            yield _Interval(tier, start, end, cell_text(segment.get(key)), cell_text(speaker))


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
