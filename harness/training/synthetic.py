"""Random batches of a model's own shape, for checking and timing it without data."""

import torch

from momentbench.models.base import Batch, DataShape, ModelConfig, Supervision


def random_batch(
    config: ModelConfig, shape: DataShape, supervision: Supervision, word_counts: list[int], videos: int, seed: int = 0
) -> Batch:
    """Queries take the videos in turn. A parse is a chain; every video is of full length."""
    generator, wanted = torch.Generator().manual_seed(seed), config.video_input()
    length, size = (wanted.length, shape.feature_size) if wanted else (1, 1)
    counts, word = torch.tensor(word_counts), torch.arange(max(word_counts))
    real = word < counts[:, None]
    edges = ((word[:, None] - word).abs() <= 1) & real[:, None] & real[..., None]
    start = 0.7 * torch.rand(len(counts), generator=generator)
    video = torch.randn(videos, length, size, generator=generator)
    return Batch(
        video=video.div_(size**0.5) if wanted and wanted.scaling == "unit_length" else video,
        frame_counts=torch.full((videos,), length),
        video_index=torch.arange(len(counts)) % videos,
        words=torch.randn(len(counts), len(word), shape.word_size, generator=generator) * real[..., None],
        word_counts=counts,
        edges=edges if config.text_input() == "parses" else None,
        moment=None if supervision == "glance" else torch.stack([start, start + 0.2], 1),
        glance=start + 0.1 if supervision == "glance" else None,
    )
