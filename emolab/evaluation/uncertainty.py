"""Standard errors that treat speakers, not utterances, as the independent observations.

Speakers are resampled by the jackknife, and its standard error is used with Student's t. A
percentile bootstrap cannot reach past the best and the worst speaker, so with the few speakers of
an emotion corpus it is far too narrow.
"""

import numpy as np
import pandas as pd
from scipy import special


def resampling_unit(predictions: pd.DataFrame) -> str:
    """Speakers; utterances only where there are not two speakers to resample."""
    return "speaker" if predictions["speaker"].nunique() > 1 else "utterance"


def jackknife_error(left_out: np.ndarray) -> tuple[float, float]:
    """The standard error, from a statistic without each unit, and the 97.5% point of t."""
    freedom = len(left_out) - 1
    return float(np.sqrt(freedom * left_out.var())), float(special.stdtrit(freedom, 0.975))
