"""Finding an encoder's files: in a folder, in Hugging Face's cache, or else on the hub."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...console import say
from ...errors import UserError
from ...files import digest
from . import require_extra

SETTINGS = ["*.json", "*.txt", "*.model"]
WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # Transformers loads the second with `weights_only`.


@dataclass(frozen=True)
class Snapshot:
    name: str  # Without a revision.
    revision: str  # The hub's commit, or a hash of a folder's files.
    folder: Path

    def __str__(self) -> str:
        return f"{self.name}@{self.revision}"

    @property
    def is_from_hub(self) -> bool:
        return self.folder.name == self.revision and self.folder.parent.name == "snapshots"

    @property
    def address(self) -> str:
        """What finds this very revision from any working directory."""
        return str(self) if self.is_from_hub else f"{self.folder.resolve()}@{self.revision}"


def find_encoder(asked: str, beside: Path | None = None) -> Snapshot:
    """`asked` is NAME, NAME@REVISION or a folder. Only a model that is not on this machine is asked for on the hub."""
    require_extra("transformers")
    name, _, revision = asked.rpartition("@") if "@" in asked and not Path(asked).is_dir() else (asked, "", "")
    for folder in ([beside / name] if beside else []) + [Path(name).expanduser()]:
        if (folder / "config.json").is_file():
            found = Snapshot(name, _hash_of(folder), folder)
            if revision not in ("", found.revision):
                raise UserError(
                    f"The encoder in {folder} has changed: it is revision {found.revision}, not {revision}."
                )
            return found
    folder = _from_hub(name, revision or None)
    return Snapshot(name, folder.name, folder)


def _hash_of(folder: Path) -> str:
    hashes = {}
    for path in (path for pattern in (*SETTINGS, *WEIGHTS, "1_Pooling/config.json") for path in folder.glob(pattern)):
        with path.open("rb") as file:
            hashes[path.relative_to(folder).as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return digest(hashes)


def _from_hub(name: str, revision: str | None) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import snapshot_download

    with suppress(OSError, ValueError):
        patterns = [*SETTINGS, WEIGHTS[0]]
        folder = Path(snapshot_download(name, revision=revision, allow_patterns=patterns, local_files_only=True))
        if _has_weights(folder):
            return folder
    say(f"Downloading {name} from Hugging Face.")
    for weights in WEIGHTS:
        try:
            folder = Path(snapshot_download(name, revision=revision, allow_patterns=[*SETTINGS, weights]))
        except Exception as error:  # Its errors have no common class.
            raise UserError(
                f"{name} is not a model's folder, and could not be downloaded ({' '.join(str(error).split()):.200}). "
                "Check its name. Where there is no network, copy its folder here and give that."
            ) from None
        if _has_weights(folder):
            return folder
    raise UserError(f"{name} has no weights for PyTorch.")


def _has_weights(folder: Path) -> bool:
    return (folder / "config.json").is_file() and any(any(folder.glob(pattern)) for pattern in WEIGHTS)
