"""Whole commands beside Nkululeko, by the clock on the wall.

`NKULULEKO_PYTHON` names the Python of an environment that has it; `make benchmark` makes one.
"""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import emolab
from benchmarks.processes import EMOLAB, run
from benchmarks.timing import Limit, Row, wall_seconds

EVALUATION = ["dataset=emodb", "selector=none", "classifier=svm"]
SWEEP = [
    *("-m", "dataset=emodb", "selector=none", "features=std,std+vq,std+vq+int"),
    *("classifier=svm,ridge,logistic,naive_bayes", "balancing=none,oversample"),
]
NKULULEKO_CONFIG = """
[EXP]
root = ./results/
name = emodb
[DATA]
databases = ['emodb']
emodb = ./emodb.csv
emodb.type = csv
emodb.absolute_path = True
emodb.split_strategy = random
target = emotion
labels = {labels}
[FEATS]
type = ['os']
scale = standard
[MODEL]
type = svm
logo = 10
n_jobs = {cores}
"""


def emolab_seconds(words: list[str], folder: str, repeats: int = 1) -> float:
    return wall_seconds(lambda: run([*EMOLAB, *words], folder), repeats=repeats)


def nkululeko_seconds() -> tuple[float, float]:
    """Cold and warm: eGeMAPS, an SVM, and leave-one-speaker-out."""
    table = emolab.load_corpus("emodb").table.rename(columns={"label": "emotion", "sex": "gender"})
    python = Path(os.environ["NKULULEKO_PYTHON"]).absolute()
    command = [str(python), "-m", "nkululeko.nkululeko", "--config", "emodb.ini"]
    with tempfile.TemporaryDirectory() as folder:
        table = table.assign(speaker="s" + table["speaker"])
        table[["file", "speaker", "emotion", "gender"]].to_csv(f"{folder}/emodb.csv", index=False)
        config = NKULULEKO_CONFIG.format(labels=sorted(set(table["emotion"])), cores=os.cpu_count())
        Path(folder, "emodb.ini").write_text(config)
        cold = wall_seconds(lambda: run(command, folder))
        return cold, wall_seconds(lambda: run(command, folder), repeats=3)


def measure() -> Iterator[Row | Limit]:
    nkululeko_seconds()  # both tools get one run in which to compile and to fill the disk's cache
    peer_cold, peer_warm = nkululeko_seconds()
    with tempfile.TemporaryDirectory() as folder:
        emolab_seconds(EVALUATION, folder)
    with tempfile.TemporaryDirectory() as folder:
        cold, warm = emolab_seconds(EVALUATION, folder), emolab_seconds(EVALUATION, folder, 3)
        work = "EmoDB, LOSO, `selector=none classifier=svm`"
        yield Row(f"{work}, cold", "Nkululeko", peer_cold, cold, 2)
        yield Row(f"{work}, warm", "Nkululeko", peer_warm, warm, 2)
        sweep = emolab_seconds([*SWEEP, "resume=false"], folder, 2)
        yield Row("A 24-run sweep, warm", "24 warm Nkululeko runs", 24 * peer_warm, sweep, 8)
        yield Limit("`--help`", emolab_seconds(["--help"], folder, 3), 1, "s")
