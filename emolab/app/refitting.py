"""A stored run's folds are fitted again from its config, to ask them what they rely on."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from emolab.api.altering import with_copies
from emolab.api.column_groups import column_groups
from emolab.api.explaining import refitted
from emolab.api.features import Features
from emolab.api.storage.saving import load_model
from emolab.api.testing import test
from emolab.app.config.composition import compose_config, hydra_context
from emolab.app.config.setup import Setup, corpus_of, features_of
from emolab.errors import UserError
from emolab.evaluation.loop import cross_validate
from emolab.evaluation.probes.importance import Importance
from emolab.evaluation.result import Evaluation
from emolab.parallel import Workers
from emolab.report import terminal
from emolab.report.stored_run import StoredRun


class CannotRefit(Exception):
    """Its text goes on a page that travels, so paths are left to its cause."""


def refit(run: StoredRun, run_id: str, groups: Sequence[str], jobs: int | None) -> Evaluation:
    """With the probe `Importance`. A saved model is not fitted, but loaded and tested again."""
    workers, is_test = Workers(jobs), "model" in run.params
    with _needing("config"), hydra_context():
        config = compose_config("test" if is_test else "run", [f"experiment={run_id}"])
    config["jobs"] = jobs
    if is_test:
        with _needing("model or data"):
            model, corpus = load_model(config["model"]), corpus_of(config)
            options = {key: config[key] for key in ("adaptation", "skip_bad_files")}
            tested = test(model, corpus, jobs=workers, **options)
        _check_data(run, tested.data)
        return refitted(tested, groups, workers)
    with _needing("data or code"):
        setup = Setup.of(config)
        features, design = features_of(setup.config, setup.corpus, quiet=True), setup.design
    _check_data(run, features)
    probe = Importance(column_groups(features, groups))
    with _needing("data or code"):
        data = with_copies(features, design.augmentation, {}, workers)
    terminal.remark(["Fitting the run's folds again. importance=false does without."], "")
    return cross_validate(
        design.learner(design.recipe), data, design.splitter, [probe], workers=setup.workers
    )


@contextmanager
def _needing(what: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise CannotRefit(f"the run's {what} cannot be loaded here.") from error


def _check_data(run: StoredRun, features: Features) -> None:
    # 0.1.0 took fingerprints otherwise. For its runs, equal predictions must vouch alone.
    comparable = run.tags.get("version.emolab") != "0.1.0"
    if comparable and run.tags["data_fingerprint"] != features.fingerprint:
        raise CannotRefit(
            "the audio, values or labels have changed since the run. The players have the files as "
            "they are now. Repeat the run, and explain the new one."
        )
