"""Properties of the recordings that are confounded with the label."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from emolab._runtime.progress import show_progress, tracked
from emolab.corpora.corpus import Corpus
from emolab.dsp.audio import RATE, AudioError, read_header
from emolab.dsp.bandwidth import Band
from emolab.evaluation.statistics.association import Association, association

FORMAT = ["sample rate", "channel count", "format"]
#: Codecs that keep 16 bits or more. Which of them a file has leaves no trace in its samples.
_LOSSLESS = re.compile(r"PCM_[SUF]?(16|24|32|64)|FLOAT|DOUBLE|FLAC$|ALAC|WAVPACK")
#: A variable bit rate moves by less than this factor with the speech itself.
BIT_RATE_STEP = 1.8
#: A file with more holds a picture too, so its size does not give the bit rate of its sound.
MOST_AUDIO_KBPS = 400


@show_progress("Reading the recordings' headers")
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


#: Each property is tested, so each test must be strict.
SIGNIFICANCE = 0.005
#: Filtering needlessly costs little, and a missed difference fakes the score.
BANDWIDTH_SIGNIFICANCE = 0.05
#: A recording is narrow if cut off by an edge, and wide if it reaches well beyond it.
EDGES_HZ = range(2000, 7001, 500)
WELL_BEYOND_HZ = 750
#: Resamplers leave this share of the band below their cut-off untouched.
UNTOUCHED = 0.85
#: A low voice is thin if its fundamental lies this far down, and full if hardly at all.
THIN_DB, FULL_DB = -12, -5
#: One or two unfiltered voices in a hundred are thin too.
THIN_SHARE = 0.06
#: A telephone's band starts here.
BASS_HZ = 300.0

_STORAGE = "A score may measure how the files were stored."
MEANINGS = {
    "speaker": "Telling voices apart can pass for telling emotions apart.",
    "sex": "Pitch alone can pass for emotion.",
    "gender": "Pitch alone can pass for emotion.",
    "corpus": "Telling corpora apart can pass for telling emotions apart.",
    "sample rate": _STORAGE,
    "channel count": _STORAGE,
    "format": _STORAGE,
    "encoding": "Classifiers recognise the traces of a codec, and no filter removes them.",
    "bandwidth": "A score may measure which frequencies were recorded.",
    "level": "That is usual in emotional speech, but the recording gain can cause it too.",
    "duration": "That is usual in emotional speech, but the way of cutting can cause it too.",
}


class Confound(NamedTuple):
    property: str
    #: `label`, or a rating.
    target: str
    #: One of several corpora, or "" for all rows.
    within: str
    strength: float
    p: float

    def __str__(self) -> str:
        target = "the label" if self.target == "label" else self.target
        place = f" in {self.within}" if self.within else ""
        return (
            f"{self.property.capitalize()} is confounded with {target}{place} "
            f"(strength {self.strength:.2f} of 1). {MEANINGS[self.property]}"
        )


def confounds(corpus: Corpus, properties: pd.DataFrame) -> list[Confound]:
    """Those of `properties`, given for some of the corpus's rows, that go with a target."""
    return [
        Confound(str(name), str(target.name), within, *found)
        for within, target in _targets(corpus)
        for name, values in properties.reindex(target.index).items()
        if (found := association(values, target)).p <= SIGNIFICANCE
    ]


def speaker_confounds(corpus: Corpus) -> list[Confound]:
    return confounds(corpus, corpus.table.filter(["speaker", "sex", "gender", "corpus"]))


def bandwidth_confounds(corpus: Corpus, audio: pd.DataFrame) -> list[Confound]:
    """Where missing treble or bass goes with the label or a rating."""
    cut = [confound for confound, _ in _cutoffs(corpus, audio)]
    return list({found[:3]: found for found in [*_without_bass(corpus, audio), *cut]}.values())


