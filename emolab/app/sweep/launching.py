"""A sweep's runs are handed to a Hydra launcher, such as joblib or submitit."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from hydra._internal.callbacks import Callbacks
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from emolab.app.config.composition import hydra_context
from emolab.app.config.experiments import Experiment
from emolab.app.config.overrides import key_of
from emolab.errors import UserError

EXTRAS = "The launchers are extras: in emolab's folder, run pip install '.[joblib]' or '.[slurm]'"


def is_for_hydra(override: str) -> bool:
    return key_of(override).startswith("hydra")


@dataclass(frozen=True)
class Launcher:
    #: The experiment's `hydra` section, with its choice of launcher, as a config for Hydra.
    of_experiment: dict[str, Any]
    typed: list[str]

    @classmethod
    def named_in(cls, points: list[list[str]]) -> Self | None:
        """The launcher that the command line chooses, or else its experiments."""
        typed = list(filter(is_for_hydra, points[0]))
        settings = [{key_of(word): word.partition("=")[2] for word in point} for point in points]
        names = {own["experiment"] for own in settings if "experiment" in own}
        first, *others = [
            config
            for name in names
            if (config := _hydra_part(Experiment.read(name), settings[0].get("hydra/launcher")))
        ] or [{}]
        if any(other != first for other in others):
            raise UserError("These experiments differ in their launchers: run each by itself.")
        if not (first or typed):
            return None
        launcher = cls(first, typed)
        with hydra_context():
            is_local = "BasicLauncher" in launcher._config().hydra.launcher._target_
        if is_local and (unread := [key for key in map(key_of, typed) if key != "hydra/launcher"]):
            raise UserError(f"{unread[0]} has no effect without a launcher: set hydra/launcher.")
        return None if is_local else launcher

    def _config(self) -> DictConfig:
        """Hydra's own config. Needs `hydra_context`."""
        quiet = ["hydra.output_subdir=null", "hydra/job_logging=none", "hydra.job.name=emolab"]
        ConfigStore.instance().store("launching", self.of_experiment)
        loader = GlobalHydra.instance().config_loader()
        try:
            return loader.load_configuration("launching", [*quiet, *self.typed], RunMode.MULTIRUN)
        except (HydraException, OmegaConfBaseException) as error:
            reason = str(error).partition("\nConfig search path")[0].strip()
            raise UserError(f"{reason}\n{EXTRAS}") from error

    def launch[Result](self, job: Callable[[int], Result], count: int) -> list[Result]:
        """`job(position)` for each position. Only the position goes through Hydra."""
        with hydra_context():
            config, loader = self._config(), GlobalHydra.instance().config_loader()
            launcher = Plugins.instance().instantiate_launcher(
                hydra_context=HydraContext(loader, Callbacks(config)),
                task_function=functools.partial(_task, job),
                config=config,
            )
            returns = launcher.launch([[f"+position={n}"] for n in range(count)], initial_job_idx=0)
        return [returned.return_value for returned in returns]


def _hydra_part(experiment: Experiment, typed_launcher: str | None) -> dict[str, Any]:
    """Empty if it has no word on launching, or its settings are for another launcher."""
    section, own = experiment.overlay.get("hydra", {}), experiment.choices.get("launcher")
    settings = {key: section[key] for key in ("launcher", "sweep", "job") if key in section}
    if not (own or settings) or (own and typed_launcher not in (None, own)):
        return {}
    choice = [{"override hydra/launcher": own}] if own else []
    return {"defaults": ["_self_", *choice], "hydra": settings}


def _task(job: Callable[[int], Any], config: DictConfig) -> Any:
    return job(config.position)
