"""Where MLflow keeps its runs."""

from pathlib import Path
from urllib.parse import quote, unquote

from ...errors import UserError

SQLITE = "sqlite:///"


def tracking_uri(results: Path, given: str | None) -> str:
    if given is None:
        return database_uri(results.resolve() / "mlflow.db")
    if given.startswith(SQLITE):
        return database_uri(Path(given.removeprefix(SQLITE)).resolve())
    if not given.startswith(("http://", "https://")):
        raise UserError(f"--tracking-uri must be http(s)://HOST:PORT or sqlite:///PATH, not {given}.")
    return given


def database_uri(path: Path) -> str:
    """Quoted, since SQLAlchemy gives % and ? their meaning in a URL."""
    return SQLITE + quote(str(path))


def database_path(uri: str) -> Path | None:
    return Path(unquote(uri.removeprefix(SQLITE))) if uri.startswith(SQLITE) else None
