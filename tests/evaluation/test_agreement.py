from collections import Counter

import krippendorff
import numpy as np
import pandas as pd
import pytest

from emolab.evaluation.agreement import against_others, alphas, krippendorff_alpha


def panel(seed, raters=6, items=40):
    """Ratings from 0 to 4 by rater and item, with gaps; and the same as judgements."""
    rng = np.random.default_rng(seed)
    matrix = np.clip(rng.integers(0, 5, items) + rng.integers(-2, 3, (raters, items)), 0, 4.0)
    matrix[rng.random(matrix.shape) < rng.uniform(0, 0.7)] = np.nan
    rater, item = np.indices(matrix.shape).reshape(2, -1).astype(str)
    labels = ["" if np.isnan(value) else "abcde"[int(value)] for value in matrix.ravel()]
    columns = {"item": item, "rater": rater, "label": labels, "arousal": matrix.ravel()}
    return matrix, pd.DataFrame(columns).sample(frac=1, random_state=seed)


@pytest.mark.parametrize("seed", range(8))
def test_alpha_is_that_of_the_krippendorff_package(seed):
    matrix, judgements = panel(seed, raters=2 + seed)
    assert alphas(judgements) == pytest.approx(
        {
            "label": krippendorff.alpha(matrix, level_of_measurement="nominal"),
            "arousal": krippendorff.alpha(matrix, level_of_measurement="interval"),
        }
    )


def test_alpha_does_not_depend_on_the_scale():
    _, judgements = panel(0)
    shifted = judgements.assign(arousal=1e9 + judgements["arousal"] / 4)
    assert krippendorff_alpha(shifted, "arousal") == pytest.approx(
        krippendorff_alpha(judgements, "arousal"), abs=1e-5
    )


def test_alpha_needs_pairs_and_variation():
    judgements = pd.DataFrame(
        {"item": list("aabb"), "rater": list("pqpq"), "label": "x", "arousal": [1, None, 2, None]}
    )
    assert alphas(judgements) == alphas(None) == {}
    assert against_others(judgements, "arousal").empty
    assert against_others(judgements.assign(label=""), "label").empty
    assert alphas(judgements.assign(label=list("xxyy"))) == {"label": 1}


@pytest.mark.parametrize("seed", range(5))
def test_references_are_the_consensus_of_the_others(seed):
    matrix, judgements = panel(seed, raters=2 + 2 * seed)
    means, majorities = {}, {}
    for rater, item in np.argwhere(~np.isnan(matrix)):
        others = [value for value in np.delete(matrix[:, item], rater) if not np.isnan(value)]
        ranked = [*Counter(others).most_common(), (None, 0)]
        if others:
            means[str(item), str(rater)] = np.mean(others)
        if others and ranked[0][1] > ranked[1][1]:
            majorities[str(item), str(rater)] = "abcde"[int(ranked[0][0])]
    for column, expected in (("arousal", pytest.approx(means)), ("label", majorities)):
        found = against_others(judgements, column).set_index(["item", "rater"])
        assert found.index.is_unique
        assert found["reference"].to_dict() == expected
        given = judgements.set_index(["item", "rater"])[column]
        assert found["given"].tolist() == given[found.index].tolist()
