"""Hugging Face models that turn sentences, pictures or both into vectors. No code of their own is ever run.

They need the optional packages of `momentbench[encoders]`.
"""

import functools
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F

from momentbench.models.layers import masked_mean

from ..errors import UserError, first_few
from ..files import read_json
from ..readers.queries import MAX_WORDS
from .snapshots import READING, Snapshot, require_extra

BATCH = 32
MOST_FREE_FRAMES = 16  # Of a clip, for a model that takes any number.
CLIP_SETTINGS = ("size", "crop_size", "resample", "do_center_crop", "do_normalize", "image_mean", "image_std")
# The cards of these ask for prompts that their files do not have.
E5 = re.compile(r"intfloat/(multilingual-)?e5-(small|base|large)(-v2)?")
E5_PROMPTS = {"query": "query: ", "document": "passage: "}


class Embedded(NamedTuple):
    tokens: np.ndarray  # (W, E)
    sentence: np.ndarray  # (S,), of unit length
    names: list[str]  # Of the tokens.


class TextOutput(NamedTuple):
    ids: torch.Tensor  # (B, W)
    mask: torch.Tensor  # (B, W), true on real tokens
    tokens: torch.Tensor  # (B, W, E)
    pooled: torch.Tensor  # (B, S)


class Encoder:
    """One that Transformers runs: with its own processor, and by its own pooled output."""

    clip_frames = 1  # How many frames make one row.

    def __init__(self, snapshot: Snapshot, device: torch.device | None = None) -> None:
        self.snapshot, self.device = snapshot, device or torch.device("cpu")
        self.model = self._model().to(self.device).eval()
        # Such as CLIP or SigLIP, whose sentences and pictures lie in one space.
        has_pictures = hasattr(self.model, "get_image_features") or hasattr(self.model, "get_video_features")
        self.has_two_towers = hasattr(self.model, "get_text_features") and has_pictures
        self.sees = self.has_two_towers or self.model.main_input_name.startswith("pixel_values")
        self.reads = self.has_two_towers or self.model.main_input_name == "input_ids"

    def _model(self) -> Any:
        from transformers import AutoModel

        model, found = self._load(AutoModel, "be loaded", dtype=torch.float32, output_loading_info=True)
        self._untrained = sorted(found["missing_keys"])
        return (
            model.get_encoder() if model.config.is_encoder_decoder and model.main_input_name == "input_ids" else model
        )

    def require(self, pictures: bool) -> None:
        if pictures and not self.sees:
            raise UserError(f"{self.snapshot.name} does not read pictures. Try google/siglip-base-patch16-224.")
        if not pictures and not self.reads:
            raise UserError(f"{self.snapshot.name} does not read text. Try sentence-transformers/all-MiniLM-L6-v2.")

    @contextmanager
    def _blamed(self, purpose: str) -> Iterator[None]:
        try:
            yield
        except (UserError, torch.OutOfMemoryError):
            raise
        except Exception as error:  # Each model and format has errors of its own.
            raise UserError(f"{self.snapshot.name} cannot {purpose}: {' '.join(str(error).split()):.300}") from None

    def _load(self, kind: Any, purpose: str, **options: Any) -> Any:
        with self._blamed(purpose):
            return kind.from_pretrained(self.snapshot.folder, trust_remote_code=False, local_files_only=True, **options)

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

    def embed(self, sentences: Sequence[str], documents: bool = False) -> Iterator[Embedded]:
        """As queries, or as the `documents` that queries are matched with."""
        for first in range(0, len(sentences), BATCH):
            with _inferring(), self._blamed("read text"):
                found = self._read(list(sentences[first : first + BATCH]), documents)
                vectors = F.normalize(found.pooled, dim=1).cpu().numpy()
            for ids, mask, tokens, vector in zip(found.ids.cpu(), found.mask.cpu(), found.tokens.cpu(), vectors):
                yield Embedded(tokens[mask].numpy(), vector, self.tokenizer.convert_ids_to_tokens(ids[mask].tolist()))

    @functools.cached_property
    def shares_words(self) -> bool:
        """Whether its tokens lie in its sentences' space. They do if a sentence is their mean."""
        (found,) = self.embed(["Someone fills a kettle."])
        mean = found.tokens.mean(0)
        return mean.shape == found.sentence.shape and float(mean @ found.sentence / np.linalg.norm(mean)) > 0.999

    def _read(self, sentences: list[str], documents: bool) -> TextOutput:
        # SigLIP learnt from sentences padded to their full length, with no mask, and reads the last place.
        unmasked = self.model.config.model_type.startswith("siglip")
        padding = "max_length" if unmasked else True
        options = {
            "padding": padding,
            "truncation": True,
            "max_length": self.most_tokens,
            "return_attention_mask": True,
        }
        given = self.tokenizer(self._as_learnt(sentences), **options, return_tensors="pt").to(self.device)
        ids, mask = given["input_ids"], given["attention_mask"]
        inputs = {"input_ids": ids} | ({} if unmasked else {"attention_mask": mask})
        output = self.model.get_text_features(**inputs) if self.has_two_towers else self.model(**inputs)
        return TextOutput(ids, mask.bool(), output.last_hidden_state, self._sentences(output, mask.bool()))

    def _as_learnt(self, sentences: list[str]) -> list[str]:
        """SigLIP 2's files ask for lower case, and the tokenizer that they load pays no heed."""
        lowers = self.tokenizer.init_kwargs.get("do_lower_case") or self.model.config.model_type.startswith("siglip")
        return [sentence.lower() for sentence in sentences] if lowers else sentences

    def _pooled(self, output: Any) -> torch.Tensor | None:
        """Return the pooler's output, or None if the model or its checkpoint has no pooler."""
        if lacking := [name for name in self._untrained if "pooler." not in name and "mask_token" not in name]:
            raise UserError(f"{self.snapshot.name} has no weights for {first_few(lacking, 3)}, which would be random.")
        has_pooler = not any("pooler." in name for name in self._untrained)
        return getattr(output, "pooler_output", None) if has_pooler else None

    def _sentences(self, output: Any, mask: torch.Tensor) -> torch.Tensor:
        return masked_mean(output.last_hidden_state, mask) if (pooled := self._pooled(output)) is None else pooled

    def _pictures(self, output: Any) -> torch.Tensor:
        if (pooled := self._pooled(output)) is not None:
            return pooled.flatten(1)
        if not hasattr(output, "pooler_output") or not hasattr(getattr(self.model, "embeddings", None), "cls_token"):
            raise UserError(f"{self.snapshot.name} gives no one vector for a picture. Try facebook/dinov2-small.")
        return output.last_hidden_state[:, 0]  # It is what a ViT's classifier reads.

    def as_input(self, picture: np.ndarray) -> dict[str, torch.Tensor]:
        """An (H, W, 3) RGB picture at the model's size, as a batch of one."""
        return dict(self._processor(images=picture, input_data_format="channels_last", return_tensors="pt"))

    def look(self, pictures: Sequence[dict[str, torch.Tensor]]) -> np.ndarray:
        """(pictures, D) of unit length, from what `as_input` gives."""
        with _inferring(), self._blamed("read pictures"):
            inputs = {key: torch.cat([picture[key] for picture in pictures]).to(self.device) for key in pictures[0]}
            output = self.model.get_image_features(**inputs) if self.has_two_towers else self.model(**inputs)
            return F.normalize(self._pictures(output), dim=1).cpu().numpy()


