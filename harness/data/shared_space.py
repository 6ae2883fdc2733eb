"""Whether features and sentences lie in one space, so that their cosine means something with no training."""

from ..errors import UserError
from .config import DataConfig
from .dataset import Dataset


def shared_from(dataset: Dataset, config: DataConfig, encoder: str | None, sentence_size: int | None) -> int | None:
    """The first channel of the stream that does, if one does. `encoder` is the text encoder's NAME@REVISION."""
    if config.shared_space is False or encoder is None:
        return None
    name, _, revision = encoder.rpartition("@")
    first, same_size = 0, []
    for stream, found in dataset.streams.items():
        if found.size == sentence_size:
            if stream.origin and (stream.origin.revision == revision or stream.origin.encoder == name):
                return first
            same_size.append(first)
        first += found.size
    if config.shared_space and len(same_size) != 1:
        sizes = " and ".join(str(found.size) for found in dataset.streams.values())
        raise UserError(
            f"data.shared_space needs one stream of features with the size of {name}'s sentences, {sentence_size}. "
            f"The features have size {sizes}."
        )
    return same_size[0] if config.shared_space else None
