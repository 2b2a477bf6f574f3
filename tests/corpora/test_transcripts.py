"""Transcripts as a role of manifests and from the recipes, and corpora of text alone."""

import json
from dataclasses import replace

import pandas as pd
import pytest

import emolab
from emolab import UserError
from emolab._runtime.parallel import Workers
from emolab.app.config.composition import compose_config, hydra_context
from emolab.app.config.setup import PreparedRun
from emolab.app.run_keys import run_key
from emolab.features import extraction
from tests.corpora.trees import listed, load, rows, told, touch
from tests.texts import Words, conversation

RIDGE = {"selector": "none", "classifier": "ridge", "jobs": 1}


def two_rows(folder, header, first, second, **options):
    text = f"file,label,{header}\na.wav,joy,{first}\nb.wav,fear,{second}"
    return listed(touch(folder, "a.wav", "b.wav"), text, **options)


@pytest.mark.parametrize(
    ("header", "cells", "is_transcript"),
    [
        ("Transcription", ["yes", "no"], True),
        ("text", ["Good day", "Go away"], True),
        ("Utterance", ["What?", ""], True),
        ("sentence", ["我有3个苹果", "今天天气很好"], True),
        ("sentence", ["sentence 1", "sentence 2"], False),
        ("text", ["long", "short"], False),
        ("transcript", ["a01", "IEO"], False),
        ("transcript", ["a.txt", "b.txt"], False),
        ("comment", ["Too much noise.", "A door slams."], False),
    ],
)
def test_the_transcript_is_found_by_its_name_and_its_cells(header, cells, is_transcript, tmp_path):
    table = two_rows(tmp_path, header, *cells).table
    assert list(table.get("transcript", [])) == (cells if is_transcript else [])


def test_the_transcripts_column_keeps_its_name(tmp_path):
    corpus = two_rows(tmp_path, "text", "Good day", "Go away", where={"text": "Go away"})
    assert rows(corpus, "text", "transcript") == [("Go away", "Go away")]
    assert corpus.derived == ("transcript",)
    assert not two_rows(tmp_path, "transcript", "Good day", "Go away").derived


def test_of_two_possible_transcripts_the_user_chooses(tmp_path):
    cells = ("text,sentence", "Good day,Guten Tag", "Go away,Geh weg")
    corpus = two_rows(tmp_path, *cells)
    assert "dataset.columns.transcript=text" in told(corpus)
    with pytest.raises(UserError, match=r"dataset\.columns\.transcript=NAME"):
        emolab.extract(corpus, [Words()])
    chosen = two_rows(tmp_path, *cells, columns={"transcript": "sentence"})
    assert rows(chosen, "transcript") == [("Guten Tag",), ("Geh weg",)]


def test_whispers_segments_have_their_text(tmp_path):
    segments = [{"start": n, "end": n + 1, "text": " Yes", "emotion": "joy"} for n in (0, 2)]
    (touch(tmp_path, "a.wav") / "a.json").write_text(json.dumps({"segments": segments}))
    assert rows(load("manifest", tmp_path / "a.json"), "transcript") == [("Yes",), ("Yes",)]


@pytest.mark.parametrize(
    ("name", "files", "words"),
    [
        ("emodb", {"03a02Fa.wav": ""}, "Das will sie am Mittwoch abgeben."),
        ("ravdess", {"03-01-05-02-02-01-01.wav": ""}, "Dogs are sitting by the door."),
        ("cremad", {"1001_DFA_ANG_XX.wav": ""}, "Don't forget a jacket."),
        ("tess", {"OAF_back_angry.wav": ""}, "Say the word back."),
        (
            "nemo",
            {
                "EB0_anger_12.wav": "",
                "data.tsv": "file_id\traw_text\tspeaker_id\tgender\n"
                "EB0_anger_1.wav\tTak.\tEB0\tmale\nEB0_anger_12.wav\tNie.\tEB0\tmale",
            },
            "Nie.",
        ),
        (
            "iemocap",
            {
                "Ses01F_impro01_F000.wav": "",
                "dialog/EmoEvaluation/Ses01F.txt": "[6.2 - 8.2]\tSes01F_impro01_F000\tneu",
                "dialog/transcriptions/Ses01F.txt": "Ses01F_impro01_F000 [6.2-8.2]: Excuse me. \n",
            },
            "Excuse me.",
        ),
        (
            "msp_podcast",
            {
                "Audios/P_1.wav": "",
                "labels_consensus.csv": "FileName,EmoClass,EmoAct,EmoVal,EmoDom,SpkrID,Gender,"
                "Split_Set\nP_1.wav,A,1,1,1,7,Male,Test1",
                "Transcripts/P_1.txt": "so we\nleft\n",
            },
            "so we left",
        ),
    ],
)
def test_recipes_give_transcripts(name, files, words, tmp_path):
    for file, content in files.items():
        (touch(tmp_path, file) / file).write_text(content)
    corpus = load(name, tmp_path)
    assert rows(corpus, "transcript") == [(words,)]
    assert corpus.derived == ("transcript",)


