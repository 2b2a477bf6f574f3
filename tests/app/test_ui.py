"""MLflow's UI shows the scores with their caveats."""

import json
import re
import socket
import sys
from pathlib import Path

from emolab.app.tracking.logger import Record
from emolab.app.tracking.lookup import config_text
from emolab.app.tracking.saved_view import missing_tags, view_of_runs
from emolab.app.tracking.store import Store
from tests.browser import page  # noqa: F401
from tests.project import QUICK, free_port, serving, wait_until


def add_run(name, score, metric="ua_recall", params=(), corpus="voices", **tags):
    record = Record(
        {"features": "std", "selector": "none", "classifier": "ridge"} | dict(params),
        tags,
        {metric: score},
        {"config.yaml": b"seed: 0"},
        (corpus, "0123abcd"),
    )
    with Store().run(name, record):
        pass


def assert_scores_are_shown(tab, *choices):
    cells = tab.locator(".ag-center-cols-container .ag-row[row-index='0'] .ag-cell")
    cells.get_by_text("0.861").wait_for()
    headers = tab.locator(".ag-header-container .ag-header-cell")
    boxes = {header.inner_text().strip(): header.bounding_box() for header in headers.all()}
    table = tab.locator(".ag-root").first.bounding_box()
    visible = [
        n for n, box in boxes.items() if box["x"] + box["width"] <= table["x"] + table["width"]
    ]
    wanted = ["ua_recall", "ccc", "caveat", *choices]
    assert sorted(visible, key=lambda name: boxes[name]["x"])[: len(wanted)] == wanted
    assert cells.filter(has_text="same speakers").is_visible()


def test_the_scores_and_what_differs_come_first_and_survive_a_visit_to_a_run(project, page):  # noqa: F811
    add_run("flattered", 0.861, params={"protocol": "kfold"}, caveat="same speakers")
    add_run("honest", 0.712, params={"protocol": "loso"})
    for number in range(10):
        add_run(f"run{number}", 0.5, params={"classifier": f"kind{number}"})
    add_run("newest", 0.9, "ccc", corpus="rated")
    port = free_port()
    command = [sys.executable, "-m", "emolab", "ui", f"port={port}"]
    with Path("ui.log").open("w") as log, serving(command, port, stdout=log, stderr=log):
        page.goto(re.search(r"http\S+", Path("ui.log").read_text())[0])
        assert_scores_are_shown(page, "classifier", "Dataset", "protocol")
        page.get_by_role("link", name="honest").click()
        # The list names the data too, once for each run, until the run's page replaces it.
        page.get_by_role("link", name="flattered").wait_for(state="detached")
        page.get_by_text("voices (0123abcd)").wait_for()
        page.go_back()
        assert_scores_are_shown(page, "classifier", "Dataset", "protocol")

        # A browser that has not been to that address sees what plain `mlflow ui` shows.
        plain = page.context.browser.new_page()
        plain.set_default_timeout(90_000)
        plain.goto(f"http://127.0.0.1:{port}/")
        plain.get_by_role("link", name="emolab").first.click()
        plain.get_by_text("Override saved view").wait_for()
        with plain.context.expect_page(timeout=90_000) as opened:
            plain.get_by_role("link", name="Scores, best first").click()
        opened.value.set_default_timeout(90_000)
        assert_scores_are_shown(opened.value)
        opened.value.get_by_role("button", name="Override saved view").wait_for()
    assert "Traceback" not in Path("ui.log").read_text()


def test_the_trials_of_a_search_do_not_decide_the_view(project):
    add_run("tuned", 0.5, "ccc")
    for number in range(3):
        add_run(f"trial{number}", 0.5, "search_score", {"classifier": f"kind{number}"})
    view = view_of_runs(Store.existing().find())
    assert view["orderByKey"] == view["selectedColumns"][0] == "metrics.`ccc`"
    assert view["selectedColumns"][3] == "metrics.`ccc_low`"


def test_terminating_the_command_ends_its_server(project):
    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    add_run("first", 0.5)
    port = free_port()
    with project.start(f"ui port={port}") as process:
        try:
            wait_until(listening)
        finally:
            process.terminate()
        output, _ = process.communicate(timeout=60)  # the server holds the pipe while it lives
    assert process.returncode == 130 and "Traceback" not in output
    assert not listening()


def test_an_earlier_release_s_description_and_views_are_renewed():
    tags = missing_tags("1", {})
    assert not missing_tags("1", tags)
    earlier = {
        "mlflow.note.content": tags["mlflow.note.content"].rpartition(" · ")[0],
        "mlflow.sharedViewState.scores": json.dumps(
            {"name": "Scores", "createdAt": 0, "state": ""}
        ),
    }
    saved_in_the_ui = {"mlflow.sharedViewState.ratings": '{"name":"Ratings","createdAt":0}'}
    assert missing_tags("1", tags | earlier | saved_in_the_ui).keys() == earlier.keys()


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
