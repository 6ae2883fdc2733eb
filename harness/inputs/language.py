"""Sentences to tokens, dependency edges and word vectors."""

import functools
import importlib.metadata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from momentbench.models.words import words_of

from ..console import progress
from ..errors import UserError
from ..files import digest, read_json, write_json
from ..readers.glove import read_glove
from ..readers.queries import MAX_WORDS, Edges, Parse

PIPELINE = "en_core_web_lg"
PARSE_BATCH = 1000
_NO_PIPELINE = (
    f"spaCy's {PIPELINE} is needed for parses and word vectors, and is not installed. "
    f"Run `python -m spacy download {PIPELINE}`, or `make setup` in a checkout."
)


class NoPipeline(UserError):
    """spaCy's pipeline is not installed."""


def pipeline_version() -> str:
    try:
        return importlib.metadata.version(PIPELINE)
    except importlib.metadata.PackageNotFoundError:
        raise NoPipeline(_NO_PIPELINE) from None


@functools.cache
def pipeline() -> Any:
    pipeline_version()
    import spacy

    return spacy.load(PIPELINE, exclude=["ner", "lemmatizer", "tagger", "attribute_ruler", "senter"])


def plain_words(sentence: str) -> Parse:
    return Parse(tuple(words_of(sentence)), ())


def chain(length: int) -> Edges:
    """The edges that stand in for a parse when tokens are not words: each to itself and its neighbours."""
    return tuple((j, k) for j in range(length) for k in range(max(j - 1, 0), min(j + 2, length)))


def check_length(parse: Parse, where: str) -> Parse:
    if len(parse.tokens) > MAX_WORDS:
        raise UserError(f"{where}: the sentence has {len(parse.tokens)} tokens; the limit is {MAX_WORDS}.")
    return parse


def parse_sentences(sentences: Iterable[str], cache: Path | None) -> dict[str, Parse]:
    """spaCy's parses, with edges both ways and self-loops. Each batch is kept, so a rerun carries on."""
    distinct, parses = sorted(set(sentences)), {}
    batches = [distinct[first : first + PARSE_BATCH] for first in range(0, len(distinct), PARSE_BATCH)]
    parsed: list[Any] = []
    for index, sentence in enumerate(progress(distinct, "Parsing sentences")):
        if index % PARSE_BATCH == 0:
            parsed = _parse_batch(batches[index // PARSE_BATCH], cache)
        tokens, heads = parsed[index % PARSE_BATCH]
        edges = {edge for word, head in enumerate(heads) for edge in ((word, word), (word, head), (head, word))}
        parses[sentence] = Parse(tuple(tokens), tuple(sorted(edges)))
    return parses


def _parse_batch(sentences: list[str], cache: Path | None) -> list[Any]:
    memo = cache / "parses" / f"{digest(pipeline_version(), sentences)}.json" if cache else None
    if memo and memo.exists():
        return read_json(memo)
    parsed = [([t.lower_ for t in doc], [t.head.i for t in doc]) for doc in pipeline().pipe(sentences)]
    if memo:
        write_json(memo, parsed)
    return parsed


def word_vectors(words: list[str], glove: Path | None) -> np.ndarray:
    """(words, size) from a GloVe file, or else from spaCy. An unknown word is zeros."""
    if glove is not None:
        return read_glove(words, glove)
    vocabulary = pipeline().vocab
    return np.array([vocabulary.get_vector(word) for word in words], dtype=np.float32)
