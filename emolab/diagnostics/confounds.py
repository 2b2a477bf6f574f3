"""Finding properties of the recordings that are confounded with the label or a rating."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from emolab._runtime.progress import show_progress, tracked
from emolab.corpora.corpus import Corpus
from emolab.dsp.audio import AudioError, read_header
from emolab.errors import UserError
from emolab.evaluation.choices import default_protocol, make_protocol
from emolab.evaluation.protocols import RandomFolds
from emolab.evaluation.sentence_leakage import REMEDY, find_sentence_leak
from emolab.evaluation.statistics.association import association, describe_target

#: The level is strict because many properties are tested.
SIGNIFICANCE = 0.005

_STORAGE_RISK = "A score may measure how the files were stored."
_PITCH_RISK = "A classifier can score well from pitch alone."
#: For each property, why it matters if it is confounded.
RISKS = {
    "speaker": "A classifier can score well by recognising the speaker instead of the emotion.",
    "sex": _PITCH_RISK,
    "gender": _PITCH_RISK,
    "corpus": "A classifier can score well by recognising the corpus instead of the emotion.",
    "sentence": "A classifier can score well by memorising the script, so a run that reads the "
    f"words is refused. {REMEDY}",
    "sample rate": _STORAGE_RISK,
    "channel count": _STORAGE_RISK,
    "format": _STORAGE_RISK,
    "encoding": "Classifiers recognise the artefacts of a codec, and no filter removes them.",
    "bandwidth": "A score may measure which frequencies were recorded.",
    "level": "That is usual in emotional speech, but the recording gain can cause it too.",
    "duration": "That is usual in emotional speech, but the segmentation can cause it too.",
}

FORMAT_COLUMNS = ["sample rate", "channel count", "format"]
#: Codecs that keep 16 bits or more. The samples do not show which of them was used.
_LOSSLESS = re.compile(r"PCM_[SUF]?(16|24|32|64)|FLOAT|DOUBLE|FLAC$|ALAC|WAVPACK")
#: With one encoder setting, few variable bit rates are this many times below the 90th percentile.
LOW_BIT_RATE_FACTOR = 1.6


class Confound(NamedTuple):
    property: str
    #: `label`, or the name of a rating.
    target: str
    #: The name of one of several corpora, or "" for all rows.
    within: str
    strength: float
    p: float

    def __str__(self) -> str:
        target = describe_target(self.target, self.within)
        return (
            f"{self.property.capitalize()} is confounded with {target} "
            f"(strength {self.strength:.2f} of 1). {RISKS[self.property]}"
        )


def find_confounds(corpus: Corpus, properties: pd.DataFrame) -> list[Confound]:
    """Test each column of `properties` against each target. Some rows may be missing from it."""
    return [
        Confound(str(name), str(target.name), within, *result)
        for within, target in targets_to_test(corpus)
        for name, values in properties.reindex(target.index).items()
        if (result := association(values, target)).p <= SIGNIFICANCE
    ]


def speaker_confounds(corpus: Corpus) -> list[Confound]:
    return find_confounds(corpus, corpus.table.filter(["speaker", "sex", "gender", "corpus"]))


def sentence_confounds(corpus: Corpus) -> list[Confound]:
    """Find sentences that leak a target in the corpus's default folds."""
    table = corpus.table
    if "transcript" not in table or not any(targets_to_test(corpus)):
        return []
    try:
        folds = make_protocol(default_protocol(table)).split(table)
    except UserError:  # there are no speakers to hold out
        folds = RandomFolds().split(table)
    leak = find_sentence_leak(corpus, folds)
    return [Confound("sentence", *leak)] if leak else []


def targets_to_test(corpus: Corpus) -> Iterator[tuple[str, pd.Series]]:
    """Yield the label and each rating that varies: first for all rows, then for each corpus."""
    table = corpus.table
    subsets = [("", table)]
    if "corpus" in table and table["corpus"].nunique() > 1:
        subsets += [(str(name), rows) for name, rows in table.groupby("corpus")]
    for within, rows in subsets:
        for name in ("label", *corpus.targets):
            if rows[name].nunique() > 1:
                yield within, rows[name]


def stratified_sample(corpus: Corpus, count: int) -> np.ndarray:
    """A mask of `count` rows from each class, or each quartile of a rating, of each corpus."""
    chosen = np.zeros(len(corpus.table), dtype=bool)
    for _, target in targets_to_test(corpus):
        shuffled = target.sample(frac=1, random_state=0)
        strata = shuffled.rank(pct=True) // 0.25 if target.dtype.kind == "f" else shuffled
        chosen[shuffled.groupby(strata).head(count).index] = True
    return chosen


@show_progress("Reading the recordings' headers")
def read_formats(files: pd.Series, max_seconds: float = math.inf) -> pd.DataFrame:
    """The `FORMAT_COLUMNS`, `truncated` and `encoding` of each file; blank if it is unreadable.

    The bit rate is measured over the first `max_seconds` of a file.
    """
    rows = {}
    for file in tracked(files.unique().tolist()):
        with suppress(AudioError):
            header = read_header(file, max_seconds)
            storage = header.rate, header.channels, header.format, header.truncated
            rows[file] = (*storage, header.kbps, header.constant_bit_rate)
    columns = [*FORMAT_COLUMNS, "truncated", "kbps", "constant"]
    table = pd.DataFrame(rows.values(), index=list(rows), columns=columns)
    kbps, is_constant = table.pop("kbps").astype(float), table.pop("constant").astype(bool)
    table["encoding"] = _encodings(table["format"].astype("str"), kbps, is_constant)
    return table.convert_dtypes().reindex(files).set_axis(files.index)


def _encodings(formats: pd.Series, kbps: pd.Series, is_constant: pd.Series) -> pd.Series:
    """A category for each file: `lossless`, or the codec with what is known of its setting."""
    codecs = formats.str.replace(r"^\S+ ", "", regex=True)  # without the container
    usual = kbps.groupby(codecs).transform("quantile", 0.9)
    encodings = codecs.mask(kbps < usual / LOW_BIT_RATE_FACTOR, codecs + " at a low bit rate")
    settings = kbps.map(" at {:.0f} kbit/s".format).astype("str")
    encodings = encodings.mask(is_constant, codecs + settings)
    return encodings.mask(codecs.map(_LOSSLESS.match).notna(), "lossless")
