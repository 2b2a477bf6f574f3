"""Small tables that count as large take those paths, and must give their usual results."""

import errno
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st

import emolab
from emolab._runtime import capacity, large
from emolab._runtime.parallel import Workers, on_cores
from emolab.blocks import Blocks
from emolab.errors import UserError
from emolab.evaluation.pipeline.learner import PipelineLearner
from emolab.evaluation.protocols import Fold, LeaveOneSpeakerOut
from emolab.learn import SFFS, Ridge
from emolab.learn._solvers import penalised


def count_as_large(patch):
    patch.setattr(large, "MAX_SMALL_SIZE", 1000)
    patch.setattr(large, "BLOCK_SIZES", (3000, 3000))
    patch.setattr(penalised, "TILE", 16)


def table(rows=400, width=40, speakers=8):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=rows)
    X = rng.normal(size=(rows, width)) + 0.4 * rng.normal(size=(3, width))[y]
    X = (X * rng.uniform(0.1, 30, width) + 50).astype(np.float32)
    X[rng.random(X.shape) < 0.01] = np.nan
    return (
        pd.DataFrame(X)
        .add_prefix("x")
        .assign(
            label=np.array(["anger", "fear", "sadness"])[y],
            speaker=[f"s{n % speakers}" for n in range(rows)],
            arousal=y + rng.normal(size=rows),
        )
    )


def features_of(frame, folder, **options):
    frame.to_parquet(folder / "table.parquet", row_group_size=150)
    return emolab.extract(emolab.load_corpus("table", path=folder / "table.parquet", **options))


@pytest.mark.parametrize(
    ("shape", "options", "settings"),
    [
        ((400, 40), {}, {"classifier": "ridge"}),
        ((90, 200), {}, {"classifier": "svm"}),
        ((400, 40), {"targets": ["arousal"]}, {}),
        (
            (400, 40),
            {},
            {
                "classifier": "logistic",
                "adaptation": {"name": "unlabelled", "shares": {"anger": 0.8}},
            },
        ),
        ((400, 40), {}, {"classifier": {"name": "ridge", "kernel": "rbf"}}),
        ((400, 40), {}, {"selector": {"name": "sffs", "n_features": 4}}),
        ((400, 40), {}, {"classifier": "naive_bayes", "normalization": "speaker"}),
    ],
)
def test_a_table_on_disk_gives_what_it_does_in_memory(
    tmp_path, monkeypatch, shape, options, settings
):
    settings = {"selector": "none", "protocol": {"name": "speaker_kfold", "folds": 2}} | settings

    def run(jobs):
        features = features_of(table(*shape), tmp_path, **options)
        return features, emolab.evaluate(features, jobs=jobs, **settings)

    small, expected = run(1)
    count_as_large(monkeypatch)
    (features, alone), (_, shared) = run(1), run(4)
    assert features.values.to_numpy().dtype == np.float32
    pd.testing.assert_frame_equal(features.values, small.values, check_dtype=False, rtol=0, atol=0)
    pd.testing.assert_frame_equal(alone.predictions, expected.predictions, atol=2e-3)
    pd.testing.assert_frame_equal(alone.predictions, shared.predictions, check_exact=True)
    pd.testing.assert_series_equal(alone.curve, expected.curve)


def test_a_large_table_is_read_with_the_same_care(tmp_path, monkeypatch):
    count_as_large(monkeypatch)
    frame = table().assign(
        order=np.arange(400.0), hint=lambda t: t["label"].factorize()[0] + 0.5, beats=3
    )
    frame.loc[7, "x3"], frame.loc[9, "label"] = np.inf, None
    frame.loc[20, frame.columns[:40]] = frame.loc[21, frame.columns[:40]]
    features = features_of(frame, tmp_path)
    assert set(features.values) == {*frame.columns[:40], "beats"}
    expected = frame.drop(index=9)[features.values.columns].replace(np.inf, np.nan)
    np.testing.assert_array_equal(features.values, expected)
    assert features.identities[19] == features.identities[20] != features.identities[21]


