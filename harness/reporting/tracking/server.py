"""MLflow's UI, on this machine only."""

import os
import socket
import sys
from pathlib import Path
from typing import NoReturn

from ...errors import UserError

HOST = "127.0.0.1"


def check_port(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise UserError(
            f"Cannot listen on {HOST}:{port} ({os.strerror(error.errno or 0)}). Choose another --port."
        ) from None


def serve(uri: str, results: Path, port: int) -> NoReturn:
    """Become the server, so that whatever stops this command stops it."""
    # With one worker and no job runner, it starts four times faster in a seventh of the memory.
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--host", HOST, "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", uri, "--artifacts-destination", str(results.resolve() / "mlartifacts")]
    command += ["--uvicorn-opts", "--log-level warning"]
    os.execve(sys.executable, command, os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"})
