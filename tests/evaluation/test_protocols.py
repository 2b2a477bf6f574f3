import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emolab.errors import UserError
from emolab.evaluation import protocols
from emolab.tuning.folds import hold_out


def table(speakers, **columns):
    labels = [f"c{row % 2}" for row in range(len(speakers))]
    return pd.DataFrame({"speaker": list(speakers), "label": labels, "fold": "", **columns})


several_speakers = st.text("abcdefg", min_size=2, max_size=60).filter(lambda s: len(set(s)) > 1)


@pytest.mark.parametrize("protocol", [protocols.LeaveOneSpeakerOut(), protocols.GroupedFolds(3)])
@given(speakers=several_speakers)
def test_each_row_is_tested_once_and_never_with_its_speaker_in_training(protocol, speakers):
    rows = table(speakers)
    folds = protocol.split(rows)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(rows)))
    for fold in folds:
        assert set(rows["speaker"][fold.train]).isdisjoint(rows["speaker"][fold.test])
    assert protocols.speaker_independent(folds, rows["speaker"])


@given(speakers=several_speakers, seed=st.integers(0, 9))
def test_held_out_speakers_are_not_in_the_search(speakers, seed):
    rows = table(speakers)
    held = hold_out(protocols.LeaveOneSpeakerOut().split(rows), 0.3, seed)
    assert set(rows["speaker"][held.train]).isdisjoint(rows["speaker"][held.test])
    assert len(held.train) + len(held.test) == len(rows) > len(held.test)


def test_any_column_can_group():
    rows = table("abcdabcd", session=list("11221122"))
    folds = protocols.GroupedFolds(by="session").split(rows)
    assert [set(rows["session"][fold.test]) for fold in folds] == [{"1"}, {"2"}]
    with pytest.raises(UserError, match="Did you mean 'session'"):
        protocols.GroupedFolds(by="sesion").split(rows)


def test_random_folds_are_stratified_seeded_and_known_to_share_speakers():
    rows = table("ab" * 5 + "ba" * 5)
    folds, other = (protocols.RandomFolds(5, random_state=seed).split(rows) for seed in (0, 1))
    assert all(rows["label"][fold.test].value_counts().tolist() == [2, 2] for fold in folds)
    assert folds[0].test.tolist() != other[0].test.tolist()
    assert not protocols.speaker_independent(folds, rows["speaker"])


@pytest.mark.parametrize(
    ("roles", "train", "test"),
    [(["train", "dev", "test"], [0, 1], [2]), (["train", "dev", "train"], [0, 2], [1])],
)
def test_roles_give_one_split(roles, train, test):
    [fold] = protocols.OwnFolds().split(table("abc", fold=roles))
    assert (fold.train.tolist(), fold.test.tolist()) == (train, test)


@pytest.mark.parametrize("speakers", [["", ""], ["a", "a"]])
def test_no_speakers_never_means_a_silent_random_split(speakers):
    with pytest.raises(UserError, match=r"protocol=kfold.*overstate"):
        protocols.LeaveOneSpeakerOut().split(table(speakers))


def test_the_seed_and_each_repeat_deal_the_speakers_anew():
    rows = table("".join(name * (3 + size) for size, name in enumerate("abcdefghij")))

    def dealt(folds):
        return frozenset(frozenset(rows["speaker"][fold.test]) for fold in folds)

    seeds = [protocols.GroupedFolds(3, random_state=seed).split(rows) for seed in range(3)]
    repeated = protocols.GroupedFolds(3, repeats=3).split(rows)
    assert len({*map(dealt, seeds), dealt(repeated[3:6]), dealt(repeated[6:])}) == 5
    assert dealt(repeated[:3]) == dealt(seeds[0])


@pytest.mark.parametrize(
    ("train", "test", "trained", "tested"),
    [
        (None, "c", "ab", "c"),
        (["a", "b"], None, "ab", "c"),
        (["a", "c"], "c", "a", "c"),
        ("a", ["b", "c"], "a", "bc"),
    ],
)
def test_a_test_corpus_is_never_trained_on(train, test, trained, tested):
    rows = table("uvwxyz", corpus=list("aabbcc"))
    folds = protocols.CrossCorpus(train, test).split(rows)
    assert [set(rows["corpus"][fold.test]) for fold in folds] == [{name} for name in tested]
    assert all(set(rows["corpus"][fold.train]) == set(trained) for fold in folds)


@pytest.mark.parametrize("protocol", [protocols.LeaveOneSpeakerOut(), protocols.GroupedFolds(2)])
def test_an_unknown_speaker_is_on_neither_side(protocol):
    folds = protocol.split(table(["unknown #1", "a", "b", "unknown #2", "a"]))
    assert [sorted([*fold.train, *fold.test]) for fold in folds] == [[1, 2, 4]] * 2
