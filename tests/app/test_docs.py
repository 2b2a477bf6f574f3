"""The manual's examples are run as they are printed."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import mlflow.pyfunc
import pytest

from tests.tiny_encoders import save_whisper

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def run_commands(project, page):
    path = sys.path.copy()
    for line in "".join(blocks(page, "sh")).splitlines():
        # As in a new process, no command has the modules that an earlier one found.
        sys.path[:] = path
        for name in [name for name in sys.modules if name.startswith("toy_")]:
            del sys.modules[name]
        project("", *shlex.split(line.removeprefix("python -m emolab")))


@pytest.fixture
def recordings(project, demo):
    table = demo.table[["file", "label", "speaker"]]
    names = [f"recordings/{s}_{label}_{n}.wav" for n, (_, label, s) in enumerate(table.to_numpy())]
    Path("recordings").mkdir()
    for source, name in zip(table["file"], names, strict=True):
        shutil.copy(source, name)
    table.assign(file=names).to_csv("labels.csv", index=False)


def test_the_tutorial(project, recordings):
    run_commands(project, "tutorial.md")
    assert Path("comparison.html").read_text().count("Confusion matrix of") == 3
    assert r"system & labels & demo & mean" in Path("table.tex").read_text()
    assert "Features that indicate anger" in Path("report.html").read_text()
    assert len(Path("predictions.csv").read_text().splitlines()) == 1 + 120
    exec(*blocks("tutorial.md", "python"), {})
    assert all(Path(name).exists() for name in ("svm.emolab", "svm.html", "svm.tex"))


def test_each_kind_of_extension_from_outside(project, recordings):
    for block in blocks("extending.md", "(?:python|yaml)"):
        file = Path(block.splitlines()[0].removeprefix("# "))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(block)
    run_commands(project, "extending.md")
    assert project.scored()[0].info.run_name == "toy/std.pitch+crest/median"
    swept = project.scored()[1]
    assert swept.data.tags["adapted"] == "true"
    assert len(project.table(swept)) == 40
    assert "dropouts" in project.table(swept, "conditions.csv").iloc[:, 0].tolist()
    assert "The last two speakers" in next(Path("results").rglob("tables.md")).read_text()
    assert len(Path("predictions.csv").read_text().splitlines()) == 1 + 120


@pytest.mark.parametrize("page", ["api.md", "ensembles.md", "ratings.md", "robustness.md"])
def test_a_page_s_examples_run(project, page):
    run_commands(project, page)
    [example] = blocks(page, "python")
    exec(example, {})


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_a_head_of_one_s_own_through_the_commands(project, demo, tmp_path):
    save_whisper(encoder := tmp_path / "encoder")
    for block in blocks("training.md", "(?:python|yaml)"):
        file = Path(block.splitlines()[0].removeprefix("# "))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(block)
    line = f"--config-dir mine features=wavlm group.wavlm.model={encoder} learner=maximum "
    line += "learner.epochs=2 device=cpu"
    project(f"{line} protocol=speaker_kfold protocol.folds=2")
    [run] = project.scored()
    assert run.data.tags["feature_count"] == "0"  # no pass of the encoder was spent on features
    history = project.client.get_metric_history(run.info.run_id, "validation_loss")
    assert sorted(metric.step for metric in history) == [1, 2]
    project(f"train {line}")
    [folder] = Path("mlruns/models").glob("*/artifacts")
    assert "torch==" in (folder / "requirements.txt").read_text()
    served = mlflow.pyfunc.load_model(str(folder)).predict([demo.table["file"][0]])
    assert served["label"][0] in set(demo.table["label"])
