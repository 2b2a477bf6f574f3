"""What comes from the targets is no feature, for classes, raters and ratings alike."""

import numpy as np
import pandas as pd
import pytest

import emolab
from emolab.errors import UserError
from tests.corpora.trees import told

N = 120
CLASSES = np.array(["anger", "joy", "sad", "calm"])


def loaded(answers, extra, place=10, **options):
    """With the `extra` columns among 20 of noise."""
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(N, 20))).add_prefix("m")
    parts = [noise.iloc[:, :place], pd.DataFrame(extra), noise.iloc[:, place:]]
    table = pd.concat([pd.DataFrame(answers), *parts], axis=1)
    return emolab.load_corpus("table", path=table, **options)


def assert_left_out(corpus, names):
    assert list(corpus.features) == [f"m{n}" for n in range(20)]
    assert all(name in told(corpus) for name in names)


def study(kind, rng):
    """The annotation columns, the options, and the consensus and single answers as numbers."""
    if kind.startswith("rating"):
        single = (rng.normal(3, 1, (N, 1)) + rng.normal(0, 0.7, (N, 3))).round().clip(1, 5)
        mean = single.mean(axis=1)
        if kind == "ratings":
            return {"x": mean.round(2)}, {"targets": "x"}, mean, single
        columns = dict(zip("pqr", single.T, strict=True))
        return columns, {"targets": {"x": list(columns)}}, mean, single
    true = rng.integers(0, 4, N)
    single = np.column_stack([true, true, true])
    wrong = np.flatnonzero(rng.random(N) < 0.7)
    single[wrong, rng.integers(0, 3, len(wrong))] = rng.integers(0, 4, len(wrong))
    if kind == "classes":
        return {"label": CLASSES[true]}, {}, true, single
    if kind == "votes":
        counts = {name: (single == code).sum(axis=1) for code, name in enumerate(CLASSES)}
        return counts, {"votes": list(counts)}, true, single
    columns = dict(zip("pqr", CLASSES[single].T, strict=True))
    return columns, {"raters": list(columns)}, true, single


LEAKS = {
    "copy": lambda y, _: {"k": y},
    "scaled": lambda y, _: {"k": 17.31 - y * 0.377},
    "curved": lambda y, _: {"k": np.exp(y)},
    "binned": lambda y, _: {"k": 1000.0 * (y > np.median(y))},
    "with blanks": lambda y, _: {"k": np.where(np.arange(N) % 5, y / 7, np.nan)},
    "all raters": lambda _, single: dict(zip(["a1_A", "a2_A", "a3_A"], single.T, strict=True)),
    "one rater": lambda _, single: {"kim": single[:, 0]},
}
KINDS = ["classes", "raters", "votes", "ratings", "ratings by rater"]


@pytest.mark.parametrize("leak", LEAKS)
@pytest.mark.parametrize("kind", KINDS)
def test_what_comes_from_the_targets_is_left_out(kind, leak):
    answers, options, consensus, single = study(kind, np.random.default_rng(0))
    extra = LEAKS[leak](consensus, single)
    assert_left_out(loaded(answers, extra, **options), extra)


@pytest.mark.parametrize("kind", KINDS)
def test_strong_measurements_stay(kind):
    rng = np.random.default_rng(0)
    answers, options, y, _ = study(kind, rng)
    extra = {f"s{n}": y + rng.normal(0, sd, N) for n, sd in enumerate([0.06, 0.3, 0.3, 1])}
    if kind.startswith("rating"):  # which no real feature follows so closely
        assert_left_out(loaded(answers, {"s0": extra.pop("s0")}, **options), ["s0"])
    extra["pitch"] = (150 + 30 * y + rng.normal(0, 8, N)).round()
    extra["pauses"] = rng.poisson(2 + y / 2)
    extra["gappy"] = np.where(rng.random(N) < 0.5, y + rng.normal(0, 0.5, N), np.nan)
    assert loaded(answers, extra, place=0, **options).features.shape[1] == 20 + len(extra)


