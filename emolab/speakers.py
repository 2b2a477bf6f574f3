"""Recordings of unknown speakers. Each gets a placeholder name that starts with `UNKNOWN`."""

import numpy as np
import pandas as pd

UNKNOWN = "unknown #"


def identified(speakers: pd.Series) -> np.ndarray:
    """Return a mask of the rows whose speaker is known."""
    return ~speakers.str.contains(UNKNOWN, regex=False).to_numpy()
