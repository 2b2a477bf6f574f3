import subprocess
import sys
from pathlib import Path

import numpy as np
import parselmouth
import pytest
import soundfile
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score

from emolab.errors import UserError
from tests.corpora.trees import load


def contents(corpus):
    return [Path(file).read_bytes() for file in corpus.table["file"]]


def test_it_is_speech_to_praat_and_learnable_but_not_perfectly():
    corpus = load("demo")
    assert corpus.synthetic
    assert corpus.table.groupby(["speaker", "label"]).size().tolist() == [5] * 24
    features = []
    for file in corpus.table["file"]:
        samples, rate = soundfile.read(file)
        assert 1 <= len(samples) / rate <= 2
        assert np.abs(samples).max() < 0.99
        pitch = parselmouth.Sound(samples, rate).to_pitch().selected_array["frequency"]
        assert 0.25 < (pitch > 0).mean() < 0.85
        octaves = np.log2(pitch[pitch > 0])
        features.append([np.median(octaves), octaves.std(), np.log(samples.std())])
    scores = cross_val_score(
        LinearDiscriminantAnalysis(),
        features,
        corpus.table["label"].to_numpy(),
        groups=corpus.table["speaker"].to_numpy(),
        cv=LeaveOneGroupOut(),
    )
    assert 0.6 < scores.mean() < 0.98


def test_eight_processes_at_once_and_lost_files_give_the_same_bytes(tmp_path, monkeypatch):
    expected = contents(load("demo"))
    monkeypatch.setenv("EMOLAB_CACHE", str(tmp_path))
    command = [sys.executable, "-c", "from emolab.corpora.recipes.demo import load; load()"]
    project = Path(__file__).parents[2]
    processes = [subprocess.Popen(command, cwd=project) for _ in range(8)]
    assert [process.wait() for process in processes] == [0] * 8
    files = sorted(tmp_path.glob("*/*"))
    assert [file.read_bytes() for file in files] == expected
    files[3].unlink()
    files[70].write_bytes(b"")
    assert contents(load("demo")) == expected


def test_a_path_without_a_dataset_is_not_silently_the_demo(tmp_path):
    with pytest.raises(UserError, match="dataset=manifest"):
        load("demo", tmp_path)
