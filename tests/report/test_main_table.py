"""The main table, from made-up runs whose scores are known."""

import dataclasses
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

from emolab import UserError
from emolab.api.comparing import MainTable
from emolab.evaluation.statistics.comparison import compare, holm
from emolab.report.grouping import group_runs
from emolab.report.stored_run import StoredRun, format_flag

AWKWARD = ["*a_b & 50% $x^$ {", "[<b>|\\ Größe α=1 #~ λΩπχ² ≥≈ F₀"]


def predictions(corpus, accuracy, seed=0, rated=False):
    size = 200 if corpus == "a" else 400
    rng, rows = np.random.default_rng([seed, size]), np.arange(size)
    table = pd.DataFrame(
        {"file": [f"{corpus}{row}.wav" for row in rows], "speaker": (rows // 2 % 10).astype(str)}
    )
    if rated:
        truth = {"arousal": np.sin(rows), "valence": np.cos(rows)}
        noisy = {f"predicted_{t}": x + rng.normal(0, 1 - accuracy, size) for t, x in truth.items()}
        return table.assign(**truth, **noisy)
    right = rng.random(size) < accuracy
    return table.assign(
        label=np.array(["x", "y"])[rows % 2], predicted=np.array(["x", "y"])[(rows + ~right) % 2]
    )


def run(corpus, classifier, table, seed=0, tags=None, **params):
    params = {
        "dataset": corpus,
        "classifier": classifier,
        "protocol": "loso",
        "seed": str(seed),
    } | params
    metrics = {"ua_recall" if "label" in table else "ccc": 0}
    name = f"{corpus}/{classifier}" + f"/seed={seed}" * bool(seed)
    return StoredRun(name, params, metrics, tags or {}, lambda _: table)


def grid(rated=False):
    """`good` is better on a, and the same on b."""
    accuracy = {("a", "poor"): 0.6, ("a", "good"): 0.9, ("b", "poor"): 0.8, ("b", "good"): 0.8}
    return [
        run(corpus, name, predictions(corpus, own, seed + 9 * (name == "good"), rated), seed)
        for (corpus, name), own in accuracy.items()
        for seed in (0, 1)
    ]


def test_each_cell_is_the_mean_and_spread_of_its_seeds(tmp_path):
    runs = grid()
    table = MainTable(group_runs(runs))
    truth = [
        balanced_accuracy_score(r.predictions["label"], r.predictions["predicted"]) for r in runs
    ]
    truth = 100 * np.reshape(truth, (2, 2, 2))
    truth = np.concatenate([truth, truth.mean(axis=0, keepdims=True)])  # corpus, system, seed
    [shown] = table.score_tables().values()
    assert list(shown) == ["system", "a", "b", "mean"]
    assert shown["system"].tolist() == ["poor", "good"]
    table.save(tmp_path / "t.csv")
    for corpus, scores in zip(["a", "b", "mean"], truth, strict=True):
        cells, means = shown[corpus], scores.mean(axis=1)
        numbers = np.array([cell.text.split(" ± ") for cell in cells], dtype=float)
        np.testing.assert_allclose(numbers, np.c_[means, scores.std(axis=1, ddof=1)], atol=0.051)
        np.testing.assert_allclose(pd.read_csv(tmp_path / "t.csv")[corpus], means, atol=0.051)
        assert [cell.bold for cell in cells] == (means == means.max()).tolist()
        assert [cell.starred for cell in cells] == [False, corpus != "b"]
    differences = table.systems.differences
    assert differences["p"][0] == 2 / 2**10  # all ten speakers gain
    assert differences["p_holm"].tolist() == holm(differences["p"].to_numpy()).tolist()
    summary, pair, _ = table.verdicts()
    assert summary.startswith("2 of the 3 differences are significant at the 5% level")
    assert pair.startswith("good is significantly better than poor on a (")
    assert "The difference between good and poor is not significant on b" in pair


@pytest.mark.parametrize(("systems", "limited"), [(7, False), (8, True)])
def test_too_many_tests_for_the_speakers_are_reported_first(tmp_path, systems, limited):
    """With ten speakers, the smallest p is 2/1024: 21 tests can reach 0.05, and 28 cannot."""
    runs = [run("a", f"c{n}", predictions("a", 0.5 if n else 1.0, n)) for n in range(systems)]
    table = MainTable(group_runs(runs), all_pairs=True)
    table.save(tmp_path / "t.md")
    opening, first_pair, *_ = table.verdicts()
    assert (tmp_path / "t.md").read_text().startswith(opening)
    assert opening.startswith("With 10 speakers and 28 tests, no difference can be") == limited
    assert ("at most 25 differences" in opening) == limited
    assert ("cannot reach significance" if limited else "significantly worse") in first_pair


def test_only_the_corpus_with_few_speakers_is_said_to_be_limited():
    def few(table):
        return table.assign(speaker=(np.arange(len(table)) % 3).astype(str))

    runs = [
        run(corpus, name, shaped(predictions(corpus, accuracy)))
        for name, accuracy in (("poor", 0.5), ("good", 1.0))
        for corpus, shaped in (("a", few), ("b", pd.DataFrame))
    ]
    opening = MainTable(group_runs(runs)).verdicts()[0]
    assert opening.startswith("With 3 speakers and 3 tests, no difference on a can be significant")
    assert "2 of the 3 differences are significant" in opening


@pytest.mark.parametrize(
    ("rated", "change", "message"),
    [
        *[
            (False, lambda t, name=name: t.drop(columns=name), f"no column {name}")
            for name in ("label", "predicted", "speaker", "file")
        ],
        (True, lambda t: t.drop(columns="valence"), "no column valence"),
        (True, lambda t: t.assign(arousal="high"), "must be numbers"),
        (False, lambda t: t.assign(predicted=t["predicted"][1:]), "blank cells"),
        (False, lambda t: t.assign(predicted=1), "of one type"),
        (False, lambda t: t[:0], "a row per prediction"),
        (False, lambda t: "predictions.csv", "a row per prediction"),
    ],
)
def test_a_faulty_table_of_predictions_is_named(rated, change, message):
    table = predictions("a", 0.7, rated=rated)
    with pytest.raises(UserError, match=f"'mine'.*{message}"):
        compare({"base": table, "mine": change(table)})


def test_unknown_speaker_independence_is_a_caveat(tmp_path):
    a = predictions("a", 0.7)
    runs = [
        run("a", "svm", a),
        run("a", "ridge", a, tags={"speaker_independent": format_flag(None)}),
    ]
    MainTable(group_runs(runs, ["A", "B"])).save(tmp_path / "t.html")
    assert "Caveat for B: speaker independence unknown." in (tmp_path / "t.html").read_text()


def test_a_run_of_several_corpora_with_repeats_gives_the_table_of_separate_runs():
    runs = grid()

    def joined(name):
        parts = (
            r.predictions.assign(
                corpus=corpus,
                speaker=f"{corpus}:" + r.predictions["speaker"],
                repeat=r.params["seed"],
            )
            for r in runs
            for corpus in [r.params["dataset"]]
            if r.params["classifier"] == name
        )
        return run("a+b", name, pd.concat(parts, ignore_index=True))

    together, apart = (
        MainTable(group_runs(own)) for own in ([joined("poor"), joined("good")], runs)
    )
    pd.testing.assert_frame_equal(together.results, apart.results)


@pytest.mark.parametrize(
    "own", [{"protocol": "split"}, {"protocol": "speaker_kfold", "protocol.folds": "10"}]
)
def test_only_other_seeds_are_repeats_and_each_corpus_may_have_its_own_protocol(own):
    a, b = predictions("a", 0.7), predictions("b", 0.7)
    within = [run("a", "svm", a), run("b", "svm", b, **own)]
    across = [
        run("b-to-a", "svm", a, protocol="cross_corpus"),
        run("a-to-b", "svm", b, protocol="cross_corpus"),
    ]
    assert [len(row) for row in group_runs(within).values()] == [2]
    rows = group_runs(within + across).values()
    assert [[entry.corpus for entry in row] for row in rows] == [["a", "b"]] * 2
    assert len(group_runs([run("a", "svm", a), run("a", "svm", a)])) == 2
    assert (
        len(group_runs([run("a", "svm", a), run("a", "svm", a, 1, {"tuned_on_test": "true"})])) == 2
    )


def test_a_system_that_lacks_a_corpus_has_no_mean():
    [shown] = MainTable(group_runs(grid()[:6])).score_tables().values()
    assert shown.iloc[1][["b", "mean"]].tolist() == ["", ""]


@pytest.mark.parametrize(
    ("other", "names", "message"),
    [
        (run("a", "ridge", predictions("a", 0.7)[1:]), [], "different test items"),
        (run("b", "ridge", predictions("b", 0.7)), [], "different test items"),
        (run("a", "ridge", predictions("a", 0.7, rated=True)), [], "others ratings"),
        (run("a", "ridge", predictions("a", 0.7)), ["one"], "each of 2 rows"),
        (run("a", "ridge", predictions("a", 0.7)), ["one", "one"], "both be named"),
    ],
)
def test_what_cannot_be_compared_is_refused(other, names, message):
    with pytest.raises(UserError, match=message):
        MainTable(group_runs([run("a", "svm", predictions("a", 0.7)), other], names))


def test_ratings_have_a_table_for_each_target(tmp_path):
    table = MainTable(group_runs(grid(rated=True)[::2], AWKWARD))
    assert list(table.score_tables())[1:] == ["CCC of arousal", "CCC of valence"]
    x, y = predictions("a", 0.6, rated=True)[["valence", "predicted_valence"]].to_numpy().T
    ccc = 2 * np.cov(x, y, bias=True)[0, 1] / (x.var() + y.var() + (x.mean() - y.mean()) ** 2)
    for suffix in ("md", "csv", "tex", "html"):
        table.save(file := tmp_path / f"t.{suffix}")
        text = file.read_text().split("base64")[0]
        assert f"{ccc:.3f}" in text
        assert "UA" not in text and "percent" not in text
    assert "<b>" not in text
    with pytest.raises(UserError, match="overwrite=True"):
        table.save(file)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex, with booktabs")
def test_the_latex_compiles(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, runs in {
        "several": grid(),
        "one": grid()[:4],
        "rated": grid(rated=True)[::2],
    }.items():
        MainTable(group_runs(runs, AWKWARD)).save(f"{name}.tex")
    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        r"\begin{table}\input{several}\caption{Results}\end{table}\input{one}\input{rated}"
        r"\end{document}"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout.decode(errors="replace")


def test_spreadsheets_are_columns_by_their_names_unless_they_share_recordings():
    def of(path, table):
        return run(
            "manifest", "svm", table.assign(file="/" + table["file"]), **{"dataset.path": path}
        )

    a, b, c = (predictions(corpus, 0.7) for corpus in "abc")
    rows = group_runs([of("a.csv", a), of("x/m.csv", b), of("y/m.csv", c)])
    assert {name: [e.corpus for e in own] for name, own in rows.items()} == {
        "svm": ["a", "m", "m (2)"]
    }
    for other in (of("a.csv", b), of("fewer.csv", a[1:])):
        with pytest.raises(UserError, match="different test items"):
            group_runs([of("a.csv", a), other])


def test_rival_tunings_share_a_row_only_by_name():
    def tuning(corpus, name):
        own = run(corpus, "svm", predictions(corpus, 0.7), tags={"study": corpus + name})
        return dataclasses.replace(own, name=name)

    assert list(group_runs([tuning("a", "x"), tuning("b", "y")])) == ["nested search"]
    rows = group_runs([tuning("a", "x"), tuning("a", "y"), tuning("b", "y"), tuning("b", "x")])
    assert {name: [entry.run.name for entry in own] for name, own in rows.items()} == {
        "x": ["x", "x"],
        "y": ["y", "y"],
    }


def test_protocols_that_differ_name_their_systems():
    a = predictions("a", 0.7)
    runs = [run("a", "svm", a), run("a", "ridge", a, protocol="kfold")]
    assert MainTable(group_runs(runs, ["A", "B"])).corpora()["protocol"].tolist() == [
        "leave one speaker out (A); random folds (B)"
    ]


def test_the_legend_says_which_comparisons_are_corrected_together():
    assert "for the same target" in MainTable(group_runs(grid(rated=True))).legend
    assert "target" not in MainTable(group_runs(grid())).legend
