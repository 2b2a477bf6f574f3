"""`explain` on stored runs, and the pages in a real browser."""

import tarfile
from pathlib import Path

import pytest

from emolab import UserError
from tests.browser import page  # noqa: F401
from tests.project import QUICK

RELEASE = Path(__file__).parents[1] / "releases" / "0.1.0.tar.xz"
RELIES = "folds with a drop"
CELLS_OUT_OF_VIEW = """[...document.querySelectorAll("td")]
    .filter(cell => cell.getBoundingClientRect().right > innerWidth).map(cell => cell.innerText)"""


def test_an_error_plays_and_both_pages_fit_a_phone(project, demo, page):  # noqa: F811
    table = demo.table[["file", "speaker", "label"]].replace({"anger": "<img src=x>"})
    table.assign(room=["<b>hall", "booth"] * 60).to_csv("m.csv", index=False)
    project(f"-m {QUICK} dataset=m.csv classifier=ridge,naive_bayes jobs=1 name=both")
    before = [run.to_dictionary() for run in project.runs()], sorted(Path("mlruns").rglob("*"))
    run = project.scored()[0]
    [sweep] = project.runs("tags.sweep != ''")
    best = max(own.data.metrics["ua_recall"] for own in project.scored())
    _, first, _, advice = sweep.data.tags["mlflow.note.content"].split("\n\n")
    assert first.startswith("Rank 1") and f"{100 * best:.1f}" in first and "optimistic" in advice
    assert RELIES in project(f"explain {run.info.run_id} by=room clips=3 jobs=1 out=run.html")
    project("compare both out=both.html")
    assert before == (
        [run.to_dictionary() for run in project.runs()],
        sorted(Path("mlruns").rglob("*")),
    )

    page.set_viewport_size({"width": 390, "height": 800})
    for name in ("both.html", "run.html"):
        page.goto(Path(name).absolute().as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.locator("td").count() > 20
        assert not page.evaluate(CELLS_OUT_OF_VIEW)
        assert page.locator("b, img[src=x]").count() == 0
        text = page.inner_text("body")
        assert all(fact in text for fact in ("leave one speaker out", "120", "<img src=x>"))
        assert str(Path.cwd()) not in text and str(Path(table["file"][0]).parent) not in text
    assert all(fact in text for fact in ("<b>hall", "median of", "calibration error"))
    assert project.table(run, "errors.csv")["name"][0] in page.locator("article").first.inner_text()
    assert page.locator("audio").count() == 3
    page.locator("audio").first.click(position={"x": 20, "y": 19})
    page.wait_for_function("document.querySelector('audio').currentTime > 0.2")

    with pytest.raises(UserError, match="is a sweep"):
        project("explain both")
    with pytest.raises(UserError, match="Did you mean 'room'"):
        project(f"explain {run.info.run_id} by=rom")


def test_changed_or_lost_data_leaves_the_rest_of_the_page(project, demo):
    table = demo.table[["file", "speaker", "label"]]
    table.to_csv("m.csv", index=False)
    project(f"{QUICK} dataset=m.csv name=mine jobs=1")
    table.assign(label=["sadness", *table["label"][1:]]).to_csv("m.csv", index=False)
    assert "have changed since the run" in project("explain mine jobs=1")
    Path("m.csv").unlink()
    assert "cannot be loaded here" in project("explain mine jobs=1")
    text = Path("report.html").read_text()
    assert all(part in text for part in ("cannot be loaded here", "<audio", "By speaker"))


def test_other_predictions_than_the_run_s_are_not_explained(project):
    project(f"{QUICK} name=mine jobs=1")
    [config] = Path("mlruns").rglob("config.yaml")
    config.write_text(config.read_text().replace("features: std.pitch", "features: std.pitch+vq"))
    assert "other predictions" in project("explain mine jobs=1")


def test_a_saved_model_is_asked_without_a_refit(project):
    project(f"train {QUICK} jobs=1 dataset.targets=arousal dataset.where={{sex:male}}")
    project("test dataset.where={sex:female} name=tested jobs=1")
    assert RELIES in project("explain tested jobs=1")
    assert "Features that indicate higher arousal" in Path("report.html").read_text()


def test_the_first_release_s_runs_are_explained(bare_project):
    with tarfile.open(RELEASE) as archive:
        archive.extractall(filter="data")
    assert RELIES in bare_project("explain single jobs=1")
    assert "its own search chose" in bare_project("explain tuning")


def test_figures_for_print_are_vectors_with_truetype_fonts(project):
    project("-m features=std.pitch,std.zcr selector.n_features=2 jobs=1 name=both")
    run = project.scored()[0].info.run_id
    assert "confusion, curve, calibration, importance" in project(
        f"explain {run} out=all.pdf jobs=1"
    )
    for line in (
        f"explain {run} figure=curve out=one.pdf",
        "compare both out=both.pdf",
        "plot out=plot.pdf",
    ):
        assert "Fitting" not in project(line)
    for name in ("all", "one", "both", "plot"):
        content = Path(f"{name}.pdf").read_bytes()
        assert b"/FontFile2" in content
        assert b"/Type3" not in content and b"/Subtype /Image" not in content
    assert b"/Count 1 " in Path("one.pdf").read_bytes()


def test_a_run_s_metrics_start_with_the_primary_metric_and_count_selections_by_group(project):
    project("features=std.pitch+vq selector.n_features=3 jobs=1")
    [run] = project.scored()
    selected = {key: value for key, value in run.data.metrics.items() if "selected/" in key}
    assert next(iter(run.data.metrics)) == "ua_recall"
    assert list(selected) == ["selected/std.pitch", "selected/vq"]
    assert sum(selected.values()) == pytest.approx(3)


def test_a_tuning_s_search_is_drawn_for_print(project):
    project(f"tune {QUICK} classifier=ridge protocol=speaker_kfold trials=2 jobs=1 name=tuned")
    assert "history, settings" in project("explain tuned out=search.pdf")
    project("explain tuned")
    text = Path("report.html").read_text()
    assert "This is a nested search" in text and "features std.pitch, selector none" in text
