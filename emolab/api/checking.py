"""`check`: inspect a corpus before training."""

from emolab._runtime.parallel import Workers
from emolab.corpora.corpus import Corpus
from emolab.diagnostics.checks import Check, check_audio, check_feature_table, check_text


def check(corpus: Corpus, *, jobs: int | Workers | None = None) -> Check:
    """Inspect a corpus before training. Unusable files are reported, and raise no error.

    Parameters
    ----------
    corpus : Corpus
        From `load_corpus`.
    jobs : int, optional
        The number of processes. The default uses all cores.

    Returns
    -------
    Check
        A summary of the corpus, its suspect files, and the confounds of its label and ratings.

    Examples
    --------
    >>> result = emolab.check(emolab.load_corpus("demo"), jobs=1)
    >>> result.usable, len(result.suspects)
    (True, 0)
    """
    if corpus.features is not None:
        return check_feature_table(corpus, corpus.features)
    return check_text(corpus) if corpus.text_only else check_audio(corpus, Workers.of(jobs))
