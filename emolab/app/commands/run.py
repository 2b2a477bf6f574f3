"""The default command: one evaluation as an MLflow run, or a grid of them as a sweep."""

from emolab.app.arguments import Arguments
from emolab.app.config.composition import expand_grid, is_sweep
from emolab.app.sweep.launching import Launcher
from emolab.app.tracking.background import background_store


def main(arguments: Arguments) -> int:
    points = expand_grid(arguments)
    if is_sweep(arguments) or Launcher.named_in(points):
        from emolab.app.sweep.execution import sweep

        return sweep(points)
    with background_store() as store:
        from emolab.app.evaluation_run import run_single  # imported while the store opens

        run_single(points[0], store)
    return 0