class ClipEncoder(Encoder):
    """One that reads several frames at once, such as X-CLIP, VideoMAE or V-JEPA 2."""

    @functools.cached_property
    def clip_frames(self) -> int:  # type: ignore[override]
        config = getattr(self.model.config, "vision_config", self.model.config)
        return getattr(config, "num_frames", None) or min(config.frames_per_clip, MOST_FREE_FRAMES)

    @functools.cached_property
    def _processor(self) -> Any:
        """Their own video processors need torchvision. This one resizes, crops and normalises by the same settings."""
        from transformers import VideoMAEImageProcessorPil

        with self._blamed("read pictures"):
            settings = read_json(min(self.snapshot.folder.glob("*preprocessor_config.json")))
            return VideoMAEImageProcessorPil(**{key: settings[key] for key in CLIP_SETTINGS if key in settings})

    def look(self, pictures: Sequence[dict[str, torch.Tensor]]) -> np.ndarray:
        """Return a row for each `clip_frames` of the pictures. The clips go one at a time, since each is large."""
        with _inferring(), self._blamed("read clips"):
            clips = torch.cat([picture["pixel_values"] for picture in pictures], 1).split(self.clip_frames, 1)
            return F.normalize(torch.cat([self._clip(clip.to(self.device)) for clip in clips]), dim=1).cpu().numpy()

    def _clip(self, clip: torch.Tensor) -> torch.Tensor:
        if hasattr(self.model, "get_vision_features"):
            return self.model.get_vision_features(clip).mean(1)
        output = self.model.get_video_features(clip) if self.has_two_towers else self.model(clip)
        return output.last_hidden_state.mean(1) if (pooled := self._pooled(output)) is None else pooled


