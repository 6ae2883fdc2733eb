"""A proof of what weights compute: their outputs on a small seeded batch, on the CPU.

Whatever loads them works it out again. So it notices any change in code, files or libraries that matters, and no other.
"""

import hashlib
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F

from momentbench.models.base import Batch, DataShape, Model, Supervision

from ..records.trials import Ids, Proof
from .checkpoints import random_state, restore_random_state
from .config import RunConfig
from .contract import random_batch, without_labels
from .folds import Weights, weights_of_fold
from .learner import rank

# Stored proofs rest on these, and on `_batch`. They must never change.
WORD_COUNTS, VIDEOS, TOP = (5, 2, 9, 3), 2, 5

ROUNDING = 1e-5  # Far more than another machine or library changes a number by.
TOLERANCE = 1e-3


def prove(
    config: RunConfig, shape: DataShape, weights: Weights, sentences: Sequence[str], loss: bool, ids: Ids | None = None
) -> Proof:
    """Outputs that rounding could change are left out. So are all, if the model cannot run on made-up data."""
    texts = list(dict.fromkeys(sentences))[: len(WORD_COUNTS)]
    decoding = config.model.model_dump(mode="json", include=set(config.model.decoding))
    blank = Proof(weights=weights_checksum(weights), texts=texts, decoding=decoding, ids=ids)
    try:
        exact, *nudged = _outputs(blank, config, shape, weights, loss, (0, ROUNDING, -ROUNDING))
        outputs = {}
        for name, values in exact.items():
            is_steady = np.all([_close(other[name], values, TOLERANCE / 5) for other in nudged], axis=0)
            outputs[name] = [value if steady else None for value, steady in zip(values.tolist(), is_steady)]
    except (Exception, SystemExit):
        return blank
    return blank.model_copy(update={"outputs": outputs})


def holds(proof: Proof | None, config: RunConfig, shape: DataShape, weights: Weights, loss: bool = False) -> bool:
    """With `loss`, training must be the same too, if the proof covers that. The model's own errors are raised."""
    if proof is None or not proof.outputs:
        return True
    (found,) = _outputs(proof, config, shape, weights, loss and "loss" in proof.outputs, (0,))
    for name, values in found.items():
        recorded = np.array(proof.outputs[name], dtype=float)
        if values.shape != recorded.shape or not (_close(values, recorded, TOLERANCE) | np.isnan(recorded)).all():
            return False
    return True


def weights_checksum(weights: Weights) -> str:
    """Return a checksum that is the same for any file that holds these tensors."""
    found = hashlib.sha256()
    for _, value in sorted(weights_of_fold(weights).items()):
        if isinstance(value, torch.Tensor) and value.layout == torch.strided:
            found.update(value.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy().data)
    return found.hexdigest()[:16]


def _close(values: np.ndarray, others: np.ndarray, tolerance: float) -> np.ndarray:
    return np.isclose(values, others, rtol=tolerance, atol=tolerance / 10) & np.isfinite(values)


def _outputs(
    proof: Proof, config: RunConfig, shape: DataShape, weights: Weights, loss: bool, nudges: Sequence[float]
) -> list[dict[str, np.ndarray]]:
    settings = type(config.model).model_validate(config.model.model_dump() | proof.decoding)
    found = []
    with _seeded(), torch.no_grad():
        model = config.model_class(settings, shape).eval()
        model.load_state_dict(weights_of_fold(weights))
        for nudge in nudges:
            batch = _with_ids(_batch(config, shape, proof.texts, nudge), proof.ids)
            found.append(_ranked(model, without_labels(batch, shape), without_ties=len(nudges) > 1))
            if loss:
                terms = model.loss(batch)
                total = sum(terms.values()) if isinstance(terms, dict) else terms
                found[-1]["loss"] = np.array([float(total)])
    return found


def _ranked(model: Model, batch: Batch, without_ties: bool) -> dict[str, np.ndarray]:
    """Empty places count as zeros. Which of two tied moments comes first is chance, and so is all that follows."""
    ranking = rank(model, batch, TOP + 1)
    scores = ranking.scores.double().numpy()
    places = np.dstack([ranking.moments.double().numpy(), scores])
    places[scores == -np.inf] = 0
    if without_ties:
        is_tied = np.isclose(scores[:, :-1], scores[:, 1:], rtol=ROUNDING, atol=0) & np.isfinite(scores[:, 1:])
        places[:, :-1][is_tied.cumsum(1) > 0] = np.nan
    found = {"ranking": places[:, :TOP].ravel()}
    if ranking.saliency is not None:
        found["saliency"] = ranking.saliency[:, :TOP].double().numpy().ravel()
    if ranking.exists is not None:
        found["exists"] = ranking.exists.double().numpy()
    return found


def _batch(config: RunConfig, shape: DataShape, texts: list[str], nudge: float) -> Batch:
    """NumPy's old generator gives the same numbers in every release. The sentences are real, for a model's look-ups."""
    supervision: Supervision = "glance" if config.data.supervision == "glance" else "full"
    batch = random_batch(config.model, shape, supervision, list(WORD_COUNTS[: len(texts)]), min(VIDEOS, len(texts)))
    generator = np.random.RandomState(0)

    def like(tensor: torch.Tensor) -> torch.Tensor:
        values, noise = generator.standard_normal((2, *tensor.shape))
        return torch.from_numpy(values * (1 + nudge * noise)).float()

    wanted = config.model.video_input()
    video = like(batch.video)
    return replace(
        batch,
        video=F.normalize(video, dim=-1) if wanted and wanted.scaling == "unit_length" else video,
        words=F.normalize(like(batch.words), dim=-1) * batch.word_mask[..., None],
        sentence=None if batch.sentence is None else F.normalize(like(batch.sentence), dim=-1),
        texts=tuple(texts),
    )


def _with_ids(batch: Batch, ids: Ids | None) -> Batch:
    """Real ones, for a model's look-ups."""
    if ids is None:
        return batch
    queries, videos = (ids.query,) * len(batch), (ids.video,) * len(batch.video)
    return replace(batch, query_ids=queries, video_ids=videos, dataset=ids.dataset)


@contextmanager
def _seeded() -> Iterator[None]:
    """The caller's random state is as it was afterwards."""
    cpu = torch.device("cpu")
    before = random_state(cpu)
    random.seed(0)
    np.random.seed(0)
    torch.default_generator.manual_seed(0)
    try:
        yield
    finally:
        restore_random_state(before, cpu)