@pytest.mark.parametrize(("blank", "digits"), [(0, 3), (0.2, 3), (0, 1)])
def test_sliders_that_add_up_to_the_rating(blank, digits):
    rng = np.random.default_rng(0)
    single = pd.DataFrame(rng.normal(0, 1, (N, 1)) + rng.normal(0, 1, (N, 5)), columns=[*"uvwyz"])
    single = single.add_prefix("k").mask(rng.random((N, 5)) < blank)
    assert_left_out(loaded({"x": single.mean(axis=1).round(digits)}, single, targets="x"), single)


def test_leakage_is_judged_before_classes_are_merged_and_after_missing_codes():
    rng = np.random.default_rng(0)
    codes, rating = rng.integers(0, 4, N), rng.uniform(1, 5, N)
    assert_left_out(loaded({"label": CLASSES[codes]}, {"k": codes / 9}, mapping="valence"), "k")
    coded = np.where(np.arange(N) % 10, rating, 99)
    assert_left_out(loaded({"x": coded}, {"k": rating / 5}, targets="x", missing=99), "k")


def test_keep_overrules_and_nothing_left_is_refused():
    rating = np.random.default_rng(0).uniform(1, 5, N)
    assert "k" in loaded({"x": rating}, {"k": rating * 2}, targets="x", keep="k*").features
    with pytest.raises(UserError, match=r"0 feature.*dataset\.keep"):
        emolab.load_corpus("table", path=pd.DataFrame({"x": rating, "k": rating * 2}), targets="x")


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_same_audio_stays_text(suffix, tmp_path):
    groups = ["1", "", "1", "02", "02", ""]
    table = pd.DataFrame({"label": list("xyxyyx"), "same_audio": groups, "f": np.sqrt(np.r_[2:8])})
    getattr(table, f"to_{suffix[1:]}")(tmp_path / f"t{suffix}", index=False)
    corpus = emolab.load_corpus("table", path=tmp_path / f"t{suffix}", keep="*")
    assert corpus.table["same_audio"].tolist() == groups
    assert list(corpus.features) == ["f"]


@pytest.mark.parametrize(("raters", "bounded"), [(3, True), (4, False), (5, False)])
def test_sliders_whose_median_is_the_rating(raters, bounded):
    rng = np.random.default_rng(0)
    single = rng.normal(50, 15, (N, 1)) + rng.normal(0, 15, (N, raters))
    single = pd.DataFrame(single.clip(0, 100) if bounded else single - 50).add_prefix("k")
    single = single.mask(rng.random(single.shape) < 0.05)
    assert_left_out(loaded({"x": single.median(axis=1).round(2)}, single, targets="x"), single)


@pytest.mark.parametrize("form", ["counts", "shares", "probabilities", "logits", "two", "binary"])
def test_scores_whose_argmax_is_the_label(form):
    rng = np.random.default_rng(0)
    chances = rng.dirichlet(np.full(2 if form == "binary" else 4, 0.7), N)
    counts = rng.multinomial(rng.integers(5, 12, N), chances)
    shares = (counts / counts.sum(axis=1, keepdims=True)).round(2)
    scores = {"counts": counts, "shares": shares, "two": counts, "logits": np.log(chances) + 1}
    scores = scores.get(form, chances)
    extra = {"two": np.hstack([counts, shares]), "binary": chances[:, :1]}.get(form, scores)
    extra = pd.DataFrame(extra).add_prefix("n_")
    assert_left_out(loaded({"label": CLASSES[scores.argmax(axis=1)]}, extra), extra)


@pytest.mark.parametrize("kind", ["classes", "ratings"])
def test_a_copy_that_is_standardised_by_speaker(kind):
    rng = np.random.default_rng(0)
    speaker = np.arange(N) % 6
    y = pd.Series(
        rng.integers(0, 2, N) + speaker % 3 if kind == "classes" else rng.random(N) + speaker
    )
    z = y.groupby(speaker).transform(lambda values: (values - values.mean()) / values.std())
    answers, options = (
        ({"label": CLASSES[y]}, {}) if kind == "classes" else ({"x": y}, {"targets": "x"})
    )
    assert_left_out(loaded(answers | {"speaker": speaker}, {"k": z}, **options), "k")


