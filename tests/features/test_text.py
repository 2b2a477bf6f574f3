"""A tiny random text encoder shows the arithmetic; whisper-tiny transcribes real speech."""

import numpy as np
import pandas as pd
import pytest
import soundfile

import emolab
from emolab.dsp.audio import read_audio
from emolab.errors import UserError
from emolab.features.group import Utterance
from emolab.features.selection import make_groups
from emolab.features.transcripts import Transcriber
from tests.tiny_encoders import WIDTH, save_text_model

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

CUES = {"anger": "furious", "happiness": "glad", "neutral": "okay", "sadness": "sorry"}
#: Long and unlike one another, so that texts made of them are no script.
FILLERS = ["".join(word) for word in np.random.default_rng(0).choice([*"abcdefghij"], (30, 14))]
RIDGE = {"selector": "none", "classifier": "ridge"}
TWO_FOLDS = {"name": "speaker_kfold", "folds": 2}


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")
    return {"model": str(folder), "layer_step": 1}, *save_text_model(
        folder, [*CUES.values(), *FILLERS, "w1", "w2", "w3", "w5"]
    )


@pytest.fixture(scope="module")
def table(demo):
    random = np.random.default_rng(0)
    rows = demo.table[["file", "speaker", "label"]]
    texts = [
        [CUES[label]] * 2 + [*random.choice(FILLERS, 4, replace=False)] for label in rows["label"]
    ]
    return rows.assign(transcript=[" ".join(random.permutation(words)) for words in texts])


def extract(table, encoder, **settings):
    return emolab.extract(
        emolab.load_corpus(table), "text", settings={"text": encoder[0] | settings}
    )


def test_values_are_those_of_the_stock_encoder_whatever_shares_the_batch(encoder, table):
    _, model, tokenizer = encoder
    texts = ["glad", "w1 w2 sorry " * 3, "", " ... ", "okay w5"]
    features = extract(table[:5].assign(transcript=texts), encoder)
    values = features.values
    assert "2 utterance(s) have no words" in " ".join(features.corpus.notes)
    assert values.isna().all(axis=1).tolist() == [False, False, True, True, False]
    for row in (0, 1, 4):
        with torch.no_grad():
            states = model(**tokenizer(texts[row], return_tensors="pt"), output_hidden_states=True)
        layers = torch.nn.functional.layer_norm(torch.cat(states.hidden_states[1:]), [WIDTH])
        np.testing.assert_allclose(values.iloc[row], layers.mean(1).ravel(), atol=1e-4)


def test_a_long_text_is_read_to_its_end(encoder):
    [group] = make_groups("text", {"text": encoder[0]})
    first, second = (
        group(Utterance(np.empty(0), transcript="w1 " * 70 + end))
        for end in CUES.values()
        if end[0] in "fg"
    )
    assert np.isfinite(first).all() and not np.allclose(first, second)


def test_an_edited_transcript_is_not_served_from_the_cache(encoder, table):
    before = extract(table[:3], encoder).values
    after = extract(
        table[:3].assign(transcript=[table["transcript"][0], "glad", "w3"]), encoder
    ).values
    assert (before == after).all(axis=1).tolist() == [True, False, False]


@pytest.mark.parametrize(
    "settings",
    [RIDGE, {"learner": {"name": "finetune", "epochs": 6, "learning_rate": 0.01, "refit": False}}],
    ids=["ridge", "finetune"],
)
def test_a_corpus_of_text_alone_is_learned_saved_and_tested(encoder, table, settings, tmp_path):
    features = extract(table.drop(columns="file"), encoder)
    assert emolab.evaluate(features, protocol=TWO_FOLDS, **settings).score > 0.8
    model = emolab.train(features, **settings)
    model.save(tmp_path / "m")
    before, after = (
        emolab.test(m, features.corpus) for m in (model, emolab.load_model(tmp_path / "m"))
    )
    assert before.predictions.equals(after.predictions) and after.score > 0.8


def test_a_model_transcribes_only_where_it_is_given_no_words(encoder, table, monkeypatch):
    model, heard = emolab.train(extract(table, encoder), **RIDGE), []
    monkeypatch.setattr(
        Transcriber, "_recognise", lambda _, s: heard.append(len(s)) or "sorry sorry"
    )
    rows = pd.DataFrame({"file": table["file"][:2], "transcript": ["glad glad", ""]})
    assert model.predict(rows, jobs=1)["label"].tolist() == ["happiness", "sadness"]
    assert len(heard) == 1
    samples, rate = soundfile.read(table["file"][0])
    assert model.predict_samples(samples, rate)["label"] == "sadness"
    assert model.predict_samples(samples, rate, transcript="glad glad")["label"] == "happiness"


