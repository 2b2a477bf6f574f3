"""Classes, votes, scales and filters, where corpora are joined."""

from types import SimpleNamespace

import pandas as pd
import pytest

from emolab import load_corpus
from emolab.corpora import manifest
from emolab.corpora.corpus import Corpus
from emolab.errors import UserError
from emolab.models.matching import align_class_names
from tests.tables import prepare


def rows(corpus, **columns):
    table = pd.DataFrame({name: cells.split() for name, cells in columns.items()})
    return table.assign(file=[f"/{corpus}/{n}.wav" for n in table.index], speaker=corpus.upper())


def member(name, options=None, **columns):
    return {"path": rows(name, **columns), "corpus": name, **(options or {})}


def labels(corpus):
    return {name: " ".join(own) for name, own in corpus.table.groupby("corpus")["label"]}


VOTES = {"r1": "Happy sad sad", "r2": "excited sad sad", "r3": "sad sad Happy"}
VOTED = member("a", {"raters": list(VOTES)}, **VOTES)
ACTED = member("b", label="happiness sadness")


def test_votes_are_merged_before_they_are_counted():
    mapping = {"excited": "Happy"}
    assert labels(load_corpus([VOTED, ACTED], mapping=mapping))["a"] == "happiness sadness sadness"
    one_table = pd.concat([rows(name, **VOTES).assign(corpus=name) for name in "ab"])
    corpus = load_corpus(one_table, raters=list(VOTES), mapping=mapping, min_agreement=0.6)
    assert labels(corpus) == dict.fromkeys("ab", "Happy sad sad")


def test_options_about_votes_go_to_the_corpora_that_have_some():
    corpus = load_corpus([VOTED, ACTED], soft_labels=True, ties=["happy"])
    assert corpus.table["share_sadness"].tolist() == pytest.approx([1 / 2, 1, 2 / 3, 0, 1])
    with pytest.raises(UserError, match="need several raters"):
        load_corpus([ACTED, member("c", label="happy sad")], soft_labels=True)


def test_published_labels_are_not_voted_on_again_beside_another_corpus():
    votes = pd.DataFrame({"item": list("1122"), "rater": list("pqpq"), "label": "sad"})
    table = rows("b", label="Happy sad", item="1 2")
    published = prepare("b", Corpus("b", table, judgements=votes))
    corpus = load_corpus([VOTED | {"ties": ["Happy"]}, published], labels=["happy", "sad"])
    assert labels(corpus) == {"a": "Happy sad sad", "b": "Happy sad"}


def test_filters_know_the_joined_names():
    both = [member("a", label="Angry sad joy"), member("b", label="anger sadness happy")]
    corpus = load_corpus(both, where={"label": ["anger", "sadness"]})
    assert labels(corpus) == dict.fromkeys("ab", "anger sadness")
    corpus = load_corpus(both, without={"speaker": "a:A"})
    assert list(labels(corpus)) == ["b"]
    assert "No row is left of a." in " ".join(corpus.notes)


def test_a_corpus_that_is_filtered_out_need_not_have_the_classes():
    both = [ACTED, member("c", label="x y")]
    assert list(labels(load_corpus(both, labels=["x", "y"], without={"corpus": "b"}))) == ["c"]
    with pytest.raises(UserError, match="leave no row of b"):
        load_corpus(both, labels=["x", "y"], unshared_classes=True)


def test_no_option_is_ignored_on_a_loaded_corpus():
    loaded = load_corpus(rows("a", label="x y z", arousal="1 2 3"))
    assert load_corpus(loaded, labels=["x", "y"]).table["label"].tolist() == ["x", "y"]
    with pytest.raises(UserError, match="already loaded"):
        load_corpus(loaded, targets="arousal")


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        (ACTED, {}, r"same targets \(a: arousal; b: none\)"),
        (ACTED, {"targets": "arousal"}, "^b: .*arousal"),
        (
            member("b", arousal="0 2 5"),
            {"targets": "arousal", "scale": [1, 5]},
            "^b: 0 .* off the scale",
        ),
        (ACTED, {"separate_speakers": "no"}, "true or false"),
    ],
)
def test_what_does_not_fit_is_refused_by_name(other, options, message):
    rated = member("a", {"targets": "arousal"}, arousal="1 3 5")
    with pytest.raises(UserError, match=message):
        load_corpus([rated, other], **options)


def test_a_corpus_without_the_column_is_not_filtered_away():
    both = [member("a", label="x y", site="in out"), member("b", label="x y")]
    with pytest.raises(UserError, match="no site in b"):
        load_corpus(both, where={"site": "in"})
    corpus = load_corpus(both, without={"site": "in"}, unshared_classes=True, mapping={})
    assert labels(corpus)["b"] == "x y"


@pytest.mark.parametrize("codes", ["a f", "0 1", "E1 E2", "LABEL_0 LABEL_1"])
def test_codes_join_only_through_a_stated_mapping(codes):
    first, second = codes.split()
    with pytest.raises(UserError, match="class codes"):
        load_corpus([member("x", label=codes), member("y", label=codes)])
    assert labels(load_corpus([member(n, label=codes) for n in "xy"], mapping={}))["y"] == codes
    x = member("x", {"mapping": {first: "anger", second: "fear"}}, label=codes)
    y = member("y", {"mapping": {first: "fear", second: "anger"}}, label=codes)
    assert labels(load_corpus([x, y])) == {"x": "anger fear", "y": "fear anger"}


def test_codes_beside_a_corpus_column_need_a_mapping_too():
    table = pd.concat([rows(name, label="a f").assign(corpus=name) for name in "xy"])
    with pytest.raises(UserError, match="class codes a, f"):
        load_corpus(table)
    assert labels(load_corpus(table, mapping={}))["y"] == "a f"


def test_a_shared_scale_reaches_the_corpora_within_a_manifest():
    parts = [rows("u", a="1 5").assign(corpus="u"), rows("v", a="0 99").assign(corpus="v")]
    members = [{"path": pd.concat(parts), "corpus": "both"}, member("w", a="1 4")]
    corpus = load_corpus(members, targets="a", scale={"both": [1, 5], "v": [0, 99], "w": [1, 7]})
    assert corpus.table["a"].tolist() == [1, 5, 1, 5, 1, 3]
    with pytest.raises(UserError, match="Unknown target or corpus"):
        load_corpus(members, targets="a", scale={"a": [0, 99], "typo": [1, 5]})


def test_each_dataset_is_read_once(monkeypatch):
    reads, read = [], manifest.read
    monkeypatch.setattr(manifest, "read", lambda *a, **k: reads.append(a) or read(*a, **k))
    load_corpus([VOTED, ACTED], soft_labels=True, ties=["happy"])
    load_corpus(rows("a", label="joy sad").assign(corpus="a"), labels=["joy", "sad"])
    assert len(reads) == 3


def test_neutrality_is_neutral():
    corpus = load_corpus([member("a", label="neutral sad"), member("b", label="neutrality sad")])
    assert labels(corpus) == dict.fromkeys("ab", "neutral sad")


def test_a_model_does_not_read_another_corpus_s_codes_as_its_own():
    corpus = load_corpus(rows("german", label="a f w"))
    with pytest.raises(UserError, match=r"codes that the model lacks \(w\)"):
        align_class_names(SimpleNamespace(classes=["a", "f", "h"]), corpus)
    matched = align_class_names(SimpleNamespace(classes=["a", "f", "w"]), corpus)
    assert "the same as in training: a, f, w" in matched.notes[-1]
