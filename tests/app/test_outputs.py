"""An output replaces only an unchanged earlier output of its own kind."""

import os
import tarfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
from matplotlib.figure import Figure

from emolab.app.commands import extract
from emolab.errors import UserError
from tests.project import QUICK

RELEASE = Path(__file__).parents[1] / "releases" / "0.1.0.tar.xz"


@pytest.fixture
def predict(bare_project, demo):
    """A command line, in a folder with what 0.1.0 wrote."""
    with tarfile.open(RELEASE) as archive:
        archive.extractall(filter="data")
    return f"predict model=models/ridge.emolab jobs=1 input={demo.table['file'][0]}"


def assert_kept(project, line, file, message="overwrite=true"):
    before = Path(file).read_bytes()
    with pytest.raises(UserError, match=message):
        project(line)
    assert Path(file).read_bytes() == before


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("extract features=std.pitch", "labels.csv"),
        ("extract features=std.pitch", "labels.arff"),
        ("extract features=std.pitch", "labels.parquet"),
        ("plot", "figure.png"),
        ("compare single grid", "paper.tex"),
        ("compare single grid", "README.md"),
        ("predict", "labels.csv"),
    ],
)
def test_the_user_s_file_is_kept_and_an_own_one_replaced(bare_project, predict, command, file):
    line = f"{predict if command == 'predict' else command} out={file}"
    Path(file).write_text("file,speaker,label\na.wav,1,anger\n")
    assert_kept(bare_project, line, file)
    bare_project(line, "overwrite=true")
    bare_project(line)
    Path(file).write_bytes(Path(file).read_bytes() + b"\n")
    assert_kept(bare_project, line, file)


def test_an_output_of_another_kind_is_kept(bare_project, predict):
    bare_project("extract features=std.pitch out=f.csv")
    assert_kept(bare_project, f"{predict} out=f.csv", "f.csv")
    assert_kept(bare_project, "extract out=models/ridge.csv", "models/ridge.csv")
    assert_kept(bare_project, f"train {QUICK} out=tuned.yaml", "tuned.yaml")
    assert_kept(bare_project, f"tune {QUICK} out=models/svm.emolab", "models/svm.emolab")


@pytest.mark.parametrize("file", ["f.csv", "f.arff", "t.tex", "p.csv"])
@pytest.mark.parametrize("change", ["folder", "cache"])
def test_an_edit_is_kept_after_a_move_or_with_an_empty_cache(
    bare_project, predict, monkeypatch, tmp_path, file, change
):
    command = {"f": "extract features=std.zcr", "t": "compare single grid", "p": predict}[file[0]]
    line = f"{command} out={file}"
    bare_project(line)
    written = Path(file).read_text()
    Path(file).write_text(written.replace("0", "9", 1))
    if change == "folder":
        monkeypatch.chdir(Path.cwd().rename(tmp_path / "renamed"))
    else:
        monkeypatch.setenv("EMOLAB_CACHE", str(tmp_path / "empty"))
    assert_kept(bare_project, line, file)
    if change == "folder":
        Path(file).write_text(written)
        assert "Wrote" in bare_project(line)


def test_an_edit_made_while_the_command_runs_is_kept(bare_project, monkeypatch):
    bare_project(line := "extract features=std.zcr out=f.csv")
    extract_features = extract.extract_features

    def edit_and_extract(*arguments):
        Path("f.csv").write_text("corrected")
        return extract_features(*arguments)

    monkeypatch.setattr(extract, "extract_features", edit_and_extract)
    with pytest.raises(UserError, match="overwrite=true"):
        bare_project(line)
    assert Path("f.csv").read_text() == "corrected"


@pytest.mark.parametrize(
    ("settings", "file"),
    [
        ("dataset=[a.csv,b.csv]", "a.csv"),
        ("dataset=[a.csv,{path:b.csv}]", "b.csv"),
        ("dataset=manifest dataset.path=[a.csv,b.csv]", "b.csv"),
        ("dataset=a.csv protocol=cross_corpus protocol.test=b.csv", "b.csv"),
        ("--config-dir . dataset=hidden", "b.csv"),
    ],
)
def test_not_even_overwrite_replaces_a_manifest(bare_project, demo, settings, file):
    demo.table[:60].to_csv("a.csv", index=False)
    demo.table[60:].to_csv("b.csv", index=False)
    Path("dataset").mkdir()
    Path("dataset/hidden.yaml").write_text("_target_: hidden_input.load")
    Path("hidden_input.py").write_text(
        "import pandas\ndef load(path): return pandas.read_csv('b.csv')"
    )
    line = f"extract features=std.zcr {settings} out={file} overwrite=true"
    assert_kept(bare_project, line, file, "an input")


def test_not_even_overwrite_replaces_the_experiment_or_an_artifact(bare_project, predict):
    line = "train experiment=tuned.yaml out=tuned.yaml overwrite=true"
    assert_kept(bare_project, line, "tuned.yaml", "an input")
    artifact = next(Path("mlruns").rglob("predictions.csv"))
    assert_kept(bare_project, f"extract out={artifact} overwrite=true", artifact, "store")


def test_not_even_overwrite_replaces_a_store_an_input_or_a_pipe(bare_project, predict):
    assert_kept(bare_project, "train out=mlflow.db overwrite=true", "mlflow.db", "store")
    assert_kept(bare_project, f"tune {QUICK} out=optuna.db overwrite=true", "optuna.db", "store")
    Path("link.csv").symlink_to("models/ridge.emolab")
    assert_kept(bare_project, f"{predict} out=link.csv overwrite=true", "link.csv", "input")
    os.mkfifo("pipe")
    with pytest.raises(UserError, match="Cannot write"):
        bare_project("train out=pipe overwrite=true")


def test_the_user_s_picture_is_not_taken_for_a_timeline(bare_project, predict, demo):
    clip = np.pad(soundfile.read(demo.table["file"][0])[0], (0, 16 * 16000))
    soundfile.write("long.wav", np.tile(clip, 2), 16000)
    line = "predict model=models/ridge.emolab jobs=1 input=long.wav out=p.csv"
    Figure().savefig("p.timeline.png")
    assert_kept(bare_project, line, "p.timeline.png")
    bare_project(line, "overwrite=true")
    assert "Drew" in bare_project(line)
