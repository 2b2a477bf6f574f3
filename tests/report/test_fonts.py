"""Figures show names in any script for which a font is installed."""

import warnings

import pandas as pd
import pytest
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from emolab.report.export import to_pdf, to_png
from emolab.report.figures import confusion_figure


def figure_with(*labels):
    return confusion_figure(pd.DataFrame([[3, 1], [1, 3]], labels, labels))


def test_chinese_class_names_are_drawn(capsys):
    fonts = (path for path in font_manager.findSystemFonts() if "emoji" not in path.lower())
    if not any(FT2Font(path).get_char_index(ord("怒")) for path in fonts):
        pytest.skip("needs a Chinese font, such as fonts-wqy-microhei")
    figure = figure_with("愤怒", "高兴")
    to_png(figure)
    # Matplotlib warns of each character that it draws as a box.
    with warnings.catch_warnings(action="error"):
        figure.draw_without_rendering()
    assert b"LastResort" not in to_pdf(figure)
    assert not capsys.readouterr().err


def test_characters_that_no_font_has_are_named(capsys, monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    to_png(figure_with("喜", "joy"))
    assert "No installed font has 喜" in capsys.readouterr().err