def test_audio_and_its_copies_go_to_disk_and_train_a_model(demo, tmp_path, monkeypatch):
    def model():
        features = emolab.extract(demo, "std.pitch")
        settings = {"classifier": "ridge", "selector": "none", "augmentation": "noise"}
        emolab.train(features, **settings).save(tmp_path / "model.emolab")
        return features, emolab.load_model(tmp_path / "model.emolab")

    small, expected = model()
    count_as_large(monkeypatch)
    features, found = model()
    assert features.values.to_numpy().dtype == np.float32
    assert np.array_equal(features.identities, small.identities)
    outputs = [own.predict_features(small.values) for own in (found, expected)]
    pd.testing.assert_frame_equal(*outputs, atol=2e-3)


@pytest.mark.parametrize("shape", [(20_000, 500), (700, 14_000)])
def test_ridge_allocates_less_than_its_table(shape):
    X = np.random.default_rng(0).standard_normal(shape, np.float32)
    tracemalloc.start()
    with on_cores(2):
        Ridge(alpha=1.0).fit(X, X[:, 0] > 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


@given(st.lists(st.integers(0, 59), min_size=1, max_size=200))
def test_blocks_give_the_rows_of_the_matrix_that_they_stand_for(rows):
    layers = np.random.default_rng(0).normal(size=(3, 20, 90))
    layers[:, ::3, 5] = layers[:, :, 6] = np.nan
    expected = 2 * np.concatenate(layers)[rows]
    with pytest.MonkeyPatch.context() as patch:
        count_as_large(patch)
        blocks = Blocks.stacked([*map(Blocks.of, layers)]).then(lambda X: 2 * X)[np.array(rows)]
        np.testing.assert_array_equal(np.asarray(blocks), expected)
        frame = pd.DataFrame(expected)
        moments = [frame.mean().fillna(0), frame.var(ddof=0).fillna(0)]
        np.testing.assert_allclose(blocks.moments(), moments, atol=1e-12)


def test_sffs_samples_a_long_table_and_keeps_its_rare_class():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20_000, 12)), np.r_[np.arange(19_940) % 2, [2] * 60]
    X[y == 1, 3] += 3
    X[y == 2, 8] += 3
    assert SFFS(2, max_rows=200).fit(X, y).get_support(indices=True).tolist() == [3, 8]


def test_work_that_cannot_fit_is_refused_before_any_audio_is_read(project, monkeypatch):
    count_as_large(monkeypatch)
    monkeypatch.setattr(capacity, "memory", lambda: 2_000_000)
    monkeypatch.setattr("emolab.features.extraction.extract", None)
    with pytest.raises(UserError, match=r"GaussianBayes on 480 × 306 features needs about 3.5 MB"):
        project("selector=none augmentation=mixed")


def test_a_full_disk_is_refused_with_the_room_needed(monkeypatch):
    monkeypatch.setattr(capacity.shutil, "disk_usage", lambda _: type("Disk", (), {"free": 1e9}))
    with pytest.raises(UserError, match=r"14\.4 GB of temporary files .* 1\.0 GB are free"):
        large.empty((200_000, 18_000))
    monkeypatch.setattr(capacity.shutil, "disk_usage", lambda _: type("Disk", (), {"free": 4096}))
    with pytest.raises(UserError, match=r"12\.3 MB of temporary files .* 4\.1 kB are free"):
        capacity.scratch_folder(12_345_678)


@pytest.mark.parametrize(("speakers", "folds"), [(100, 100), (101, 10)])
def test_many_speakers_get_ten_folds_and_are_told(tmp_path, speakers, folds):
    features = features_of(table(404, 3, speakers), tmp_path)
    evaluation = emolab.evaluate(features, selector="none", classifier="naive_bayes", jobs=1)
    assert len(evaluation.results) == folds and evaluation.speaker_independent
    assert any("ten speaker folds" in note for note in evaluation.notes) == (folds == 10)


