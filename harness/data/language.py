"""Sentences to tokens, dependency edges and word vectors."""

import functools
import importlib.metadata
import string
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from ..console import progress, say
from ..errors import UserError
from ..files import digest, read_json, write_json
from .annotations import MATRICES, checked_sentence, read_parse
from .queries import MAX_WORDS, Edges, Parse
from .records import Record, load_json

PIPELINE = "en_core_web_lg"
PARSE_BATCH = 1000
_NO_PUNCTUATION = str.maketrans(string.punctuation, " " * len(string.punctuation))
_NO_PIPELINE = (
    f"spaCy's {PIPELINE} is needed for parses and word vectors, and is not installed. "
    f"Run `python -m spacy download {PIPELINE}`, or `make setup` in a checkout."
)


def pipeline_version() -> str:
    try:
        return importlib.metadata.version(PIPELINE)
    except importlib.metadata.PackageNotFoundError:
        raise UserError(_NO_PIPELINE) from None


@functools.cache
def pipeline() -> Any:
    pipeline_version()
    import spacy

    return spacy.load(PIPELINE, exclude=["ner", "lemmatizer", "tagger", "attribute_ruler", "senter"])


def plain_words(sentence: str) -> Parse:
    """Lower case, with punctuation as spaces, and no edges."""
    return Parse(tuple(sentence.lower().translate(_NO_PUNCTUATION).split()), ())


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


def given_parses(folder: Path) -> dict[str, Parse]:
    """The data set's optional parses.json, for formats that have no place for a parse."""
    path = folder / "parses.json"
    if not path.exists():
        return {}
    content, parses = load_json(path), {}
    Record(content, str(path))  # Refuses anything but an object.
    for sentence in content:
        entry = Record(content[sentence], f"{path}, sentence {sentence!r:.60}")
        parses[checked_sentence(sentence, entry.where)] = read_parse(entry["tokens"], entry[MATRICES], entry.where)
    return parses


def word_vectors(words: list[str], glove: Path | None) -> np.ndarray:
    """(words, size) from a GloVe file, or else from spaCy. An unknown word is zeros."""
    if glove is not None:
        return _glove_vectors(words, glove)
    vocabulary = pipeline().vocab
    return np.array([vocabulary.get_vector(word) for word in words], dtype=np.float32)


def _glove_vectors(words: list[str], path: Path) -> np.ndarray:
    say(f"Reading word vectors from {path}")
    rows = {word: row for row, word in enumerate(words)}
    table: np.ndarray | None = None
    try:
        with path.open(encoding="utf-8-sig") as file:
            for line_number, line in enumerate(file, 1):
                word, *rest = line.split(None, 1) or [""]
                if not word or (table is not None and word not in rows):
                    continue
                values = rest[0].split() if rest else []
                if table is None:
                    if len(values) == 1 and word.isdigit():  # word2vec's header: count and size
                        continue
                    table = np.zeros((len(words), len(values)), dtype=np.float32)
                # More fields than the size mean a word with spaces in it, which no token has.
                if word in rows and len(values) <= table.shape[1]:
                    table[rows.pop(word)] = _vector(values, table.shape[1], f"{path}, line {line_number}")
    except (UnicodeDecodeError, OSError) as error:
        raise UserError(f"{path} cannot be read as a UTF-8 GloVe text file ({error}).") from None
    if table is None or not table.any():
        raise UserError(f"{path} has a vector for none of the words. Each line must be a word and its numbers.")
    return table


def _vector(values: list[str], size: int, where: str) -> np.ndarray:
    try:
        vector = np.array(values, dtype=np.float32)
        if len(vector) == size and np.isfinite(vector).all():
            return vector
    except ValueError:
        pass
    raise UserError(f"{where}: expected a word and {size} finite numbers. Was a download cut short?")
