"""Lists as other computers and other tools leave them. The recordings are silent."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest

import emolab
from emolab.errors import UserError
from tests.corpora.trees import listed, load, rows, silence, told

NAMES = "abcdef"
LABELS = ["anger", "joy"] * 3
STARTS = [0.5, 1.25, 2.5, 0.75, 3.5, 1.5]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "wav").mkdir()
    silence(tmp_path, *(f"wav/{name}.wav" for name in NAMES), seconds=10)
    return silence(tmp_path, "call.wav", seconds=10, channels=2)


def text(**columns):
    usual = {"file": [f"wav/{name}.wav" for name in NAMES], "label": LABELS}
    table = pd.DataFrame(usual | columns)
    return table.dropna(axis=1).to_csv(index=False)


@pytest.mark.parametrize(
    "path",
    [
        "/content/drive/study/wav/{}.wav",
        "C:\\Users\\me\\wav\\{}.wav",
        "file:///home/me/wav/{}.wav",
        "{{data_root}}/wav/{}.wav",
        "/data/local-files/?d=wav/{}.wav",
        "WAV/{}.WAV",
    ],
)
def test_paths_of_another_computer(path, folder):
    corpus = listed(folder, text(file=list(map(path.format, NAMES))))
    assert rows(corpus, "file") == rows(listed(folder, text()), "file")


def test_only_the_start_that_all_paths_share_is_replaced(folder):
    files = [f"/old/{'train' if name < 'd' else 'test'}/{name}.wav" for name in NAMES]
    corpus = listed(folder, text(file=files), audio=str(folder / "wav"))
    assert sorted(corpus.table["file"]) == sorted(files)


def test_a_recording_of_unknown_extension_does_not_stop_the_search(folder):
    (folder / "wav/extra.bak").write_bytes((folder / "call.wav").read_bytes())
    corpus = listed(folder, text(file=list(NAMES)))
    assert rows(corpus, "file") == rows(listed(folder, text()), "file")


@pytest.mark.parametrize("form", ["{}-{}", "[{}, {}]", "({},{})", "0:0{} --> 0:0{}"])
def test_a_range_in_one_cell_is_cut_or_asked_about(form, folder):
    spans = [(start, start + 0.25) for start in sorted(STARTS)]
    ranges = [form.format(*span) for span in spans]
    assert rows(listed(folder, text(file="wav/a.wav", time=ranges)), "start", "end") == spans
    with pytest.raises(UserError, match=r"columns\.start=time_0 dataset\.columns\.end=time_1"):
        listed(folder, text(time=ranges))
    chosen = listed(folder, text(time=ranges), columns={"start": "time_0", "end": "time_1"})
    assert rows(chosen, "start", "end") == spans


def test_a_range_of_ages_cuts_nothing(folder):
    assert listed(folder, text(age=["20-29", "30-39"] * 3)).table["start"].isna().all()


@pytest.mark.parametrize("columns", [{"file": "wav/a.wav"}, {"durée": [1.5, 0.25] * 3}])
def test_starts_without_ends_are_asked_about(columns, folder):
    with pytest.raises(UserError, match=r"columns\.end=false"):
        listed(folder, text(start=STARTS, **columns))
    corpus = listed(folder, text(start=STARTS, **columns), columns={"end": False})
    assert sorted(corpus.table["start"]) == sorted(STARTS)


def test_sides_beside_stereo_files_are_asked_about(folder):
    sided = text(file="call.wav", start=STARTS, end=np.add(STARTS, 0.2), side=["L", "R"] * 3)
    with pytest.raises(UserError, match=r"columns\.channel=side"):
        listed(folder, sided)
    chosen = listed(folder, sided, columns={"channel": "side"})
    assert set(rows(chosen, "label", "channel")) == {("anger", "0"), ("joy", "1")}


def test_a_split_beside_folds_is_a_choice(folder):
    split = ["train"] * 4 + ["test"] * 2
    both = text(fold=[1, 2, 3] * 2, split=split)
    with pytest.raises(UserError, match="fold and split could each be the fold"):
        listed(folder, both)
    assert listed(folder, both, columns={"fold": "split"}).table["fold"].tolist() == split
    finer = text(fold=split, fold_original=[*split[:4], "Test1", "Test2"])
    assert listed(folder, finer).table["fold"].tolist() == split


@pytest.mark.parametrize(
    "columns",
    [
        {"predicted_emotion": LABELS[::-1], "truth": LABELS},
        {"category": ["read"] * 3 + ["free"] * 3, "mood": LABELS},
        {"rater1": LABELS, "rater2": LABELS[::-1]},
    ],
    ids=" ".join,
)
def test_rivals_for_the_label_are_a_choice(columns, folder):
    with pytest.raises(UserError, match=rf"dataset\.raters=\[{','.join(columns)}\]"):
        listed(folder, text(label=None, **columns))


def test_packed_text_and_nested_speakers(folder):
    records = [{"path": "call.wav", "emotion": "joy", "speaker": {"id": "03", "age": 30}}]
    (folder / "list.jsonl.gz").write_bytes(gzip.compress(json.dumps(records[0]).encode()))
    assert rows(load("manifest", folder / "list.jsonl.gz"), "label", "speaker") == [("joy", "03")]
    pd.DataFrame(records).to_pickle(folder / "list.pkl")
    with pytest.raises(UserError, match="Save it as CSV or Parquet"):
        load("manifest", folder / "list.pkl")


def test_sliders_ids_and_scores_of_the_classes_are_no_features(tmp_path):
    random, kind = np.random.default_rng(0), np.arange(60) % 2
    noise = random.normal(0, 0.2, (6, 60))
    table = pd.DataFrame({"slider": 40 * kind + random.integers(30, size=60)}).assign(
        label=np.where(kind, "Wut", "Ruhe"),
        f0=kind + noise[0],
        EWE_A=kind + noise[1],
        p_Wut=kind + noise[2],
        ruhe=noise[3] - kind,
        utt_no=1000 * kind + np.arange(60),
        hammarbergIndex=noise[4],
    )
    table.to_csv(tmp_path / "features.csv", index=False)
    corpus = load("table", tmp_path / "features.csv", audio=str(tmp_path))
    assert list(corpus.features) == ["f0", "hammarbergIndex"]
    assert "dataset.audio is unused" in told(corpus)


def test_a_feature_may_start_like_a_class(tmp_path):
    kind, noise = np.arange(60) % 2, np.random.default_rng(0).normal(0, 0.2, 60)
    table = pd.DataFrame({"label": np.where(kind, "F", "N"), "F0_mean": kind + noise})
    table.to_csv(tmp_path / "features.csv", index=False)
    assert list(load("table", tmp_path / "features.csv").features) == ["F0_mean"]


def test_elan_s_export_without_a_header(folder):
    spans = [(start, start + 0.25) for start in sorted(STARTS)]
    lines = [
        f"emotion\tP1\t00:00:{a:06.3f}\t{a}\t00:00:{b:06.3f}\t{b}\t00:00:00.250\t0.25\t{label}\n"
        for (a, b), label in zip(spans, LABELS, strict=True)
    ]
    (folder / "wav/a.txt").write_text("".join(lines))
    corpus = load("manifest", folder / "wav/a.txt")
    assert rows(corpus, "start", "end") == spans
    assert corpus.table["label"].tolist() == LABELS


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"von": STARTS, "word": "so", "bis": np.add(STARTS, 1)}, "start=von"),
        ({"pos": STARTS, "dur": [2.5, 0.25] * 3}, "start=pos"),
        ({"start": np.divide(STARTS, 86400), "end": np.add(STARTS, 1) / 86400}, "parts of a day"),
    ],
)
def test_doubtful_times_are_not_passed_over(columns, message, folder):
    with pytest.raises(UserError, match=message):
        listed(folder, text(**columns))


def test_the_frames_of_an_utterance_stay_on_one_side_of_a_fold(tmp_path):
    random, utterance = np.random.default_rng(0), np.arange(300) // 10
    noise = random.normal(size=(30, 40))[utterance] + random.normal(0, 0.3, (300, 40))
    table = pd.DataFrame(noise).add_prefix("f").assign(label=np.where(utterance % 2, "a", "b"))
    table.assign(name=[f"u{number}" for number in utterance]).to_csv(tmp_path / "frames.csv")
    features = emolab.extract(load("table", tmp_path / "frames.csv"))
    assert (pd.factorize(features.identities)[0] == utterance).all()

    table.assign(name=[f"s{row % 15}" for row in range(300)]).to_csv(tmp_path / "frames.csv")
    assert len(set(emolab.extract(load("table", tmp_path / "frames.csv")).identities)) == 300


def test_features_given_as_a_manifest(folder):
    with pytest.raises(UserError, match="A table of features is dataset=table"):
        listed(folder, text(file=None, f0=STARTS))
