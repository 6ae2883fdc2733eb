"""Where MLflow keeps its runs, and the processes that we start for it: a driver's writer, and the UI.

Nothing here imports MLflow.
"""

import os
import re
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn
from urllib.parse import quote, unquote

from ...console import say
from ...errors import UserError
from ...files import python_path
from ...records.folder import SweepFolder

SQLITE, DATABASE_SERVERS = "sqlite:///", ("postgresql", "mysql", "mssql")
VARIABLE = "MLFLOW_TRACKING_URI"
DATABASE, ARTIFACTS, SERVER_LOG = "mlflow.db", "mlartifacts", ".mlflow-ui.log"

FINISH_SECONDS, ABORT_SECONDS = 900, 4

HOST = "127.0.0.1"


def tracking_uri(results: Path, given: str | None) -> str:
    """Return the store that the user has given, or else the one in MLflow's variable, or else the results folder's."""
    source, given = ("--tracking-uri", given) if given else (VARIABLE, os.environ.get(VARIABLE))
    if not given:
        return database_uri(results.resolve() / DATABASE)
    if given.startswith(SQLITE):
        return database_uri(Path(given.removeprefix(SQLITE)).resolve())
    if given.startswith(DATABASE_SERVERS):
        from sqlalchemy import create_engine, exc

        try:
            create_engine(given)  # It loads the database's driver, and connects to nothing yet.
        except (ImportError, ValueError, exc.ArgumentError) as error:
            raise UserError(f"{source} is {without_password(given)}, which cannot be used here: {error}.") from None
    elif not is_mlflow_server(given):
        raise UserError(
            f"{source} must be http(s)://HOST:PORT, sqlite:///PATH or a database such as postgresql://HOST/NAME, "
            f"not {without_password(given)}."
        )
    return given


def is_own_store(uri: str, results: Path) -> bool:
    """Whether it is the results folder's own database, which moves with that folder."""
    return database_path(uri) == results.resolve() / DATABASE


def is_mlflow_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def without_password(uri: str) -> str:
    return re.sub(r"(://[^:/]*:).*@", r"\1***@", uri)


def artifact_folder(uri: str, results: Path) -> Path | None:
    """A file's artifacts lie beside it, so that all who share it find them. A server of MLflow's keeps its own."""
    if database := database_path(uri):
        return database.with_name(ARTIFACTS if database.name == DATABASE else f"{database.stem}-{ARTIFACTS}")
    return None if is_mlflow_server(uri) else results.resolve() / ARTIFACTS


def database_uri(path: Path) -> str:
    """Quoted, since SQLAlchemy gives % and ? their meaning in a URL."""
    return SQLITE + quote(str(path))


def database_path(uri: str) -> Path | None:
    return Path(unquote(uri.removeprefix(SQLITE))) if uri.startswith(SQLITE) else None


@contextmanager
def mirrored(*folders: SweepFolder, uri: str, wait: bool = True) -> Iterator[None]:
    """The writer follows the folders until its input closes, which it also does if this process is killed.

    Without `wait` it makes its last pass on its own, and says nothing.
    """
    results, names = folders[0].path.parent, [folder.name for folder in folders]
    if not is_own_store(uri, results):
        say(f"MLflow's runs go to {without_password(uri)}.")
    writer = subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}.follower", str(results), *names],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=None if wait else subprocess.DEVNULL,
        # The address may hold a password, which a command line would show to every user.
        env=os.environ | {"PYTHONPATH": python_path(), VARIABLE: uri},
        start_new_session=True,  # A terminal's Ctrl-C is the driver's to handle.
    )
    interrupted = False
    try:
        yield
    except KeyboardInterrupt:
        interrupted = True
        raise
    finally:
        if wait or interrupted:
            _await(writer, interrupted)
        else:
            assert writer.stdin
            with suppress(BrokenPipeError), writer.stdin:
                writer.stdin.write(b"finish")
            threading.Thread(target=writer.wait, daemon=True).start()


def _await(writer: subprocess.Popen[bytes], interrupted: bool) -> None:
    try:
        with suppress(subprocess.TimeoutExpired):
            if interrupted:
                writer.communicate(b"", ABORT_SECONDS)
            else:
                say("Updating MLflow.")
                writer.communicate(b"finish", FINISH_SECONDS)
    finally:
        writer.kill()
        writer.wait()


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
    command += ["--artifacts-destination", str(artifact_folder(uri, results)), "--uvicorn-opts", "--log-level warning"]
    settings = {"MLFLOW_BACKEND_STORE_URI": uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    # MLflow's own pages make requests that fill its output with tracebacks, which would bury the links.
    with (results / SERVER_LOG).open("wb") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    os.execve(sys.executable, command, os.environ | settings)
