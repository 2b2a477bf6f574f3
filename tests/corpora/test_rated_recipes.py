import numpy as np
import pandas as pd
import pytest

from emolab.errors import UserError
from emolab.evaluation.agreement import alphas
from tests.corpora.trees import load, rows, told, touch

EVALUATION = """% [START_TIME - END_TIME] TURN_NAME EMOTION [V, A, D]

[1.0 - 2.0]\tSes01F_impro01_F000\texc\t[4.5000, 3.5000, 0.5000]
C-E1:\tExcited; Anger;\t()
C-E2:\tHappiness;\t()
C-E4:\tFrustration;\t()
C-F1:\tSadness;\t()
A-E1:\tval 4; act 3; dom  ;\t(act 1 is over)
A-E3:\tval 5; act 4; dom  2;\t()
A-F1:\tval 1; act 1; dom  1;\t()

[3.0 - 4.0]\tSes01F_impro01_F001\tfru\t[2.0000, 3.0000, 3.0000]

[5.0 - 6.0]\tSes01F_impro01_M000\txxx\t[3.0000, 2.0000, 4.0000]

[7.0 - 8.0]\tSes01F_impro01_M001\tsad\t[1.5000, 1.0000, 2.0000]
C-E1:\tSadness;\t()
C-E2:\tSadness;\t()
"""


@pytest.fixture
def iemocap(tmp_path):
    listing = "Session1/dialog/EmoEvaluation/Ses01F_impro01.txt"
    turns = ("F000", "F001", "M000", "M001")
    touch(tmp_path, listing, *(f"Session1/sentences/wav/Ses01F_impro01_{t}.wav" for t in turns))
    (tmp_path / listing).write_text(EVALUATION)
    return tmp_path


def test_iemocap_rates_every_utterance(iemocap):
    corpus = load("iemocap", iemocap, targets=["arousal", "valence", "dominance"])
    assert rows(corpus, "label", "valence", "arousal", "dominance") == [
        ("happiness", 4.5, 3.5, 0.5),
        ("frustration", 2, 3, 3),
        ("", 3, 2, 4),
        ("sadness", 1.5, 1, 2),
    ]
    assert corpus.scales["arousal"] == (1, 5)
    first = corpus.judgements[corpus.judgements["item"] == corpus.table["item"][0]]
    assert first.set_index("rater")["arousal"].dropna().to_dict() == {"E1": 3, "E3": 4}
    assert first["dominance"].dropna().tolist() == [2]
    usual = load("iemocap", iemocap, targets={"v": "valence"}, labels=["happiness", "sadness"])
    assert rows(usual, "v") == [(4.5,), (1.5,)]
    assert (list(usual.scales), list(usual.judgements)[2:]) == (["v"], ["label", "v"])


def test_iemocap_keeps_its_own_labels_beside_the_votes(iemocap):
    corpus = load("iemocap", iemocap, soft_labels=True, mapping="valence")
    assert rows(corpus, "label", "share_positive") == [("positive", 2 / 3), ("negative", 0)]
    assert "arousal" not in {*corpus.table, *corpus.judgements}
    assert rows(load("iemocap", iemocap, min_agreement=0.7), "label") == [("sadness",)]
    with pytest.raises(UserError, match="Unknown class 'frustration'"):
        load("iemocap", iemocap, labels=["sadness", "frustration"])
    with pytest.raises(UserError, match="Did you mean 'arousal'"):
        load("iemocap", iemocap, targets="arousl")


@pytest.fixture
def podcast(tmp_path):
    turns = [
        "A,6.2,2.0,5.4,12,Male,Train",
        "X,4.0,4.2,4.0,12,Male,Train",
        "U,5.0,5.0,4.0,Unknown,Unknown,Train",
        "N,3.0,4.0,3.8,Unknown,Unknown,Train",
        "C,4.4,2.6,5.0,30,Female,Development",
        "H,5.2,6.0,4.6,41,Female,Test1",
        "O,3.2,3.0,3.6,41,Female,Test1",
        "S,2.0,2.2,2.4,55,Male,Test2",
    ]
    names = [f"MSP-PODCAST_0001_000{n}.wav" for n in range(len(turns))]
    touch(tmp_path, "Labels/labels_consensus.csv", *(f"Audios/{name}" for name in names))
    header = "FileName,EmoClass,EmoAct,EmoVal,EmoDom,SpkrID,Gender,Split_Set\n"
    lines = [f"{name},{turn}\n" for name, turn in zip(names, turns, strict=True)]
    (tmp_path / "Labels/labels_consensus.csv").write_text(header + "".join(lines))
    return tmp_path