def test_a_second_consensus():
    rng = np.random.default_rng(0)
    single = (rng.normal(3, 1, (N, 1)) + rng.normal(0, 0.7, (N, 6))).clip(1, 5)
    first, second = single[:, :3].mean(axis=1), single[:, 3:].mean(axis=1)
    assert_left_out(loaded({"x": first}, {"k": second}, targets="x"), "k")


def test_a_count_stays_and_unclear_integers_are_asked_about():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 4, N)
    answers, counts = {"label": CLASSES[codes]}, rng.poisson(1 + 4 * codes)
    assert "n_pauses" in loaded(answers, {"n_pauses": counts}, place=20).features
    with pytest.raises(UserError, match=r"dataset\.keep=\[q\].*dataset\.ignore=\[q\]"):
        loaded(answers, {"q": counts}, place=20)
    assert "q" in loaded(answers, {"q": counts}, place=20, keep="q").features


@pytest.mark.parametrize(("code", "missing"), [(9, None), (-99, None), (6, 6)])
@pytest.mark.parametrize("kind", ["classes", "ratings"])
def test_a_code_for_no_answer_does_not_hide_raters(kind, code, missing):
    rng = np.random.default_rng(0)
    answers, options, _, single = study(kind, rng)
    extra = pd.DataFrame(single, columns=["j1", "j2", "j3"]).mask(rng.random((N, 3)) < 0.05, code)
    assert_left_out(loaded(answers, extra, missing=missing, **options), extra)


@pytest.mark.parametrize("form", ["z codes", "z ratings", "z votes", "codes", "shares", "survivor"])
def test_answers_in_another_form_are_asked_about_together(form):
    rng = np.random.default_rng(0)
    is_rated = form in ("z ratings", "survivor")
    answers, options, y, single = study("ratings" if is_rated else "classes", rng)
    if form in ("z votes", "shares"):
        n = 4 if form == "z votes" else 8
        single = rng.multinomial(10, np.where(np.arange(n) == y[:, None], 0.45, 0.55 / (n - 1)))
    elif form == "codes":
        single = np.where(rng.random((N, 3)) < 0.2, rng.integers(4, 7, (N, 3)), single)
    elif form == "survivor":
        single = np.column_stack([single, rng.integers(1, 6, N)])
    single = single[:, :2] if form == "z ratings" else single
    extra = pd.DataFrame(single).add_prefix("j")
    extra = (extra - extra.mean()) / extra.std() if form.startswith("z") else extra
    listed = "j3" if form == "survivor" else ",".join(extra)
    with pytest.raises(UserError, match=rf"dataset\.ignore=\[{listed}\]"):
        loaded(answers, extra / 10 if form == "shares" else extra, **options)


def test_scores_named_after_a_synonym_or_an_abbreviation():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 3, N)
    scores = 2.5 * np.eye(3)[codes] + rng.normal(size=(N, 3))
    extra = pd.DataFrame(scores, columns=["logit_ang", "how_joyful", "n_sadn"])
    assert_left_out(loaded({"label": CLASSES[codes]}, extra), extra)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_classes_that_are_intervals_of_a_column(n_classes):
    values = np.random.default_rng(0).normal(size=N)
    codes = pd.qcut(values, n_classes, labels=False)
    with pytest.raises(UserError, match=r"dataset\.ignore=\[k\]"):
        loaded({"label": CLASSES[codes]}, {"k": values})
    assert "k" in loaded({"label": CLASSES[codes]}, {"k": values + 3 * codes}).features


@pytest.mark.parametrize("kind", ["classes", "ratings"])
def test_min_max_scaled_features_stay(kind):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, N) if kind == "classes" else rng.random(N)
    X = pd.DataFrame(y[:, None] + rng.normal(0, 0.12, (N, 8))).add_prefix("m")
    X = (X - X.min()) / (X.max() - X.min())
    answers = {"label": CLASSES[y]} if kind == "classes" else {"x": y}
    options = {} if kind == "classes" else {"targets": "x"}
    assert emolab.load_corpus("table", path=X.assign(**answers), **options).features.shape[1] == 8
