from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from emolab.corpora.labelling import assign_labels
from emolab.errors import UserError
from tests.corpora.trees import load, rows, told
from tests.tables import prepare

RATERS = ["r1", "r2", "r3", "r4", "r5"]
CLASSES = ["anger", "excitement", "happiness", "other"]


def voted(*panels, **options):
    """Each panel is an utterance's votes, such as "a a b"."""
    table = pd.DataFrame([panel.split(" ") for panel in panels]).add_prefix("r")
    files = [f"/{n}.wav" for n in table.index]
    return prepare("mine", table.assign(file=files), raters=list(table), **options)


@pytest.fixture(scope="module")
def study():
    """A row per rating, in no order."""
    rng = np.random.default_rng(0)
    pairs = pd.MultiIndex.from_product([range(10, 70), RATERS], names=["n", "rater"])
    table = pairs.to_frame(index=False).sample(frac=0.8, random_state=0)
    return table.assign(
        file=[f"/{n}.wav" for n in table["n"]],
        speaker=[f"s{n % 4}" for n in table["n"]],
        label=rng.choice(CLASSES, len(table)),
        arousal=rng.integers(1, 6, len(table)),
    ).drop(columns="n")


def shaped(study, shape):
    utterances = ["file", "speaker"]
    if shape == "rows":
        return study, {}
    if shape == "columns":
        wide = study.pivot(index=utterances, columns="rater")
        wide.columns = [f"{rater}_{name}" for name, rater in wide.columns]
        return wide.reset_index(), {"raters": [f"{rater}_label" for rater in RATERS]}
    counts = study.groupby(utterances)["label"].value_counts(normalize=shape != "counts").unstack()
    if shape == "percent":
        counts = (60 * counts).round().div(0.6).astype(str) + "%"
    return counts.reset_index(), {"votes": CLASSES}


@pytest.mark.parametrize("shape", ["rows", "columns", "counts", "shares", "percent"])
def test_every_shape_gives_the_vote_counted_by_hand(study, shape, tmp_path):
    expected = []
    for file, labels in study.groupby("file")["label"]:
        votes = Counter(labels.replace("excitement", "happiness"))
        (winner, most), (_, second), *_ = [*votes.most_common(), ("", 0)]
        if most > second and most / len(labels) >= 0.55 and winner != "other":
            share = votes["anger"] / (votes["anger"] + votes["happiness"])
            expected.append((file, winner, pytest.approx(share), pytest.approx(1 - share)))
    table, options = shaped(study, shape)
    table.to_csv(tmp_path / "my.csv", index=False)
    mapping = {"excitement": "happiness", "other": None}
    options |= {"mapping": mapping, "min_agreement": 0.55, "soft_labels": True}
    corpus = load("manifest", tmp_path / "my.csv", **options)
    assert rows(corpus, "file", "label", "share_anger", "share_happiness") == expected
    assert "whose votes are tied" in told(corpus)
    assert "under 55% of the votes agree" in told(corpus)
    if shape in ("shares", "percent"):
        assert corpus.judgements is None
    else:
        assert len(corpus.judgements) == len(study)
        assert not corpus.judgements.duplicated(["item", "rater"]).any()
    pd.testing.assert_frame_equal(assign_labels(corpus).table, corpus.table)


@pytest.mark.parametrize("shape", ["rows", "columns"])
def test_ratings_are_averaged_and_kept_singly(study, shape, tmp_path):
    table, options = shaped(study, shape)
    table.to_csv(tmp_path / "my.csv", index=False)
    columns = [name for name in table if "arousal" in name]
    corpus = load("manifest", tmp_path / "my.csv", targets={"arousal": columns}, **options)
    np.testing.assert_allclose(corpus.table["arousal"], study.groupby("file")["arousal"].mean())
    single = corpus.judgements.merge(corpus.table[["item", "file", "speaker"]])[list(study)]
    assert set(single.itertuples(index=False)) == set(study.itertuples(index=False))


def test_the_order_of_rows_does_not_matter(study):
    one, other = (prepare("mine", table) for table in (study, study[::-1]))
    pd.testing.assert_frame_equal(one.table, other.table)
    pd.testing.assert_frame_equal(one.judgements, other.judgements)


def test_ties_go_to_the_classes_named():
    corpus = voted("a b c", "b c ", "c d ", "a d d", ties=["a", "b"])
    assert rows(corpus, "file", "label") == [("/0.wav", "a"), ("/1.wav", "b"), ("/3.wav", "d")]
    assert "Left out 1 of 4 row(s) whose votes are tied: /2.wav" in told(corpus)


def test_two_of_three_meet_a_rounded_minimum():
    assert len(voted("a a b", "b b b", min_agreement=0.67).table) == 2
    assert len(voted("a a b", "b b b", min_agreement=1).table) == 1


