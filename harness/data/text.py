"""Preparing a data set's queries as token ids, edges and a table of vectors."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from momentbench.models.base import TextInput

from ..console import progress
from ..errors import UserError, some
from ..files import build_once, digest, stamp, write_json
from . import fingerprints, format_1
from .config import DataConfig, locate
from .language import (
    chain,
    check_length,
    parse_sentences,
    pipeline,
    pipeline_version,
    plain_words,
    word_vectors,
)
from .queries import MAX_WORDS, Edges, Parse, Query
from .ragged import Ragged, write_ragged
from .readers.features import read_array
from .readers.sentences import given_parses


def tokenise(queries: list[Query], kind: TextInput, folder: Path, cache: Path | None) -> list[Parse]:
    """A parse that came with the annotations is used as it is; spaCy parses the rest."""
    if kind == "words":
        return [check_length(plain_words(query.sentence), query.where) for query in queries]
    known = given_parses(folder)
    known |= parse_sentences((q.sentence for q in queries if not q.parse and q.sentence not in known), cache)
    return [check_length(query.parse or known[query.sentence], query.where) for query in queries]


def prepare_text(queries: list[Query], kind: TextInput, config: DataConfig, folder: Path, cache: Path) -> Path:
    if config.query_features:
        return _prepare_query_features(queries, locate("query_features", config.query_features, folder), cache)
    glove = locate("vectors", config.vectors, folder) if config.vectors else None
    given = given_parses(folder) if kind == "parses" else {}
    parses = [query.parse or given.get(query.sentence) for query in queries] if kind == "parses" else []
    spacy = pipeline_version() if glove is None or None in parses else None
    key = digest(kind, [query.sentence for query in queries], parses, spacy, glove and stamp(glove))

    def build(target: Path) -> None:
        parsed = tokenise(queries, kind, folder, cache)
        words = sorted({token for parse in parsed for token in parse.tokens})
        row = {word: index for index, word in enumerate(words)}
        write_json(target / "words.json", words)
        write_ragged(target / "vectors.bin", [word_vectors(words, glove)])
        pipeline.cache_clear()  # It holds 0.7 GB, which a driver would keep for days.
        _finish(target, queries, [[row[t] for t in parse.tokens] for parse in parsed], [p.edges for p in parsed])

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
        write_ragged(target / "vectors.bin", [table.astype(np.float32)])
        _finish(target, queries, ids, [()] * len(ids))

    key = digest([query.sentence for query in queries], ids, hashlib.sha256(table.tobytes()).hexdigest())
    return build_once(cache / f"words-{key}", build)


def _prepare_query_features(queries: list[Query], source: Path, cache: Path) -> Path:
    paths = [source / f"qid{query.qid}.npz" for query in queries]
    if missing := [path.name for path in paths if not path.is_file()]:
        raise UserError(f"{source} lacks the features of {len(missing)} queries: {some(missing)}.")

    def build(target: Path) -> None:
        shapes: list[tuple[int, ...]] = []

        def arrays() -> Iterator[np.ndarray]:
            for path in progress(paths, "Reading query features"):
                array = read_array(path, "last_hidden_state", MAX_WORDS)
                shapes.append(array.shape)
                if array.shape[1] != shapes[0][1]:
                    raise UserError(f"{path} has features of size {array.shape[1]}, but {paths[0]} {shapes[0][1]}.")
                yield array

        write_ragged(target / "vectors.bin", arrays())
        ends = np.cumsum([shape[0] for shape in shapes])
        ids = [list(range(end - shape[0], end)) for end, shape in zip(ends, shapes)]
        _finish(target, queries, ids, [chain(shape[0]) for shape in shapes])

    key = digest([query.sentence for query in queries], [stamp(path) for path in paths])
    return build_once(cache / f"words-{key}", build)


def _finish(target: Path, queries: list[Query], ids: list[list[int]], edges: list[Edges]) -> None:
    """Complete a folder that holds its vectors."""
    write_ragged(target / "tokens.bin", (np.array(row, np.int32)[:, None] for row in ids))
    write_ragged(target / "edges.bin", (np.array(row, np.int16).reshape(-1, 2) for row in edges))
    vectors = np.asarray(Ragged(target / "vectors.bin").rows())
    write_json(target / "fingerprint.json", fingerprints.of_words(queries, vectors, ids, edges))
    write_json(target / "format_1_fingerprint.json", format_1.words_fingerprint(vectors, ids, edges))
