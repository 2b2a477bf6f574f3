"""`learner=ensemble`: several systems, each with its own features and learner, combined."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, cast

import numpy as np
import pandas as pd

from emolab import catalog
from emolab._runtime.parallel import Workers, granted_workers
from emolab._runtime.progress import tracked
from emolab.catalog import Spec
from emolab.datasets.altered import with_groups
from emolab.datasets.features import Features, check_inputs, groups_for_inputs
from emolab.errors import UserError, unknown
from emolab.evaluation.choices import make_learner
from emolab.evaluation.dataset import CorpusLike, Dataset, Subset
from emolab.evaluation.learner import Learner, Predictor, Probe, checked_outputs
from emolab.evaluation.protocols import Fold, SpeakerSentenceFolds
from emolab.evaluation.result import Evaluation
from emolab.evaluation.sentence_leakage import find_sentence_leak
from emolab.evaluation.statistics.comparison import holm, paired_difference
from emolab.evaluation.tasks.task import Task
from emolab.features.group import FeatureGroup, column_names, reads_words
from emolab.features.selection import (
    GroupSettings,
    family,
    make_groups,
    restore_group,
    storable_settings,
)
from emolab.learn.folds import inner_folds
from emolab.learners.combination import Combination, combine_classes, combine_ratings
from emolab.learners.members import resolve_members

COMBINATIONS = ("mean", "stacker")


class Prepared(NamedTuple):
    """A dataset, and the same rows with each member's features."""

    dataset: Dataset
    by_member: list[Features]