def test_folds_keep_their_rows_in_little_room():
    folds = LeaveOneSpeakerOut().split(table(5000, 1, 200))
    assert len(pickle.dumps(folds)) < 200 * 5000 / 4
    assert np.array_equal(np.sort(np.r_[folds[7].train, folds[7].test]), np.arange(5000))
    for rows in ([], [3, 3, 1], [0, 9]):
        assert Fold("", rows, [2]).train.tolist() == rows


@pytest.mark.parametrize("sampled", [0.25, 3.0])
def test_duplicates_are_told_by_all_columns_of_a_large_table(tmp_path, monkeypatch, sampled):
    count_as_large(monkeypatch)
    frame = table(60, 2 * large.SAMPLED_COLUMNS).drop(columns="arousal")
    frame.iloc[:, :-2:2] = sampled
    identities = features_of(frame.iloc[[*range(60), 7]], tmp_path).identities
    assert len(set(identities)) == 60 and identities[7] == identities[60]


def test_a_large_parquet_file_keeps_its_order_and_the_digits_of_a_template(tmp_path, monkeypatch):
    frame = table().drop(columns="speaker").assign(badge=np.arange(400) % 8 + 20_240_101.0)
    # At an edge, this would be taken for a rating.
    frame.insert(
        10,
        "beats",
        3 * frame["label"].factorize()[0] + np.random.default_rng(1).integers(7, size=400),
    )
    small = features_of(frame, tmp_path, columns={"speaker": "s{badge}"})
    count_as_large(monkeypatch)
    found = features_of(frame, tmp_path, columns={"speaker": "s{badge}"})
    assert found.values.columns[10] == "beats" and found.table["speaker"].nunique() == 8
    pd.testing.assert_frame_equal(found.values, small.values, check_dtype=False)


@pytest.mark.parametrize(
    "kind",
    [pa.list_(pa.float32()), pa.list_(pa.float64(), 70), pa.list_(pa.list_(pa.float32()))],
    ids=str,
)
def test_a_column_of_vectors_gives_the_same_features_from_the_disk(tmp_path, monkeypatch, kind):
    frame, file = table(width=3).drop(columns="arousal"), tmp_path / "vectors.parquet"
    vectors = np.random.default_rng(0).normal(size=(400, 70)).astype("f").tolist()
    if pa.types.is_list(kind.value_type):
        vectors = [[vector] for vector in vectors]
    if not pa.types.is_fixed_size_list(kind):
        vectors[0], vectors[170] = [], None
    stored = pa.table(frame).add_column(1, "embedding", pa.array(vectors, kind))
    pq.write_table(stored, file, row_group_size=150)
    small = emolab.load_corpus("table", path=file).features
    count_as_large(monkeypatch)
    monkeypatch.setattr("emolab.corpora.formats.records._spread", None)
    found = emolab.load_corpus("table", path=file).features
    assert found.shape == (400, 73) and found.columns[70] == "embedding_69"
    pd.testing.assert_frame_equal(found, small, check_dtype=False)


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize(
    ("vectors", "message"),
    [
        ([[0.5] * 70] * 399 + [[0.5]], "v is usually a vector of length 70, but not at row 400"),
        ([[0.5] * 69] + [[0.5] * 70] * 399, "but not at row 1"),
        ([[[0.5] * 70] * 2] * 400, "v holds matrices"),
    ],
    ids=["last", "first", "matrices"],
)
def test_vectors_that_make_no_columns_are_named(tmp_path, monkeypatch, is_large, vectors, message):
    if is_large:
        count_as_large(monkeypatch)
    frame = table().assign(v=vectors)
    with pytest.raises(UserError, match=message):
        features_of(frame, tmp_path)
    assert features_of(frame, tmp_path, ignore=["v"]).values.shape == (400, 40)


