"""An output replaces only an earlier output of its own kind."""

import os
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from matplotlib.figure import Figure

from emolab.api.storage.replaceable import check_replaceable
from emolab.app.output_looks import looks_like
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
    assert_kept(bare_project, line, file, "changed since")


def test_an_output_of_another_kind_is_kept(bare_project, predict):
    bare_project("extract features=std.pitch out=f.csv")
    assert_kept(bare_project, f"{predict} out=f.csv", "f.csv")
    assert_kept(bare_project, "extract out=models/ridge.csv", "models/ridge.csv")
    assert_kept(bare_project, f"train {QUICK} out=tuned.yaml", "tuned.yaml")
    assert_kept(bare_project, f"tune {QUICK} out=models/svm.emolab", "models/svm.emolab")


@pytest.mark.parametrize("suffix", ["csv", "parquet", "arff"])
def test_a_table_is_known_by_its_form_without_the_ledger(bare_project, predict, suffix):
    bare_project(f"extract features=std.pitch out=f.{suffix}")
    bare_project(f"{predict} out=p.{suffix}")
    assert [looks_like(Path(f"{n}.{suffix}"), "feature table") for n in "fp"] == [True, False]
    assert not looks_like(Path(f"f.{suffix}"), "predictions")


def test_not_even_overwrite_replaces_a_store_an_input_or_a_pipe(bare_project, predict):
    assert_kept(bare_project, "train out=mlflow.db overwrite=true", "mlflow.db", "store")
    assert_kept(bare_project, f"tune {QUICK} out=optuna.db overwrite=true", "optuna.db", "store")
    Path("link.csv").symlink_to("models/ridge.emolab")
    assert_kept(bare_project, f"{predict} out=link.csv overwrite=true", "link.csv", "input")
    os.mkfifo("pipe")
    with pytest.raises(UserError, match="Cannot write"):
        bare_project("train out=pipe overwrite=true")


def test_the_first_release_s_outputs_are_known_until_they_are_corrected(bare_project, predict):
    assert looks_like(Path("tuned.yaml"), "experiment")
    assert not looks_like(next(Path("mlruns").glob("*/artifacts/config.yaml")), "experiment")
    assert all(looks_like(file, "predictions") for file in Path("models").glob("*.csv"))
    table = pd.read_csv("models/ridge.csv")
    corrected = table.copy()
    corrected.loc[7, "label"] = min(set(table["label"]) - {table["label"][7]})
    for changed in (corrected, table.assign(speaker=1), table.iloc[:, :4]):
        changed.to_csv("mine.csv", index=False)
        assert_kept(bare_project, f"{predict} out=mine.csv", "mine.csv")
    bare_project(f"{predict} out=models/ridge.csv")
    assert len(pd.read_csv("models/ridge.csv")) == 1


def test_the_user_s_picture_is_not_taken_for_a_timeline(bare_project, predict, demo):
    clip = np.pad(soundfile.read(demo.table["file"][0])[0], (0, 16 * 16000))
    soundfile.write("long.wav", np.tile(clip, 2), 16000)
    line = "predict model=models/ridge.emolab jobs=1 input=long.wav out=p.csv"
    Figure().savefig("p.timeline.png")
    assert_kept(bare_project, line, "p.timeline.png")
    bare_project(line, "overwrite=true")
    assert "Drew" in bare_project(line)


def test_python_saves_only_over_a_model(predict):
    check_replaceable(Path("models/ridge.emolab"))
    with pytest.raises(UserError, match="overwrite=True"):
        check_replaceable(Path("mlflow.db"))
