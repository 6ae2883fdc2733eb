"""Each of ViGA's tricks against its plain formula."""

import itertools

import pytest
import torch
import torch.nn.functional as F
from kernel_checks import assert_same_function, plain_dropout, seeded_alike
from torch import nn
from torch.testing import assert_close

from momentbench.models.viga.alignment import max_pool_clips, smoothed_nce
from momentbench.models.viga.attention import Attention
from momentbench.models.viga.config import ViGAConfig
from momentbench.models.viga.encoders import QueryEncoder
from momentbench.models.viga.fast.attention import FoldedAttention, attend
from momentbench.models.viga.fast.windows import window_scores
from momentbench.models.viga.inference import proposals, window_lengths


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_attend():
    bias = torch.tensor([0, 0, 0, 0, -torch.inf])
    assert_same_function(
        seeded_alike(lambda q, k, v: attend(q, k, v, bias, 0.3)),
        seeded_alike(lambda q, k, v: plain_dropout((q @ k.mT + bias).softmax(-1)) @ v),
        *(torch.randn(2, 7, 3), torch.randn(2, 5, 3), torch.randn(2, 5, 4)),
    )


@pytest.mark.parametrize("kind", [Attention, FoldedAttention])
def test_attention_is_multihead_attention(kind):
    theirs, ours = nn.MultiheadAttention(16, 4, batch_first=True), kind(16, 4, 1e-9)
    for weights in theirs.parameters():
        nn.init.normal_(weights, std=0.3)
    ours.load_state_dict(theirs.state_dict())
    word_mask, frame_mask = torch.arange(5) < torch.tensor([[5], [2]]), torch.arange(9) < torch.tensor([[4], [9]])
    inputs = torch.randn(2, 5, 16), torch.randn(2, 9, 16)
    for part in (0, 1):
        assert_same_function(
            lambda w, f, part=part: ours.words_to_frames(w, f, frame_mask)[part],
            lambda w, f, part=part: theirs(w, f, f, ~frame_mask)[part],
            *inputs,
        )
    assert_same_function(
        lambda w, f: ours.frames_to_words(f, w, word_mask), lambda w, f: theirs(f, w, w, ~word_mask)[0], *inputs
    )
    for training in (True, False):
        ours.train(training)
        assert_same_function(
            lambda f: ours.among_frames(f, frame_mask), lambda f: theirs(f, f, f, ~frame_mask)[0], inputs[1]
        )


def test_the_gru_reads_real_words_only():
    encoder, words = QueryEncoder(ViGAConfig(hidden_size=8), 6).eval(), torch.randn(1, 7, 6)
    assert_close(encoder(words, torch.tensor([3]))[:, :3], encoder(words[:, :3], torch.tensor([3])))


def test_clips_and_their_loss():
    frames, sentences = F.normalize(torch.randn(3, 10, 4), dim=-1), torch.randn(3, 4)
    counts, weights = [10, 5, 1], torch.rand(3, 4)
    clips, real = max_pool_clips(frames, torch.arange(10) < torch.tensor(counts)[:, None], 4, 2)
    losses = []
    for query, count in enumerate(counts):
        for clip, start in enumerate(range(0, min(count, 7), 2)):
            target = torch.full((3,), (1 - weights[query, clip]) / 2)
            target[query] = weights[query, clip]
            pooled = frames[query, start : min(start + 4, count)].amax(0)
            losses.append(F.cross_entropy(sentences @ pooled / 0.07, target))
    assert_close(smoothed_nce(clips, real, weights, sentences, 0.07), torch.stack(losses).mean())


@pytest.mark.parametrize("count", [3, 10, 25, 50, 64])
def test_proposals_and_their_scores(count):
    factors, frames, sentence = [0.05, 0.1, 0.15, 0.3, 0.5, 1.0], torch.randn(1, 64, 4), torch.randn(1, 4)
    lengths = window_lengths(torch.tensor([count]), torch.tensor(factors, dtype=torch.float64))
    scores = window_scores(frames, sentence, lengths, 64)[0]
    for anchor in range(0, count, 3):
        expected = set()
        for length, overlap in itertools.product([round(count * f) for f in factors], range(10)):
            if step := length - round(length * (overlap / 10)):
                starts = range(max(0, anchor - length), anchor + 1, step)
                expected |= {(s, s + length) for s in starts if s + length <= min(count, anchor + length)}
        found = proposals(lengths, torch.tensor([count]), torch.tensor([anchor]), 64)[0].nonzero().tolist()
        spans = [(start, start + int(lengths[0, f])) for f, start in found]
        assert sorted(spans) == sorted(expected)
        plain = torch.stack([frames[0, start:end].amax(0) @ sentence[0] for start, end in spans])
        assert_close(torch.stack([scores[f, start] for f, start in found]), plain)
