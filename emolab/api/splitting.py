"""`folds`: the training and test rows of a protocol, for use in another tool."""

from typing import Any

import numpy as np
import pandas as pd

from emolab._runtime.interrupts import interruptible
from emolab._runtime.parallel import Workers
from emolab.api.extracting import extract
from emolab.corpora.corpus import Corpus
from emolab.errors import UserError
from emolab.evaluation.choices import default_protocol, make_protocol
from emolab.evaluation.loop import make_folds

ROLES = ("", "train", "test")


@interruptible()
def folds(
    corpus: Corpus,
    *,
    protocol: Any = None,
    seed: int = 0,
    skip_bad_files: bool = False,
    jobs: int | Workers | None = None,
) -> pd.DataFrame:
    """List the rows that each fold of `evaluate` trains and tests on.

    No features are extracted. The audio is read once, because a fold does not train on duplicates
    of its test rows.

    Parameters
    ----------
    corpus : Corpus
        From `load_corpus`.
    protocol : str, dict or splitter, optional
        As for `evaluate`.
    seed : int
        The random seed of the protocol.
    skip_bad_files : bool
        Leave out unusable files. Otherwise one `UserError` lists them all.
    jobs : int, optional
        Processes; all cores by default.

    Returns
    -------
    DataFrame
        A row per utterance, and a column `fold_<name>` per fold. It holds "train", "test", or ""
        if the fold does not use the row. `attrs["notes"]` has the notes on the corpus.

    Examples
    --------
    >>> table = emolab.folds(emolab.load_corpus("demo"), jobs=1)
    >>> int((table["fold_f1"] == "train").sum())
    100
    """
    if not isinstance(corpus, Corpus):
        raise UserError("folds takes a corpus, as in folds(emolab.load_corpus(...)).")
    splitter = make_protocol(default_protocol(corpus.table) if protocol is None else protocol, seed)
    splitter.split(corpus.table)  # refuse an impossible protocol before any audio is read
    data = extract(
        corpus, [], skip_bad_files=skip_bad_files, bandwidth=None, allow_confounds=True, jobs=jobs
    )
    roles = {}
    for fold in make_folds(data, splitter):
        codes = np.zeros(len(data.table), dtype=np.int8)
        codes[fold.train], codes[fold.test] = 1, 2
        roles[f"fold_{fold.name}"] = pd.Categorical.from_codes(codes, ROLES)
    names = ["file", "start", "end", "channel", "corpus", "speaker", "label", *corpus.targets]
    items = data.table.filter([*names, "transcript"])
    items = items.loc[:, (items.notna() & (items != "")).any()]
    table = pd.concat([items, pd.DataFrame(roles)], axis=1)
    table.attrs["notes"] = list(data.corpus.notes)
    return table
