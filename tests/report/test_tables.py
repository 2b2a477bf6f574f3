import io

import pandas as pd
from matplotlib.image import imread

from emolab.report import terminal
from emolab.report.export import to_png
from emolab.report.figures import confusion_figure
from emolab.report.tables import to_latex, to_markdown

AWKWARD = ["<b>", "a|b", "50%_$x^$", "[red]r"]
TABLE = pd.DataFrame({"run": AWKWARD, "UA": ["1.0", "+2.5", "", "<0.001"]})


def test_text_stays_text_in_markdown():
    assert to_markdown(TABLE).splitlines()[1:4] == [
        "| --- | ---: |",
        r"| \<b\> | 1.0 |",
        r"| a\|b | +2.5 |",
    ]


def test_text_stays_text_in_latex():
    assert r"50\%\_\$x\textasciicircum{}\$ &  \\" in to_latex(TABLE)


def test_text_stays_text_in_the_terminal(capsys):
    terminal.show(TABLE)
    shown = capsys.readouterr().out
    assert all(text in shown for text in AWKWARD)


def test_text_stays_text_in_figures():
    picture = to_png(confusion_figure(pd.DataFrame(1, AWKWARD, AWKWARD), "$^$"))
    assert imread(io.BytesIO(picture)).std() > 0
