"""Submit the runs of a sweep to a Hydra launcher, such as joblib or submitit."""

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
    experiment_config: dict[str, Any]
    overrides: list[str]

    @classmethod
    def named_in(cls, points: list[list[str]]) -> Self | None:
        """The launcher named on the command line or in the experiments; None to run locally."""
        overrides = list(filter(is_for_hydra, points[0]))
        settings = [{key_of(word): word.partition("=")[2] for word in point} for point in points]
        names = {setting["experiment"] for setting in settings if "experiment" in setting}
        first, *others = [
            config
            for name in names
            if (
                config := _launcher_config(Experiment.read(name), settings[0].get("hydra/launcher"))
            )
        ] or [{}]
        if any(other != first for other in others):
            raise UserError("These experiments have different launchers: run them separately.")
        if not (first or overrides):
            return None
        launcher = cls(first, overrides)
        with hydra_context():
            is_local = "BasicLauncher" in launcher._config().hydra.launcher._target_
        if is_local and (
            unused := [key for key in map(key_of, overrides) if key != "hydra/launcher"]
        ):
            raise UserError(f"{unused[0]} has no effect without a launcher: set hydra/launcher.")
        return None if is_local else launcher

    def _config(self) -> DictConfig:
        """Load Hydra's own config. Call this inside `hydra_context`."""
        quiet = ["hydra.output_subdir=null", "hydra/job_logging=none", "hydra.job.name=emolab"]
        ConfigStore.instance().store("launching", self.experiment_config)
        loader = GlobalHydra.instance().config_loader()
        try:
            return loader.load_configuration(
                "launching", [*quiet, *self.overrides], RunMode.MULTIRUN
            )
        except (HydraException, OmegaConfBaseException) as error:
            reason = str(error).partition("\nConfig search path")[0].strip()
            raise UserError(f"{reason}\n{EXTRAS}") from error

    def launch[Result](self, job: Callable[[int], Result], count: int) -> list[Result]:
        """Run `job(position)` for each position. Only the position passes through Hydra."""
        with hydra_context():
            config, loader = self._config(), GlobalHydra.instance().config_loader()
            launcher = Plugins.instance().instantiate_launcher(
                hydra_context=HydraContext(loader, Callbacks(config)),
                task_function=functools.partial(_task, job),
                config=config,
            )
            returns = launcher.launch([[f"+position={n}"] for n in range(count)], initial_job_idx=0)
        return [returned.return_value for returned in returns]


def _launcher_config(experiment: Experiment, command_line_launcher: str | None) -> dict[str, Any]:
    """The experiment's launcher settings; empty if it has none or they are for another launcher."""
    section, launcher = experiment.overlay.get("hydra", {}), experiment.choices.get("launcher")
    settings = {key: section[key] for key in ("launcher", "sweep", "job") if key in section}
    if not (launcher or settings) or (launcher and command_line_launcher not in (None, launcher)):
        return {}
    choice = [{"override hydra/launcher": launcher}] if launcher else []
    return {"defaults": ["_self_", *choice], "hydra": settings}


def _task(job: Callable[[int], Any], config: DictConfig) -> Any:
    return job(config.position)