def test_a_list_of_files_has_no_use_for_a_large_table_s_features(tmp_path, monkeypatch, demo):
    count_as_large(monkeypatch)
    listed = demo.table[["file", "label", "speaker"]].assign(age=30)
    listed.join(table(120, 210).filter(like="x")).to_parquet(tmp_path / "both.parquet")
    columns = emolab.load_corpus(tmp_path / "both.parquet").table.columns
    assert "age" in columns and "x0" not in columns


def test_work_on_too_many_test_rows_is_refused_before_any_fit(tmp_path, monkeypatch):
    count_as_large(monkeypatch)
    features = features_of(table(width=200, speakers=2), tmp_path)
    settings = {"selector": "none", "classifier": "ridge", "jobs": 1}
    evaluation = emolab.evaluate(features, **settings)
    monkeypatch.setattr("emolab.evaluation.pipeline.learner.BYTES_PER_ROW", 0)
    monkeypatch.setattr(capacity, "memory", lambda: 500_000)
    monkeypatch.setattr("emolab.evaluation.loop.run_fold", None)
    with pytest.raises(UserError, match=r"Adaptation on 2\d\d × 20\d test features needs"):
        emolab.evaluate(features, adaptation="unlabelled", **settings)
    with pytest.raises(UserError, match=r"Importance on 2\d\d × 20\d test features needs"):
        emolab.explain(evaluation, clips=0)


def test_a_quota_is_met_when_the_table_is_made_and_not_when_it_is_filled(monkeypatch):
    def refuse(*_):
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    monkeypatch.setattr(capacity.os, "posix_fallocate", refuse, raising=False)
    with pytest.raises(UserError, match="Disk quota exceeded"):
        large.empty((30_000, 300))


@pytest.mark.parametrize(("free", "processes"), [(1e12, 6), (40e9, 3), (15e9, 1)])
def test_no_more_linear_models_are_fitted_at_once_than_the_disk_holds(monkeypatch, free, processes):
    monkeypatch.setattr(capacity, "memory", lambda: 64e9)
    monkeypatch.setattr(capacity.shutil, "disk_usage", lambda _: type("Disk", (), {"free": free}))
    assert (
        PipelineLearner(Ridge()).limit_workers(Workers(8), 800_000, 3072).max_processes == processes
    )


def test_a_fold_takes_masks_too():
    fold = Fold("", [True, False, True], [False, True, False])
    assert (fold.train.tolist(), fold.test.tolist()) == ([0, 2], [1])


@pytest.mark.parametrize("alpha", [1e-300, 1e300])
def test_any_penalty_gives_probabilities_in_float32(monkeypatch, alpha):
    count_as_large(monkeypatch)
    X = np.random.default_rng(0).normal(size=(100, 20))
    assert np.isfinite(Ridge(alpha=alpha).fit(X, X[:, 0] > 0).predict_proba(X)).all()


def test_explain_fits_no_more_folds_at_once_than_there_is_memory_for(tmp_path, monkeypatch):
    count_as_large(monkeypatch)
    monkeypatch.setattr(capacity, "memory", lambda: 500_000)
    monkeypatch.setattr("emolab._runtime.parallel._on_forks", None)
    features = features_of(table(speakers=2), tmp_path)
    evaluation = emolab.evaluate(features, selector="none", classifier="naive_bayes", jobs=2)
    assert "group_importance" in emolab.explain(evaluation, clips=0, jobs=2).tables


@pytest.mark.parametrize("is_large", [False, True])
def test_steps_may_give_dataframes(tmp_path, monkeypatch, is_large):
    if is_large:
        count_as_large(monkeypatch)
    features = features_of(table(speakers=2), tmp_path)
    settings = {"selector": SFFS(2), "classifier": "ridge", "jobs": 1}
    expected = emolab.evaluate(features, **settings)
    with sklearn.config_context(transform_output="pandas"):
        found = emolab.evaluate(features, **settings)
    pd.testing.assert_frame_equal(found.predictions, expected.predictions)
