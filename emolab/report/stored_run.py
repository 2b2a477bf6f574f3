"""A finished run, as reports see it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from emolab.evaluation.tasks.classes import confusion


@dataclass(frozen=True, eq=False)
class StoredRun:
    name: str
    params: Mapping[str, str]
    metrics: Mapping[str, float]
    tags: Mapping[str, str]
    #: Reads one of the run's CSV artifacts, with every cell as text.
    table: Callable[[str], pd.DataFrame]

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return self.table("predictions.csv")

    @property
    def confusion(self) -> pd.DataFrame:
        return confusion(self.predictions)

    @property
    def classes(self) -> list[str]:
        return sorted(set(self.predictions["label"]))

    def curve(self, column: str = "ua_recall") -> pd.Series:
        table = self.table("curve.csv")
        return pd.Series(table[column].astype(float).to_numpy(), table["features"].astype(int))

    @property
    def caveats(self) -> str:
        """Why this score is not a plain speaker-independent one on real speech."""
        flags = {
            "synthetic audio": self.tags.get("synthetic") == "true",
            "speaker-dependent": self.tags.get("speaker_independent") == "false",
            "tuned on these test items": self.tags.get("tuned_on_test") == "true",
            "speaker-normalised": self.tags.get("speaker_normalized") == "true",
        }
        return ", ".join(caveat for caveat, holds in flags.items() if holds)
