"""How a corpus's files are stored, from their headers."""

import math
import re
from contextlib import suppress
from pathlib import Path

import pandas as pd

from emolab.dsp.audio import AudioError, read_header
from emolab.progress import tracked, watched

FORMAT = ["sample rate", "channel count", "format"]
#: Codecs that keep 16 bits or more. Which of them a file has leaves no trace in its samples.
_LOSSLESS = re.compile(r"PCM_[SUF]?(16|24|32|64)|FLOAT|DOUBLE|FLAC$|ALAC|WAVPACK")
#: A variable bit rate moves by less than this factor with the speech itself.
BIT_RATE_STEP = 1.8
#: A file with more holds a picture too, so its size does not give the bit rate of its sound.
MOST_AUDIO_KBPS = 400


@watched("Reading the recordings' headers")
def read_formats(files: pd.Series, enough: float = math.inf) -> pd.DataFrame:
    """For each of `files`: `FORMAT`, `truncated` and `encoding`; blank if it cannot be read.

    Only the first `enough` seconds of a file are read, so the bit rate of a longer one is unknown.
    """
    rows = {}
    for file in tracked(files.unique().tolist()):
        with suppress(AudioError):
            header = read_header(file, enough)
            seconds = header.seconds if 0 < header.seconds < enough else math.nan
            kbps = Path(file).stat().st_size * 8 / 1000 / seconds
            rows[file] = (header.rate, header.channels, header.format, header.truncated, kbps)
    table = pd.DataFrame(rows.values(), index=list(rows), columns=[*FORMAT, "truncated", "kbps"])
    table["encoding"] = _encodings(table["format"].astype("str"), table.pop("kbps").astype(float))
    return table.convert_dtypes().reindex(files).set_axis(files.index)


def _encodings(formats: pd.Series, kbps: pd.Series) -> pd.Series:
    """`lossless`, or the codec, marked where its bit rate is far below that of other files."""
    codecs = formats.str.replace(r"^\S+ ", "", regex=True)  # without the container
    kbps = kbps.where(kbps < MOST_AUDIO_KBPS)
    is_low = kbps < kbps.groupby(codecs).transform("quantile", 0.9) / BIT_RATE_STEP
    lossy = codecs.mask(is_low, codecs + " at a low bit rate")
    return lossy.mask(codecs.map(_LOSSLESS.match).notna(), "lossless")
