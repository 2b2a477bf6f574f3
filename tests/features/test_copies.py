import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr

import emolab
from emolab.diagnostics.duplicates import audio_identities, duplicates_of, merge_identities
from emolab.diagnostics.inspection import Inspection, fingerprints
from emolab.dsp.audio import read_audio
from emolab.dsp.fingerprint import FRAMES
from emolab.errors import UserError
from emolab.features.extraction import measure_all
from tests.lossy import CONTAINERS, recut, reencoded
from tests.tables import prepare
from tests.voices import noise, silence, vowel


def prints_of(clips):
    rows = [measure_all([Inspection()], np.asarray(clip, np.float32)) for clip in clips]
    return fingerprints(pd.DataFrame(rows, columns=Inspection().column_names()))


def lossy_copies(clips, seconds=0.15):
    """The demo's clips are half as long as EmoDB's, and lose half as much by default."""
    rng, codecs = np.random.default_rng(0), list(CONTAINERS)
    return [
        reencoded(rng.uniform(0.1, 1) * recut(clip, rng, seconds), codecs[number % 3])
        for number, clip in enumerate(clips)
    ]


@pytest.fixture(scope="module")
def clips(demo):
    return [read_audio(file) for file in demo.table["file"]]


def test_cut_and_encoded_copies_are_found_and_nothing_else(clips):
    shared = audio_identities(prints_of([*clips, *lossy_copies(clips[::4])]))
    assert len(set(shared[:120])) == 120
    np.testing.assert_array_equal(shared[120:], shared[:120:4])


def test_real_copies_are_found_and_other_takes_are_not(emodb_path, ravdess_path):
    emodb = [read_audio(file) for file in sorted(emodb_path.glob("wav/*.wav"))]
    takes = [read_audio(file) for file in sorted(ravdess_path.glob("Actor_0[5-8]/*"))]
    shared = audio_identities(prints_of([*lossy_copies(emodb[:400:4], 0.3), *emodb, *takes]))
    assert np.mean(shared[:100] == shared[100:500:4]) >= 0.95
    # Actor 7 has one recording under two names.
    assert pd.Series(shared[100:]).duplicated().sum() == 1


def test_length_rate_polarity_and_long_pauses_hide_no_copy(clips):
    long, brief = np.concatenate(clips[:40]), clips[50][3000:9000]
    pairs = [
        (long, long[4321:-999]),
        (brief, brief / 3),
        (clips[60], np.pad(clips[60], (80_007, 16_000))),
        (clips[70], -1e-3 * soxr.resample(soxr.resample(clips[70], 16000, 8000), 8000, 16000)),
    ]
    shared = audio_identities(prints_of([clip for pair in pairs for clip in pair]))
    assert pd.factorize(shared)[0].tolist() == [0, 0, 1, 1, 2, 2, 3, 3]


def test_steady_sounds_and_a_common_beep_make_no_copies(clips):
    beep = np.sin(np.arange(8000) * 0.2)
    sounds = [
        *(vowel(120) * np.hanning(16000) + noise(1, seed) / 20 for seed in range(3)),
        *(vowel(200, slope=slope) for slope in (-6, -7)),
        *(np.concatenate([beep, clip]) for clip in clips[:20]),
        *(silence(seconds) for seconds in (0.001, 1, 2)),
    ]
    assert len(set(audio_identities(prints_of(sounds)))) == len(sounds)


def music(step, root):
    """Ten seconds of chords that change every `step` seconds."""
    time = np.arange(round(step * 16000)) / 16000
    roots = root * 2 ** (np.random.default_rng(0).integers(12, size=round(10 / step)) / 12)
    partials = [ratio * harmonic for ratio in (1, 1.26, 1.5) for harmonic in (1, 2, 3)]
    return np.concatenate(
        [sum(np.sin(2 * np.pi * hz * ratio * time) / ratio for ratio in partials) for hz in roots]
    )


@pytest.mark.parametrize("background", [music(0.25, 220), music(1, 130), noise(10)])
def test_different_speech_over_one_background_is_no_copy(clips, background):
    spoken = [np.concatenate(clips[first::60]) for first in range(40)]
    mixed = [x + background[: len(x)] * x.std() / background.std() for x in spoken]
    shared = audio_identities(prints_of([*mixed, *lossy_copies(mixed[:3])]))
    assert len(set(shared[:40])) == 40
    np.testing.assert_array_equal(shared[40:], shared[:3])


@pytest.mark.parametrize("width", [None, 1 + FRAMES], ids=["with levels", "of an older model"])
def test_stored_fingerprints_tell_which_new_rows_were_heard(clips, width):
    new = [clips[30], *lossy_copies(clips[:2]), clips[30], silence(1)]
    heard = duplicates_of(prints_of([*clips[:20], silence(1)])[:, :width], prints_of(new))
    assert heard.tolist() == [False, True, True, False, True]


def test_links_pass_through_copies_and_skip_unreadable_rows():
    exact = np.array([7, 3, np.nan, 9, 7, np.nan, 5])
    shared = merge_identities(exact, np.array([[4, 3], [3, 6]]))
    np.testing.assert_array_equal(shared, [5, 3, np.nan, 5, 5, np.nan, 5])


def test_sliding_windows_are_not_chained_into_one(clips, tmp_path):
    soundfile.write(tmp_path / "long.wav", np.concatenate(clips[:6]), 16000)
    starts = np.arange(0, 5, 0.25)
    table = pd.DataFrame({"start": starts, "end": starts + 2, "label": "a"})
    corpus = prepare("windows", table.assign(file=str(tmp_path / "long.wav")))
    assert len(set(emolab.extract(corpus, "std.zcr", jobs=1).identities)) == len(starts)


def test_a_loud_jingle_in_all_clips_is_refused_until_it_is_cut_off(clips, tmp_path):
    jingle = np.concatenate(clips[100:103])
    table = pd.DataFrame({"file": [str(tmp_path / f"{n}.wav") for n in range(12)], "label": "a"})
    for file, clip in zip(table["file"], clips, strict=False):
        soundfile.write(file, np.concatenate([jingle, clip / 10]), 16000)
    corpus = prepare("podcast", table)
    with pytest.raises(UserError, match=r"12 utterance.*jingle, cut it off"):
        emolab.extract(corpus, "std.zcr", jobs=1)
    allowed = emolab.extract(corpus, "std.zcr", allow_confounds=True, jobs=1)
    assert any("jingle" in note for note in allowed.corpus.notes)
    assert emolab.check(corpus, jobs=1).suspects["finding"].str.contains("jingle").sum() == 11
    cut = prepare("podcast", table.assign(start=len(jingle) / 16000))
    assert len(set(emolab.extract(cut, "std.zcr", jobs=1).identities)) == 12
