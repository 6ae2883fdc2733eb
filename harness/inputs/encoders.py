"""Hugging Face models that turn sentences, pictures or both into vectors. No code of their own is ever run.

They need the optional packages of `momentbench[encoders]`.
"""

import functools
import hashlib
import importlib.util
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F

from momentbench.models.layers import masked_mean

from ..console import say
from ..errors import UserError
from ..files import digest, read_json
from ..readers.queries import MAX_WORDS

SETTINGS = ["*.json", "*.txt", "*.model"]
WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # Transformers loads the second with `weights_only`.

BATCH = 32


def require_extra(*packages: str) -> None:
    if missing := [package for package in packages if importlib.util.find_spec(package) is None]:
        raise UserError(
            f"Encoders need {' and '.join(missing)}, which is not installed. "
            "Run `pip install 'momentbench[encoders]'`, or `make setup` in a checkout."
        )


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


class Embedded(NamedTuple):
    tokens: np.ndarray  # (W, E)
    sentence: np.ndarray  # (S,), of unit length
    names: list[str]  # Of the tokens.


class Encoder:
    def __init__(self, snapshot: Snapshot, device: torch.device | None = None) -> None:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.snapshot = snapshot
        self.device = device or torch.device("cpu")
        model = self._load(transformers.AutoModel, "be loaded", dtype=torch.float32)
        self.model = (model.get_encoder() if model.config.is_encoder_decoder else model).to(self.device).eval()
        # Such as CLIP or SigLIP, whose sentences and pictures lie in one space.
        self.has_two_towers = hasattr(model, "get_text_features") and hasattr(model, "get_image_features")
        self.sees = self.has_two_towers or model.main_input_name == "pixel_values"
        self.reads = self.has_two_towers or model.main_input_name == "input_ids"

    def require(self, pictures: bool) -> None:
        if pictures and not self.sees:
            raise UserError(f"{self.snapshot.name} does not read pictures. Try google/siglip-base-patch16-224.")
        if not pictures and not self.reads:
            raise UserError(f"{self.snapshot.name} does not read text. Try sentence-transformers/all-MiniLM-L6-v2.")

    def _load(self, kind: Any, purpose: str, **options: Any) -> Any:
        try:
            return kind.from_pretrained(self.snapshot.folder, trust_remote_code=False, local_files_only=True, **options)
        except Exception as error:  # Each model and format has errors of its own.
            raise UserError(f"{self.snapshot.name} cannot {purpose}: {' '.join(str(error).split()):.300}") from None

    @functools.cached_property
    def tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        self.require(pictures=False)
        tokenizer = self._load(AutoTokenizer, "read text", padding_side="right")
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        return tokenizer

    @functools.cached_property
    def _processor(self) -> Any:
        from transformers import AutoImageProcessor

        self.require(pictures=True)
        return self._load(AutoImageProcessor, "read pictures", backend="pil")

    @functools.cached_property
    def most_tokens(self) -> int:
        """A longer sentence is cut to this."""
        positions = getattr(self.model.config.get_text_config(), "max_position_embeddings", MAX_WORDS)
        return min(self.tokenizer.model_max_length, positions, MAX_WORDS)

    def embed(self, sentences: Sequence[str]) -> Iterator[Embedded]:
        for first in range(0, len(sentences), BATCH):
            yield from self._embed_batch(list(sentences[first : first + BATCH]))

    def _embed_batch(self, sentences: list[str]) -> list[Embedded]:
        rows = self.tokenizer(sentences, truncation=True, max_length=self.most_tokens)["input_ids"]
        # SigLIP was trained on sentences padded to their full length, with no mask, and reads the last place.
        unmasked = self.model.config.model_type.startswith("siglip")
        ids = torch.full(
            (len(rows), self.most_tokens if unmasked else max(map(len, rows))), self.tokenizer.pad_token_id
        )
        for padded, row in zip(ids, rows):
            padded[: len(row)] = torch.tensor(row)
        mask = (torch.arange(ids.shape[1]) < torch.tensor([len(row) for row in rows])[:, None]).to(self.device)
        inputs = {"input_ids": ids.to(self.device)} | ({} if unmasked else {"attention_mask": mask.long()})
        with _inferring():
            output = self.model.get_text_features(**inputs) if self.has_two_towers else self.model(**inputs)
            pooled = output.pooler_output if self.has_two_towers else self._pooled(output.last_hidden_state, mask)
            tokens, vectors = output.last_hidden_state.cpu().numpy(), F.normalize(pooled, dim=1).cpu().numpy()
        return [
            Embedded(own[: len(row)], vector, self.tokenizer.convert_ids_to_tokens(row))
            for own, vector, row in zip(tokens, vectors, rows)
        ]

    def _pooled(self, tokens: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """The mean, unless it is a sentence-transformers model that asks for the first token."""
        pooling = self.snapshot.folder / "1_Pooling" / "config.json"
        if pooling.exists() and read_json(pooling).get("pooling_mode_cls_token"):
            return tokens[:, 0]
        return masked_mean(tokens, mask)

    def as_input(self, picture: np.ndarray) -> dict[str, torch.Tensor]:
        """An (H, W, 3) RGB picture at the model's size, as a batch of one."""
        return dict(self._processor(images=picture, input_data_format="channels_last", return_tensors="pt"))

    def look(self, pictures: Sequence[dict[str, torch.Tensor]]) -> np.ndarray:
        """(pictures, D) of unit length, from what `as_input` gives."""
        inputs = {key: torch.cat([picture[key] for picture in pictures]).to(self.device) for key in pictures[0]}
        with _inferring():
            output = self.model.get_image_features(**inputs) if self.has_two_towers else self.model(**inputs)
            if self.has_two_towers or output.last_hidden_state.ndim == 4:
                vectors = output.pooler_output.flatten(1)
            else:  # A ViT's pooler may be missing from its checkpoint, and then is random.
                vectors = output.last_hidden_state.mean(1)
            return F.normalize(vectors, dim=1).cpu().numpy()


@contextmanager
def _inferring() -> Iterator[None]:
    """Without TF32 in convolutions, so that a GPU's features are a CPU's up to rounding."""
    with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


@functools.lru_cache(maxsize=1)
def encoder_for(snapshot: Snapshot, device: torch.device | None = None) -> Encoder:
    """Kept for the next sentence."""
    return Encoder(snapshot, device)