def test_msp_podcast_s_classes_and_splits(podcast):
    corpus = load("msp_podcast", podcast)
    assert rows(corpus, "label", "fold", "sex") == [
        ("anger", "train", "male"),
        ("surprise", "train", ""),
        ("neutral", "train", ""),
        ("contempt", "dev", "female"),
        ("happiness", "test", "female"),
    ]
    assert "Left out Test2" in told(corpus)
    assert corpus.judgements is None
    other = load("msp_podcast", podcast, test="test2")
    assert rows(other, "label", "fold")[3:] == [("contempt", "dev"), ("sadness", "test")]
    both = load("msp_podcast", podcast, test=["Test1", "Test2"])
    assert both.table["fold"].tolist()[4:] == ["test", "test"]
    with pytest.raises(UserError, match="Choices: Development, Test1, Test2"):
        load("msp_podcast", podcast, test="Train")


def test_msp_podcast_s_ratings_and_workers(podcast):
    details = [
        "WORKER1; Angry; Angry,Annoyed; A:7.000000; V:1.000000; D:6.000000;",
        "WORKER2; Other-Fed up; Other-Fed up; A:5.000000; V:3.000000; D:4.000000;",
    ]
    detailed = pd.DataFrame({"FileName": "MSP-PODCAST_0001_0000.wav", "EmoDetail": details})
    detailed.to_csv(podcast / "Labels/labels_detailed.csv", index=False)
    corpus = load("msp_podcast", podcast, targets=["arousal", "dominance"])
    assert corpus.table["arousal"].tolist() == [6.2, 4, 5, 3, 4.4, 5.2, 3.2]
    assert corpus.table["label"].tolist()[:2] == ["anger", ""]
    assert corpus.scales == {"arousal": (1, 7), "dominance": (1, 7)}
    assert corpus.judgements.to_numpy().tolist() == [
        [corpus.table["item"][0], "WORKER1", "anger", 7, 6],
        [corpus.table["item"][0], "WORKER2", "other", 5, 4],
    ]
    (podcast / "Labels/labels_detailed.csv").write_text(
        "FileName,WorkerID,EmoClass_Major,EmoClass_Second,EmoAct,EmoVal,EmoDom\n"
        'MSP-PODCAST_0001_0000.wav,WORKER1,Angry,"Angry,Annoyed",7.0,2.0,6.0\n'
        "MSP-PODCAST_0001_0000.wav,WORKER2,Other-Fed up,Other-Fed up,5,3,4\n"
    )
    release_2 = load("msp_podcast", podcast, targets=["arousal", "dominance"])
    pd.testing.assert_frame_equal(release_2.judgements, corpus.judgements)


def test_the_demo_s_ratings_follow_the_acting(demo):
    corpus = load("demo", targets=["arousal", "valence"])
    pd.testing.assert_frame_equal(corpus.table[list(demo.table)], demo.table)
    assert list(demo.table)[6:] == ["sex"]
    means = corpus.table.groupby("label")[["arousal", "valence"]].mean()
    assert set(means.query("arousal > 3").index) == {"anger", "happiness"}
    assert set(means.query("valence < 2.5").index) == {"anger", "sadness"}
    assert all(0.5 < value < 0.9 for value in alphas(corpus.judgements).values())
    by_rater = load("demo", targets={"arousal": ["r1_arousal", "r2_arousal", "r3_arousal"]})
    np.testing.assert_allclose(by_rater.table["arousal"], corpus.table["arousal"])


def test_the_demo_s_raters_mostly_hear_what_was_acted():
    corpus = load("demo", raters=["r1", "r2", "r3"], targets="valence")
    assert 0.8 < (corpus.table["label"] == corpus.table["label_original"]).mean() < 1
    assert corpus.judgements.shape == (360, 4)
    assert 0.5 < alphas(corpus.judgements)["label"] < 0.9
