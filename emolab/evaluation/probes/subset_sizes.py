"""The score on the test rows with each of the selector's smaller subsets."""

import numpy as np
import pandas as pd

from emolab.blocks import Blocks
from emolab.evaluation.dataset import Part
from emolab.evaluation.recipe import RecipeFit
from emolab.evaluation.result import Evaluation
from emolab.evaluation.steps import Steps, fit_steps, transform
from emolab.learn.tags import abilities
from emolab.progress import tracked


class SubsetSizes:
    def __call__(self, fitted: RecipeFit, train: Part, test: Part) -> dict[int, pd.DataFrame]:
        predictors: dict[int, dict] = {}
        for target, steps in fitted.pipelines.items():
            selector = dict(steps).get("selector")
            if not abilities(selector).ranks_subsets:
                return {}
            before = steps[: list(dict(steps)).index("selector")]
            *smaller, whole = dict(steps)["selector"].subsets_
            subsets = [subset for subset in smaller if on_curve(len(subset))]
            # Of a large table, only these columns are computed and held.
            used = np.unique(np.concatenate([whole, *subsets]))
            X = _columns(fitted.blocks(test), before, used)
            rows = fitted.inputs[target]["selector"].columns(used).in_memory()
            predictors.setdefault(len(whole), {})[target] = (
                steps[-1][1],
                X[:, used.searchsorted(whole)],
            )
            for subset in tracked([used.searchsorted(own) for own in subsets]):
                later = [s for s in fitted.recipe.steps() if s[0] in ("balancing", "classifier")]
                [(_, last)], _ = fit_steps(later, rows.columns(subset))
                predictors.setdefault(len(subset), {})[target] = (last, X[:, subset])
        complete = (size for size, own in predictors.items() if len(own) == len(fitted.pipelines))
        return {size: fitted.task.outputs(predictors[size]) for size in complete}

    def tables(self, found: list[dict], evaluation: Evaluation) -> dict[str, pd.DataFrame]:
        sizes = pd.Index(sorted(set.intersection(*map(set, found))), name="features")
        scores = [evaluation.with_outputs([own[size] for own in found]).score for size in sizes]
        return {"curve": pd.DataFrame({evaluation.task.primary: scores}, sizes)} if scores else {}


def _columns(X: Blocks, steps: Steps, chosen: np.ndarray) -> np.ndarray:
    parts = X.map(lambda block, _: transform(steps, block.astype(float, order="C"))[:, chosen])
    return np.concatenate(list(parts))


def on_curve(size: int) -> bool:
    """Each size costs a fit per fold, and the curve is flat where the sizes are thinned out."""
    return size <= 5 or size == 7 or size % (5 if size <= 50 else 25) == 0
