"""Preparing a data set's queries as token ids, edges and a table of vectors."""

import hashlib
from pathlib import Path

import numpy as np

from momentbench.models.base import TextInput

from ..errors import UserError
from ..files import build_once, digest, file_stamp, write_json
from .config import DataConfig, locate
from .encoders.hub import find_encoder
from .finding import find_query_features
from .language import (
    check_length,
    parse_sentences,
    pipeline,
    pipeline_version,
    plain_words,
    word_vectors,
)
from .queries import Parse, Query
from .ragged import Ragged, write_ragged
from .readers.sentences import given_parses
from .text_folder import TOKENS, VECTORS, WORDS, finish_text_folder
from .token_features import prepare_encoded, prepare_query_features


def tokenise(queries: list[Query], kind: TextInput, folder: Path, cache: Path | None) -> list[Parse]:
    """A parse that came with the annotations is used as it is; spaCy parses the rest."""
    if kind == "words":
        return [check_length(plain_words(query.sentence), query.where) for query in queries]
    known = given_parses(folder)
    known |= parse_sentences((q.sentence for q in queries if not q.parse and q.sentence not in known), cache)
    return [check_length(query.parse or known[query.sentence], query.where) for query in queries]


def prepare_text(queries: list[Query], kind: TextInput, config: DataConfig, folder: Path, cache: Path) -> Path:
    if config.text_encoder:
        return prepare_encoded(queries, find_encoder(config.text_encoder, folder), cache)
    if config.query_features:
        return prepare_query_features(queries, find_query_features(config, folder), cache)
    glove = locate("vectors", config.vectors, folder) if config.vectors else None
    given = given_parses(folder) if kind == "parses" else {}
    parses = [query.parse or given.get(query.sentence) for query in queries] if kind == "parses" else []
    spacy = pipeline_version() if glove is None or None in parses else None
    key = digest(kind, [query.sentence for query in queries], parses, spacy, file_stamp(glove) if glove else None)

    def build(target: Path) -> None:
        parsed = tokenise(queries, kind, folder, cache)
        words = sorted({token for parse in parsed for token in parse.tokens})
        row = {word: index for index, word in enumerate(words)}
        write_json(target / WORDS, words)
        write_ragged(target / VECTORS, [word_vectors(words, glove)])
        pipeline.cache_clear()  # It holds 0.7 GB, which a driver would keep for days.
        finish_text_folder(
            target, queries, [[row[t] for t in parse.tokens] for parse in parsed], [p.edges for p in parsed]
        )

    return build_once(cache / f"words-{key}", build)


def prepare_word_table(queries: list[Query], training: list[Query], table: np.ndarray, cache: Path) -> Path:
    """With vectors whose rows are padding, the unknown word, and then the sorted training words."""
    words = sorted({word for query in training for word in plain_words(query.sentence).tokens})
    if len(table) != len(words) + 2:
        raise UserError(
            f"The checkpoint knows {len(table) - 2:,} words, but these training annotations have {len(words):,}. "
            "It was trained on other annotations."
        )
    row = {word: index for index, word in enumerate(words, 2)}
    ids = [[row.get(word, 1) for word in plain_words(query.sentence).tokens] for query in queries]

    def build(target: Path) -> None:
        write_ragged(target / VECTORS, [table.astype(np.float32)])
        finish_text_folder(target, queries, ids, [()] * len(ids))

    key = digest([query.sentence for query in queries], ids, hashlib.sha256(table.tobytes()).hexdigest())
    return build_once(cache / f"words-{key}", build)


def unknown_words_doubts(folder: Path, config: DataConfig) -> list[str]:
    """Of prepared queries whose every word is zeros, which a model cannot tell apart."""
    if config.text_encoder:
        return []
    tokens, known = Ragged(folder / TOKENS), np.asarray(Ragged(folder / VECTORS).rows().any(1))
    known_so_far = np.concatenate([[0], known[tokens.rows()[:, 0]].cumsum()])
    unknown = int((np.diff(known_so_far[tokens.offsets]) == 0).sum())
    if not unknown:
        return []
    return [
        f"{unknown:,} of {len(tokens.lengths):,} queries have no known word, so a model cannot tell them apart. "
        "For another language or vocabulary, set data.text_encoder, data.vectors or data.query_features."
    ]
