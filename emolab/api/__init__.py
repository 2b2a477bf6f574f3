"""The Python interface, which the commands use too. It needs neither Hydra nor MLflow."""
