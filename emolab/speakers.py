"""Speakers whom a corpus does not identify. Each such recording has a name of its own."""

import numpy as np
import pandas as pd

UNKNOWN = "unknown #"


def identified(speakers: pd.Series) -> np.ndarray:
    return ~speakers.str.contains(UNKNOWN, regex=False).to_numpy()
