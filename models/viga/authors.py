"""Importing the authors' ViGA checkpoints."""

from ..checkpoints import Weights, rename

WORD_TABLE = "query_encoder.we.emb.weight"

_RULES = [
    (r"^query_encoder\.gru\.(\w+)_l(\d+)_reverse$", r"query.backwards.\2.\1_l0"),
    (r"^query_encoder\.gru\.(\w+)_l(\d+)$", r"query.forwards.\2.\1_l0"),
    (r"^fc_q", "query.feed_forward"),
    (r"^video_encoder\.video_embedding\.video_embeddings", "video.embed"),
    (r"^video_encoder\.video_embedding\.position_embeddings.*", "video.position"),
    (r"^video_encoder(\.video_embedding)?", "video"),
    (r"^qv_encoder\.layers", "cross"),
    (r"\.layernorm1\.", ".word_norm."),
    (r"\.layernorm2\.", ".frame_norm."),
    (r"\.layernorm\.", ".norm."),
    (r"\.mha\.", ".attention."),
    (r"\.q2v\.", ".word_attention."),
    (r"\.v2q\.", ".frame_attention."),
    (r"\.fc\.", ".feed_forward."),
    (r"\.fc_q\.", ".word_feed_forward."),
    (r"\.fc_v\.", ".frame_feed_forward."),
    (r"\.w_1\.", ".up."),
    (r"\.w_2\.", ".down."),
]


def our_names(weights: Weights) -> Weights:
    """The authors' weights under our names. Word vectors are the data's here, not the model's."""
    return rename({key: value for key, value in weights.items() if key != WORD_TABLE}, _RULES)
