"""Importing the authors' Moment-DETR checkpoints."""

from ..checkpoints import Weights, rename

_RULES = [
    (r"^input_vid_proj", "inputs.video"),
    (r"^input_txt_proj", "inputs.query"),
    (r"\.LayerNorm\.", ".0."),
    (r"\.net\.1\.", ".2."),
    (r"^transformer\.decoder\.norm", "norm"),
    (r"^transformer\.(\w+)\.layers", r"\1"),
    (r"\.layers\.2\.", ".4."),  # Our networks number their ReLUs too.
    (r"\.layers\.1\.", ".2."),
    (r"\.layers\.0\.", ".0."),
    (r"\.self_attn\.", ".attention."),
    (r"\.multihead_attn\.", ".reading."),
    (r"\.in_proj_", ".into."),
    (r"\.out_proj\.", ".out."),
    (r"\.linear1\.", ".feed_forward.up."),
    (r"\.linear2\.", ".feed_forward.down."),
    (r"^span_embed", "locate"),
    (r"^class_embed", "classify"),
    (r"^query_embed\.weight", "slots"),
    (r"^saliency_proj\.", "saliency."),
]


def our_names(weights: Weights) -> Weights:
    """The authors' weights under our names, without the words' positions, which they never use."""
    return rename({key: value for key, value in weights.items() if not key.startswith("txt_position_embed")}, _RULES)
