"""Standard errors that treat speakers, not utterances, as the independent observations.

Speakers are resampled by the jackknife, and its standard error is used with Student's t. A
percentile bootstrap cannot reach past the best and the worst speaker, so its confidence intervals
are far too narrow with the few speakers of an emotion corpus.
"""

import numpy as np
import pandas as pd
from scipy import special


def resampling_unit(predictions: pd.DataFrame) -> str:
    """Return "speaker", or "utterance" if there are fewer than two speakers to resample."""
    return "speaker" if predictions["speaker"].nunique() > 1 else "utterance"


def jackknife_error(leave_one_out: np.ndarray) -> tuple[float, float]:
    """Return the standard error of a statistic, and the 97.5% quantile of Student's t.

    `leave_one_out` holds the statistic computed without each unit in turn.
    """
    dof = len(leave_one_out) - 1
    return float(np.sqrt(dof * leave_one_out.var())), float(special.stdtrit(dof, 0.975))
