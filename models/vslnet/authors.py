"""Importing checkpoints of the authors' VSLNet for PyTorch."""

from ..checkpoints import Weights, rename

_FROZEN = ("pad_vec", "glove_vec")

_RULES = [
    (r"(\.conv1d)+\.", "."),
    (r"^video_affine\.linear", "video.1"),
    (r"^embedding_net\.word_emb\.unk_vec", "words.unknown"),
    (r"^embedding_net\.char_emb\.char_emb", "words.letters.table"),
    (r"^embedding_net\.char_emb\.char_convs\.(\d)\.0", r"words.letters.convolutions.\1"),
    (r"^embedding_net\.linear", "words.project"),
    (r"^feature_encoder", "encoder"),
    (r"\.pos_embedding.*", ".positions"),
    (r"\.conv_block\.depthwise_separable_conv\.(\d)\.0", r".convolutions.\1.depthwise"),
    (r"\.conv_block\.depthwise_separable_conv\.(\d)\.1", r".convolutions.\1.pointwise"),
    (r"\.conv_block\.layer_norms\.(\d)", r".convolutions.\1.norm"),
    (r"\.attention_block\.(layer_)?", "."),
    (r"\.out_layer\.", ".out."),
    (r"^cq_attention\.w4C", "fusion.of_frame.weight"),
    (r"^cq_attention\.w4Q", "fusion.of_word.weight"),
    (r"^cq_attention\.w4mlu", "fusion.of_product.weight"),
    (r"^cq_attention\.cqa_linear", "fusion.attended"),
    (r"^cq_concat\.weighted_pool", "fusion.importance"),
    (r"^cq_concat", "fusion.joined"),
    (r"^highlight_layer", "highlight"),
    (r"^predictor\.(start|end)_(encoder\.lstm|layer_norm)", r"predictor.context.\1"),
    (r"^predictor\.encoder", "predictor.context.encoder"),
    (r"^predictor\.(start|end)_block", r"predictor.\1"),
]


def our_names(weights: Weights) -> Weights:
    """The authors' weights under our names. Word vectors are the data's here, not the model's."""
    return rename({key: value for key, value in weights.items() if not key.endswith(_FROZEN)}, _RULES)
