"""A sweep's runs are handed to a Hydra launcher, such as joblib or submitit."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from emolab.app.config.composition import hydra_context
from emolab.errors import UserError

Result = TypeVar("Result")
EXTRAS = "The launchers are extras: in emolab's folder, run pip install '.[joblib]' or '.[slurm]'"


def uses_launcher(overrides: list[str]) -> bool:
    with hydra_context():
        return "BasicLauncher" not in _launcher_config(overrides).hydra.launcher._target_


def _launcher_config(overrides: list[str]) -> DictConfig:
    """Hydra's own config, from the overrides that start with `hydra`. Needs `hydra_context`."""
    quiet = ["hydra.output_subdir=null", "hydra/job_logging=none", "hydra.job.name=emolab"]
    loader = GlobalHydra.instance().config_loader()
    try:
        return loader.load_configuration(None, [*quiet, *overrides], RunMode.MULTIRUN)
    except (HydraException, OmegaConfBaseException) as error:
        reason = str(error).partition("\nConfig search path")[0].strip()
        raise UserError(f"{reason}\n{EXTRAS}") from error


def launch(overrides: list[str], job: Callable[[int], Result], count: int) -> list[Result]:
    """`job(position)` for each position. Only the position goes through Hydra."""
    with hydra_context():
        config = _launcher_config(overrides)
        launcher = Plugins.instance().instantiate_launcher(
            hydra_context=HydraContext(GlobalHydra.instance().config_loader(), Callbacks(config)),
            task_function=functools.partial(_task, job),
            config=config,
        )
        returns = launcher.launch([[f"+position={n}"] for n in range(count)], initial_job_idx=0)
    return [returned.return_value for returned in returns]


def _task(job: Callable[[int], Any], config: DictConfig) -> Any:
    return job(config.position)
