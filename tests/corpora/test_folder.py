import pytest

from emolab.errors import UserError
from tests.corpora.trees import load, rows, told, touch


def test_a_folder_per_class_without_litter(tmp_path):
    touch(tmp_path, "anger/a.WAV", "Anger/b.flac", "NA/c.mp3", "=1+1/d.ogg", "stray.wav")
    touch(tmp_path, "anger/._a.wav", "anger/.DS_Store", "__MACOSX/anger/a.wav", "anger/notes.txt")
    corpus = load("folder", tmp_path)
    assert rows(corpus, "label", "speaker") == [
        (label, "") for label in ("=1+1", "anger", "NA", "anger")
    ]
    assert "1 file(s) not named like {label}/*: stray.wav" in told(corpus)


@pytest.mark.parametrize(
    ("pattern", "file"),
    [
        ("{speaker}/{label}/*", "all/03/sad/x.wav"),
        ("{speaker}_{label}_*.wav", "03_sad_take_1.wav"),
        ("{speaker}_*", "sad/03_x.wav"),
        ("{label}\\{speaker}_*", "sad/03_x.wav"),
        ("{label}/**/{speaker}", "sad/a/b/03.wav"),
        ("{speaker:2}???{emotion:3}*", "wav/03a01sadb.wav"),
        ("{speaker}/{speaker} ({label})", "03/03 (sad).wav"),
        (r"^(?P<speaker>\d+)(?P<label>[a-z]+)\.wav$", "03sad.wav"),
    ],
)
def test_patterns(tmp_path, pattern, file):
    corpus = load("folder", touch(tmp_path, file), pattern=pattern)
    assert rows(corpus, "file", "speaker", "label") == [(str(tmp_path / file), "03", "sad")]


def test_other_fields_become_columns(tmp_path):
    touch(tmp_path, "Training/sad/f_1.wav")
    corpus = load("folder", tmp_path, pattern="{split}/{label}/{gender}_{session}")
    assert rows(corpus, "fold", "sex", "session") == [("train", "female", "1")]


def test_links_are_followed_but_not_in_circles(tmp_path):
    touch(tmp_path, "elsewhere/a.wav", "corpus/joy/b.wav")
    (tmp_path / "corpus/sad").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "corpus/joy/up").symlink_to(tmp_path / "corpus")
    assert load("folder", tmp_path / "corpus").table["label"].tolist() == ["joy", "sad"]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        (None, "deeper than a folder per class"),
        ("{speaker}-{label}", "It holds 03/sad/x.wav"),
        ("{speaker/{label}", "stray brace"),
        ("(?P<label>", "not valid"),
        ({"label": None}, "in quotes"),
    ],
)
def test_faults_name_their_cause(tmp_path, pattern, cause):
    with pytest.raises(UserError, match=cause):
        load("folder", touch(tmp_path, "03/sad/x.wav"), pattern=pattern)


def test_several_folders_are_folds(tmp_path):
    touch(tmp_path, "Training/sad/a.wav", "test/joy/b.wav")
    corpus = load("folder", [tmp_path / "Training", tmp_path / "test"])
    assert rows(corpus, "label", "fold") == [("sad", "train"), ("joy", "test")]
