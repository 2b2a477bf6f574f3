"""The voice report, against Praat's own commands on the file and on signals with known answers."""

import numpy as np
import pandas as pd
import parselmouth
import pytest
import soundfile
import soxr

import emolab
from emolab.dsp.audio import RATE
from emolab.features.groups.praat import VoiceReport
from tests import voices

pytestmark = pytest.mark.filterwarnings("error")

SCRIPT = """
sound = Read from file: "{file}"
duration = Get total duration
pitch = To Pitch: 0, 75, 600
plusObject: sound
pulses = To PointProcess (cc)
plusObject: sound, pitch
report$ = Voice report: 0, 0, 75, 600, 1.3, 1.6, 0.03, 0.45
pitch_mean = extractNumber(report$, "Mean pitch:")
pitch_median = extractNumber(report$, "Median pitch:")
pitch_sd = extractNumber(report$, "Standard deviation:")
pitch_min = extractNumber(report$, "Minimum pitch:")
pitch_max = extractNumber(report$, "Maximum pitch:")
jitter = 100 * extractNumber(report$, "Jitter (local):")
shimmer = 100 * extractNumber(report$, "Shimmer (local):")
hnr_voiced = extractNumber(report$, "Mean harmonics-to-noise ratio:")
selectObject: sound
To Harmonicity (cc): 0.01, 75, 0.1, 1
hnr = Get mean: 0, 0
selectObject: sound
intensity = To Intensity: 100, 0, "yes"
intensity_mean = Get mean: 0, 0, "energy"
selectObject: sound
formant = To Formant (burg): 0, 5, 5500, 0.025, 50
voiced = Create Table with column names: "voiced", 0, "level f1 f2 f3"
for frame to object[pitch].nx
    selectObject: pitch
    time = Get time from frame number: frame
    f0 = Get value in frame: frame, "Hertz"
    if f0 <> undefined
        selectObject: intensity
        level = Get value at time: time, "cubic"
        selectObject: formant
        for n to 3
            hertz[n] = Get value at time: n, time, "hertz", "linear"
        endfor
        selectObject: voiced
        Append row
        Set numeric value: object[voiced].nrow, "level", level
        for n to 3
            Set numeric value: object[voiced].nrow, "f'n'", hertz[n]
        endfor
    endif
endfor
for n to 3
    selectObject: voiced
    Extract rows where: "self[""f'n'""] <> undefined"
    f'n' = Get mean: "f'n'"
endfor
selectObject: voiced
Extract rows where: "self[""level""] <> undefined"
intensity_voiced_sd = Get standard deviation: "level"
selectObject: sound
To TextGrid (silences): 100, 0, -25, 0.3, 0.1, "silent", "sounding"
last = Get number of intervals: 1
pause_count = 0
pause_time = 0
for interval from 2 to last - 1
    label$ = Get label of interval: 1, interval
    first = Get start time of interval: 1, interval
    final = Get end time of interval: 1, interval
    pause_count += label$ = "silent"
    pause_time += (label$ = "silent") * (final - first)
endfor
"""


def ours_and_praat_s(files):
    corpus = emolab.load_corpus(pd.DataFrame({"file": list(map(str, files)), "label": "any"}))
    ours = emolab.extract(corpus, "praat", bandwidth=None).values
    ours = ours.rename(columns=lambda name: name.removeprefix("praat."))
    ours = ours.drop(columns=["speech_rate", "articulation_rate"])  # Praat has no such command
    scripts = (SCRIPT.format(file=file) for file in corpus.table["file"])
    theirs = [parselmouth.praat.run(script, return_variables=True)[1] for script in scripts]
    return ours, pd.DataFrame(theirs)[ours.columns]


def report(samples, **settings):
    group = VoiceReport(**settings)
    return pd.Series(group(emolab.Utterance(samples)), [c.name for c in group.columns()])


@pytest.mark.parametrize("corpus", ["emodb_path", "ravdess_path"])
def test_real_speech_gives_what_praat_reports(corpus, request):
    files = sorted(request.getfixturevalue(corpus).glob("*/[0-9]*.*"))
    np.testing.assert_allclose(*ours_and_praat_s(files[:: len(files) // 2]), rtol=1e-3)


def test_a_file_is_measured_at_its_own_rate(tmp_path):
    soundfile.write(tmp_path / "a.wav", soxr.resample(voices.sentence(), RATE, 22050), 22050)
    np.testing.assert_allclose(*ours_and_praat_s([tmp_path / "a.wav"]), rtol=1e-3)


def test_syllables_and_pauses_of_the_stated_length_are_counted():
    syllable = voices.vowel(150, 0.25) * np.hanning(4000).astype("f") ** 0.5
    parts = [voices.silence(0.5), *[syllable] * 3, voices.silence(0.6), *[syllable] * 2]
    samples = np.concatenate([*parts, voices.silence(0.5)])
    timing = ["speech_rate", "articulation_rate", "pause_count", "pause_time"]
    assert report(samples)[timing].tolist() == pytest.approx([5 / 1.85, 4, 1, 0.6], rel=0.05)
    assert report(samples, min_pause=0.8)[timing[2:]].tolist() == [0, 0]


def test_what_cannot_be_measured_is_undefined():
    for samples in voices.silence(1), voices.vowel(200, 0.02), np.ones(1, "f"):
        assert report(samples).dropna().to_dict() == {"duration": len(samples) / RATE}
    defined = set(report(voices.noise()).dropna().index)
    assert defined == {"duration", "intensity_mean", "pause_count", "pause_time"}


@pytest.mark.parametrize("setting", [{"pitch_floor": 700}, {"min_pause": "long"}])
def test_bad_settings_are_named(setting):
    with pytest.raises(emolab.UserError, match=f"group.praat.{next(iter(setting))}"):
        VoiceReport(**setting)
