"""Finding a Hugging Face model's files, and naming them so that the name always means the same vectors."""

import hashlib
import importlib.util
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..console import say
from ..errors import UserError
from ..files import digest
from ..readers.features import FIRST_READING

SETTINGS = ["*.json", "*.txt", "*.model"]
WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # Transformers loads the second with `weights_only`.
READING = "+2"  # It follows a revision, and says how we turn that model's outputs into vectors.


def require_extra(*packages: str) -> None:
    if missing := [package for package in packages if importlib.util.find_spec(package) is None]:
        raise UserError(
            f"This needs {' and '.join(missing)}, which is not installed. "
            "Run `pip install 'momentbench[encoders]'`, or `make setup` in a checkout."
        )


@dataclass(frozen=True)
class Snapshot:
    name: str  # Without a revision.
    revision: str  # The hub's commit, or a hash of a folder's files.
    folder: Path
    reading: str = READING

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def version(self) -> str:
        return self.revision + self.reading

    @property
    def is_from_hub(self) -> bool:
        return self.folder.name == self.revision and self.folder.parent.name == "snapshots"

    @property
    def address(self) -> str:
        """What finds this very version from any working directory."""
        return str(self) if self.is_from_hub else f"{self.folder.resolve()}@{self.version}"


def parts_of(asked: str) -> tuple[str, str, str]:
    """Split an encoder's address into its name, revision and reading. The last two may be empty."""
    name, _, version = asked.rpartition("@") if "@" in asked and not Path(asked).is_dir() else (asked, "", "")
    reading = next((own for own in (FIRST_READING, READING) if version.endswith(own)), "")
    return name, version.removesuffix(reading), reading


def with_first_reading(asked: str) -> str:
    """Unless it names a reading itself."""
    name, revision, reading = parts_of(asked)
    return f"{name}@{revision}{reading or FIRST_READING}"


def find_encoder(asked: str, beside: Path | None = None) -> Snapshot:
    """`asked` is NAME, NAME@REVISION or a folder. Only a model that is not on this machine is asked for on the hub."""
    require_extra("transformers")
    name, revision, reading = parts_of(asked)
    reading = reading or READING
    for folder in ([beside / name] if beside else []) + [Path(name).expanduser()]:
        if (folder / "config.json").is_file():
            found = Snapshot(name, _hash_of(folder, reading), folder, reading)
            if revision not in ("", found.revision):
                raise UserError(
                    f"The encoder in {folder} has changed: it is revision {found.revision}, not {revision}."
                )
            return found
    folder = _from_hub(name, revision or None, reading)
    return Snapshot(name, folder.name, folder, reading)


def _hash_of(folder: Path, reading: str) -> str:
    own = [*SETTINGS, *WEIGHTS]
    layers = ["1_Pooling/config.json"] if reading == FIRST_READING else [f"[0-9]_*/{pattern}" for pattern in own]
    hashes = {}
    for path in (path for pattern in (*own, *layers) for path in folder.glob(pattern)):
        with path.open("rb") as file:
            hashes[path.relative_to(folder).as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return digest(hashes)


def _from_hub(name: str, revision: str | None, reading: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import snapshot_download

    with suppress(OSError, ValueError):
        patterns = [*SETTINGS, WEIGHTS[0]]
        folder = Path(snapshot_download(name, revision=revision, allow_patterns=patterns, local_files_only=True))
        if _has_weights(folder, reading) and _has_settings(name, folder, reading):
            return folder
    say(f"Downloading {name} from Hugging Face.")
    for weights in WEIGHTS:
        patterns = [*SETTINGS, weights, *(f"*_Dense/{own}" for own in WEIGHTS)]
        try:
            folder = Path(snapshot_download(name, revision=revision, allow_patterns=patterns))
        except Exception as error:  # Its errors have no common class.
            raise UserError(
                f"{name} is not a model's folder, and could not be downloaded ({' '.join(str(error).split()):.200}). "
                "Check its name. Where there is no network, copy its folder here and give that."
            ) from None
        if not _has_settings(name, folder, reading):
            raise UserError(
                f"Hugging Face cannot be reached, and another program may have kept only a part of {name}: "
                f"it has no modules.json, which says how to pool. If it needs none, give its folder: {folder}"
            )
        if _has_weights(folder, reading):
            return folder
    raise UserError(f"{name} has no weights for PyTorch.")


def _has_settings(name: str, folder: Path, reading: str) -> bool:
    """`AutoModel.from_pretrained` leaves modules.json out of the cache, and a text model runs wrongly without it.

    The hub's library checks a snapshot against the list of its files, but only if it has that list.
    """
    from huggingface_hub import get_cached_repo_tree
    from huggingface_hub.errors import CachedRepoTreeNotFoundError

    if reading == FIRST_READING or (folder / "modules.json").exists() or (folder / "preprocessor_config.json").exists():
        return True
    try:
        return bool(get_cached_repo_tree(name, revision=folder.name))
    except CachedRepoTreeNotFoundError:
        return False


def _has_weights(folder: Path, reading: str) -> bool:
    parts = [folder, *([] if reading == FIRST_READING else folder.glob("*_Dense"))]
    return (folder / "config.json").is_file() and all(any(any(part.glob(own)) for own in WEIGHTS) for part in parts)