def common_bandwidth(corpus: Corpus, audio: pd.DataFrame, *, resampled: bool) -> Band | None:
    """The band in which bandwidth tells nothing of the label; None if it tells nothing anyway.

    `resampled` says that the stored sample rate goes with the label. Then the top of the band
    shows which files were resampled, even if all rates are high.
    """
    cutoffs = [cutoff for _, cutoff in _cutoffs(corpus, audio)] + [RATE / 2] * resampled
    top = UNTOUCHED * min(cutoffs) // 100 * 100 if cutoffs else None
    return (BASS_HZ, top or RATE / 2) if _without_bass(corpus, audio) else top


def looks_narrow(audio: pd.DataFrame) -> bool:
    """Whether these recordings of a corpus give cause to inspect all of it."""
    fundamental = audio["audio.fundamental"].dropna()
    return (
        audio["audio.cutoff"].min() <= max(EDGES_HZ) or (fundamental <= THIN_DB).mean() > THIN_SHARE
    )


def _without_bass(corpus: Corpus, audio: pd.DataFrame) -> list[Confound]:
    found = []
    for within, target in _targets(corpus):
        level, pitch = (audio[f"audio.{name}"][target.index] for name in ("fundamental", "pitch"))
        thin, full = level <= THIN_DB, level > FULL_DB
        # Through one and the same filter, the lowest voices are thin and the higher ones full.
        unlike_filters = pitch[thin].median() >= pitch[full].quantile(0.15)
        if unlike_filters and min(thin.sum(), full.sum()) > THIN_SHARE * level.count():
            tied = _tied(thin, full, target)
            if tied.p <= BANDWIDTH_SIGNIFICANCE:
                found.append(Confound("bandwidth", str(target.name), within, *tied))
    return found


def _cutoffs(corpus: Corpus, audio: pd.DataFrame) -> list[tuple[Confound, float]]:
    """Where the top of the band goes with a target, and the narrow recordings' cut-off in Hz."""
    found = []
    for within, target in _targets(corpus):
        cutoff, reach = (audio[f"audio.{name}"][target.index] for name in ("cutoff", "reach"))
        for edge in EDGES_HZ:
            narrow, wide = cutoff <= edge, reach > edge + WELL_BEYOND_HZ
            if (tied := _tied(narrow, wide, target)).p <= BANDWIDTH_SIGNIFICANCE:
                confound = Confound("bandwidth", str(target.name), within, *tied)
                found.append((confound, float(cutoff[narrow].median())))
                break
    return found


def pilot_rows(corpus: Corpus, count: int) -> np.ndarray:
    """The mask of `count` rows of each class of each corpus, or of each quarter of a rating."""
    chosen = np.zeros(len(corpus.table), dtype=bool)
    for _, target in _targets(corpus):
        shuffled = target.sample(frac=1, random_state=0)
        strata = shuffled.rank(pct=True) // 0.25 if target.dtype.kind == "f" else shuffled
        chosen[shuffled.groupby(strata).head(count).index] = True
    return chosen


def _tied(narrow: pd.Series, wide: pd.Series, target: pd.Series) -> Association:
    if not narrow.any() or not wide.any():
        return Association(0.0, 1.0)
    # Faint speech hides its cut-off, and dull speech now and then seems to have one. Both go with
    # emotion, so the tie must hold among the clear cases and among all.
    clear = narrow | wide
    both = association(narrow[clear], target[clear]), association(narrow, target)
    return max(both, key=lambda found: found.p)


def _targets(corpus: Corpus) -> Iterator[tuple[str, pd.Series]]:
    """The label and each rating, if it varies: of all rows, and then of each of several corpora."""
    table = corpus.table
    parts = [("", table)]
    if "corpus" in table and table["corpus"].nunique() > 1:
        parts += [(str(name), rows) for name, rows in table.groupby("corpus")]
    for within, rows in parts:
        for name in ("label", *corpus.targets):
            if rows[name].nunique() > 1:
                yield within, rows[name]
