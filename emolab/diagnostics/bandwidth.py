"""Bandwidth as a confound: the option `bandwidth`, the tests, and the notes of a run.

The argument `audio` is always a table with the columns of `Inspection`.
"""

import numbers
from typing import Any

import pandas as pd

from emolab.corpora.corpus import Corpus
from emolab.diagnostics.confounds import Confound, targets_to_test
from emolab.dsp.audio import RATE
from emolab.dsp.bandwidth import Band, band_edges
from emolab.errors import UserError
from emolab.evaluation.statistics.association import Association, association

MIN_BANDWIDTH_HZ = 1000
#: The level is lenient: needless filtering costs little, but a missed confound inflates the score.
SIGNIFICANCE = 0.05
#: For each of these edges, a recording is narrowband if its cut-off is no higher, and wideband if
#: it has sound at least WIDEBAND_MARGIN_HZ above it.
EDGES_HZ = range(2000, 7001, 500)
WIDEBAND_MARGIN_HZ = 750
#: Resamplers leave this fraction of the band below their cut-off unchanged.
PASSBAND_FRACTION = 0.85
#: The level of a low voice's fundamental, against its strongest harmonic, without and with bass.
NO_BASS_DB, FULL_BASS_DB = -12, -5
#: Smaller shares are ignored, because 1 or 2% of unfiltered voices also seem to lack bass.
MIN_NO_BASS_SHARE = 0.06
#: The lower edge of the telephone band.
BASS_HZ = 300.0


def parse_bandwidth(bandwidth: Any) -> Band | None:
    if bandwidth in ("auto", None):
        return None
    is_pair = isinstance(bandwidth, list | tuple) and len(bandwidth) == 2
    bottom, top = bandwidth if is_pair else (0, bandwidth)
    in_hz = isinstance(bottom, numbers.Real) and isinstance(top, numbers.Real)
    if not in_hz or not MIN_BANDWIDTH_HZ <= bottom + MIN_BANDWIDTH_HZ <= top <= RATE / 2:
        raise UserError(
            f"bandwidth is auto, null, an upper limit from {MIN_BANDWIDTH_HZ} to {RATE // 2} Hz, "
            f"or a band that is at least {MIN_BANDWIDTH_HZ} Hz wide, such as [300,3400]. "
            f"It cannot be {bandwidth!r}."
        )
    return (float(bottom), float(top)) if bottom else float(top)


def bandwidth_confounds(corpus: Corpus, audio: pd.DataFrame) -> list[Confound]:
    """Find the targets that are confounded with missing treble or bass; one result for each."""
    treble = [confound for confound, _ in _treble_confounds(corpus, audio)]
    both = [*_bass_confounds(corpus, audio), *treble]
    return list({(confound.target, confound.within): confound for confound in both}.values())


def common_bandwidth(corpus: Corpus, audio: pd.DataFrame, *, resampled: bool) -> Band | None:
    """The band to which all audio must be limited to remove the confound; None if there is none.

    `resampled` says that the stored sample rate is confounded. Then the top of the band shows
    which files were resampled, even if all rates are high.
    """
    cutoffs = [cutoff for _, cutoff in _treble_confounds(corpus, audio)] + [RATE / 2] * resampled
    top = PASSBAND_FRACTION * min(cutoffs) // 100 * 100 if cutoffs else None
    return (BASS_HZ, top or RATE / 2) if _bass_confounds(corpus, audio) else top


def has_narrowband_audio(audio: pd.DataFrame) -> bool:
    """Whether this sample of a corpus lacks treble or bass, so that all of it must be inspected."""
    lacks_bass = audio["audio.fundamental"].dropna() <= NO_BASS_DB
    return audio["audio.cutoff"].min() <= max(EDGES_HZ) or lacks_bass.mean() > MIN_NO_BASS_SHARE


def bandwidth_notes(used: Band | None, common: Band | None, *, trains: bool) -> list[str]:
    """A saved model keeps its own band, so `bandwidth=auto` is offered only if `trains`."""
    if common is None:
        return [f"All audio was analysed {_describe(used)}."] if used else []
    cause = "Bandwidth is confounded with the label, as when one class has a lower sample rate"
    if used and _contains(common, used):
        return [f"{cause}. So all audio was analysed at the common bandwidth, {_describe(used)}."]
    advice = f" bandwidth=auto analyses all audio {_describe(common)}." if trains else ""
    return [f"{cause}. This can inflate the score.{advice}"]


def _bass_confounds(corpus: Corpus, audio: pd.DataFrame) -> list[Confound]:
    confounds = []
    for within, target in targets_to_test(corpus):
        level, pitch = (audio[f"audio.{name}"][target.index] for name in ("fundamental", "pitch"))
        no_bass, full_bass = level <= NO_BASS_DB, level > FULL_BASS_DB
        # If all audio had the same filter, only the lowest voices would lose their fundamental.
        filters_differ = pitch[no_bass].median() >= pitch[full_bass].quantile(0.15)
        both_occur = min(no_bass.sum(), full_bass.sum()) > MIN_NO_BASS_SHARE * level.count()
        if filters_differ and both_occur:
            result = _narrowband_association(no_bass, full_bass, target)
            if result.p <= SIGNIFICANCE:
                confounds.append(Confound("bandwidth", str(target.name), within, *result))
    return confounds


def _treble_confounds(corpus: Corpus, audio: pd.DataFrame) -> list[tuple[Confound, float]]:
    """Each confound comes with the median cut-off of the narrowband recordings, in Hz."""
    confounds = []
    for within, target in targets_to_test(corpus):
        cutoff, reach = (audio[f"audio.{name}"][target.index] for name in ("cutoff", "reach"))
        for edge in EDGES_HZ:
            narrow, wide = cutoff <= edge, reach > edge + WIDEBAND_MARGIN_HZ
            if (result := _narrowband_association(narrow, wide, target)).p <= SIGNIFICANCE:
                confound = Confound("bandwidth", str(target.name), within, *result)
                confounds.append((confound, float(cutoff[narrow].median())))
                break
    return confounds


def _narrowband_association(narrow: pd.Series, wide: pd.Series, target: pd.Series) -> Association:
    if not narrow.any() or not wide.any():
        return Association(0.0, 1.0)
    # Faint speech hides its cut-off, and dull speech sometimes seems to have one. Both depend on
    # the emotion, so the association must hold among the clear cases and also among all rows.
    clear = narrow | wide
    both = association(narrow[clear], target[clear]), association(narrow, target)
    return max(both, key=lambda result: result.p)


def _contains(outer: Band, inner: Band) -> bool:
    (outer_bottom, outer_top), (bottom, top) = band_edges(outer), band_edges(inner)
    return outer_bottom <= bottom and top <= outer_top


def _describe(band: Band) -> str:
    bottom, top = band_edges(band)
    return f"from {bottom:g} to {top:g} Hz" if bottom else f"up to {top:g} Hz"
