"""Our own numbers in the papers' tables, computed again from each run's predictions."""

from pathlib import Path

import pytest
from sklearn.metrics import balanced_accuracy_score, confusion_matrix, precision_score


def study(project, experiment, smaller):
    """The runs, and the cells of each row of the written tables."""
    project(f"experiment={experiment} dataset=demo {smaller}")
    [file] = Path("results", experiment).glob("*/tables.md")
    lines = [line for line in file.read_text().splitlines() if line.startswith("|")]
    runs = sorted(project.scored(), key=lambda run: int(run.data.tags["sweep_position"]))
    return runs, [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]


def percent(project, run, score=balanced_accuracy_score, **options):
    table = project.table(run)
    return 100 * score(table["label"], table["predicted"], **options)


def number(cell):
    return pytest.approx(float(cell.split()[0]), abs=0.051)


def test_yang_and_lugger_s_gains(project):
    runs, (header, _, *rows) = study(project, "yang_fig6", "selector.n_features=3")
    assert [row[0] for row in rows] == ["std", "std+vq", "std+vq+int"]
    scores = [percent(project, run) for run in runs]
    assert scores == [number(row[1]) for row in rows]
    gains = [number(row[header.index("gain")]) for row in rows[1:]]
    assert [scores[1] - scores[0], scores[2] - scores[1]] == gains
    optimistic = [100 * run.data.metrics["optimistic_ua_recall"] for run in runs]
    assert optimistic == [number(row[header.index("optimistic")]) for row in rows]


def test_yang_and_lugger_s_confusions(project):
    [run], (header, _, *rows) = study(
        project, "yang_tables", "selector.n_features=3 features=std+vq"
    )
    shares = percent(project, run, confusion_matrix, labels=header[1:], normalize="true")
    assert [row[0] for row in rows] == header[1:]
    assert shares.tolist() == [[number(cell) for cell in row[1:]] for row in rows]


def test_vogt_and_andre_s_scores(project):
    runs, (_, _, *rows) = study(project, "vogt_table3", "features=vogt.energy balancing=none")
    assert [row[0] for row in rows] == ["none", "mdl"]
    assert [percent(project, run) for run in runs] == [number(row[2]) for row in rows]
    precisions = [percent(project, run, precision_score, average="macro") for run in runs]
    assert precisions == [number(row[5].split(" / ")[1]) for row in rows]


def test_vogt_and_andre_s_selection(project):
    smaller = "features=vogt.energy+vogt.duration discretization=mdl"
    [run], (_, _, *rows) = study(project, "vogt_table2", smaller)
    chosen = project.table(run, "selected_features.csv")
    per_fold = chosen.groupby(chosen["feature"].str.split(".").str[1])["folds"].sum() / 6
    cells = {row[0].replace("\\", ""): number(row[1]) for row in rows}
    assert (per_fold["energy"], 0, per_fold.sum()) == (
        cells["energy"],
        cells["pitch"],
        cells["all"],
    )
