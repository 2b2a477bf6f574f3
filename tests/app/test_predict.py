import json
import re
import shutil
import subprocess
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import soundfile

from tests.project import QUICK


def test_a_model_trained_without_a_speaker_repeats_that_fold(project, demo):
    held = demo.table["speaker"] == demo.table["speaker"][0]
    demo.table[~held].to_csv("rest.csv", index=False)
    setup = "features=std+int selector.n_features=8"
    project(setup)
    expected = project.table(project.scored()[0])[held].reset_index(drop=True)
    output = project(f"train {setup} dataset=manifest dataset.path=rest.csv")
    [uri] = re.findall(r"models:/\S+", output)

    folder = Path(demo.table["file"][0]).parent
    process = project.start(f"predict model=model.emolab input='{folder}' out=p.csv")
    assert process.wait() == 0, process.stdout.read()
    from_file = pd.read_csv("p.csv")[held].reset_index(drop=True)
    assert list(from_file)[:5] == ["file", "start", "end", "label", "p_anger"]
    logged = mlflow.pyfunc.load_model(uri)
    contents = [Path(file).read_bytes() for file in expected["file"]]
    for predicted in (from_file, logged.predict(expected[["file"]]), logged.predict(contents)):
        assert predicted["label"].tolist() == expected["predicted"].tolist()
        np.testing.assert_allclose(
            predicted.filter(like="p_"), expected.filter(like="p_"), atol=1e-12
        )
    assert (
        logged.predict(soundfile.read(expected["file"][0])[0])["label"][0] == from_file["label"][0]
    )


def test_long_recordings_get_a_timeline_and_streams_a_line_per_utterance(project, demo):
    project(f"train {QUICK}")
    clips = [soundfile.read(file, dtype="int16")[0] for file in demo.table["file"][:20]]
    spaced = [np.pad(clip, (0, 16000)) for clip in clips]
    soundfile.write("long.flac", np.concatenate(spaced), 16000)
    project("predict input=long.flac out=p.csv summary=people.xlsx")
    Path("lists").mkdir()
    Path("lists/turns.csv").write_text("who,id,start,end\nbob,long,2,4\nann,long,0,2\n")
    project("predict input=lists/turns.csv dataset.audio=. dataset.columns.speaker=who out=l.csv")
    assert pd.read_csv("l.csv")["speaker"].tolist() == ["bob", "ann"]
    people = pd.read_excel("people.xlsx", engine="openpyxl")
    assert people["utterances"].tolist() == [len(pd.read_csv("p.csv"))]
    assert Path("p.timeline.png").exists()

    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": False}
    with project.start("predict input=-", **pipes) as process:
        process.stdin.write(spaced[0].tobytes())
        process.stdin.flush()
        first = json.loads(process.stdout.readline())  # while the input is still open
        process.stdin.close()
    assert [first["start"], first["label"]] == pd.read_csv("p.csv").loc[
        0, ["start", "label"]
    ].tolist()


def test_a_logged_model_moves_with_its_folder(project, demo, monkeypatch):
    [uri] = re.findall(r"models:/\S+", project(f"train {QUICK}"))
    monkeypatch.chdir(shutil.move(Path.cwd(), Path.cwd().with_name("moved")))
    mlflow.set_tracking_uri(f"sqlite:///{Path.cwd() / 'mlflow.db'}")
    project(QUICK)
    assert len(mlflow.pyfunc.load_model(uri).predict(demo.table["file"][0])) == 1
