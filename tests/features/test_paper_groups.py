"""What each of emolab's own groups promises."""

import pickle
import re
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from emolab.dsp.audio import RATE, read_audio
from emolab.dsp.pitch import TRACKERS
from emolab.errors import UserError
from emolab.features.group import Utterance
from emolab.features.statistics import STATISTICS, summarise
from tests import voices
from tests.features.papers import ALL, features_of, paper_groups

pytestmark = pytest.mark.filterwarnings("error")
SENTENCE = voices.sentence()
GROUPS = [group for tracker in TRACKERS for group in paper_groups(pitch=tracker)]


def test_the_counts_are_the_papers():
    counts = {"std": 192, "std.pitch": 55, "vq": 83, "int": 31, "tri": 19, "vogt": 1451}
    for features, count in counts.items():
        assert sum(len(group.columns()) for group in paper_groups(features)) == count
    parts = [len(group.columns()) for group in paper_groups("vogt")]
    assert parts == [208, 110, 4, 45, 1053, 19, 12]


def test_columns_are_named_and_explained():
    names = [name for group in paper_groups() for name in group.column_names()]
    assert len(set(names)) == len(names)
    assert all(re.fullmatch(r"[a-z0-9_.]+", name) for name in names)
    assert all(column.unit and column.meaning for group in GROUPS for column in group.columns())


@given(st.lists(st.lists(st.floats(-1e3, 1e3, width=16) | st.just(np.nan)), min_size=1))
def test_statistics_equal_numpys(contours):
    for contour, row in zip(contours, summarise(contours), strict=True):
        values = pd.Series(contour, dtype=float).dropna().to_numpy()
        if not len(values):
            assert np.isnan(row).all()
            continue
        low, p10, q1, median, q3, p90, high = np.percentile(values, (0, 10, 25, 50, 75, 90, 100))
        mean, sd = values.mean(), values.std()
        skew = np.mean((values - mean) ** 3) / sd**3 if high > low else np.nan
        expected = {
            "min": low, "p10": p10, "q1": q1, "median": median, "q3": q3, "p90": p90, "max": high,
            "range": high - low, "iqr": q3 - q1, "mean": mean, "sd": sd, "skew": skew,
        }  # fmt: skip
        np.testing.assert_allclose(row, [expected[name] for name in STATISTICS], atol=1e-6)


finite = st.floats(width=32, allow_nan=False, allow_infinity=False)
lengths = st.integers(1, 450) | st.integers(400, 4000)
arbitrary = arrays(np.float32, lengths, elements=finite)
repeated = st.builds(np.resize, arrays(np.float32, st.integers(1, 300), elements=finite), lengths)
excerpts = st.builds(
    lambda start, length, gain: SENTENCE[start : start + length] * np.float32(gain),
    st.integers(0, len(SENTENCE) - 1),
    lengths,
    st.sampled_from([1e-42, 1e-20, 1, 1e38]),
)


@pytest.mark.parametrize("signals", [arbitrary, repeated, excerpts], ids=range(3))
def test_any_short_signal_gives_the_declared_columns(signals):
    @given(signals)
    @example(np.ones(1, np.float32))
    @example(np.eye(1, 559, 558, np.float32)[0])
    @example(np.resize(np.float32([3e38, -3e38]), 3000))
    def check(samples):
        utterance = Utterance(samples)
        for group in GROUPS:
            values = group(utterance)
            assert values.shape == (len(group.column_names()),)
            assert not np.isinf(values).any()

    check()


@pytest.mark.parametrize(
    "samples", [voices.silence(1), voices.silence(1) + 0.2, voices.vowel(200, 0.02)]
)
def test_silent_and_too_short_clips_have_only_a_length(samples):
    assert features_of(samples).dropna().to_dict() == {"vogt.duration.length": len(samples) / RATE}


def test_whisper_has_energy_but_nothing_that_needs_pitch():
    values = features_of(voices.whisper(formants=(500, 1500, 2500, 3500)))
    assert (
        values.filter(regex=r"^(std.pitch|std.formant|vq|int|tri|vogt.pitch)|jitter").isna().all()
    )
    assert values.filter(regex=r"^vogt.(energy|spectrum|cepstrum)|^std.energy.level").notna().all()


