"""`predict` on long recordings and on a live stream, made of EmoDB's utterances."""

import itertools
import operator
import subprocess
import tempfile
import time
from collections.abc import Iterator

import numpy as np
import soundfile

import emolab
from benchmarks.processes import EMOLAB, cost, environment, run
from benchmarks.timing import Limit
from emolab.dsp.audio import RATE
from emolab.dsp.vad import cut_at_pauses

BLOCK = RATE // 50


def speech(minutes: float) -> np.ndarray:
    """16-bit samples: utterances, each followed by a second of silence."""
    clips, length = [], 0
    for file in itertools.cycle(emolab.load_corpus("emodb").table["file"]):
        clips.append(np.pad(soundfile.read(file, dtype="int16")[0], (0, RATE)))
        if (length := length + len(clips[-1])) >= minutes * 60 * RATE:
            break
    return np.concatenate(clips)


def latencies(samples: np.ndarray, folder: str) -> list[float]:
    """Seconds from writing the block that closes an utterance to reading its line."""
    blocks = samples[: len(samples) // BLOCK * BLOCK].reshape(-1, BLOCK)
    unread = iter(list(blocks / np.float32(32768)))
    closing = [len(blocks) - operator.length_hint(unread) for _ in cut_at_pauses(unread)]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command, waits = [*EMOLAB, "predict", "input=-"], []
    with subprocess.Popen(command, cwd=folder, env=environment(folder), **pipes) as process:
        process.stderr.readline()  # says that it is listening
        for first, last in itertools.pairwise([0, *closing]):
            process.stdin.write(blocks[first : last - 1].tobytes())
            process.stdin.flush()
            time.sleep(0.05)  # live audio would have been read as it came
            started = time.perf_counter()
            process.stdin.write(blocks[last - 1].tobytes())
            process.stdin.flush()
            process.stdout.readline()
            waits.append(time.perf_counter() - started)
    return waits


def measure() -> Iterator[Limit]:
    with tempfile.TemporaryDirectory() as folder:
        run([*EMOLAB, "train", "dataset=emodb", "features=std+vq+int+vogt"], folder)
        slowest = 1000 * max(latencies(speech(5), folder))
        yield Limit("Streaming, both papers' features: the slowest label", slowest, 100, "ms")
        memory = {}
        for minutes in (6, 60):
            soundfile.write(f"{folder}/long.wav", speech(minutes), RATE)
            memory[minutes] = cost([*EMOLAB, "predict", "input=long.wav"], folder).gigabytes
        work = f"`predict` on an hour: memory over that on six minutes ({memory[6]:.2f} GB)"
        yield Limit(work, memory[60] / memory[6], 1.1, "×")
