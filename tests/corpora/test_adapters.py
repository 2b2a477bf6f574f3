import itertools

import pandas as pd
import pytest

from emolab.errors import UserError
from tests.conftest import real_corpus
from tests.corpora.trees import load, rows, told, touch


def test_real_emodb(emodb_path):
    corpus = load("emodb", emodb_path)
    assert corpus.table["label"].value_counts().to_dict() == {
        **{"anger": 127, "boredom": 81, "neutral": 79, "happiness": 71},
        **{"fear": 69, "sadness": 62, "disgust": 46},
    }
    assert corpus.table.groupby("sex")["speaker"].nunique().tolist() == [5, 5]
    assert corpus.notes == ()
    activation = load("emodb6", emodb_path, mapping="activation").table["label"]
    assert activation.value_counts().to_dict() == {"high": 127 + 71 + 69, "low": 81 + 79 + 62}


def test_real_ravdess_by_adapter_folder_and_manifest(ravdess_path, tmp_path):
    corpus = load("ravdess", ravdess_path)
    assert corpus.table["fold"].value_counts().to_dict() == dict.fromkeys("123456", 240)
    assert set(corpus.table.query("fold == '1'")["speaker"]) == {"01", "11", "20", "21"}

    emotions = ["neutral", "calm", "happiness", "sadness", "anger", "fear", "disgust", "surprise"]
    pattern, mapping = "Actor_{speaker}/03-01-{label}-*", dict(enumerate(emotions, 1))
    folder = load("folder", ravdess_path, pattern=pattern, mapping=mapping)
    assert rows(folder, "file", "speaker", "label") == rows(corpus, "file", "speaker", "label")

    corpus.table.sample(frac=1, random_state=0).to_csv(tmp_path / "list.csv", index=False)
    pd.testing.assert_frame_equal(load("manifest", tmp_path / "list.csv").table, corpus.table)


def test_emodb_2_gives_the_classic_speech(tmp_path):
    names = ["03a01Fa.wav", "08b10Ac.wav", "08b10Wd.wav"]
    touch(tmp_path, *(f"{folder}/{name}" for folder in ("wav", "laryngo") for name in names))
    listing = "file,emotion\nwav/08b10Wd.wav,anger\n"
    (tmp_path / "db.emotion.categories.ambiguous.csv").write_text(listing)
    corpus = load("emodb", tmp_path)
    assert rows(corpus, "file", "speaker", "label", "sex") == [
        (str(tmp_path / "wav/03a01Fa.wav"), "03", "happiness", "male"),
        (str(tmp_path / "wav/08b10Ac.wav"), "08", "fear", "female"),
    ]
    assert "1 ambiguous" in told(corpus)
    assert "the published corpus has 535" in told(corpus)
    assert len(load("emodb", tmp_path, ambiguous=True).table) == 3
    with pytest.raises(UserError, match="only laryngograms"):
        load("emodb", tmp_path / "laryngo")


def test_emodb_2_without_its_tables_is_not_taken_for_the_classic(tmp_path):
    parts = itertools.product(range(10, 20), range(10), "AEFLNT")
    touch(tmp_path, *(f"{speaker}a0{text}{label}a.wav" for speaker, text, label in parts))
    with pytest.raises(UserError, match=r"dataset\.ambiguous=true"):
        load("emodb", tmp_path)


def test_ravdess_without_song_and_copies(tmp_path):
    speech = "Actor_04/03-01-06-02-01-02-04.WAV"
    touch(tmp_path, speech, f"A_copy/{speech}", "Actor_04/03-02-06-02-01-02-04.wav")
    corpus = load("ravdess", tmp_path)
    assert rows(corpus, "file", "label", "speaker", "sex", "fold", "intensity") == [
        (str(tmp_path / speech), "fear", "04", "female", "2", "strong")
    ]
    assert "1 duplicate file" in told(corpus)
    assert "03-02-06" in told(corpus)


@pytest.mark.parametrize("labels", [".", "labels/IS2009EmotionChallenge"])
def test_aibo(tmp_path, labels):
    touch(tmp_path, "wav/Ohm_01_000_00.wav", "wav/Mont_01_003_01.wav", f"{labels}/readme")
    lines = "Ohm_01_000_00 {} 1.0\r\nMont_01_003_01 {} 0.6\r\nOhm_02_000_00 {} 1\r\n\r\n"
    (tmp_path / labels / "chunk_labels_5cl_corpus.txt").write_text(lines.format(*"ANR"))
    (tmp_path / labels / "chunk_labels_2cl_corpus.txt").write_text(
        lines.format("NEG", "IDL", "IDL")
    )
    assert rows(load("aibo5", tmp_path), "file", "speaker", "label", "fold") == [
        (str(tmp_path / "wav/Mont_01_003_01.wav"), "Mont_01", "neutral", "test"),
        (str(tmp_path / "wav/Ohm_01_000_00.wav"), "Ohm_01", "anger", "train"),
        (str(tmp_path / "wav/Ohm_02_000_00.wav"), "Ohm_02", "rest", "train"),  # has no audio
    ]
    assert load("aibo2", tmp_path).table["label"].tolist() == ["idle", "negative", "idle"]

    (tmp_path / labels / "chunk_labels_5cl_corpus.txt").write_text(lines.format(*"AXR"))
    with pytest.raises(UserError, match="Line 2 of"):
        load("aibo5", tmp_path)