class SentenceEncoder(Encoder):
    """One that sentence-transformers runs, with its pooling, further layers and prompts."""

    def _model(self) -> Any:
        require_extra("sentence_transformers")
        from sentence_transformers import SentenceTransformer

        snapshot = self.snapshot
        with self._blamed("be loaded"):
            self._whole = SentenceTransformer(
                str(snapshot.folder),
                device=str(self.device),
                prompts=E5_PROMPTS if snapshot.is_from_hub and E5.fullmatch(snapshot.name) else None,
                local_files_only=True,
                model_kwargs={"dtype": torch.float32},
            )
        self._whole.max_seq_length = min(self._whole.max_seq_length, MAX_WORDS)
        self.tokenizer, self.most_tokens = self._whole.tokenizer, self._whole.max_seq_length
        return self._whole.transformers_model

    def _read(self, sentences: list[str], documents: bool) -> TextOutput:
        encode = self._whole.encode_document if documents else self._whole.encode_query
        found = encode(sentences, output_value=None, batch_size=len(sentences), show_progress_bar=False)
        keys = "input_ids", "attention_mask", "token_embeddings", "sentence_embedding"
        ids, mask, tokens, pooled = (torch.stack([own[key] for own in found]) for key in keys)
        return TextOutput(ids, mask.bool(), tokens, pooled)


class FirstReading(Encoder):
    """Gives the vectors of earlier releases, for the stores and weights that were made with those."""

    shares_words = True

    def _as_learnt(self, sentences: list[str]) -> list[str]:
        return sentences

    def _sentences(self, output: Any, mask: torch.Tensor) -> torch.Tensor:
        if self.has_two_towers:
            return output.pooler_output
        pooling = self.snapshot.folder / "1_Pooling" / "config.json"
        if pooling.exists() and read_json(pooling).get("pooling_mode_cls_token"):
            return output.last_hidden_state[:, 0]
        return masked_mean(output.last_hidden_state, mask)

    def _pictures(self, output: Any) -> torch.Tensor:
        if self.has_two_towers or output.last_hidden_state.ndim == 4:
            return output.pooler_output.flatten(1)
        return output.last_hidden_state.mean(1)


@contextmanager
def _inferring() -> Iterator[None]:
    """Without TF32 in convolutions, so that a GPU's features are a CPU's up to rounding."""
    with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


def open_encoder(snapshot: Snapshot, device: torch.device | None = None) -> Encoder:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if snapshot.reading != READING:
        return FirstReading(snapshot, device)
    folder = snapshot.folder
    if (folder / "modules.json").exists() and not (folder / "preprocessor_config.json").exists():
        return SentenceEncoder(snapshot, device)
    config = read_json(folder / "config.json")
    reads_clips = {"num_frames", "frames_per_clip"} & {*config, *(config.get("vision_config") or ())}
    return (ClipEncoder if reads_clips else Encoder)(snapshot, device)


encoder_for = functools.lru_cache(maxsize=1)(open_encoder)  # Kept for the next sentence.
