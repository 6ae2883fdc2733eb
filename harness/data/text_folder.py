"""The prepared folder of a data set's queries: token ids, edges, and a table of vectors."""

from pathlib import Path

import numpy as np

from ..files import write_json
from . import fingerprints, format_1
from .queries import Edges, Query
from .ragged import Ragged, write_ragged

VECTORS, TOKENS, EDGES = "vectors.bin", "tokens.bin", "edges.bin"
WORDS = "words.json"  # What each row of the vectors stands for, if that is known.
SENTENCES = "sentences.bin"  # Under a text encoder, a vector for each query.
ENCODER = "encoder.json"  # And its NAME@REVISION.


def finish_text_folder(
    target: Path, queries: list[Query], ids: list[list[int]], edges: list[Edges], known_as: str = ""
) -> None:
    """Complete a folder that holds its vectors. Its fingerprint is `known_as`, or else that of its content."""
    write_ragged(target / TOKENS, (np.array(row, np.int32)[:, None] for row in ids))
    write_ragged(target / EDGES, (np.array(row, np.int16).reshape(-1, 2) for row in edges))
    vectors = np.asarray(Ragged(target / VECTORS).rows())
    write_json(target / "fingerprint.json", known_as or fingerprints.of_words(queries, vectors, ids, edges))
    write_json(target / "format_1_fingerprint.json", known_as or format_1.words_fingerprint(vectors, ids, edges))
