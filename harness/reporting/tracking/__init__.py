"""MLflow as a view of the results folder. It can be deleted and rebuilt, and never stops training."""

import os

# Set before MLflow is imported: by default it sends telemetry, fetches a model catalogue, and retries
# a dead server for minutes.
os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", DO_NOT_TRACK="true", MLFLOW_MODEL_CATALOG_URI="")
for _name, _value in {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "CRITICAL",  # We report a fault once; it would log a traceback at every try.
}.items():
    os.environ.setdefault(_name, _value)
