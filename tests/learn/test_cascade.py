import numpy as np

from emolab import catalog
from emolab.learn import SFFS

# Activation, potency and valence, as the first three columns.
CORNERS = {
    "anger": (1, 1, -1),
    "happiness": (1, 1, 1),
    "fear": (1, -1, 0),
    "sadness": (-1, -1, 0),
    "neutral": (-1, 1, 0),
}


def corpus(corners):
    rng = np.random.default_rng(0)
    y = np.repeat(list(corners), 60)
    X = rng.normal(0, 0.3, (len(y), 8))
    X[:, :3] += [corners[label] for label in y]
    return X, y


def cascade(selector):
    return catalog.build(catalog.read("classifier", "cascade")).set_params(selector=selector)


def test_each_stage_selects_the_feature_of_its_own_dimension():
    X, y = corpus(CORNERS)
    model = cascade(SFFS(1)).fit(X, y)
    assert [stage.columns.tolist() for stage in model.stages_] == [[0], [1], [1], [2]]
    assert (model.predict(X) == y).mean() > 0.98
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_classes_without_a_place_are_still_told_apart():
    X, y = corpus({**CORNERS, "odd": (0, 4, 4), "other": (0, 4, 7)})
    assert (cascade(None).fit(X, y).predict(X) == y).mean() > 0.95
