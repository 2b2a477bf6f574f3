"""What a recipe's steps chose in each fold."""

import numpy as np
import pandas as pd

from emolab.evaluation.dataset import Part
from emolab.evaluation.recipe import RecipeFit
from emolab.evaluation.result import Evaluation
from emolab.learn.tags import abilities, findings


class SelectedFeatures:
    def __call__(self, fitted: RecipeFit, train: Part, test: Part) -> set[str]:
        used: set[str] = set()
        for target, steps in fitted.pipelines.items() if fitted.recipe.selector else ():
            names, last = fitted.inputs[target]["classifier"].names, steps[-1][1]
            used.update(names[last.support_] if abilities(last).takes_selector else names)
        return used

    def tables(self, found: list[set[str]], evaluation: Evaluation) -> dict[str, pd.DataFrame]:
        chosen = pd.Series([name for own in found for name in own], dtype=str, name="feature")
        if chosen.empty:
            return {}
        counts = chosen.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        types = list(dict.fromkeys(map(feature_type, evaluation.data.values.columns)))
        per_type = (counts.groupby(feature_type).sum() / len(found)).reindex(types, fill_value=0.0)
        return {
            "selected_features": counts.to_frame("folds"),
            "selected_by_type": per_type.rename_axis("type").to_frame("selected"),
        }


class BinCounts:
    """The number of bins that discretization gave each feature."""

    def __call__(self, fitted: RecipeFit, train: Part, test: Part) -> np.ndarray | None:
        step = dict(next(iter(fitted.pipelines.values()))).get("discretization")
        if step is None or not abilities(step).cuts_features:
            return None
        return np.array([len(points) + 1 for points in step.cut_points_])

    def tables(self, found: list[np.ndarray], evaluation: Evaluation) -> dict[str, pd.DataFrame]:
        if found[0] is None:
            return {}
        folds = [f"fold {done.fold.name}" for done in evaluation.results]
        features = evaluation.data.values.columns.rename("feature")
        return {"intervals": pd.DataFrame(np.transpose(found), features, folds)}


class ChosenSettings:
    """What the last step chose from its training rows, such as `pooling` or `alpha`."""

    def __call__(self, fitted: RecipeFit, train: Part, test: Part) -> dict[str, float]:
        several = len(fitted.pipelines) > 1
        return {
            f"{name} for {target}" if several else name: value
            for target, steps in fitted.pipelines.items()
            for name, value in findings(steps[-1][1]).items()
        }

    def tables(self, found: list[dict], evaluation: Evaluation) -> dict[str, pd.DataFrame]:
        folds = pd.Index([done.fold.name for done in evaluation.results], name="fold")
        return {"chosen_settings": pd.DataFrame(found, folds)}


def feature_type(name: str) -> str:
    """`vogt.pitch` for `vogt.pitch.raw.mean`; `int` for `int.dissonance`."""
    return ".".join(name.split(".")[:-1][:2]) or "other"
