"""The commands: the only code that imports Hydra, MLflow or Optuna."""

import os

# Set here, so that no module can import MLflow before they are.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.setdefault("MLFLOW_DISABLE_AGENT_HINT", "1")
os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
# A model's requirements are its own, not those of a project in the current folder.
os.environ.setdefault("MLFLOW_UV_AUTO_DETECT", "false")
# The default retries an absent server for four minutes.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")
# Commands fork, so pyarrow's spare allocator and SciPy's FFT are kept from starting idle threads.
os.environ.setdefault("JE_ARROW_MALLOC_CONF", "background_thread:false")
os.environ.setdefault("DUCC0_NUM_THREADS", "1")
# No pooled connections, since a forked worker must not inherit one.
os.environ.setdefault("MLFLOW_SQLALCHEMYSTORE_POOLCLASS", "NullPool")
