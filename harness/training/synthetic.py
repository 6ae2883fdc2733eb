"""Random batches of a model's own shape, for checking and timing it without data."""

from dataclasses import replace

import torch
import torch.nn.functional as F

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
    batch = Batch(
        video=video.div_(size**0.5) if wanted and wanted.scaling == "unit_length" else video,
        frame_counts=torch.full((videos,), length),
        video_index=torch.arange(len(counts)) % videos,
        words=torch.randn(len(counts), len(word), shape.word_size, generator=generator) * real[..., None],
        word_counts=counts,
        edges=edges if config.text_input() == "parses" else None,
        durations=30.0 + 10 * torch.arange(videos),
        texts=tuple(" ".join(["word"] * count) for count in word_counts),
    )
    if shape.sentence_size:
        sentence = torch.randn(len(counts), shape.sentence_size, generator=generator)
        batch = replace(batch, sentence=F.normalize(sentence, dim=1))
    one_each = torch.ones_like(counts)
    if supervision == "glance":
        glance, other = start + 0.1, torch.full((len(counts), 1), 0.95)
        return replace(batch, glance=glance, other_glances=other, other_glance_counts=one_each)
    moment, times = torch.stack([start, start + 0.2], 1), (torch.arange(length) + 0.5) / length
    saliency = ((moment[:, :1] < times) & (times < moment[:, 1:])).float()
    return replace(batch, moment=moment, windows=moment[:, None], window_counts=one_each, saliency=saliency)
