import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import skops.io
from sklearn import ensemble
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import SelectKBest
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import emolab.learn
from emolab.errors import UserError
from emolab.evaluation.pipeline.predictor import FittedPipeline
from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.ratings import Ratings
from emolab.learn import SVM, Cascade, GaussianBayes, GMMBayes, RidgeRegression
from emolab.models.storage import model_file, self_check
from tests.models.model_files import rewritten

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

CODES = np.arange(90) % 3
LABELS = np.array(["a", "b", "c"], dtype=object)[CODES]
X = np.random.default_rng(0).normal(size=(90, 6)) + 2 * np.eye(6)[CODES] + 5
X[::7, 2] = np.nan


class Mine(GaussianBayes):
    pass


def fitted(*steps, y=LABELS):
    first = [SimpleImputer(keep_empty_features=True), StandardScaler()]
    return make_pipeline(*first, *map(clone, steps)).fit(X, y).steps


def predictor_of(pipelines):
    last = next(iter(pipelines.values()))[-1][1]
    task = Classes(("a", "b", "c")) if is_classifier(last) else Ratings(tuple(pipelines))
    return FittedPipeline(task, pipelines)


def outputs(predictor, rows=X):
    return self_check.outputs(predictor, ["features"], [], rows)


def probe_rows(predictor):
    return self_check.probe_rows(predictor, ["features"], [], np.nanmean(X, 0), np.nanstd(X, 0))


def save(path, **pipelines):
    predictor = predictor_of(pipelines)
    arrays = {"probe_rows": probe_rows(predictor)}
    model_file.write(path / "m", model_file.Content({}, [], predictor, arrays))
    return path / "m"


def assert_survives(path, steps, trust=()):
    loaded = model_file.read(save(path, label=steps), trust).predictor
    expected = outputs(predictor_of({"label": steps}))
    np.testing.assert_allclose(outputs(loaded), expected, rtol=0, atol=1e-12)


def names_in(file):
    with zipfile.ZipFile(file) as archive:
        text = archive.read("fitted.json").decode()
        if "foreign.skops" in archive.namelist():
            foreign = zipfile.ZipFile(io.BytesIO(archive.read("foreign.skops")))
            text += foreign.read("schema.json").decode()
    return text


@pytest.mark.parametrize("name", emolab.learn.__all__)
def test_every_estimator_of_ours_is_stored_without_naming_a_module(tmp_path, name):
    step = getattr(emolab.learn, name)()
    if hasattr(step, "fit_resample"):
        step = GaussianBayes()  # a sampler is no part of a fitted pipeline
    if "kernel" in step.get_params():
        step.set_params(kernel="rbf")
    last = [] if is_classifier(step) or is_regressor(step) else [GaussianBayes()]
    for_ratings = is_regressor(step) or name.startswith("Rating")
    last = [RidgeRegression()] if last and for_ratings else last
    assert_survives(tmp_path, fitted(step, *last, y=CODES if for_ratings else LABELS))
    assert not any(word in names_in(tmp_path / "m") for word in ("emolab.", "sklearn", "foreign"))