def test_transcripts_are_cached_shown_and_made_of_the_altered_audio(
    encoder, table, whisper_tiny, monkeypatch, tmp_path
):
    rows, heard = table.groupby(["speaker", "label"]).head(1), []
    words = {
        read_audio(file).tobytes(): text for file, text in rows[["file", "transcript"]].to_numpy()
    }
    monkeypatch.setenv("EMOLAB_CACHE", str(tmp_path))
    monkeypatch.setattr("emolab.features.transcripts.contains_speech", lambda _: True)
    monkeypatch.setattr(
        Transcriber, "_recognise", lambda _, s: heard.append(1) or words.get(s.tobytes(), "w1")
    )
    features = extract(rows.assign(transcript="unused"), encoder, asr=whisper_tiny)
    assert len(heard) == len(rows)
    evaluation = emolab.evaluate(features, protocol=TWO_FOLDS, conditions=["telephone"], **RIDGE)
    assert sorted(evaluation.predictions["transcript"]) == sorted(rows["transcript"])
    assert set(evaluation.predictions["given_transcript"]) == {"unused"}
    assert evaluation.tables["conditions"]["ua_recall"].item() == 0.25 < evaluation.score
    evaluation = evaluation.with_outputs(
        [r.outputs.assign(label="anger") for r in evaluation.results]
    )
    explanation = emolab.explain(evaluation, clips=1, importance=False)
    explanation.save(tmp_path / "page.html")
    assert explanation.errors["transcript"].item() in (tmp_path / "page.html").read_text()


def test_transcripts_are_those_of_transformers_greedy_search(whisper_tiny, emodb_path):
    samples = read_audio(emolab.load_corpus("emodb", path=emodb_path).table["file"][0])
    processor = transformers.WhisperProcessor.from_pretrained(whisper_tiny, local_files_only=True)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(
        whisper_tiny, local_files_only=True
    )
    spectra = processor(samples, sampling_rate=16000, return_tensors="pt").input_features
    [expected] = processor.batch_decode(model.generate(spectra), skip_special_tokens=True)
    transcriber = Transcriber(whisper_tiny, None, None, "cpu")
    assert transcriber(samples) == expected.strip() != ""
    noise = np.random.default_rng(0).normal(0, 0.01, 32000).astype(np.float32)
    assert transcriber(noise) == transcriber(0 * noise) == ""


def test_missing_words_name_the_remedy(encoder, table):
    with pytest.raises(UserError, match=r"group\.text\.asr="):
        extract(table.drop(columns="transcript"), encoder)
    with pytest.raises(UserError, match="conditions alter the audio"):
        emolab.evaluate(extract(table, encoder), conditions=["noise"], **RIDGE)
    with pytest.raises(UserError, match="needs a speech encoder"):
        emolab.evaluate(extract(table, encoder), learner="head")


@pytest.mark.parametrize("in_ensemble", [False, True])
def test_a_script_that_only_whisper_reveals_is_guarded(
    encoder, table, whisper_tiny, monkeypatch, tmp_path, in_ensemble
):
    random = np.random.default_rng(0)
    script = {(label, n): " ".join(random.choice(FILLERS, 9)) for label in CUES for n in range(5)}
    takes = table.groupby(["speaker", "label"]).cumcount()
    keys = zip(table["label"], takes, strict=True)
    words = dict(
        zip((read_audio(f).tobytes() for f in table["file"]), map(script.get, keys), strict=True)
    )
    monkeypatch.setenv("EMOLAB_CACHE", str(tmp_path))
    monkeypatch.setattr("emolab.features.transcripts.contains_speech", lambda _: True)
    monkeypatch.setattr(Transcriber, "_recognise", lambda _, samples: words[samples.tobytes()])
    group, corpus = {"text": encoder[0] | {"asr": whisper_tiny}}, table.drop(columns="transcript")
    features = emolab.extract(
        emolab.load_corpus(corpus), "none" if in_ensemble else "text", settings=group
    )
    members = [{"features": "text", "group": group, **RIDGE}, {"features": "std.zcr", **RIDGE}]
    settings = (
        {"learner": {"name": "ensemble", "members": members, "folds": 2}} if in_ensemble else RIDGE
    )
    with pytest.raises(UserError, match="speaker_sentence"):
        emolab.evaluate(features, **settings)
    evaluation = emolab.evaluate(
        features, protocol={"name": "speaker_sentence", "folds": 2}, **settings
    )
    text_score = (
        evaluation.tables["members"]["ua_recall"].iloc[0] if in_ensemble else evaluation.score
    )
    assert text_score < 0.6  # memorising would give 1
    if in_ensemble:
        emolab.train(features, **settings).save(tmp_path / "m")
        model = emolab.load_model(tmp_path / "m")
        files = table["file"][:2].tolist()
        given = pd.DataFrame(
            {"file": files, "transcript": [words[read_audio(f).tobytes()] for f in files]}
        )
        np.testing.assert_allclose(
            *(model.predict(x, jobs=1).filter(like="p_") for x in (files, given))
        )


def test_a_script_that_one_training_speaker_read_is_recognised_in_a_test(encoder, table):
    first, second = (table[table["speaker"] == name] for name in ("f1", "m1"))
    model = emolab.train(extract(first, encoder), **RIDGE)
    assert not emolab.test(model, emolab.load_corpus(second)).tags["trained_on_test"]
    script = first.sort_values("label")["transcript"].to_numpy()
    repeated = emolab.load_corpus(second.sort_values("label").assign(transcript=script))
    assert emolab.test(model, repeated).tags["trained_on_test"]
