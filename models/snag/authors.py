"""Importing the authors' SnAG checkpoints."""

import torch

from ..checkpoints import Weights, rename

_NAMES = [
    (r"\.conv\.", "."),
    (r"^vid_net", "video"),
    (r"^text_net", "text"),
    (r"embd_fc", "embed"),
    (r"embd_(convs|norms)", r"local.\1"),
    (r"^video\.branch", "video.pyramid"),
    (r"transformer", "blocks"),
    (r"bkgd_token", "background"),
    (r"attn_pool\.attn", "pool"),
    (r"\.attn\.([qkv])_(conv|norm)", r".local.\1.\2"),
    (r"xattn\.q_(conv|norm)", r"local.\1"),
    (r"x?attn\.x?attn", "attention"),
    (r"ln_attn|ln_xattn_q", "norm"),
    (r"ln_xattn_kv", "text_norm"),
    (r"drop_path_attn", "branch"),
    (r"drop_path_ffn", "ffn.branch"),
    (r"ln_ffn", "ffn.norm"),
    (r"\.ffn\.", ".feed_forward."),
    (r"^fusion\.layers", "fusion"),
    (r"^fusion\.ln_out", "fused_norm"),
    (r"^cls_head\.cls_head", "logit"),
    (r"^reg_head\.reg_head", "offsets"),
    (r"^cls_head", "logit_head"),
    (r"^reg_head", "offset_head"),
]


def our_names(weights: Weights) -> Weights:
    """Each level's scalar is a weight of its own there, and one vector here."""
    scales = [weights[key] for level in range(len(weights)) if (key := f"reg_head.scales.{level}.scale") in weights]
    ours = rename({key: value for key, value in weights.items() if ".scales." not in key}, _NAMES)
    return ours | ({"level_scales": torch.stack(scales)} if scales else {})
