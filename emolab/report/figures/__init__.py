"""Figures of results. No window opens, and Matplotlib's settings stay as they are."""

from emolab.report.export import pdf, png
from emolab.report.figures.recordings import timeline_picture, utterance_figure
from emolab.report.figures.tuning import history_picture, importance_picture

__all__ = [
    "history_picture",
    "importance_picture",
    "pdf",
    "png",
    "timeline_picture",
    "utterance_figure",
]