def test_speech_has_every_feature():
    assert features_of(SENTENCE).notna().all()


@pytest.mark.parametrize("gain", [2.0**-80, 2.0**80])
def test_gain_moves_only_the_absolute_level(gain):
    change = features_of(SENTENCE * np.float32(gain)) - features_of(SENTENCE)
    moved = change[change.abs() > 1e-9]
    assert moved.index.str.startswith("std.energy.level.").all()
    assert moved["std.energy.level.mean"] == pytest.approx(20 * np.log10(gain))


def test_a_dc_offset_changes_nothing():
    # On a 16-bit grid the offset is added without rounding.
    samples = np.round(SENTENCE * 2**15) / 2**15
    np.testing.assert_allclose(features_of(samples + 0.25), features_of(samples), 1e-3, 1e-3)


def saved_at(rate, samples, folder):
    soundfile.write(folder / "clip.wav", soxr.resample(samples, RATE, rate), rate, "PCM_16")
    return read_audio(folder / "clip.wav")


def changes(clips, rate, folder):
    """How far saving at `rate` moves each feature, in standard deviations over the clips."""
    before, after = (
        pd.DataFrame([features_of(saved_at(r, clip, folder)) for clip in clips])
        for r in (RATE, rate)
    )
    assert before.isna().equals(after.isna())
    return (after - before).abs() / before.std()


@pytest.mark.parametrize("corpus", ["emodb_path", "ravdess_path"])
def test_16_and_44_khz_give_near_equal_features(corpus, request, tmp_path):
    files = sorted(request.getfixturevalue(corpus).rglob("[0-9]*.*"))
    clips = [read_audio(file) for file in files[:: len(files) // 12]]
    # At full scale: in a faint clip, rounding to 16 bits is itself an audible change.
    moved = changes([0.8 * clip / np.abs(clip).max() for clip in clips], 44_100, tmp_path)
    assert np.nanmedian(moved) < 0.02
    assert np.nanpercentile(moved.filter(regex="^(std|vq|int|tri)"), 95) < 0.1
    assert np.nanpercentile(moved, 95) < 0.3


def test_synthetic_speech_at_44_khz(tmp_path):
    features = [features_of(saved_at(r, SENTENCE, tmp_path), "std+vq+int") for r in (RATE, 44_100)]
    np.testing.assert_allclose(*features, rtol=0.02, atol=0.05)


def test_telephone_audio_keeps_pitch_and_the_lower_formants(tmp_path):
    narrow, wide = features_of(saved_at(8000, SENTENCE, tmp_path)), features_of(SENTENCE)
    assert narrow.index[narrow.isna()].str.fullmatch(r"mel.change.*_b2..skew").all()
    kept = ["std.pitch.all.mean", "std.formant.f1.median", "std.formant.f2.median"]
    np.testing.assert_allclose(narrow[kept], wide[kept], atol=0.1)


def test_a_part_alone_gives_its_values_in_the_whole():
    whole = features_of(SENTENCE)
    for group in paper_groups():
        np.testing.assert_array_equal(group(Utterance(SENTENCE)), whole[group.column_names()])


def test_another_process_gives_the_same_bits_and_loads_no_tracker_until_it_must():
    program = (
        "import pickle, sys\n"
        "groups, utterance = pickle.load(sys.stdin.buffer)\n"
        "assert not {'numba', 'parselmouth', 'scipy.fft'} & set(sys.modules)\n"
        "for group in groups: sys.stdout.buffer.write(group(utterance).tobytes())"
    )
    task = pickle.dumps((GROUPS, Utterance(SENTENCE)))
    run = subprocess.run(
        [sys.executable, "-c", program], input=task, capture_output=True, check=True
    )
    utterance = Utterance(SENTENCE)
    assert run.stdout == b"".join(group(utterance).tobytes() for group in GROUPS)


def test_memory_is_a_small_multiple_of_the_signal():
    features_of(SENTENCE)
    minute = np.resize(SENTENCE, 60 * RATE)
    tracemalloc.start()
    features_of(minute)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15 * minute.nbytes


@pytest.mark.parametrize("features", ALL.split("+"))
def test_a_mistyped_tracker_is_refused(features):
    with pytest.raises(UserError, match="Did you mean 'praat'"):
        paper_groups(features, pitch="prat")
