"""A logged model, through MLflow's own server and on its own code."""

import base64
import io
import json
import os
import sys
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
import requests
import soundfile

import emolab
from tests.project import QUICK, free_port, serving

OWN_CLASSIFIER = """
from my_helper import LogisticRegression

class Mine(LogisticRegression):
    pass
"""


def encoded(file):
    return base64.b64encode(Path(file).read_bytes()).decode()


def request_forms(texts):
    records = [{"audio": text} for text in texts]
    return [
        {"dataframe_split": {"columns": ["audio"], "data": [[text] for text in texts]}},
        {"dataframe_split": {"data": [[text] for text in texts]}},
        {"dataframe_records": records},
        {"dataframe_records": [{"file": text} for text in texts]},
        {"inputs": texts},
        {"inputs": {"audio": texts}},
        {"inputs": records},
        {"instances": texts},
        {"instances": records},
    ]


def test_a_served_model_takes_base64_and_no_path(project, demo, tmp_path, monkeypatch):
    Path("my_classifier.py").write_text(OWN_CLASSIFIER)
    Path("my_helper.py").write_text("from sklearn.linear_model import LogisticRegression")
    project(f"train {QUICK} jobs=1 classifier._target_=my_classifier.Mine")
    files = demo.table["file"][[0, 37, 119]].tolist()
    expected = emolab.load_model("model.emolab", trust=["my_classifier.Mine"]).predict(files)
    Path("my_classifier.py").unlink()
    Path("my_helper.py").unlink()
    [folder] = Path.cwd().glob("mlruns/models/*/artifacts")
    requirements = (folder / "requirements.txt").read_text()
    assert "python: 3.14." in (folder / "python_env.yaml").read_text()
    assert "python=3.14\n" in (folder / "conda.yaml").read_text()
    assert f"numpy=={np.__version__}" in requirements
    assert not [word for word in ("emolab", "/", "torch") if word in requirements]

    in_process = mlflow.pyfunc.load_model(str(folder))
    answer = in_process.predict(files)
    pd.testing.assert_frame_equal(answer.drop(columns="item"), expected)
    assert in_process.metadata.get_output_schema().input_names() == list(answer)
    samples = soundfile.read(files[0])[0]
    stereo = np.column_stack([0 * samples, samples])
    assert in_process.predict(stereo).filter(like="p_").iloc[0].tolist() == pytest.approx(
        expected.filter(like="p_").iloc[0].tolist()
    )

    port = free_port()
    command = [sys.executable, "-m", "mlflow", "models", "serve", "-m", folder, "-p", str(port)]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    options = {"cwd": tmp_path, "env": os.environ | {"PATH": path, "PYTHONPATH": ""}}

    def post(**body):
        return requests.post(f"http://127.0.0.1:{port}/invocations", timeout=120, **body)

    def forms(texts):
        table = pd.DataFrame({"audio": texts})
        others = {"text/csv": table.to_csv(index=False)}
        others["application/vnd.apache.parquet"] = table.to_parquet()
        return [
            *({"json": form} for form in request_forms(texts)),
            *({"data": data, "headers": {"Content-Type": kind}} for kind, data in others.items()),
        ]

    with serving([*command, "--env-manager", "local"], port, **options):
        for form in forms(list(map(encoded, files))):
            response = post(**form)
            assert response.ok, (str(form)[:60], response.text[-300:])
            rows = pd.DataFrame(response.json()["predictions"])
            assert rows["item"].tolist() == [0, 1, 2]
            np.testing.assert_allclose(rows.filter(like="p_"), expected.filter(like="p_"))
        assert {post(**form).status_code for form in forms(files)} == {400}
        assert "not an audio file" in post(json={"inputs": files}).text

        soundfile.write(silence := io.BytesIO(), np.zeros(16000), 16000, format="WAV")
        text = post(json={"inputs": [base64.b64encode(silence.getvalue()).decode()]}).text
        [row] = json.loads(text, parse_constant=pytest.fail)["predictions"]
        assert (row["label"], row["p_anger"]) == ("", None)
