"""Features become an evaluation."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from threadpoolctl import threadpool_limits

from emolab.api.choices import Choice, default_protocol, make_protocol, make_recipe
from emolab.api.features import Features
from emolab.corpora.corpus import Corpus
from emolab.errors import UserError
from emolab.evaluation.loop import cross_validate
from emolab.evaluation.memo import Memo
from emolab.evaluation.probes.choices import BinCounts, ChosenSettings, SelectedFeatures
from emolab.evaluation.probes.optimistic import Optimistic
from emolab.evaluation.probes.subset_sizes import SubsetSizes
from emolab.evaluation.protocols import Splitter
from emolab.evaluation.recipe import Recipe
from emolab.evaluation.result import Evaluation, Probe
from emolab.learn.tags import abilities
from emolab.parallel import Workers


@dataclass(frozen=True)
class Design:
    """An evaluation that has been checked against its corpus, and awaits the features."""

    recipe: Recipe
    splitter: Splitter
    optimistic: bool

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        *,
        protocol: str | Mapping[str, Any] | Splitter | None = None,
        seed: int = 0,
        optimistic: bool = False,
        **steps: Choice,
    ) -> Self:
        recipe = make_recipe(corpus, seed=seed, **steps)
        if optimistic and not abilities(dict(recipe.steps()).get("selector")).ranks_subsets:
            raise UserError("optimistic=true needs selector=sffs, and no cascade.")
        splitter = make_protocol(protocol or default_protocol(corpus.table), seed)
        return cls(recipe, splitter, optimistic)

    def run(
        self, data: Features, workers: Workers, memo: Memo | None = None, head_start: float = 0.0
    ) -> Evaluation:
        recipe = dataclasses.replace(self.recipe, memo=memo)
        probes: list[Probe] = [SubsetSizes(), SelectedFeatures(), BinCounts(), ChosenSettings()]
        if self.optimistic:
            with threadpool_limits(1):
                probes.append(Optimistic(recipe, data))
        return cross_validate(
            recipe, data, self.splitter, probes, workers=workers, head_start=head_start
        )


def evaluate(features: Features, *, jobs: int | Workers | None = None, **design: Any) -> Evaluation:
    """Cross-validate one pipeline, with every step fitted inside each training fold."""
    return Design.of(features.corpus, **design).run(features, Workers.of(jobs))