def test_our_own_steps_and_any_selector_load_without_skops(tmp_path):
    file = save(tmp_path, label=fitted(SelectKBest(k=4), Cascade(estimator=GMMBayes())))
    code = (
        "import sys, pathlib; from emolab.models.storage.model_file import read;"
        "read(pathlib.Path(sys.argv[1])); assert 'skops' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code, file], check=False).returncode == 0


@pytest.mark.parametrize(
    "step",
    [
        ensemble.RandomForestClassifier(3),
        ensemble.GradientBoostingClassifier(n_estimators=2),
        ensemble.HistGradientBoostingClassifier(max_iter=2),
        ensemble.BaggingClassifier(n_estimators=2, max_features=3),
        ensemble.VotingClassifier([("a", SVM()), ("b", DecisionTreeClassifier())], voting="soft"),
        MLPClassifier(4, max_iter=5),
        KNeighborsClassifier(),
        KNeighborsClassifier(algorithm="ball_tree", p=1),
        GaussianProcessClassifier(optimizer=None),
        CalibratedClassifierCV(SVC(), cv=2),
        make_pipeline(SelectKBest(k=3), StandardScaler(), GMMBayes()),
        GridSearchCV(SVM(kernel="rbf"), {"alpha": [1]}, cv=StratifiedKFold(2), scoring="f1_macro"),
        GridSearchCV(SVC(), {"C": [1, 2]}, cv=2),
        Cascade(selector=SelectKBest(k=3), estimator=LogisticRegression()),
    ],
    ids=lambda step: type(step).__name__,
)
def test_scikit_learn_s_estimators_need_no_trust(tmp_path, step):
    assert_survives(tmp_path, fitted(step))
    assert model_file.classes_to_trust(tmp_path / "m") == []
    assert "emolab.learn" not in names_in(tmp_path / "m")


def test_a_class_of_one_s_own_needs_trust(tmp_path):
    name = f"{__name__}.Mine"
    assert_survives(tmp_path, fitted(Mine()), [name])
    assert model_file.classes_to_trust(tmp_path / "m") == [name]
    with pytest.raises(UserError, match=rf"trust=\[{name}\]"):
        model_file.read(tmp_path / "m")


def test_what_cannot_be_stored_is_refused_and_replaces_nothing(tmp_path):
    before = save(tmp_path, label=fitted(SVM())).read_bytes()
    with pytest.raises(UserError, match="cannot be saved"):
        save(tmp_path, label=fitted(FunctionTransformer(lambda rows: rows), SVM()))
    assert (tmp_path / "m").read_bytes() == before


def test_targets_arrays_and_unknown_keys(tmp_path):
    pipelines = {name: fitted(LinearRegression(), y=X[:, i]) for i, name in enumerate(["x", "a/b"])}
    arrays = {"probe_rows": X[:3], "speakers": LABELS, "odd": np.array([np.nan, -np.inf, 0.1])}
    content = model_file.Content({"notes": {"a": [1]}}, [], predictor_of(pipelines), arrays)
    model_file.write(tmp_path / "m", content)
    with zipfile.ZipFile(tmp_path / "m") as archive:
        later = json.dumps(json.loads(archive.read("fitted.json")) | {"later": {"kind": "new"}})
    rewritten(tmp_path / "m", tmp_path / "m", {"new": 1}, {"fitted.json": later, "more": "text"})
    description, _, loaded, stored = model_file.read(tmp_path / "m")
    assert description["notes"] == {"a": [1]}
    np.testing.assert_equal({name: stored[name] for name in arrays}, arrays)
    assert loaded.task.targets == ("x", "a/b")
    np.testing.assert_allclose(outputs(loaded)[:, 1], X[:, 1])


def test_the_probe_has_a_row_of_each_class_and_no_training_row():
    predictor = predictor_of({"label": fitted(SVM())})
    rows = probe_rows(predictor)
    assert set(outputs(predictor, rows).argmax(axis=1)) == {0, 1, 2}
    assert not np.isin(rows, X).any()


@pytest.mark.parametrize("fault", [lambda self, rows: self.gone, lambda self, rows: rows[:, :3]])
def test_a_step_that_another_version_breaks_or_changes_is_refused(tmp_path, monkeypatch, fault):
    file = save(tmp_path, label=fitted(LogisticRegression()))
    monkeypatch.setattr("sklearn.__version__", "9.0")
    model_file.read(file)
    monkeypatch.setattr(LogisticRegression, "predict_proba", fault)
    with pytest.raises(UserError, match=r"saved with scikit-learn 1\..* \(installed: 9\.0\)"):
        model_file.read(file)


@pytest.mark.parametrize(("field", "value"), [("left", 0), ("right", 10**6), ("feature", 6)])
@pytest.mark.parametrize("boosted", [False, True])
def test_a_tree_with_a_wrong_index_is_refused_before_use(tmp_path, boosted, field, value):
    step = ensemble.HistGradientBoostingClassifier(max_iter=1) if boosted else None
    steps = fitted(step or DecisionTreeClassifier())
    file, last = save(tmp_path, label=steps), steps[-1][1]
    nodes = last._predictors[0][0].nodes if boosted else last.tree_.__getstate__()["nodes"]
    nodes[next(name for name in nodes.dtype.names if name.startswith(field))][0] = value
    rewritten(file, file, members={"foreign.skops": skops.io.dumps([last])})
    with pytest.raises(UserError, match="points outside"):
        model_file.read(file)


def test_format_1_opens_without_the_private_state_of_today_s_scikit_learn(tmp_path):
    steps = fitted(SVM(kernel="rbf"))
    expected = outputs(predictor_of({"label": steps}))
    for step in (steps[0][1], steps[1][1], steps[2][1].kernel_map_):
        for name in [name for name in vars(step) if name.startswith("_")]:
            delattr(step, name)
    header = {"format": "emolab-model", "format_version": 1, "classes": ["a", "b", "c"]}
    header["provenance"] = {"versions": {"scikit-learn": "1.7.0"}}
    with zipfile.ZipFile(tmp_path / "m", "w") as archive:
        archive.writestr("model.json", json.dumps(header))
        archive.writestr("fitted.skops", skops.io.dumps({"steps": steps, "probe_values": X[0]}))
    np.testing.assert_equal(outputs(model_file.read(tmp_path / "m").predictor), expected)
