import dataclasses

import numpy as np
import pandas as pd
import pytest
import scipy
import soundfile
import soxr

import emolab
from emolab.datasets import measuring
from emolab.dsp.audio import read_audio
from emolab.dsp.bandwidth import band_pass, estimate_bandwidth, estimate_bass
from emolab.errors import UserError
from emolab.features.altered import band_limited
from emolab.features.extraction import measure_all
from emolab.features.group import Column, FeatureGroup
from tests.tables import prepare
from tests.voices import noise

CALLS = []
ODD = np.arange(40) % 2 == 1
LABELS = np.where(ODD, "b", "a")


@dataclasses.dataclass(frozen=True)
class Treble(FeatureGroup):
    name = "treble"

    def columns(self):
        return [Column("share", "dB", "of the power, above 4.2 kHz")]

    def __call__(self, utterance):
        CALLS.append(self)
        hz, power = scipy.signal.welch(utterance.samples, 16000)
        return 10 * np.log10([power[hz > 4200].sum() / power.sum()])


def through(samples, rate=8000):
    return soxr.resample(soxr.resample(samples, 16000, rate), rate, 16000)


def dulled(samples):
    return scipy.signal.lfilter(*scipy.signal.butter(2, 800, fs=16000), samples)


def thinned(samples, hz=300):
    return scipy.signal.sosfilt(scipy.signal.butter(4, hz, "high", fs=16000, output="sos"), samples)