def test_meld_is_text_alone_until_its_clips_are_there(tmp_path):
    header = "Utterance,Speaker,Emotion,Sentiment,Dialogue_ID,Utterance_ID,Season,Episode\n"
    for fold, quote, code in [
        ("train", "\x92", "utf8"),
        ("dev", "’", "cp1252"),
        ("test", "Â\x92", "utf8"),
    ]:
        line = f"It{quote}s late.,Ross,joy,positive,0,3,1,2"
        (tmp_path / f"{fold}_sent_emo.csv").write_text(header + line, code)
    corpus = load("meld", tmp_path)
    assert corpus.text_only
    assert rows(corpus, "file", "fold", "label", "transcript") == [
        (f"{fold}_dia0_utt3", fold, "happiness", "It’s late.") for fold in ("train", "dev", "test")
    ]
    clips = {"train": "train_splits/dia0_utt3.wav", "dev": "dev_splits_complete/dia0_utt3.mp4"}
    touch(tmp_path, *clips.values(), "train_splits/dia0_utt3.mp4")
    with pytest.raises(UserError, match="none of test"):
        load("meld", tmp_path)
    clips["test"] = "output_repeated_splits_test/dia0_utt3.mp4"
    corpus = load("meld", touch(tmp_path, clips["test"]))
    assert corpus.has_audio and load("meld", tmp_path, clips=False).text_only
    assert dict(rows(corpus, "fold", "file")) == {k: str(tmp_path / v) for k, v in clips.items()}


@pytest.fixture(scope="module")
def text():
    return emolab.extract(emolab.load_corpus(conversation()), [Words()], jobs=1)


def test_text_alone_is_evaluated_explained_and_tuned(text, tmp_path):
    evaluation = emolab.evaluate(text, **RIDGE)
    assert evaluation.score > 0.8 and evaluation.speaker_independent
    emolab.explain(evaluation, jobs=1).save(tmp_path / "page.html")
    search = {"features": ["std"], "classifier": {"ridge": {"alpha": [0.1, 10.0]}}}
    tuning = emolab.tune(text, search=search, trials=2, holdout=0.3, selector="none", jobs=1)
    assert tuning.evaluation.score > 0.7


def test_a_model_of_text_knows_its_training_rows(text):
    first = text.table["speaker"] == "s0"
    model = emolab.train(text.take(~first), **RIDGE)
    new, seen = (emolab.test(model, text.corpus.take(part), jobs=1) for part in (first, ~first))
    assert new.score > 0.7 and new.speaker_independent and not new.tags["trained_on_test"]
    assert seen.tags["trained_on_test"]


def test_what_needs_audio_is_refused(text, demo_features):
    for attempt in (
        lambda: emolab.extract(text.corpus),
        lambda: emolab.extract(text.corpus, [Words()], bandwidth=3400),
        lambda: emolab.evaluate(text, conditions=["gain"], **RIDGE),
        lambda: emolab.test(emolab.train(demo_features, **RIDGE), text.corpus),
    ):
        with pytest.raises(UserError, match="text alone"):
            attempt()


def test_only_long_equal_texts_are_duplicates():
    long = "I told you that we would never get there on time."
    table = pd.DataFrame({"text": ["What?", "What?", long, long, ""], "label": "anger"})
    suspects = emolab.check(emolab.load_corpus(table)).suspects
    assert suspects[["row", "finding"]].to_numpy().tolist() == [
        [3, "duplicate of DataFrame:3"],
        [4, "no text"],
    ]


def test_raters_of_one_text_vote():
    votes = {"rater": [1, 2, 3] * 2, "label": ["joy", "joy", "fear", "fear", "fear", "joy"]}
    table = pd.DataFrame({"text": ["Good day."] * 3 + ["Go away."] * 3, **votes})
    assert rows(emolab.load_corpus(table), "transcript", "label") == [
        ("Good day.", "joy"),
        ("Go away.", "fear"),
    ]


def test_no_audio_is_opened_for_a_group_that_reads_the_transcript(demo, tmp_path):
    table = demo.table[:3].assign(transcript=["one", "two words", "and three more"])
    options = {"cache": tmp_path, "workers": Workers(1)}
    found = extraction.extract(table.assign(file="missing.wav"), [Words()], **options)
    assert not found.problems and found.tables[0].sum(axis=1).tolist() == [1, 2, 3]
    # With one row's audio features cached, a batch holds rows with and without audio.
    zcr = emolab.extract(demo, "std.zcr", jobs=1)
    extraction.extract(table[:1], zcr.groups, **options)
    both = extraction.extract(table, [Words(8)], zcr.groups, **options).tables
    assert both[0].sum(axis=1).tolist() == [1, 2, 3] and both[1].equals(zcr.values[:3])


def test_a_derived_transcript_changes_no_key_of_a_study(demo):
    table = demo.table.assign(text="Good day.")
    before, now = (emolab.load_corpus(table, columns={"transcript": it}) for it in (False, None))
    with hydra_context():
        run = PreparedRun.of(compose_config("run", ["features=std.zcr"]), before)
    features = emolab.extract(before, "std.zcr", jobs=1)
    keys = {run_key(run.config, run.plan, replace(features, corpus=c)) for c in (before, now)}
    assert "transcript" in now.table and "transcript" not in before.table and len(keys) == 1
