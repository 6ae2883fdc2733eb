"""Importing the authors' QD-DETR checkpoints."""

from ..checkpoints import Weights, rename
from ..moment_detr import authors

_RULES = [  # They follow Moment-DETR's.
    (r"^(en|de)coder\.", r"\1coder.layers."),
    (r"^t2v_encoder", "encoder.cross"),
    (r"^global_rep_token", "encoder.token"),
    (r"^global_rep_pos", "encoder.token_position"),
    (r"^saliency_proj1", "encoder.frame_key"),
    (r"^saliency_proj2", "encoder.token_key"),
    (r"^slots", "decoder.slots"),
    (r"^transformer\.decoder\.ref_point_head", "decoder.position"),
    (r"^transformer\.decoder\.query_scale", "decoder.scale"),
    (r"^transformer\.decoder\.ref_anchor_head", "decoder.width"),
    (r"^transformer\.decoder\.bbox_embed", "decoder.refine"),
    (r"\.activation\.", ".feed_forward.prelu."),
    (r"\.ca_qpos_sine_proj\.", ".from_anchor."),
    (r"\.sa_", ".attention."),
    (r"\.(ca_|cross_attn\.)", ".reading."),
    (r"\.qcontent_proj", ".query"),
    (r"\.qpos_proj", ".query_position"),
    (r"\.kcontent_proj", ".key"),
    (r"\.kpos_proj", ".key_position"),
    (r"\.v_proj", ".value"),
]


def our_names(weights: Weights) -> Weights:
    return rename(authors.our_names(weights), _RULES)
