"""Whole commands on large synthetic feature tables, and `predict` beside a large cache."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import emolab
from benchmarks.processes import EMOLAB, Cost, cost, run
from benchmarks.timing import Limit, cpu_seconds
from emolab.features.cache import GroupCache
from emolab.features.speech import Speech

RIDGE = ["selector=none", "classifier=ridge"]
# About MSP-Podcast's shares.
CLASSES = {"neutral": 35, "happiness": 25, "anger": 12, "sadness": 11, "surprise": 6}
CLASSES |= {"contempt": 5, "disgust": 4, "fear": 2}
FACTORS, ROWS_AT_ONCE = 100, 10_000


def write_table(file: Path, rows: int, width: int, speakers: int, *, split: bool = False) -> None:
    """Features that go together as an encoder's do: factors of falling size, in noise."""
    rng = np.random.default_rng(0)
    loadings = rng.normal(size=(FACTORS, width)) / np.sqrt(np.arange(1, FACTORS + 1))[:, None]
    means, voices = (rng.normal(0, 0.15, (count, FACTORS)) for count in (len(CLASSES), speakers))
    shares, writer = np.array(list(CLASSES.values())) / 100, None
    for first in range(0, rows, ROWS_AT_ONCE):
        size = min(ROWS_AT_ONCE, rows - first)
        y, who = rng.choice(len(shares), size, p=shares), rng.integers(speakers, size=size)
        factors = means[y] + 3 * voices[who] + rng.normal(size=(size, FACTORS))
        values = loadings.T.astype("f") @ factors.T.astype("f")
        values += 3 * (rng.random(values.shape, "f") - 0.5)
        columns = {"label": np.array(list(CLASSES))[y], "speaker": [f"s{n}" for n in who]}
        columns |= {"split": np.where(who % 5, "train", "test")} if split else {}
        batch = pa.table(columns | {f"x{n}": column for n, column in enumerate(values)})
        plain = {"use_dictionary": False, "write_statistics": False, "compression": "none"}
        writer = writer or pq.ParquetWriter(file, batch.schema, **plain)
        writer.write_table(batch)
    writer.close()


def costs(*commands: list[str], **shape: int) -> list[Cost]:
    with tempfile.TemporaryDirectory() as folder:
        write_table(Path(folder, "table.parquet"), **shape)
        run([*EMOLAB, *RIDGE, "features=std.zcr"], folder)  # creates the store
        table = [*EMOLAB, "dataset=table", "dataset.path=table.parquet"]
        return [cost([*table, *words], folder) for words in commands]


def measure() -> Iterator[Limit]:
    ridge, usual = costs(RIDGE, [], rows=50_000, width=300, speakers=1000)
    work = "50,000 × 300, 1,000 speakers, the default protocol"
    yield Limit(f"{work}, `ridge`: CPU time", ridge.cpu_seconds, 100, "s")
    yield Limit("The same: memory", ridge.gigabytes, 1, "GB")
    yield Limit("The same with the default pipeline, on two cores", usual.seconds, 300, "s")

    folds = [*RIDGE, "protocol=speaker_kfold", "protocol.folds=2"]
    both = costs([*folds, "jobs=1"], [*folds, "jobs=8"], rows=60_000, width=3000, speakers=500)
    size = 60_000 * 3000 * 4 / 1e9
    work = f"60,000 × 3,000, `ridge`, `jobs` 1 and 8: all memory over the table's {size:.2f} GB"
    yield Limit(work, max(own.gigabytes for own in both) / size, 2, "×")
    yield _beside_a_large_cache()


def _beside_a_large_cache() -> Limit:
    corpus = emolab.load_corpus("emodb")
    model = emolab.train(emolab.extract(corpus, "vq"), selector="none", classifier="ridge")
    seconds = []
    for clips in (0, 200_000):
        with tempfile.TemporaryDirectory() as folder:
            for group in (Speech(), *model.groups):
                cache = GroupCache(Path(folder), group)
                for _ in range(0, clips, 20):
                    keys = [os.urandom(16).hex() for _ in range(20)]
                    cache.store(keys, np.zeros((20, cache.width)))
            files = iter(corpus.table["file"])
            model.predict(next(files), cache=Path(folder))

            def predict(files: Iterator[str] = files, folder: str = folder) -> None:
                for _ in range(40):
                    model.predict(next(files), cache=Path(folder))

            seconds.append(cpu_seconds(predict))
    work = "`predict` on a new file: beside a cache of 200,000 clips, over beside an empty one"
    return Limit(work, seconds[1] / seconds[0], 1.2, "×")