@dataclass(frozen=True)
class EnsembleLearner(Learner):
    members: Sequence[Any]
    combination: str = "mean"
    folds: int = 3
    seed: int = 0
    equal_corpora: bool = True
    #: Set by `running`, as are the members' learners for that run.
    prepared: Prepared | None = dataclasses.field(default=None, repr=False)
    running_learners: Sequence[Learner] = dataclasses.field(default=(), repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "members", resolve_members(self.members))
        if self.combination not in COMBINATIONS:
            raise unknown("combination", self.combination, COMBINATIONS)
        if not (isinstance(self.folds, int) and self.folds >= 2):
            raise UserError("learner.folds must be a whole number from 2.")
        for member in self.members:
            catalog.allow_imports(member.get("import_from", ()))

    @functools.cached_property
    def _groups(self) -> list[list[FeatureGroup]]:
        groups = []
        for member, learner in zip(self.members, self._other_learners, strict=True):
            with _errors_of(member):
                named = make_groups(member["features"], member.get("group"))
            groups.append(groups_for_inputs(named, learner.reads) if learner else named)
        return groups

    @functools.cached_property
    def _other_learners(self) -> list[Learner | None]:
        """None for a pipeline, whose steps depend on the corpus's task."""
        choices = (catalog.learner_settings(member).get("learner") for member in self.members)
        return [
            choice
            if choice is None or isinstance(choice, Learner)
            else catalog.build(catalog.resolve("learner", choice))
            for choice in choices
        ]

    @property
    def feature_groups(self) -> list[FeatureGroup]:
        nested = (learner.feature_groups for learner in self._other_learners if learner)
        return [group for groups in (*self._groups, *nested) for group in groups]

    @property
    def reads(self) -> tuple[str, ...]:
        parts: list[Any] = [*self.feature_groups, *filter(None, self._other_learners)]
        return ("audio",) if any("audio" in part.reads for part in parts) else ("text",)

    @property
    def reads_words(self) -> bool:
        others = filter(None, self._other_learners)
        return reads_words(self.feature_groups) or any(other.reads_words for other in others)

    @property
    def forkable(self) -> bool:
        parts: list[Any] = [*self.feature_groups, *filter(None, self._other_learners)]
        return all(part.forkable for part in parts)

    def check(self, corpus: CorpusLike) -> None:
        members = zip(self.members, self._learners(corpus), self._groups, strict=True)
        for member, learner, groups in members:
            with _errors_of(member):
                check_inputs(learner.reads, cast(Any, corpus), groups)
                if any(learner.tags().values()):
                    raise UserError("A member must predict each utterance by itself.")

    def probes(self) -> list[Probe]:
        return [MemberScores()]

    def describe(self) -> dict[str, str]:
        return {"learner": f"ensemble ({self.combination})"} | {
            member["name"]: str({key: member[key] for key in member if key != "import_from"})
            for member in self.members
        }

    @contextlib.contextmanager
    def running(
        self, data: Dataset, workers: Workers, training_rows: Sequence[np.ndarray]
    ) -> Iterator[tuple[Learner, Workers]]:
        # For the time estimate: the inner folds and the final fit cost about `folds` full fits.
        fits, prepared = list(training_rows) * self.folds, self._prepare(data, workers)
        with contextlib.ExitStack() as stack:
            learners = []
            for learner, features in zip(
                self._learners(data.corpus), prepared.by_member, strict=True
            ):
                rows, width = features.values.shape
                workers = learner.limit_workers(workers, rows * (1 + len(features.copies)), width)
                ready, workers = stack.enter_context(learner.running(features, workers, fits))
                learners.append(ready)
            yield dataclasses.replace(self, prepared=prepared, running_learners=learners), workers

    def fit(self, train: Subset) -> EnsemblePredictor:
        prepared = self.prepared
        if not prepared or prepared.dataset is not train.dataset:
            prepared = self._prepare(train.dataset, granted_workers())
        task, truth = train.task, train.task.truth(train.table)
        folds = self._inner_folds(train)
        learners = self.running_learners or self._learners(train.dataset.corpus)
        held_out, fitted = np.empty((len(learners), *truth.shape)), []
        for number in tracked(range(len(learners))):
            spec, rows = self.members[number], prepared.by_member[number].subset(train.rows)
            with _errors_of(spec):
                for fold in tracked([*folds, None]):  # the last fit has all rows
                    predictor = learners[number].fit(rows.take(fold.train) if fold else rows)
                    if fold:
                        held_out[number, fold.test] = _values(predictor, rows.take(fold.test))
            fitted.append(
                Member(spec["name"], self._groups[number], spec.get("group", {}), predictor)
            )
        tested = np.concatenate([fold.test for fold in folds])
        held_out, truth = held_out[:, tested], truth[tested]
        stacks = self.combination == "stacker"
        if task.targets:
            combination = combine_ratings(held_out, truth, stacks=stacks)
        else:
            balanced = not task.metric.weighted
            combination = combine_classes(held_out, truth, stacks=stacks, balanced=balanced)
        return EnsemblePredictor(task, fitted, combination, prepared)

    def _inner_folds(self, train: Subset) -> list[Fold]:
        """Speaker folds. They also hold out sentences if a member could memorise a script."""
        truth = train.task.truth(train.table)
        strata = np.zeros(len(train), int) if train.task.targets else truth.argmax(axis=1)
        numbers = inner_folds(strata, train.inner_groups(), self.folds)
        masks = (numbers == number for number in np.unique(numbers))
        folds = [Fold("", np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks]
        in_dataset = [Fold("", train.rows[fold.train], train.rows[fold.test]) for fold in folds]
        if self.reads_words and find_sentence_leak(train.dataset.corpus, in_dataset):
            splitter = SpeakerSentenceFolds(self.folds, random_state=self.seed)
            with contextlib.suppress(UserError):  # too few sentences; this only costs accuracy
                return splitter.split(train.table.reset_index(drop=True))
        return folds

    def _learners(self, corpus: CorpusLike) -> list[Learner]:
        shared: dict[str, Any] = {
            "seed": self.seed,
            "corpus_weights": "equal" if self.equal_corpora else "size",
        }
        learners = []
        for member in self.members:
            with _errors_of(member):
                learners.append(make_learner(corpus, **shared, **catalog.learner_settings(member)))
        return learners

    def _prepare(self, data: Dataset, workers: Workers) -> Prepared:
        features = cast(Features, data)
        shared = [features.alterations[number] for number in range(len(features.copies))]
        by_member = []
        for member, groups in zip(self.members, self._groups, strict=True):
            copies = catalog.build_optional("augmentation", member.get("augmentation"), self.seed)
            by_member.append(with_groups(features, groups, copies or shared, workers))
        return Prepared(data, by_member)


class Member(NamedTuple):
    name: str
    groups: list[FeatureGroup]
    settings: GroupSettings
    predictor: Predictor


@dataclass(eq=False)
class EnsemblePredictor(Predictor):
    task: Task
    members: list[Member]
    combination: Combination
    prepared: Prepared | None = None
    #: The latest rows with their `member_values`, which the probe asks for again.
    latest: tuple[Subset, np.ndarray] | None = None

    def predict(self, rows: Subset) -> pd.DataFrame:
        return self.task.outputs(self.combination(self.member_values(rows)))

    def member_values(self, rows: Subset) -> np.ndarray:
        """Shape (members, rows, classes or ratings)."""
        if self.latest and self.latest[0] is rows:
            return self.latest[1]
        if self.prepared and self.prepared.dataset is rows.dataset:
            subsets = [data.subset(rows.rows) for data in self.prepared.by_member]
        else:
            numbers, positions = np.unique(rows.rows, return_inverse=True)
            data = cast(Features, rows.dataset)
            data = data.take(np.isin(np.arange(len(data.table)), numbers))
            is_new = self.prepared is None
            subsets = [
                with_groups(data, member.groups, (), granted_workers(), predicting=is_new).subset(
                    positions
                )
                for member in self.members
            ]
        predictors = (member.predictor for member in self.members)
        values = np.array(list(map(_values, predictors, subsets, strict=True)))
        if self.prepared:  # a saved model must keep no audio, and may serve several threads
            self.latest = rows, values
        return values

    @property
    def feature_groups(self) -> list[FeatureGroup]:
        nested = (member.groups + member.predictor.feature_groups for member in self.members)
        return [group for groups in nested for group in groups]

    @property
    def remarks(self) -> Sequence[str]:
        return [f"{m.name}: {remark}" for m in self.members for remark in m.predictor.remarks]

    def state(self) -> dict[str, Any]:
        members = [
            {
                "name": name,
                "groups": [group.definition() for group in groups],
                "width": len(column_names(groups)),
                "settings": storable_settings(
                    {family(group.name): settings.get(family(group.name), {}) for group in groups}
                ),
                "predictor": predictor.from_state(self.task, predictor.state()),
            }
            for name, groups, settings, predictor in self.members
        ]
        return {"members": members, "combination": dict(vars(self.combination))}

    @classmethod
    def from_state(cls, task: Task, state: Mapping[str, Any]) -> Self:
        members = []
        for stored in state["members"]:
            groups = [restore_group(group, stored["settings"]) for group in stored["groups"]]
            current = [group.definition() for group in groups]
            if current != stored["groups"] or len(column_names(groups)) != stored["width"]:
                raise UserError(
                    f"The member {stored['name']} was trained on other definitions of its features "
                    "than the installed ones, so its predictions would be wrong. Train it again."
                )
            members.append(Member(stored["name"], groups, stored["settings"], stored["predictor"]))
        return cls(task, members, Combination(**state["combination"]))


class MemberScores:
    """A probe: each member's score, and a paired test of the ensemble against it."""

    def __call__(self, predictor: Predictor, train: Subset, test: Subset) -> dict[str, np.ndarray]:
        ensemble = cast(EnsemblePredictor, predictor.unadapted)
        names = (member.name for member in ensemble.members)
        return dict(zip(names, ensemble.member_values(test), strict=True))

    def tables(self, by_fold: list[dict], ensemble: Evaluation) -> dict[str, pd.DataFrame]:
        task, rows = ensemble.task, {}
        for name in by_fold[0]:
            member = ensemble.with_outputs([task.outputs(fold[name]) for fold in by_fold])
            gain = paired_difference(ensemble.predictions, member.predictions, task)
            rows[name] = [
                member.score,
                *member.interval,
                gain.difference,
                gain.low,
                gain.high,
                gain.p,
            ]
        columns = [task.primary, "low", "high", "gain", "gain_low", "gain_high", "p"]
        table = pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("member")
        return {"members": table.assign(p=holm(table["p"].to_numpy()))}


def _values(predictor: Predictor, rows: Subset) -> np.ndarray:
    return checked_outputs(predictor, rows).select_dtypes("number").to_numpy()


@contextlib.contextmanager
def _errors_of(member: Spec) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"Member {member['name']}: {error}") from error
