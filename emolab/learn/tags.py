"""The abilities and requirements of an estimator, declared in its scikit-learn tags."""

import dataclasses
from dataclasses import dataclass
from typing import Any, ClassVar

import sklearn.utils
from sklearn.base import BaseEstimator


@dataclass(frozen=True)
class Abilities:
    """What an estimator can do and needs. The defaults apply to one that declares nothing."""

    #: It cannot follow a discretizer, because it would collapse onto the repeated values.
    needs_continuous_input: bool = False
    #: It cannot be fitted to a continuous target.
    needs_classes: bool = False
    #: The estimator of `emolab.learn` that replaces it for a continuous target.
    for_ratings: str | None = None
    #: It fits its parameter `selector` itself, and `support_` marks the columns that it uses.
    takes_selector: bool = False
    #: `subsets_` holds its best subset of each size, from 1.
    ranks_subsets: bool = False
    #: `cut_points_` holds the bin edges of each feature.
    cuts_features: bool = False
    #: This sampler makes no synthetic rows, so no row mixes two speakers.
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
        """Report what was chosen in fitting, apart from the values of the parameters.

        Returns
        -------
        dict of str to float
            Named numbers, which a run logs.
        """
        return {}

    def remarks(self) -> list[str]:
        """Report what a reader of the scores should know about this fit.

        Returns
        -------
        list of str
            Sentences, which are added to the evaluation's notes.
        """
        return []

    def __sklearn_tags__(self) -> Tags:
        inherited = super().__sklearn_tags__()
        fields = {
            field.name: getattr(inherited, field.name) for field in dataclasses.fields(inherited)
        }
        return Tags(**fields, abilities=self.abilities)


def abilities(estimator: Any) -> Abilities:
    tags = sklearn.utils.get_tags(estimator) if isinstance(estimator, BaseEstimator) else None
    return tags.abilities if isinstance(tags, Tags) else Abilities()


def fitted_parameters(estimator: BaseEstimator) -> dict[str, float]:
    """The numeric values chosen for the parameters: by scikit-learn's convention, `x_` for `x`."""
    used = {name: vars(estimator).get(f"{name}_") for name in estimator.get_params(deep=False)}
    return {name: value for name, value in used.items() if isinstance(value, int | float)}


def findings(estimator: BaseEstimator) -> dict[str, float]:
    return fitted_parameters(estimator) | (
        estimator.findings() if isinstance(estimator, Declared) else {}
    )


def remarks(estimator: Any) -> list[str]:
    return estimator.remarks() if isinstance(estimator, Declared) else []