def test_a_class_that_is_left_out_still_competes():
    corpus = voted("c c a", "a a c", "b b a", labels=["a", "b"], mapping={"b": "c"})
    assert rows(corpus, "file", "label") == [("/1.wav", "a"), ("/2.wav", "c")]


def test_a_ready_mapping_merges_votes_and_overlooks_outvoted_strangers():
    corpus = voted("angry sad joy", "joy happy dunno", mapping="valence")
    assert corpus.table["label"].tolist() == ["negative", "positive"]


def test_classes_can_be_merged_again_later():
    corpus = voted("a a a b b c c", "a a a a b c c", soft_labels=True)
    merged = assign_labels(corpus, mapping={"c": "b"})
    assert rows(merged, "label", "share_a") == [("b", 3 / 7), ("a", 4 / 7)]
    assert set(merged.judgements["label"]) == {"a", "b"}


def test_rows_without_votes_can_join_voted_ones():
    corpus = voted("a b c", "c c b", ties="a", min_agreement=0.3, soft_labels=True)
    plain = pd.DataFrame({"file": ["/9.wav"], "label": "d"})
    joined = replace(corpus, table=pd.concat([corpus.table, plain], ignore_index=True))
    joined = assign_labels(joined, mapping={"a": "z"})
    assert rows(joined, "label", "share_c", "share_d", "share_z") == [
        ("z", 0.5, 0, 0.5),
        ("c", 1, 0, 0),
        ("d", 0, 1, 0),
    ]


def test_spellings_are_one_vote_and_placeholders_none():
    corpus = voted("Anger anger\u00a0 sad", "NA NA None", "1 1.0 2", "? skip sad", missing="skip")
    assert corpus.table["label"].tolist() == ["anger", "None", "1", "sad"]
    assert "Took as no vote: ?, NA" in told(corpus)


def test_synonyms_are_counted_apart_only_where_that_is_said():
    assert "dataset.mapping=common" in told(voted("angry anger sad", "sad sad sad"))
    assert voted("angry anger sad", mapping="common").table["label"].tolist() == ["anger"]


def test_segments_of_one_file_are_rated_apart():
    table = pd.DataFrame(
        [
            ("0", "s", "p", "x", 1),
            ("0,0", "", "q", "x", 2),
            ("5", "t", "p", "y", 1),
            ("5", "t", "P", "y", 3),
            ("0:05", "T", "q", "y", 5),
        ],
        columns=["start", "speaker", "rater", "label", "a"],
    ).assign(file="/a.wav", item="mine")
    corpus = prepare("mine", table, targets="a")
    assert rows(corpus, "start", "speaker", "label", "a", "item_original") == [
        (0, "s", "x", 1.5, "mine"),
        (5, "t", "y", 4, "mine"),
    ]
    assert "again 1 time(s); the last counts" in told(corpus)
    assert "label" not in corpus.judgements  # the same on all rows: acted, not voted


def test_one_rater_for_each_row_is_an_ordinary_manifest():
    table = pd.DataFrame({"file": ["/a", "/b"], "rater": ["p", "q"], "label": ["NA", "y"]})
    corpus = prepare("mine", table)
    assert rows(corpus, "label", "rater") == [("NA", "p"), ("y", "q")]
    assert corpus.judgements is None


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"rater": ["p", ""], "label": "x"}, {}, "rater is blank at row 2"),
        ({"rater": list("pq"), "label": "x", "speaker": list("st")}, {}, "speaker at row 2"),
        ({"rater": list("pq"), "label": list("xy")}, {}, "No row .* tied"),
        ({"p": ["x", "#REF!"], "q": "x"}, {"raters": ["q", "p"]}, "row 2 .* formula"),
        ({"p": [1.5, 2], "q": [3, 4]}, {"raters": ["p", "q"]}, r"targets=\{rating:\[p,q\]\}"),
        ({"annotator": list("pq")}, {"raters": "annotator"}, "columns.rater=annotator"),
        ({"rater": list("pq"), "mood": "x"}, {"raters": "mood"}, "a row per rating"),
        ({"p": "", "q": ""}, {"raters": ["p", "q"]}, "no row with a label"),
        ({"p": "x"}, {"raters": "p", "min_agreement": 60}, "such as 0.6"),
        ({"p": "x"}, {"raters": "p", "ties": "first"}, "Unknown class in dataset.ties"),
        ({"A": [1, -1], "B": 2}, {"votes": ["A", "B"]}, "-1 votes at row 2"),
        ({"A": [1, "two"], "B": 2}, {"votes": ["A", "B"]}, "'two' in column A"),
        ({"A": 1, "B": 2}, {"votes": ["A", "B"], "raters": ["p"]}, "not both"),
    ],
)
def test_faults_name_their_cause(columns, options, cause):
    with pytest.raises(UserError, match=cause):
        prepare("mine", pd.DataFrame({"file": ["/a.wav"] * 2} | columns), **options)
