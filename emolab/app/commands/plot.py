"""`plot`: draw the waveform, pitch contour and pitch histograms of one utterance."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from emolab import catalog
from emolab._runtime.files import write_output
from emolab.app.arguments import Arguments
from emolab.app.config.composition import compose_single
from emolab.app.config.setup import load_dataset
from emolab.app.outputs import output_path
from emolab.dsp.audio import RATE, AudioError, Span, read_audio
from emolab.errors import UserError
from emolab.features.contours import pitch_contour
from emolab.features.extraction import spans_of
from emolab.features.group import Utterance
from emolab.report import terminal
from emolab.report.export import to_pdf, to_png
from emolab.report.figures import utterance_figure

FORMATS: dict[str, Callable[..., bytes]] = {".png": to_png, ".pdf": to_pdf}


def main(arguments: Arguments) -> None:
    config = compose_single(arguments)
    out = output_path(config["out"], config, "picture")
    if out.suffix.lower() not in FORMATS:
        raise UserError(f"Cannot write {out}. Give out= a name that ends in .png or .pdf.")
    if config["input"]:
        file, span = Path(config["input"]).expanduser(), Span()
    else:
        if not (corpus := load_dataset(config)).has_audio:
            raise UserError(f"{corpus.name} has no audio. Name a recording with input=FILE.")
        first = corpus.table[:1]
        file, [span] = Path(first["file"].iloc[0]), spans_of(first)
    try:
        utterance = Utterance(read_audio(file, *span))
    except AudioError as error:
        raise UserError(f"{file}: {error}") from error
    intervals = catalog.build(config["group"]["int"])
    contour = pitch_contour(utterance, intervals.pitch)
    if np.isnan(contour[1]).all():
        raise UserError(f"{file} has no voiced frame, so there is no pitch to draw.")
    histograms = intervals.histograms(utterance)
    octave = np.linspace(0, 12, len(histograms.circular) + 1)
    pitches = (
        np.append(histograms.pitch_edges, histograms.pitch_edges[-1] + 1 / intervals.q)
        * 12
        / intervals.L
    )
    figure = utterance_figure(
        file.name,
        (np.arange(len(utterance.samples)) / RATE, utterance.samples),
        contour,
        [(pitches, histograms.pitch), (octave, histograms.circular), (octave, histograms.interval)],
    )
    with write_output(out) as stream:
        stream.write(FORMATS[out.suffix.lower()](figure))
    terminal.say(f"Wrote {out}")
