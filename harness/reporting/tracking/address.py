"""Where MLflow keeps its runs."""

from pathlib import Path

from ...errors import UserError

SQLITE = "sqlite:///"


def tracking_uri(results: Path, given: str | None) -> str:
    if given is None:
        return f"{SQLITE}{results.resolve() / 'mlflow.db'}"
    if given.startswith(SQLITE):
        return f"{SQLITE}{Path(given.removeprefix(SQLITE)).resolve()}"
    if not given.startswith(("http://", "https://")):
        raise UserError(f"--tracking-uri must be http(s)://HOST:PORT or sqlite:///PATH, not {given}.")
    return given


def database_path(uri: str) -> Path | None:
    return Path(uri.removeprefix(SQLITE)) if uri.startswith(SQLITE) else None
