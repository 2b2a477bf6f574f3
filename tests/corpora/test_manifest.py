import datetime
import re

import openpyxl
import pandas as pd
import pytest

from emolab.errors import UserError
from tests.corpora.trees import load, rows, told, touch

CLEAN = """\
file,label,speaker,start,end
wav/a.wav,anger,03,0.5,1.25
wav/a.wav,NA,03,1.25,2.125
wav/b.wav,None,08,0,3
wav/Müller.wav,colère,08,,
wav/c.wav,anger,10,2,4.5
"""
SEMICOLONS = CLEAN.replace(",", ";")


def written(tmp_path, content, name="list.csv"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return tmp_path / name


@pytest.fixture
def clean(tmp_path):
    return load("manifest", written(tmp_path, CLEAN, "clean.csv"))


def test_the_clean_file(clean, tmp_path):
    assert clean.table.fillna(-1).to_numpy().tolist() == [
        [str(tmp_path / "wav/Müller.wav"), -1, -1, "08", "colère", ""],
        [str(tmp_path / "wav/a.wav"), 0.5, 1.25, "03", "anger", ""],
        [str(tmp_path / "wav/a.wav"), 1.25, 2.125, "03", "NA", ""],
        [str(tmp_path / "wav/b.wav"), 0, 3, "08", "None", ""],
        [str(tmp_path / "wav/c.wav"), 2, 4.5, "10", "anger", ""],
    ]


AWKWARD = {
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": SEMICOLONS,
    "decimal commas": re.sub(r"(\d)\.(\d)", r"\1,\2", SEMICOLONS),
    "quoted decimal commas": re.sub(r"(\d)\.(\d+)", r'"\1,\2"', CLEAN),
    "separator hint": "sep=;\n" + SEMICOLONS,
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 without BOM": CLEAN.encode("utf-16-le"),
    "Windows-1252": SEMICOLONS.replace("\n", "\r\n").encode("cp1252"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "title": "Emotion, 2024\n\n" + SEMICOLONS,
    "padded title": "Speaker,,,,\n,,,,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "stray spaces": CLEAN.replace(",", " ,  "),
    "other names": CLEAN.replace("file,label,speaker,start", "path,Emotion,Speaker ID,Start (s)"),
    "mixed case": CLEAN.replace("anger", "Anger", 1),
    "backslashes": CLEAN.replace("wav/", ".\\wav\\"),
    "short rows": CLEAN.replace(",,\n", "\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "repeated header": CLEAN.replace("wav/b", CLEAN.splitlines()[0] + "\nwav/b"),
    "footer": CLEAN + "5 files\n",
    "text forced for Excel": CLEAN.replace(",03", ',="03"'),
}


@pytest.mark.parametrize("variant", AWKWARD)
def test_awkward_files_give_the_clean_result(variant, clean, tmp_path):
    corpus = load("manifest", written(tmp_path, AWKWARD[variant]))
    pd.testing.assert_frame_equal(corpus.table, clean.table)


@pytest.mark.parametrize("word", ["Ärger", "gêné", "dégoût", "Größe", "à", "l’été", "Søren"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_one_accent_is_enough(word, encoding, tmp_path):
    path = written(tmp_path, f"file;label\na.wav;{word}".encode(encoding))
    assert load("manifest", path).table["label"].tolist() == [word]


def test_an_accent_after_a_megabyte_of_ascii(tmp_path):
    text = "file,label\n" + f"{'a' * 100}.wav,joy\n" * 10_000 + "b.wav,gêné\n"
    corpus = load("manifest", written(tmp_path, text.encode("cp1252")))
    assert corpus.table["label"].iloc[-1] == "gêné"


def test_another_encoding_can_be_named(tmp_path):
    path = written(tmp_path, "file,label\na.wav,złość".encode("cp1250"))
    assert load("manifest", path, encoding="cp1250").table["label"].tolist() == ["złość"]
    for wrong in ("utf-8", "no-such-encoding"):
        with pytest.raises(UserError, match=r"dataset\.encoding"):
            load("manifest", path, encoding=wrong)


def test_a_workbook_gives_the_clean_result(clean, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Takes")
    for row in [
        ["My study"],
        [],
        [None, "Path", "Emotion", "Speaker", "Start", "End"],
        [None, "wav\\a.wav", "Anger ", "03", 0.5, "1,25"],
        [None, "wav/a.wav", "NA", None, 1.25, 2.125],
        [None, "wav/b.wav", "None", "08", 0, datetime.time(0, 0, 3)],
        [None, "wav/Müller.wav", "colère", "08"],
        [None, "wav/c.wav", "anger", 10, 2, 4.5],
    ]:
        sheet.append(row)
    sheet.merge_cells("D4:D5")
    path = tmp_path / "list.XLSX"
    book.save(path)
    pd.testing.assert_frame_equal(load("manifest", path).table, clean.table)

    book.copy_worksheet(sheet)["C4"] = "#N/A"
    book.save(path)
    with pytest.raises(UserError, match=r"dataset\.sheet=Takes"):
        load("manifest", path)
    with pytest.raises(UserError, match=r"line 4 .* formula that failed"):
        load("manifest", path, sheet="Takes Copy")
    pd.testing.assert_frame_equal(load("manifest", path, sheet="Takes").table, clean.table)


def test_paths_are_relative_to_the_manifest_or_to_audio(tmp_path):
    touch(tmp_path, "sound/a.wav")
    path = written(tmp_path, "file,label\na.wav,x\ngone.wav,y\n/abs.wav,z")
    assert "dataset.audio" in told(load("manifest", path))
    corpus = load("manifest", path, audio=str(tmp_path / "sound"))
    expected = {"/abs.wav", str(tmp_path / "sound/a.wav"), str(tmp_path / "sound/gone.wav")}
    assert set(corpus.table["file"]) == expected
    assert corpus.notes == ("Columns of list.csv: file, label.",)


def test_markup_and_formulas_stay_text(tmp_path):
    path = written(tmp_path, "file,label\n1.wav,=1+1\n2.wav,<b>\n3.wav,a/b\n4.wav,-1")
    corpus = load("manifest", path, mapping={})  # which confirms that -1 is a class
    assert corpus.table["label"].tolist() == ["=1+1", "<b>", "a/b", "-1"]


def test_columns_can_be_named(tmp_path):
    path = written(tmp_path, "Study\nid,audio,label,mood,who\n1,a.wav,x,glad,03")
    corpus = load("manifest", path, columns={"label": "Mood", "speaker": "who", "fold": None})
    assert rows(corpus, "file", "label", "speaker", "label_original") == [
        (str(tmp_path / "a.wav"), "glad", "03", "x")
    ]
    with pytest.raises(UserError, match="Did you mean 'mood'"):
        load("manifest", path, columns={"label": "moood"})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("file,label\n", "no rows"),
        ("note,label\nHello there.,joy", r"No column .* names audio files.*dataset\.columns\.file"),
        ("file,mood\na.wav,x", r"dataset\.columns\.label=NAME"),
        ("file,emotion,class\na.wav,x,y\nb.wav,x,z", "emotion and class could each be the label"),
        ("file,label,label\na.wav,x,y", "two columns named label"),
        ("file,label,start,end\na.wav,x,0,5,1,5", "Line 2 .* decimal comma"),
        ('file,label\na.wav,"x\nb.wav,y\n', "quote .* line 2"),
        ("file,label,speaker\n\na.wav,x,1\nb.wav,y,", r"blank on 1 of 2 rows, first at line 4"),
        ("file,label\nC:\\data\\a.wav,x", "Windows drive"),
        (bytes(range(256)) * 4, "text|column"),
    ],
)
def test_faults_name_their_cause(content, cause, tmp_path):
    with pytest.raises(UserError, match=cause):
        load("manifest", written(tmp_path, content))


def test_a_damaged_workbook(tmp_path):
    with pytest.raises(UserError, match="as a workbook"):
        load("manifest", written(tmp_path, CLEAN, "list.xlsx"))
