"""Each word from its vector and its letters."""

import string

import numpy as np
import torch
from torch import Tensor, nn

from ..base import Batch, DataShape
from ..dropout import Dropout
from ..words import words_of
from .config import VSLNetConfig

PADDING, UNKNOWN = 0, 1
CHANNELS = {1: 10, 2: 20, 3: 30, 4: 40}  # By a convolution's width.
MOST_LETTERS = 32


class Letters(nn.Module):
    def __init__(self, config: VSLNetConfig) -> None:
        super().__init__()
        alphabet = config.alphabet or string.ascii_lowercase + string.digits
        self.rows = {letter: row for row, letter in enumerate(alphabet, UNKNOWN + 1)}
        self.table = nn.Embedding(len(alphabet) + 2, config.letter_size, padding_idx=PADDING)
        self.convolutions = nn.ModuleList(nn.Conv1d(config.letter_size, CHANNELS[width], width) for width in CHANNELS)
        self.dropout = Dropout(config.dropout)

    def forward(self, batch: Batch, words: int) -> Tensor:
        """(B, words, channels). A word is padded to its own query's longest, and that padding enters the maximum."""
        spell = torch.compiler.disable(self._spelt) if torch.compiler.is_compiling() else self._spelt
        letters, longest = (part.to(batch.words.device, non_blocking=True) for part in spell(batch, words))
        x = self.dropout(self.table(letters)).flatten(0, 1).mT
        past_the_end = torch.arange(letters.shape[2], device=x.device) >= longest[:, None, None, None]
        found = []
        for width, convolution in zip(CHANNELS, self.convolutions):
            windows = convolution(x).relu().unflatten(0, letters.shape[:2])
            found.append(windows.masked_fill(past_the_end[..., width - 1 :], 0).amax(-1))
        return torch.cat(found, -1)

    def _spelt(self, batch: Batch, words: int) -> tuple[Tensor, Tensor]:
        """(B, words, letters) rows of the table, and the length of each query's longest word."""
        assert batch.texts is not None
        sentences = [[word[:MOST_LETTERS] for word in words_of(text)] for text in batch.texts]
        longest = [max(*CHANNELS, *map(len, sentence)) for sentence in sentences]
        letters = np.full((len(sentences), words, max(longest)), PADDING, np.int64)
        for own, sentence in zip(letters, sentences):
            for row, word in zip(own, sentence):
                row[: len(word)] = [self.rows.get(letter, UNKNOWN) for letter in word]
        return torch.from_numpy(letters), torch.tensor(longest)


class WordEmbedding(nn.Module):
    def __init__(self, config: VSLNetConfig, shape: DataShape) -> None:
        super().__init__()
        self.most = config.input_length
        self.unknown = nn.Parameter(nn.init.xavier_uniform_(torch.empty(1, shape.word_size)))
        self.letters = Letters(config) if config.letter_size and shape.sentence_size is None else None
        spelling = 0 if self.letters is None else sum(CHANNELS.values())
        self.project, self.dropout = nn.Linear(shape.word_size + spelling, config.hidden_size), Dropout(config.dropout)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """(B, W, d) words, and their mask."""
        words, mask = batch.words[:, : self.most], batch.word_mask[:, : self.most]
        words = self.dropout(words.where(words.any(-1, keepdim=True), self.unknown))
        if self.letters is not None:
            words = torch.cat([words, self.letters(batch, words.shape[1])], -1)
        return self.project(words), mask
