"""A role is taken if one column alone is a candidate. Otherwise the user is asked."""

import pandas as pd
import pytest

from emolab.errors import UserError
from tests.corpora.trees import listed, rows, silence

FILES = [f"{name}.wav" for name in "abcdef"]
EMOTIONS = ["anger", "joy", "sad"] * 2
OTHER_EMOTIONS = ["anger", "anger", "sad", "joy", "neutral", "sad"]
CODES = ["1", "2", "3"] * 2
PEOPLE = list("ppqqrr")


@pytest.fixture
def load(tmp_path):
    silence(tmp_path, *FILES, seconds=1)

    def loaded(cells, **columns):
        text = pd.DataFrame({"file": FILES} | cells).to_csv(index=False)
        return listed(tmp_path, text, columns=columns)

    return loaded


@pytest.mark.parametrize(
    ("role", "cells"),
    [
        ("label", {"emotion_id": CODES, "text_sentiment": OTHER_EMOTIONS}),
        ("label", {"emotion_id": CODES, "text_sentiment": ["positive", "neutral"] * 3}),
        ("label", {"emotion_code": CODES, "prompted": OTHER_EMOTIONS}),
        (
            "label",
            {"Gefühl": ["Wut", "Freude", "Trauer"] * 2, "whisper_prediction": OTHER_EMOTIONS},
        ),
        ("label", {"情绪": list("怒喜悲") * 2, "predicted_emotion": OTHER_EMOTIONS}),
        ("label", {"emotion": EMOTIONS, "label": ["pos", "neg"] * 3}),
        ("label", {"label": EMOTIONS, "heard": OTHER_EMOTIONS}),
        ("label", {"perceived": list("112233"), "intended_emotion": EMOTIONS}),
        ("label", {"odpowiedź": list("112233"), "intended_emotion": EMOTIONS}),
        ("label", {"perceived": list("112233"), "emotion": EMOTIONS}),
        ("label", {"emocja": ["złość", "radość"] * 3, "class": ["1a", "1b", "2a"] * 2}),
        ("label", {"emocja": ["złość", "radość"] * 3, "label": CODES}),
        ("speaker", {"actor": PEOPLE, "speaker": CODES, "label": EMOTIONS}),
        ("speaker", {"participant": PEOPLE, "label": EMOTIONS}),
        ("speaker", {"subject_id": PEOPLE, "label": EMOTIONS}),
        ("fold", {"fold": CODES, "usage": ["train", "test"] * 3, "label": EMOTIONS}),
        ("sex", {"gender": ["female", "male"] * 3, "partner": list("ffmmff"), "label": EMOTIONS}),
    ],
    ids=lambda value: value if isinstance(value, str) else " ".join(value),
)
def test_a_doubt_stops_the_run_and_the_option_settles_it(role, cells, load):
    with pytest.raises(UserError, match=rf"dataset\.columns\.{role}="):
        load(cells)
    name, values = next(iter(cells.items()))
    assert load(cells, **{role: name}).table[role].tolist() == values


@pytest.mark.parametrize("name", ["training", "test", "vocal_training"])
def test_yes_and_no_are_a_split_only_if_asked(name, load):
    cells = {"label": EMOTIONS, name: ["yes", "no"] * 3}
    with pytest.raises(UserError, match=r"columns\.fold=false"):
        load(cells)
    assert set(load(cells, fold=False).table["fold"]) == {""}
    assert set(load(cells, fold=name).table["fold"]) == {"train", "test"}


def test_valid_rows_are_no_split_unless_asked(load):
    cells = {"label": EMOTIONS, "is_valid": [1, 1, 0] * 2}
    with pytest.raises(UserError, match=r"columns\.fold=false"):
        load(cells)
    assert set(load(cells, fold="is_valid").table["fold"]) == {"train", "dev"}


def test_two_columns_of_recordings_are_a_choice(load):
    with pytest.raises(UserError, match="file and noisy could each be the file"):
        load({"noisy": FILES[::-1], "label": EMOTIONS})


@pytest.mark.parametrize(
    "cells",
    [
        {"emotion": EMOTIONS, "emotion_id": CODES, "id": list("abcdef")},
        {"emotion": EMOTIONS, "sentiment": ["neutral"] * 4 + ["positive", "negative"]},
        {"emotion": EMOTIONS, "emotion_intensity": ["weak", "strong"] * 3},
        {"emotion_id": CODES, "sentence": ["a01", "b02"] * 3},
        {"mood": EMOTIONS, "speaker": PEOPLE, "gender": list("ffmmff")},
        {"label": list("fmfmfm")},
    ],
    ids=" ".join,
)
def test_ordinary_manifests_need_no_option(cells, load):
    assert load(cells).table["label"].tolist() == next(iter(cells.values()))


def test_listeners_can_be_named_as_raters(load):
    cells = {"file": ["a.wav"] * 3 + ["b.wav"] * 3, "participant": list("pqr") * 2}
    cells["emotion"] = ["sad", "sad", "joy", "joy", "joy", "sad"]
    with pytest.raises(UserError, match=r"columns\.rater=participant"):
        load(cells)
    assert rows(load(cells, rater="participant"), "label", "speaker") == [("sad", ""), ("joy", "")]
