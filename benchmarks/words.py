"""`python -m benchmarks.words [frozen|transcribed|finetuned ...]`: F1 scores on MELD's text.

`measure` gives the speed of transcription. Speech is synthetic, from espeak-ng (`apt-get install
espeak-ng`), so it says nothing about real voices.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator

import pandas as pd
from rapidfuzz.distance import Levenshtein

import emolab
from benchmarks.timing import Row, wall_seconds
from benchmarks.training import empty_cache
from emolab._runtime.files import data_folder
from emolab.dsp.audio import read_audio

ROBERTA = {"model": "FacebookAI/roberta-base"}
WHISPER = "openai/whisper-base"
UNBALANCED = {"selector": "none", "classifier": {"name": "ridge", "balanced": False}}


def meld() -> emolab.Corpus:
    return emolab.load_corpus("meld", path=data_folder() / "meld_text", clips=False)


def spoken(count: int, folder: str) -> pd.DataFrame:
    """A random sample of the test set, each read by the same flat voice."""
    rows = meld().table.query("fold == 'test'").sample(count, random_state=0)
    files = [f"{folder}/{number}.wav" for number in range(count)]
    for file, text in zip(files, rows["transcript"], strict=True):
        subprocess.run(["espeak-ng", "-v", "en-us", "-w", file], input=text.encode(), check=True)
    return rows[["speaker", "label", "transcript"]].assign(file=files)


def frozen() -> None:
    features = emolab.extract(meld(), "text", settings={"text": ROBERTA})
    print(
        "macro F1:",
        emolab.evaluate(features, selector="none", classifier="ridge", metric="macro_f1"),
    )
    print("weighted F1:", emolab.evaluate(features, **UNBALANCED, metric="weighted_f1"), flush=True)


def transcribed() -> None:
    """One model, trained on the true transcripts, is tested with and without Whisper."""
    features = emolab.extract(meld(), "text", settings={"text": ROBERTA})
    model = emolab.train(features.take(features.table["fold"] == "train"), **UNBALANCED)
    with tempfile.TemporaryDirectory() as folder:
        table = spoken(300, folder)
        settings = {"text": ROBERTA | {"asr": WHISPER, "language": "en"}}
        heard = emolab.extract(emolab.load_corpus(table), "text", settings=settings).table
        for name, rows in (("true", table), (WHISPER, heard[table.columns])):
            print(
                name, emolab.test(model, emolab.load_corpus(rows), metric="weighted_f1"), flush=True
            )


def finetuned() -> None:
    learner = {"name": "finetune", "layers": 4, "epochs": 1, "validation": 0, "batch_size": 32}
    settings = {"text": ROBERTA | {"statistics": []}}
    features = emolab.extract(meld(), "text", settings=settings)
    print(
        emolab.evaluate(features, learner=learner | {"class_weights": "none"}, metric="weighted_f1")
    )


def word_error_rate(truths: list[str], texts: list[str]) -> float:
    def words(text: str) -> list[str]:
        return re.findall(r"[a-z0-9']+", text.lower().replace("’", "'"))

    pairs = zip(map(words, truths), map(words, texts), strict=True)
    return sum(Levenshtein.distance(*pair) for pair in pairs) / sum(map(len, map(words, truths)))


def measure() -> Iterator[Row]:
    """Both sides detect the language, use all cores, and have loaded the model."""
    import transformers

    pipeline, texts = transformers.pipeline("automatic-speech-recognition", WHISPER), {}
    settings = {"text": ROBERTA | {"asr": WHISPER, "statistics": []}}
    with empty_cache() as folder:
        first, table = (rows := spoken(31, folder))[:1], rows[1:]
        emolab.extract(emolab.load_corpus(first), "text", settings=settings)
        pipeline(read_audio(first["file"].item()))

        def peer() -> None:
            texts["peer"] = [one["text"] for one in pipeline(list(map(read_audio, table["file"])))]

        def ours() -> None:
            features = emolab.extract(emolab.load_corpus(table), "text", settings=settings)
            texts["ours"] = features.table.set_index("file")["transcript"][table["file"]].tolist()

        peer_seconds, our_seconds = wall_seconds(peer), wall_seconds(ours)
    rates = {side: word_error_rate(table["transcript"].tolist(), texts[side]) for side in texts}
    yield Row(
        f"Transcribing {len(table)} synthetic clips with whisper-base (word error rate "
        f"{rates['ours']:.1%}, the peer's {rates['peer']:.1%})",
        "transformers' `pipeline`",
        peer_seconds,
        our_seconds,
        target=2,
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or ("frozen", "transcribed", "finetuned"):
        globals()[name]()
