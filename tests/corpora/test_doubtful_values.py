"""Values that may not be what their column suggests make the run stop and name an option."""

import numpy as np
import pandas as pd
import pytest

import emolab
from emolab.errors import UserError

N = 60


def loaded(cells, **options):
    """A feature table whose other columns repeat the given cells."""
    table = pd.DataFrame({name: np.resize(values, N) for name, values in cells.items()})
    table["m"] = np.random.default_rng(0).normal(size=N)
    return emolab.load_corpus("table", path=table, **options).table


@pytest.mark.parametrize(
    ("word", "raters"),
    [(word, None) for word in ("-1", "nan", "unlabeled")]
    + [(word, ["p", "q"]) for word in ("don't know", "Skip", "unsure", "-1")],
)
def test_a_non_answer_is_no_class(word, raters):
    cells = dict.fromkeys(raters or ["label"], ("anger", "sad", word))
    with pytest.raises(UserError, match=r"dataset\.missing=\["):
        loaded(cells, raters=raters)
    assert set(loaded(cells, raters=raters, missing=[word])["label"]) == {"anger", "sad"}


def test_negative_and_confirmed_classes_stay():
    for classes in (["-1", "0", "1"], ["-1", "1"], ["-2", "-1", "1", "2"], ["NA", "None", "x"]):
        assert set(loaded({"label": classes})["label"]) == set(classes)
    assert "unsure" in set(loaded({"label": ["sure", "unsure"]}, mapping={})["label"])
    with pytest.raises(UserError, match=r"dataset\.missing=\[-1\]"):
        loaded({"label": [-1, 0, 1, 2, 3]})


@pytest.mark.parametrize(("top", "codes"), [(5, [8]), (5, [8, 9]), (7, [9]), (50, [-9])])
def test_codes_beyond_a_gap_in_the_scale(top, codes):
    cells = {"x": [*range(1, top + 1), *codes]}
    with pytest.raises(UserError, match=rf"dataset\.missing=\[{','.join(map(str, codes))}\]"):
        loaded(cells, targets="x")
    assert loaded(cells, targets="x", missing=codes)["x"].between(1, top).all()


def test_a_rare_extreme_rating_stays():
    assert loaded({"x": [9, *np.resize(range(1, 8), N - 1)]}, targets="x")["x"].max() == 9


@pytest.mark.parametrize(
    ("cells", "role", "name"),
    [
        ({"dataset": ["lab", "lab", "calls", "calls"]}, "corpus", "dataset"),
        ({"speaker": ["agent", "customer"]}, "speaker", "speaker"),
        ({"speaker": ["A", "B"], "dyad": ["d1", "d2", "d3"]}, "speaker", "speaker"),
        ({"predicted_emotion": ["anger", "sad"]}, "label", "predicted_emotion"),
    ],
)
def test_a_doubtful_role_must_be_named(cells, role, name):
    cells = cells if role == "label" else cells | {"label": ["anger", "sad"]}
    with pytest.raises(UserError, match=rf"dataset\.columns\.{role}={name}"):
        loaded(cells)
    assert loaded(cells, columns={role: name})[role].nunique() == 2


def test_two_people_and_one_dataset_need_no_option():
    cells = {"label": ["anger", "sad"], "speaker": ["A", "B", "B"], "dataset": ["lab"]}
    assert set(loaded(cells)["speaker"]) == {"A", "B"}
