"""Audio clips of a run's worst errors, for listening in a report."""

import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from emolab.dsp.audio import RATE, AudioError, Span, read_audio
from emolab.features.extraction import spans_of

LONGEST_CLIP_SECONDS = 30


def with_audio(errors: pd.DataFrame, predictions: pd.DataFrame) -> pd.DataFrame:
    """Add `place`, which describes each clip, its `transcript`, and `mp3` (None without audio)."""
    rows = predictions[~predictions.index.duplicated()].loc[errors.index]
    files = predictions["file"].astype(str).unique()
    # Folders are shown only if the file names are not unique.
    names_unique = len(set(map(os.path.basename, files))) == len(files)
    root = os.path.commonpath([file for file in files if file.startswith(os.sep)] or [""])
    places, clips = [], []
    for file, speaker, span in zip(
        rows["file"].astype(str), rows["speaker"], spans_of(rows), strict=True
    ):
        samples = _read_clip(Path(file), span)
        end = "the end" if np.isnan(span.end) else f"{span.end:.2f} s"
        details = {
            Path(file).name if names_unique else file.removeprefix(root).lstrip(os.sep): True,
            f"from {span.begin:.2f} s to {end}": not np.isnan(span.start),
            f"channel {span.channel}": span.channel is not None,
            f"speaker {speaker}": speaker,
            f"its first {LONGEST_CLIP_SECONDS} s": len(samples) > LONGEST_CLIP_SECONDS * RATE,
        }
        places.append(", ".join(text for text, applies in details.items() if applies))
        clips.append(_encode_mp3(samples[: LONGEST_CLIP_SECONDS * RATE]) if len(samples) else None)
    texts = rows.reindex(columns=["transcript"])["transcript"].fillna("")
    return errors.assign(
        place=places, transcript=texts, mp3=pd.Series(clips, errors.index, dtype=object)
    )


def _read_clip(file: Path, span: Span) -> np.ndarray:
    """Empty if there is no audio. In a feature table, `file` may be any identifier."""
    try:
        return read_audio(file, *span) if file.is_absolute() else np.empty(0)
    except AudioError:
        return np.empty(0)


def _encode_mp3(samples: np.ndarray) -> bytes:
    """Every browser plays MP3, here at about 4 kB a second. The level is kept, as it is a cue."""
    stream = io.BytesIO()
    within_range = samples / max(1, np.abs(samples).max())
    soundfile.write(
        stream, within_range, RATE, format="MP3", bitrate_mode="CONSTANT", compression_level=0.8
    )
    return stream.getvalue()
