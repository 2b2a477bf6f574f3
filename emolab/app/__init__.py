"""The commands: the only code that imports Hydra, MLflow or Optuna."""
