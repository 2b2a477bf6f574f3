"""What an estimator can do and needs, declared among its scikit-learn tags."""

import dataclasses
from dataclasses import dataclass
from typing import Any, ClassVar

import sklearn.utils
from sklearn.base import BaseEstimator


@dataclass(frozen=True)
class Abilities:
    """The defaults hold for any estimator that declares nothing."""

    #: On interval codes it would collapse onto repeated values.
    needs_continuous_input: bool = False
    #: It cannot be fitted to a continuous target.
    needs_classes: bool = False
    #: The estimator of `emolab.learn` that does its job for a continuous target.
    for_ratings: str | None = None
    #: It fits the parameter `selector` for itself, and `support_` marks the columns that it uses.
    takes_selector: bool = False
    #: `subsets_` holds its best subset of each size, from 1.
    ranks_subsets: bool = False
    #: `cut_points_` holds the bounds of each feature's bins.
    cuts_features: bool = False
    #: Each row that this sampler gives is one that it got, so speakers stay apart.
    only_copies_rows: bool = False
    #: Its `fit` takes `emolab.blocks.Blocks`, and then needs no copy of a large table in memory.
    takes_blocks: bool = False


@dataclass(slots=True)
class Tags(sklearn.utils.Tags):
    abilities: Abilities = dataclasses.field(default_factory=Abilities)


class Declared(BaseEstimator):
    """An estimator whose tags include `abilities`."""

    abilities: ClassVar[Abilities] = Abilities()

    def findings(self) -> dict[str, float]:
        """What it chose in fitting, beyond the values of its own parameters.

        Returns
        -------
        dict of str to float
            A run logs them.
        """
        return {}

    def remarks(self) -> list[str]:
        """What a reader of its scores should know about this fit.

        Returns
        -------
        list of str
            They join the evaluation's notes.
        """
        return []

    def __sklearn_tags__(self) -> Tags:
        usual = super().__sklearn_tags__()
        fields = {field.name: getattr(usual, field.name) for field in dataclasses.fields(usual)}
        return Tags(**fields, abilities=self.abilities)


def abilities(estimator: Any) -> Abilities:
    tags = sklearn.utils.get_tags(estimator) if isinstance(estimator, BaseEstimator) else None
    return tags.abilities if isinstance(tags, Tags) else Abilities()


def fitted_parameters(estimator: BaseEstimator) -> dict[str, float]:
    """By scikit-learn's convention, `x_` is the value used for the parameter `x`."""
    used = {name: vars(estimator).get(f"{name}_") for name in estimator.get_params(deep=False)}
    return {name: value for name, value in used.items() if isinstance(value, int | float)}


def findings(estimator: BaseEstimator) -> dict[str, float]:
    return fitted_parameters(estimator) | (
        estimator.findings() if isinstance(estimator, Declared) else {}
    )


def remarks(estimator: Any) -> list[str]:
    return estimator.remarks() if isinstance(estimator, Declared) else []