def buzz(pitch):
    harmonics = np.arange(1, 8000 // pitch)[:, None]
    waves = np.sin(2 * np.pi * pitch * harmonics * np.arange(16000) / 16000) / np.sqrt(harmonics)
    return (0.02 * waves.sum(axis=0)).astype(np.float32)


@pytest.fixture
def corpus_with(demo, tmp_path, monkeypatch):
    """40 of the demo's clips as 16 kHz files, with `change` made to those of the mask `rows`."""
    monkeypatch.setenv("EMOLAB_CACHE", str(tmp_path / "cache"))
    CALLS.clear()

    def build(rows, change=through, targets=None, **columns):
        files = [str(tmp_path / f"{number:02}.wav") for number in range(40)]
        for file, source, changed in zip(files, demo.table["file"][::3], rows, strict=True):
            soundfile.write(file, (change if changed else np.asarray)(read_audio(source)), 16000)
        return prepare("made", pd.DataFrame({"file": files, **columns}), targets=targets)

    return build


@pytest.mark.parametrize("rate", [6000, 8000, 11025, 12000])
def test_the_cutoff_of_resampled_noise(rate):
    assert estimate_bandwidth(through(noise(), rate)).cutoff == pytest.approx(0.48 * rate, rel=0.04)


def test_a_slope_is_no_cutoff_and_a_click_hides_none():
    assert estimate_bandwidth(noise()) == pytest.approx((np.nan, 8000), nan_ok=True)
    assert np.isnan(estimate_bandwidth(dulled(noise())).cutoff)
    clicking = through(noise())
    clicking[[250, 8000]] = 1
    assert estimate_bandwidth(clicking).cutoff < 4000


@pytest.mark.parametrize("rate", [8000, 11025])
def test_upsampling_by_straight_lines_shows_the_stored_rate(rate):
    stored = soxr.resample(noise(), 16000, rate)
    joined = np.interp(np.arange(len(noise())) * rate / 16000, np.arange(len(stored)), stored)
    assert estimate_bandwidth(joined).cutoff == pytest.approx(0.48 * rate, rel=0.04)


def test_only_a_low_voice_shows_missing_bass():
    assert estimate_bass(buzz(125)) == pytest.approx((0, 125), abs=1)
    # Four poles take 30.4 dB at 125 Hz, and the strongest harmonic left is the third, at -5.4 dB.
    assert estimate_bass(thinned(buzz(125))).fundamental == pytest.approx(-25, abs=1)
    assert np.isnan([estimate_bass(x).fundamental for x in (buzz(320), np.zeros(9000))]).all()


@pytest.mark.parametrize(
    ("change", "top"), [(thinned, 8000), (lambda x: through(thinned(x)), 3200)]
)
def test_a_class_without_bass_has_all_analysed_without(corpus_with, change, top):
    features = emolab.extract(corpus_with(ODD, change, label=LABELS), [Treble()], jobs=1)
    assert features.bandwidth == pytest.approx((300, top), abs=100)
    assert "from 300 to" in features.corpus.notes[-1]
    left = [band_pass(x, *features.bandwidth) for x in (buzz(125), change(buzz(125)))]
    assert max(abs(np.fft.rfft(x)[125]) / abs(np.fft.rfft(x)[500]) for x in left) < 0.01


def test_one_filter_on_all_is_no_confound_though_pitch_goes_with_the_label(tmp_path):
    files = [str(tmp_path / f"{number:02}.wav") for number in range(40)]
    for number, file in enumerate(files):
        soundfile.write(file, thinned(buzz(90 + number / 4 + 85 * ODD[number]), 180), 16000)
    corpus = prepare("made", pd.DataFrame({"file": files, "label": LABELS}))
    assert emolab.extract(corpus, [Treble()], jobs=1).bandwidth is None


def test_the_filter_leaves_the_same_of_wide_and_narrow_audio():
    wide, narrow = (band_pass(x, 0, 3200)[500:-500] for x in (noise(), through(noise())))
    assert np.std(wide - narrow) < 0.01 * wide.std()
    assert wide.var() == pytest.approx(noise().var() * 3100 / 8000, rel=0.05)


def test_a_narrow_class_has_all_analysed_once_at_its_bandwidth(corpus_with):
    corpus = corpus_with(ODD, label=LABELS)
    features = emolab.extract(corpus, [Treble()], jobs=1)
    assert len(CALLS) == 40
    assert 3000 <= features.bandwidth <= 3600
    assert "common bandwidth" in features.corpus.notes[-1]
    assert features.groups == [Treble()]
    assert np.ptp(features.values) < 2
    again = band_limited(features.groups, features.bandwidth)
    assert measure_all(again, read_audio(corpus.table["file"][0])) == features.values.iloc[0, 0]

    unfiltered = emolab.extract(corpus, [Treble()], bandwidth=None, jobs=1)
    assert unfiltered.bandwidth is None
    assert "can inflate the score" in unfiltered.corpus.notes[-1]
    assert unfiltered.values[ODD].max().item() < unfiltered.values[~ODD].min().item()


def test_what_the_pilot_misses_is_still_filtered(corpus_with, monkeypatch):
    monkeypatch.setattr(measuring, "PILOT_ROWS", 0)
    features = emolab.extract(corpus_with(ODD, label=LABELS), [Treble()], jobs=1)
    assert features.bandwidth
    assert np.ptp(features.values) < 2


@pytest.mark.parametrize(
    "columns",
    [
        {"arousal": ODD + np.linspace(0, 0.5, 40), "targets": ["arousal"]},
        {"label": [*LABELS[:20], *LABELS[:19:-1]], "corpus": np.repeat(["x", "y"], 20)},
        {"label": LABELS, "corpus": LABELS},
    ],
    ids=["rating", "within", "across"],
)
def test_ratings_and_several_corpora_are_judged_too(corpus_with, columns):
    assert emolab.extract(corpus_with(ODD, **columns), [Treble()], jobs=1).bandwidth < 4000


@pytest.mark.parametrize(
    ("rows", "change"),
    [(ODD, dulled), (np.arange(40) < 20, through), (np.ones(40), through)],
    ids=["dull class", "unrelated", "all narrow"],
)
def test_nothing_is_filtered_without_cause(corpus_with, rows, change):
    features = emolab.extract(corpus_with(rows, change, label=LABELS), [Treble()], jobs=1)
    assert features.bandwidth is None
    assert not any("bandwidth" in note.lower() for note in features.corpus.notes)


def test_a_stated_bandwidth_is_used_or_refused(corpus_with):
    corpus = corpus_with(np.zeros(40), label=LABELS)
    features = emolab.extract(corpus, [Treble()], bandwidth=4000, jobs=1)
    assert features.bandwidth == 4000
    assert features.values.max().item() < -55
    for wrong in (4, 44100, "narrow", True, np.nan, (3400, 300), (-1, 3400), [300]):
        with pytest.raises(UserError, match="bandwidth is auto"):
            emolab.extract(corpus, [Treble()], bandwidth=wrong)
