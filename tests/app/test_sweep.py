import importlib
import os
import signal
import sys
from pathlib import Path

import pytest

from emolab.app.run_keys import run_key_with_code
from emolab.errors import UserError
from tests.project import QUICK, wait_until
from tests.tables import blobs, features_of

PARENT = "mlflow.parentRunId"


def test_a_sweep_is_grouped_ranked_and_equal_to_single_runs(project):
    output = project("-m features=std.pitch,int selector.n_features=3 classifier=gaussian,ridge")
    [parent] = project.runs("tags.sweep != ''")
    children = project.scored()
    assert [run.data.tags[PARENT] for run in children] == [parent.info.run_id] * 4
    ranking = project.table(parent, "ranking.csv")
    assert ranking["UA"].is_monotonic_decreasing
    assert all(interval in output for interval in ranking["95% interval"])

    project("features=int selector.n_features=3 classifier=ridge")
    single = project.scored()[-1]
    [twin] = [run for run in children if run.info.run_name == single.info.run_name]
    assert project.table(twin).equals(project.table(single))


def test_a_sweep_with_one_job_uses_one_process(project, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 4)
    monkeypatch.setattr(os, "fork", lambda: pytest.fail("forked"))
    assert project(f"-m {QUICK} seed=0,1,2 jobs=1").count("done") == 3


def test_a_group_s_setting_must_act_in_some_run_of_a_sweep(project):
    with pytest.raises(UserError, match="unless features= includes int"):
        project("-m features=std.pitch,std.zcr group.int.q=3")


def test_failures_do_not_stop_the_rest_and_show_in_the_status(project):
    line = f"-m {QUICK} classifier=gmm,ridge discretization=none,mdl dataset=demo,aibo2"
    output = project(line, status=1)
    assert len(project.scored()) == 3
    assert "needs continuous features" in output
    assert "licensed" in output
    assert project.runs("tags.sweep != ''")[0].info.status == "FAILED"
    assert (
        project(f"-m {QUICK} classifier.priors='{{anger:1}},uniform'", status=1).count("done") == 1
    )


def test_a_killed_sweep_does_only_what_is_missing(project):
    line = f"-m {QUICK} seed=range(10) jobs=2"
    process = project.start(line)
    wait_until(lambda: len(project.scored()) >= 2)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    before = {run.info.run_id for run in project.scored()}
    assert len(before) < 10
    assert project(line).count("reused") == len(before)
    assert len(project.scored()) == 10
    assert not project.runs("status = 'RUNNING'")


def test_changed_data_is_never_answered_from_an_earlier_sweep(project, demo):
    line = f"-m {QUICK} dataset=manifest dataset.path=m.csv seed=0,1"
    demo.table.to_csv("m.csv", index=False)
    assert [project(line).count("reused") for _ in range(2)] == [0, 2]
    demo.table.assign(label=demo.table["label"].to_numpy()[::-1]).to_csv("m.csv", index=False)
    assert "reused" not in project(line)


def test_compare_writes_each_format_and_refuses_other_items(project):
    project("-m features=std.pitch,std.zcr,int selector=none")
    for suffix, mark in [
        ("md", "| p (Holm) |"),
        ("tex", r"\bottomrule"),
        ("html", "data:image/png"),
    ]:
        output = project(f"compare sweep/demo/features out=report.{suffix}")
        assert mark in Path(f"report.{suffix}").read_text()
    assert "http" not in Path("report.html").read_text().partition("base64")[0]
    scores = {
        run.data.params["features"]: run.data.metrics["ua_recall"] for run in project.scored()
    }
    assert f"{100 * (scores['int'] - scores['std.pitch']):+.1f}" in output

    project(f"{QUICK} dataset.labels=[anger,sadness]")
    first, *_, other = project.scored()
    with pytest.raises(UserError, match="different test items"):
        project("compare", first.info.run_id[:8], other.info.run_name)


@pytest.mark.parametrize(
    ("line", "expected", "picture"),
    [
        ("yang_fig5 dataset.labels=[anger,happiness]", "about +4", "fig5.png"),
        ("yang_gmm", "no remarkable gain", "gaussian_gmm.png"),
        ("vogt_table2", "paper, mdl", None),
        ("vogt_table3", "39.4 / 41.1", None),
    ],
)
def test_a_study_prints_our_figures_beside_the_paper_s(project, line, expected, picture):
    smaller = "selector.n_features=3" if "yang" in line else "features=vogt.energy"
    assert expected in project(f"experiment={line} dataset=demo {smaller}")
    [folder] = Path("results", line.split()[0]).glob("demo-*")
    figures = {picture, picture.replace(".png", ".pdf")} if picture else set()
    assert {file.name for file in folder.iterdir()} == {"tables.md", *figures}


def test_an_utterance_is_drawn(bare_project):
    bare_project("plot out=one.png")
    assert Path("one.png").read_bytes().startswith(b"\x89PNG")


def test_edited_code_is_never_answered_from_an_earlier_sweep_or_study(project):
    source = "from sklearn.svm import SVC\n\ndef make():\n    return SVC(C={})\n"
    outputs = []
    for C in ("1", "0.001"):
        Path("edited.py").write_text(source.format(C))
        sys.modules.pop("edited", None)
        importlib.invalidate_caches()
        own = f"{QUICK} classifier._target_=edited.make"
        outputs.append(project(f"-m {own} seed=0,1") + project(f"tune {own} trials=1"))
    assert "reused" not in outputs[1]
    assert "Resuming" not in outputs[1]


def test_runs_of_one_name_are_told_apart(project, demo):
    for folder in "AB":
        Path(folder).mkdir()
        demo.table.to_csv(f"{folder}/m.csv", index=False)
    ranking = project(f"-m {QUICK} dataset=manifest dataset.path=A/m.csv,B/m.csv name=both")
    for output in (ranking, project("compare both")):
        assert "(dataset.path='A/m.csv')" in output or "(dataset.path=A/m.csv)" in output


def test_a_change_in_an_imported_module_changes_the_key_of_a_run(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (package := tmp_path / "keyed").mkdir()
    (package / "__init__.py").touch()
    (package / "step.py").write_text("import numpy\ndef make():\n    from .helper import C")
    (package / "helper.py").write_text("import keyed.step\nC = 1")
    features, spec = features_of(*blobs()), {"_target_": "keyed.step.make"}
    key = run_key_with_code("", features, spec)
    (package / "unused.py").write_text("C = 3")
    assert run_key_with_code("", features, spec) == key
    (package / "helper.py").write_text("import keyed.step\nC = 2")
    assert run_key_with_code("", features, spec) != key


def test_the_chosen_metric_ranks_a_sweep_and_follows_its_runs(project):
    line = "-m features=std.zcr,std.pitch selector=none classifier=naive_bayes metric=weighted_f1"
    output = project(f"{line} protocol=speaker_kfold protocol.folds=2 name=grid")
    assert "Ranked by weighted F1" in output
    best = max(project.scored(), key=lambda run: run.data.metrics["weighted_f1"])
    metrics = best.data.metrics
    assert metrics["weighted_f1_low"] < metrics["weighted_f1"] < metrics["weighted_f1_high"]
    assert "ua_recall_low" not in metrics
    [sweep] = project.runs("attributes.run_name = 'grid'")
    assert project.table(sweep, "ranking.csv")["run"][0] == best.info.run_name
    project("compare grid out=table.md")
    assert "weighted F1 difference" in Path("table.md").read_text()
    assert "drop in weighted F1" in project(
        f"explain {best.info.run_id} out=a.pdf figure=importance"
    )
