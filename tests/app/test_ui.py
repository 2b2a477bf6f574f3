"""MLflow's UI shows the scores with their caveats."""

import json
import re
import sys
from pathlib import Path

from emolab.app.tracking.logbook import Record
from emolab.app.tracking.lookup import config_text
from emolab.app.tracking.store import Store
from tests.browser import page  # noqa: F401
from tests.project import QUICK, free_port, serving


def add_run(name, score, **tags):
    record = Record(
        tags=tags,
        metrics={"ua_recall": score},
        files={"config.yaml": b"seed: 0"},
        dataset=("voices", "0123abcd"),
    )
    with Store().run(name, record):
        pass


def assert_scores_are_shown(tab):
    cells = tab.locator(".ag-center-cols-container .ag-row[row-index='0'] .ag-cell")
    cells.get_by_text("0.861").wait_for()
    score, caveat = (cells.filter(has_text=t).bounding_box() for t in ("0.861", "same speakers"))
    assert caveat["x"] == score["x"] + score["width"] < 1100


def test_the_scores_survive_a_visit_to_a_run(project, page):  # noqa: F811
    add_run("flattered", 0.861, caveat="same speakers")
    add_run("honest", 0.712)
    with Store().run("rated", Record(metrics={"ccc": 0.5})):
        pass
    add_run("latest", 0.5)
    port = free_port()
    command = [sys.executable, "-m", "emolab", "ui", f"port={port}"]
    with Path("ui.log").open("w") as log, serving(command, port, stdout=log, stderr=log):
        page.goto(re.search(r"http\S+", Path("ui.log").read_text())[0])
        assert_scores_are_shown(page)
        page.get_by_role("link", name="honest").click()
        # The list names the data too, once for each run, until the run's page replaces it.
        page.get_by_role("link", name="flattered").wait_for(state="detached")
        page.get_by_text("voices (0123abcd)").wait_for()
        page.go_back()
        assert_scores_are_shown(page)

        # A browser that has not been to that address sees what plain `mlflow ui` shows.
        plain = page.context.browser.new_page()
        plain.set_default_timeout(90_000)
        plain.goto(f"http://127.0.0.1:{port}/")
        plain.get_by_role("link", name="emolab").first.click()
        with plain.context.expect_page(timeout=90_000) as opened:
            plain.get_by_role("link", name="Scores, best first").click()
        opened.value.set_default_timeout(90_000)
        assert_scores_are_shown(opened.value)
    assert "Traceback" not in Path("ui.log").read_text()


def test_the_dataset_column_names_the_user_s_spreadsheet(project, demo):
    demo.table[["file", "speaker", "label"]].to_csv("voices.csv", index=False)
    project(f"{QUICK} dataset=voices.csv jobs=1")
    [used] = project.client.get_run(project.scored()[0].info.run_id).inputs.dataset_inputs
    assert used.dataset.name == "voices"


def test_an_experiment_made_in_the_ui_gets_the_views_and_keeps_its_own_words(project, monkeypatch):
    own = project.client.create_experiment(
        "mine", "mlflow-artifacts:/2", {"mlflow.note.content": "My thesis"}
    )
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "mine")
    add_run("first", 0.5)
    assert config_text(Store.existing(), "first") == "seed: 0"
    tags = project.client.get_experiment(own).tags
    assert tags["mlflow.note.content"] == "My thesis"
    view = json.loads(tags["mlflow.sharedViewState.ratings"])
    assert view.keys() == {"name", "createdAt", "state"}
    assert json.loads(view["state"])["orderByKey"] == "metrics.`ccc`"
