"""Importing the authors' 2D-TAN checkpoints."""

from ..checkpoints import Weights, rename

_RULES = [
    (r"^frame_layer\.vis_conv", "embed"),
    (r"^prop_layer\.layers", "cells.levels"),
    (r"^fusion_layer\.textual_encoder", "lstm"),
    (r"^fusion_layer\.tex_linear", "from_sentence"),
    (r"^fusion_layer\.vis_conv", "from_cells"),
    (r"^map_layer\.convs", "adjacent.layers"),
    (r"^pred_layer", "score"),
]


def our_names(weights: Weights) -> Weights:
    return rename(weights, _RULES)
