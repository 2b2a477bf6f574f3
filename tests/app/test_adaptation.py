from pathlib import Path

import numpy as np
import pandas as pd

import emolab
from tests.project import QUICK
from tests.tables import blobs, features_of

EVEN = {"name": "unlabelled", "shares": "even"}


def test_the_target_s_labels_change_no_adapted_prediction():
    X, y, speakers = blobs(480, 20, speakers=8, separation=0.8)
    new = speakers >= 4
    X[new] += 1.5 * (X[y == 0].mean(axis=0) - X[y == 1].mean(axis=0))
    settings = {"selector": "none", "classifier": "ridge", "jobs": 1}
    settings["protocol"] = {"name": "cross_corpus", "test": "new"}

    def run(labels, adaptation):
        features = features_of(X, labels, speakers, corpus=np.where(new, "new", "old"))
        return emolab.evaluate(features, adaptation=adaptation, **settings)

    permuted = y.copy()
    permuted[new] = np.random.default_rng(0).permutation(y[new])
    plain, adapted, blind = run(y, "none"), run(y, EVEN), run(permuted, EVEN)
    assert adapted.score > plain.score + 0.15
    assert adapted.predictions.drop(columns="label").equals(blind.predictions.drop(columns="label"))


def test_evaluating_testing_and_predicting_adapt_alike(project, demo):
    for name, sex in [("old", "female"), ("new", "male")]:
        rows = demo.table[demo.table["sex"] == sex][["file", "speaker", "label"]]
        rows.to_csv(f"{name}.csv", index=False)
    common = f"{QUICK} classifier=ridge dataset=old.csv"
    adapting = "adaptation=unlabelled adaptation.shares={neutral:0.25}"
    project(f"{common} {adapting} protocol=cross_corpus protocol.test=new.csv")
    emolab.train(
        emolab.extract(emolab.load_corpus("old.csv"), "std.pitch"),
        selector="none",
        classifier="ridge",
    ).save("model.emolab")
    project(f"test dataset=new.csv {adapting}")
    crossed, tested = project.scored()
    assert "adapted" in crossed.data.tags["caveat"] and "adapted" in tested.data.tags["caveat"]
    assert "0.25" in tested.data.params["adaptation.shares.neutral"]
    model, new = emolab.load_model("model.emolab"), emolab.load_corpus("new.csv")
    predicted = model.predict(new, adaptation=EVEN).filter(like="p_")
    for run in (crossed, tested):
        np.testing.assert_allclose(project.table(run).filter(like="p_"), predicted, atol=1e-6)
    assert not np.allclose(predicted, model.predict(new).filter(like="p_"), atol=0.01)

    output = project(f"predict {adapting}", f"input={new.table['file'][0]}")
    assert "Not adapted" in output and "48 utterances" in output
    assert len(pd.read_csv(Path("predictions.csv"))) == 1
