"""The command line: configuration with Hydra, the commands, and logging to MLflow."""

import os

# These are set here because they must be set before any module imports MLflow.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.setdefault("MLFLOW_DISABLE_AGENT_HINT", "1")
os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
# Do not take a logged model's requirements from a uv project in the current folder.
os.environ.setdefault("MLFLOW_UV_AUTO_DETECT", "false")
# By default, MLflow retries an unreachable server for four minutes.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")
# Commands fork, so pyarrow's allocator and SciPy's FFT must not start background threads.
os.environ.setdefault("JE_ARROW_MALLOC_CONF", "background_thread:false")
os.environ.setdefault("DUCC0_NUM_THREADS", "1")
# No pooled connections, since a forked worker must not inherit one.
os.environ.setdefault("MLFLOW_SQLALCHEMYSTORE_POOLCLASS", "NullPool")
