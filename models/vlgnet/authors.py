"""Importing the authors' VLG-Net checkpoints, and G-TAD's for the warm start."""

import torch
from torch import nn

from ..checkpoints import Weights, load_weights, read_weights, rename
from .gcnext import VideoEncoder

_BOTTLENECKS = [
    (r"(convs(\.video|\.query)?)\.0\.", r"\1.reduce."),
    (r"(convs(\.video|\.query)?)\.2\.", r"\1.grouped."),
    (r"(convs(\.video|\.query)?)\.4\.", r"\1.expand."),
    (r"(.convs)\.(video|query)\.", r"\2.\1."),
    (r"tconvs", "ordering"),
    (r"[sfv]convs", "semantic"),
    (r"qconvs", "matching"),
]
_MODULES = [
    (r"^feat_pool\.2", "video.project"),
    (r"^context_aggregator", "video.blocks"),
    (r"^language_encoder\.lstm", "query.lstm"),
    (r"^language_encoder\.language_encoder", "query.layers"),
    (r"^language_encoder\.fc_query\.0", "query.project"),
    (r"w_wc\.0", "pair"),
    (r"w_wc\.3", "score"),
    (r"wd\.0", "message"),
    (r"^clip_level_fusion\.graph_matching\.0", "fusion"),
    (r"^clip_level_fusion\.conv1x1\.0", "project"),
    (r"^masked_attention_pooling\.conv1d_lang", "attention.word_score"),
    (r"^masked_attention_pooling\.conv1d", "attention.score"),
    (r"^convs_pred\.0\.0", "scorer.first"),
    (r"^convs_pred\.1\.0", "scorer.deeper.0"),
    (r"^iou", "scorer.out"),
]


def our_names(weights: Weights) -> Weights:
    """The authors' weights under our names, without the position tables, which we compute."""
    learned = {key: value for key, value in weights.items() if not key.endswith((".pe", ".pos2d"))}
    return rename(learned, _BOTTLENECKS + _MODULES)


def load_authors(model: nn.Module, weights: Weights) -> None:
    ours = our_names(weights)
    load_weights(model, ours)
    if any(not torch.equal(v.flatten(), ours[k].flatten().to(v)) for k, v in model.state_dict().items()):
        raise ValueError("the checkpoint's blocks differ from one another: set model.tied_blocks=false")


def load_gtad(video: VideoEncoder, path: str) -> None:
    """Start every GCNeXt block from the block of the same size in a G-TAD checkpoint."""
    size = video.config.hidden_size
    weights = read_weights(path)
    for prefix in ("backbone1.2.", "x_1d_b.2."):
        found = {key.removeprefix(prefix): value for key, value in weights.items() if key.startswith(prefix)}
        found = rename(found, _BOTTLENECKS)
        if "ordering.reduce.weight" in found and found["ordering.reduce.weight"].shape[1] == size:
            for block in video.blocks:
                load_weights(block, {key: found[key] for key in block.state_dict() if key in found})
            return
    raise ValueError(f"{path} has no GCNeXt block of size {size} under backbone1.2 or x_1d_b.2")
