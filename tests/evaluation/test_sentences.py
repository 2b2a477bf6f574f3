"""Leakage through a script, and the protocol that holds out sentences."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score

import emolab
from emolab import UserError
from emolab.evaluation.protocols import LeaveOneSpeakerOut, SpeakerSentenceFolds
from emolab.evaluation.sentence_leakage import find_sentence_leak
from emolab.evaluation.sentences import sentence_ids
from emolab.tuning.folds import plan_searches
from tests.texts import CUES, Words, babble, conversation

RIDGE = {"selector": "none", "classifier": "ridge", "jobs": 1}
SEARCH = {"search": {"classifier": {"ridge": {"alpha": [1.0]}}}, "trials": 1, "selector": "none"}


def script(speakers=6, sentences=6, typos=0):
    """Everyone reads the same meaningless sentences, each of which has one class."""
    rng = np.random.default_rng(0)
    lines = [(babble(rng, 5), label) for label in CUES for _ in range(sentences)]
    rows = []
    for speaker, (code, (text, label)) in itertools.product(range(speakers), enumerate(lines)):
        letters = np.array(list(text))
        letters[rng.integers(len(text), size=typos)] = rng.choice(list("vwxyz"), typos)
        rows.append(("".join(letters), label, f"s{speaker}", str(code)))
    return pd.DataFrame(rows, columns=["text", "label", "speaker", "line"])


def leak_of(table, **options):
    corpus = emolab.load_corpus(table, **options)
    return find_sentence_leak(corpus, LeaveOneSpeakerOut().split(corpus.table))


def assert_independent(table, train, test):
    for column in ("speaker", "line"):
        assert set(table[column].iloc[train]).isdisjoint(table[column].iloc[test])


@pytest.fixture(scope="module")
def scripted():
    return emolab.extract(emolab.load_corpus(script()), [Words(256)], jobs=1)


def test_variants_of_a_sentence_are_one_sentence():
    table = script(sentences=30, typos=3)
    assert (pd.factorize(sentence_ids(table["text"]))[0] == pd.factorize(table["line"])[0]).all()
    ids = sentence_ids(pd.Series(["What?", "what", "That?", "", "", "Über!", "uber"]))
    assert pd.factorize(ids)[0].tolist() == [0, 0, 1, 2, 3, 4, 4]


def test_the_gain_is_that_of_a_lookup_table():
    table = script()
    table.loc[table.index[::5], "label"] = "anger"
    predicted = []
    for row in table.itertuples():
        others = table[table["speaker"] != row.speaker]
        votes = others["label"][others["text"] == row.text].value_counts()
        predicted.append((votes / others["label"].value_counts()).idxmax())
    uar = recall_score(table["label"], predicted, average="macro")
    assert leak_of(table).gain == pytest.approx((uar - 1 / 3) / (2 / 3))


def test_only_sentences_that_predict_the_target_leak():
    table, rng = script(typos=2), np.random.default_rng(1)
    assert leak_of(table).gain == pytest.approx(1)
    assert not leak_of(table.assign(label=rng.permutation(table["label"])))
    assert leak_of(table.assign(text="Today I feel nothing but " + table["label"]))
    natural = conversation(takes=20)
    natural.loc[natural.index[::12], ["text", "label"]] = "What?", "anger"
    assert not leak_of(natural)
    rated = table.assign(arousal=table["line"].astype(int) / 17, valence=rng.random(len(table)))
    assert leak_of(rated, targets=["valence", "arousal"]).target == "arousal"
    assert not leak_of(rated, targets=["valence"])


def test_a_small_scripted_corpus_leaks_beside_a_large_one():
    parts = [script(3, 2).assign(corpus="acted"), conversation(takes=30).assign(corpus="natural")]
    assert leak_of(pd.concat(parts, ignore_index=True)).within == "acted"


@pytest.mark.parametrize("settings", [{}, {"folds": 2, "random_state": 3}, {"sentences": "line"}])
def test_folds_share_no_speaker_and_no_sentence(settings):
    table = emolab.load_corpus(script(sentences=2, typos=2)).table
    folds = SpeakerSentenceFolds(**settings).split(table)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(table.index)
    for fold in folds:
        assert_independent(table, fold.train, fold.test)
        assert set(table["label"].iloc[fold.train]) == set(CUES)


def test_folds_that_cannot_be_made_are_refused(demo):
    with pytest.raises(UserError, match="without the class"):
        SpeakerSentenceFolds().split(emolab.load_corpus(script(sentences=1)).table)
    with pytest.raises(UserError, match=r"protocol\.sentences=NAME"):
        SpeakerSentenceFolds().split(demo.table)


def test_a_run_that_reads_the_words_cannot_report_the_memorised_score(scripted):
    assert list(emolab.check(scripted.corpus).confounds["property"]) == ["sentence"]
    for run, settings in [(emolab.evaluate, RIDGE), (emolab.tune, SEARCH)]:
        with pytest.raises(UserError, match="protocol=speaker_sentence"):
            run(scripted, **settings)
    honest = emolab.evaluate(scripted, protocol={"name": "speaker_sentence", "folds": 2}, **RIDGE)
    assert honest.score < 0.6 and not any("memoris" in note for note in honest.notes)
    allowed = emolab.extract(scripted.corpus, scripted.groups, allow_confounds=True, jobs=1)
    memorised = emolab.evaluate(allowed, **RIDGE)
    assert memorised.score > 0.95 and "cannot be trusted" in memorised.notes[0]


def test_a_run_on_audio_gets_a_note(demo):
    corpus = emolab.load_corpus(demo.table.assign(transcript="I feel " + demo.table["label"]))
    evaluation = emolab.evaluate(emolab.extract(corpus, "std.zcr", jobs=1), **RIDGE)
    assert "protocol=speaker_sentence" in evaluation.notes[0]


@pytest.mark.parametrize("holdout", [None, 0.3])
def test_no_fold_of_a_search_leaks(scripted, holdout):
    outer, searches = plan_searches(scripted, SpeakerSentenceFolds(2), 5, holdout, 0)
    for fold in [*outer, *(fold for search in searches for fold in search.folds)]:
        assert_independent(scripted.table, fold.train, fold.test)
    assert all(any(np.isin(s.rows, fold.train).all() for s in searches) for fold in outer)


def test_inner_folds_hold_out_sentences_if_only_they_leak():
    table = pd.concat([script().assign(fold="train"), conversation(1).assign(fold="test")])
    features = emolab.extract(emolab.load_corpus(table.reset_index(drop=True)), [Words(256)])
    assert emolab.tune(features, **SEARCH).trials["search_score"].max() < 0.6


def test_a_saved_model_recognises_its_script(scripted):
    first = scripted.table["speaker"] == "s0"
    model = emolab.train(scripted.take(~first), **RIDGE)
    tested = emolab.test(model, scripted.corpus.take(first), jobs=1)
    assert tested.tags["trained_on_test"] and "sentences of 18 of these 18" in tested.notes[0]
