"""`predict`: apply a model to files, folders, lists, long recordings or live audio."""

import json
import sys
from collections.abc import Iterator

import numpy as np

from emolab._runtime.files import write_output
from emolab.app.arguments import Arguments
from emolab.app.config.composition import compose_single
from emolab.app.outputs import output_path, table_path
from emolab.catalog import Config
from emolab.corpora.formats.export import write_table
from emolab.errors import UserError
from emolab.models.model import load_model
from emolab.report import terminal

MAX_TIMELINES = 20


def main(arguments: Arguments) -> None:
    config = compose_single(arguments)
    if not config["model"]:
        raise UserError("Name the model file, with model=FILE.")
    if not config["input"]:
        raise UserError(
            "Say what to label: input=FILE, FOLDER or LIST, or input=- for standard input."
        )
    if config["input"] == "-":
        _label_stream(config)
    else:
        _label_files(config)


def _label_files(config: Config) -> None:
    out = table_path(config, "predictions")
    summary = table_path(config, "summary", "summary") if config["summary"] else None
    if summary and summary.resolve() == out.resolve():
        raise UserError("out= and summary= name the same file.")
    model = load_model(config["model"], trust=config["trust"])
    if model.provenance["synthetic"]:
        terminal.remark(
            ["This model was trained on synthetic audio, so it is not valid for real speech."]
        )
    predictions = model.predict(
        config["input"],
        dataset=_given(config["dataset"]),
        pause=config["pause"],
        adaptation=config["adaptation"],
        skip_bad_files=config["skip_bad_files"],
        jobs=config["jobs"],
    )
    terminal.remark(predictions.attrs["notes"])
    write_table(predictions, out)
    if model.targets:
        ranges = predictions[model.targets].agg(["min", "mean", "max"]).round(2)
        terminal.show(ranges.T.reset_index(names="rating"))
    else:
        labels = predictions["label"].replace("", "(no speech)")
        terminal.show(labels.value_counts().reset_index(name="utterances"))
    terminal.say(f"Wrote {len(predictions)} row(s) to {out}")
    if summary:
        people = model.summarize(predictions)
        write_table(people, summary)
        terminal.say(f"Wrote {len(people)} row(s) to {summary}")

    timed = predictions.reindex(columns=["file", "start", "end"]).dropna().drop_duplicates()
    long_files = timed["file"][timed["file"].duplicated()].unique()[:MAX_TIMELINES]
    if len(long_files):
        from emolab.report.export import to_png  # Matplotlib is slow to import
        from emolab.report.figures import timeline_figure

        picture = output_path(out.with_suffix(".timeline.png"), config, "timeline")
        segments = predictions[predictions["file"].isin(long_files)]
        with write_output(picture) as stream:
            stream.write(to_png(timeline_figure(segments, model.classes, model.targets)))
        terminal.say(f"Drew {len(long_files)} recording(s) in {picture}")


def _given(settings: Config) -> Config:
    """The settings that are not null, also within `columns`."""
    nested = {key: (_given(v) or None) if isinstance(v, dict) else v for key, v in settings.items()}
    return {key: value for key, value in nested.items() if value is not None}


def _label_stream(config: Config) -> None:
    if "_target_" in config["adaptation"]:
        raise UserError("adaptation needs all the audio at once, so it cannot be used on a stream.")
    if not (4000 <= config["rate"] <= 384_000 and 1 <= config["channels"] <= 64):
        raise UserError("rate must be from 4000 to 384000 Hz, and channels from 1 to 64.")
    model = load_model(config["model"], trust=config["trust"])
    terminal.remark([f"Listening: 16-bit PCM at {config['rate']} Hz."], style="")
    blocks = _pcm_blocks(config["rate"], config["channels"])
    for utterance in model.predict_stream(blocks, config["rate"], pause=config["pause"]):
        print(json.dumps(utterance), flush=True)


def _pcm_blocks(rate: int, channels: int) -> Iterator[np.ndarray]:
    """Read standard input in blocks of 20 ms."""
    while data := sys.stdin.buffer.read(rate // 50 * 2 * channels):
        if count := len(data) // (2 * channels) * channels:
            yield np.frombuffer(data, "<i2", count).reshape(-1, channels)
