from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr

import emolab
from emolab.api.checking import check
from emolab.corpora.corpus import Corpus
from tests.tables import prepare


def test_check_lists_every_suspect_file(bare_project, demo):
    speech = soundfile.read(demo.table["file"][0])[0]
    clips = {"fine": speech, "twin": speech, "quiet": 0 * speech, "brief": speech[5000:5400]}
    Path("audio/anger").mkdir(parents=True)
    for name, samples in (clips | {"loud": (20 * speech).clip(-1, 1)}).items():
        soundfile.write(f"audio/anger/{name}.wav", samples, 16000)
    Path("audio/anger/junk.wav").write_text("no audio")
    Path("audio/anger/cut.wav").write_bytes(Path("audio/anger/fine.wav").read_bytes()[:20_000])
    output = bare_project("check dataset=folder dataset.path=audio", status=1)
    findings = ["twin.wav: duplicate", "quiet.wav: silent", "brief.wav: very short"]
    assert all(text in output for text in [*findings, "loud.wav: clipped", "junk.wav: unreadable"])
    assert "cut.wav: truncated" in output
    assert "6 suspect file(s)" in output
    assert "No suspect file" in bare_project("check")


def test_check_names_what_goes_with_the_label(bare_project, demo):
    table = demo.table[demo.table["label"] == "neutral"].copy()
    table["label"] = table["sex"].map({"female": "a", "male": "b"})
    for row in table.index[table["label"] == "b"]:
        samples = soundfile.read(table["file"][row])[0]
        table.loc[row, "file"] = f"{row}.flac"
        padded = np.pad(samples / 8, 8000)
        soundfile.write(f"{row}.flac", soxr.resample(padded, 16000, 8000), 8000)
    table[["file", "speaker", "label", "sex"]].to_csv("labels.csv", index=False)
    output = bare_project("check dataset=manifest dataset.path=labels.csv")
    for name in ("speaker", "sex", "sample rate", "format", "level", "duration", "bandwidth"):
        assert f"{name.capitalize()} is confounded with the label" in output
    assert "Channel count is" not in output


def test_an_ordinary_corpus_raises_no_alarm(demo):
    found = check(demo, jobs=1)
    assert "level" in set(found.confounds["property"]) <= {"level", "duration"}
    assert found.suspects.empty
    assert found.usable
    assert (found.classes.to_numpy() == 5).all()
    first = soundfile.read(demo.table["file"][0])[0]
    assert found.audio["duration"][0] == len(first) / 16000
    assert abs(found.audio["level"][0] - 20 * np.log10(first.std())) < 0.01
    assert check(demo.take(demo.table.index % 35 == 0), jobs=1).confounds.empty


def test_confounds_are_also_sought_within_each_corpus():
    table = pd.DataFrame(
        {
            "file": map(str, range(80)),
            "corpus": np.repeat(["x", "y"], 40),
            "sex": ["female", "male"] * 40,
            "label": ["a", "b"] * 20 + ["b", "a"] * 20,
        }
    )
    features = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 10)))
    found = check(prepare("both", Corpus("both", table, features))).confounds
    assert found[["property", "within"]].to_numpy().tolist() == [["sex", "x"], ["sex", "y"]]


def test_check_shows_ratings_without_classes(bare_project, demo):
    table = demo.table[["file", "speaker"]].assign(
        arousal=np.where(demo.table["sex"] == "male", 1.5, 4.25),
        valence=np.random.default_rng(0).uniform(1, 5, 120),
    )
    table.loc[:2, "valence"] = np.nan
    table.to_csv("ratings.csv", index=False)
    found = check(
        emolab.load_corpus("manifest", path="ratings.csv", targets=["arousal", "valence"])
    )
    assert found.classes.empty
    assert found.ratings.loc["arousal"].tolist() == [1.5, 2.875, 4.25, 0]
    assert found.ratings["blank"]["valence"] == 3
    output = bare_project(
        "check dataset=manifest dataset.path=ratings.csv dataset.targets=[arousal,valence]"
    )
    assert "Speaker is confounded with arousal" in output
    assert "confounded with valence" not in output
    assert "4.25" in output


def test_a_file_with_a_voice_on_each_channel_is_named(demo, tmp_path):
    voices = [soundfile.read(file, frames=15_000)[0] for file in demo.table["file"][[0, 61]]]
    turns = np.column_stack([np.pad(voices[0], (0, 15_000)), np.pad(voices[1], (15_000, 0))])
    soundfile.write(tmp_path / "call.wav", turns, 16000)
    corpus = prepare("call", pd.DataFrame({"file": [str(tmp_path / "call.wav")], "label": "a"}))
    assert "`channel`" in check(corpus, jobs=1).suspects["finding"].item()
    assert "`channel`): call.wav" in emolab.extract(corpus, "std.zcr", jobs=1).corpus.notes[-1]


def test_check_gives_the_raters_agreement(bare_project, demo):
    table = demo.table[["file"]][:4].assign(r1=list("aabb"), r2=list("abbb"))
    table.to_csv("raters.csv", index=False)
    output = bare_project("check dataset=manifest dataset.path=raters.csv dataset.raters=[r1,r2]")
    # Of 8 judgements, 3 are a and 5 are b, and one item is disputed: 1 − 7 × 1 / (3 × 5).
    assert "(Krippendorff's alpha): label 0.53" in output
