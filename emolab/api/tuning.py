"""`tune`: a nested hyperparameter search, scored on speakers that it never saw."""

from collections.abc import Mapping
from typing import Any

from emolab import catalog
from emolab._runtime.interrupts import interruptible
from emolab._runtime.parallel import Workers
from emolab.api.extracting import extract
from emolab.api.tuning_plan import TuningPlan
from emolab.catalog import STEPS
from emolab.corpora.corpus import Corpus
from emolab.datasets.features import Features
from emolab.evaluation.dataset import make_task
from emolab.tuning.result import Tuning
from emolab.tuning.space import Configuration, Params


@interruptible()
def tune(data: Corpus | Features, *, jobs: int | Workers | None = None, **settings: Any) -> Tuning:
    """Search the choices and their hyperparameters with nested cross-validation.

    Every speaker is tested with the winner of a search that never saw that speaker.

    Parameters
    ----------
    data : Corpus or Features
        With a corpus, the features are searched too.
    jobs : int, optional
        The number of processes; all cores by default.
    **settings
        `trials` (50), `search` (a name of conf/search, or a dict like those files), `holdout`,
        `search_folds`, and what `evaluate` takes. The search optimises `metric`. If you give
        `features` or a step, it is not searched.

    Returns
    -------
    Tuning

    Examples
    --------
    >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
    >>> search = {"classifier": {"gaussian": {"pooling": {"low": 0.5, "high": 1.0}}}}
    >>> tuning = emolab.tune(features, search=search, trials=2, selector="none", jobs=1)
    >>> tuning.winner["classifier"]["name"]
    'gaussian'
    """
    corpus = data.corpus if isinstance(data, Features) else data
    defaults = {step: catalog.default(step) for step in ("features", *STEPS)}
    explicit: Params = {key: settings.pop(key) for key in (*defaults, "learner") if key in settings}
    base: Configuration = (
        defaults | dict(make_task(corpus).default_steps) | explicit | {"group": {}}
    )
    in_use = catalog.learner_settings(base)
    settings |= {step: explicit[step] for step in STEPS if step in explicit and step not in in_use}
    base = {key: base[key] for key in ("features", *in_use, "group")}
    fixed = {*explicit, *(("features", "group") if isinstance(data, Features) else ())}
    for key, choice in in_use.items():
        if isinstance(choice, str | Mapping):
            options = {"name": choice} if isinstance(choice, str) else dict(choice)
            fixed |= {f"{key}.{setting}" for setting in options if key in explicit}
            base[key] = {**options, **catalog.resolve(key, choice)}
    if isinstance(data, Features):
        base |= {"features": "+".join(g.name for g in data.groups) or base["features"]}
        base |= {"group": dict(data.settings)}
    plan, workers = TuningPlan.of(corpus, base, fixed, **settings), Workers.of(jobs)
    features = data if isinstance(data, Features) else extract(data, base["features"], jobs=workers)
    return plan.run(features, workers)