def test_cremad(tmp_path):
    names = ["1001_DFA_ANG_XX", "1040_ITH_SAD_X", "1076_MTI_SAD_XX"]
    touch(tmp_path, *(f"Audio{kind}/{n}.{kind.lower()}" for kind in ("WAV", "MP3") for n in names))
    actors = '"ActorID","Age","Sex"\n1001,51,"Male"\n1040,42,"Female"\n'
    (tmp_path / "VideoDemographics.csv").write_text(actors)
    for path in (tmp_path, tmp_path / "AudioWAV"):
        corpus = load("cremad", path)
        assert rows(corpus, "file", "speaker", "label", "sex") == [
            (str(tmp_path / f"AudioWAV/{names[0]}.wav"), "1001", "anger", "male"),
            (str(tmp_path / f"AudioWAV/{names[1]}.wav"), "1040", "sadness", "female"),
        ]
        assert names[2] in told(corpus)


def test_iemocap(tmp_path):
    codes = {"F000": "neu", "F001": "xxx", "F002": "fru", "M000": "exc"}
    dialog = "Ses02F_script01_1"
    listing = f"Session2/dialog/EmoEvaluation/{dialog}.txt"
    touch(tmp_path, listing, f"Session2/dialog/wav/{dialog}.wav")
    touch(tmp_path, *(f"Session2/sentences/wav/{dialog}/{dialog}_{turn}.wav" for turn in codes))
    (tmp_path / listing).write_text(
        "% [START_TIME - END_TIME] TURN_NAME EMOTION [V, A, D]\n\n"
        + "".join(
            f"[6.2 - 8.2]\t{dialog}_{turn}\t{code}\t[2.5, 2.5, 2.5]\nC-E2:\tAnger;\t()\n\n"
            for turn, code in codes.items()
        )
    )
    assert rows(load("iemocap", tmp_path), "speaker", "label", "sex", "session") == [
        ("Ses02F", "neutral", "female", "2"),
        ("Ses02M", "happiness", "male", "2"),
    ]
    everything = load("iemocap", tmp_path, all_classes=True)
    assert everything.table["label"].tolist() == ["neutral", "frustration", "excitement"]


@pytest.mark.parametrize("layout", ["AudioData/{}/{}.wav", "ALL/{}_{}.wav"])
def test_savee(tmp_path, layout):
    touch(tmp_path, *(layout.format(*f) for f in [("DC", "a01"), ("DC", "sa01"), ("KL", "su15")]))
    assert rows(load("savee", tmp_path), "speaker", "label") == [
        ("DC", "anger"),
        ("DC", "sadness"),
        ("KL", "surprise"),
    ]


def test_nemo(tmp_path):
    touch(tmp_path, "samples/EB0_anger_1.wav", "samples/KS0_surprised_38.flac")
    listing = "file_id\tspeaker_id\tgender\nx\t     KS0\tmale\ny\t     EB0\tfemale\n"
    (tmp_path / "data.tsv").write_text(listing)
    for folder in (tmp_path, tmp_path / "samples"):
        assert rows(load("nemo", folder), "speaker", "label", "sex", "text") == [
            ("EB0", "anger", "female", "1"),
            ("KS0", "surprise", "male", "38"),
        ]


def test_real_nemo_agrees_with_its_own_list():
    folder = real_corpus("nemo")
    listed = pd.read_csv(folder / "data.tsv", sep="\t").sort_values("file_id")
    table = load("nemo", folder).table
    assert table["label"].tolist() == listed["emotion"].replace("surprised", "surprise").tolist()
    assert table["speaker"].tolist() == listed["speaker_id"].str.strip().tolist()
    assert table["sex"].tolist() == listed["gender"].tolist()


def test_tess_with_its_typo_and_every_file_twice(tmp_path):
    names = ["OAF_neutral/OA_bite_neutral.wav", "YAF_pleasant_surprised/YAF_back_ps.wav"]
    touch(tmp_path, *names, *(f"TESS data/{name}" for name in names))
    assert rows(load("tess", tmp_path), "speaker", "label", "text") == [
        ("OAF", "neutral", "bite"),
        ("YAF", "surprise", "back"),
    ]


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("aibo2", "licensed"),
        ("iemocap", "licensed"),
        ("emodb6", "zenodo"),
        ("ravdess", "zenodo"),
        ("cremad", "Git LFS"),
        ("msp_podcast", "licensed"),
        ("nemo", "github"),
        ("savee", "Register"),
        ("tess", "doi.org"),
        ("manifest", "dataset.path=FILE"),
        ("table", "dataset.path=FILE"),
        ("folder", "dataset.path=FOLDER"),
    ],
)
def test_an_absent_corpus_says_how_to_get_it(name, advice, tmp_path, monkeypatch):
    monkeypatch.setenv("EMOLAB_DATA", str(tmp_path))
    with pytest.raises(UserError, match=advice):
        load(name)
    with pytest.raises(UserError, match="does not exist"):
        load(name, tmp_path / "nowhere")
    with pytest.raises(UserError):
        load(name, tmp_path)
