"""Queries as a pretrained model's tokens: read from files, or computed by a text encoder."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..console import progress, say
from ..errors import UserError, first_few
from ..files import build_once, digest, file_stamp, write_json
from .encoders.encoder import Encoder
from .encoders.hub import Snapshot
from .language import chain
from .queries import MAX_WORDS, Query
from .ragged import write_ragged
from .readers.arrays import NUMPY, TORCH, read_array
from .text_folder import ENCODER, SENTENCES, VECTORS, WORDS, finish_text_folder

UNKNOWN_SHARE = 0.5  # Of all tokens, above which the encoder does not know the language.


def query_feature_files(queries: list[Query], source: Path) -> list[Path]:
    first: dict[str, Query] = {}
    for query in queries:
        if (other := first.setdefault(query.qid, query)).sentence != query.sentence:
            raise UserError(
                f"qid {query.qid} is two different sentences ({other.where}; {query.where}), which cannot share a file "
                f"in {source}. Give each its own qid, in JSON Lines or CSV, or use data.text_encoder."
            )
    if not source.is_dir():
        raise UserError(f"data.query_features: {source} must be a folder with a file for each query.")
    files = sorted(source.iterdir(), key=lambda path: (path.suffix == ".npz", path))
    present = {path.stem: path for path in files if path.suffix.lower() in (*NUMPY, *TORCH)}
    prefix = "" if first.keys() & present.keys() and not {f"qid{qid}" for qid in first} & present.keys() else "qid"
    if missing := [f"{prefix}{qid}.npz" for qid in first if prefix + qid not in present]:
        held = (
            f" It holds {first_few((path.name for path in files), 3)}." if len(missing) == len(first) and files else ""
        )
        raise UserError(f"{source} lacks the features of {len(missing)} queries: {first_few(missing)}.{held}")
    return [present[prefix + query.qid] for query in queries]


def prepare_query_features(queries: list[Query], source: Path, cache: Path) -> Path:
    paths = query_feature_files(queries, source)

    def build(target: Path) -> None:
        shapes: list[tuple[int, ...]] = []

        def arrays() -> Iterator[np.ndarray]:
            for path in progress(paths, "Reading query features"):
                array = read_array(path, "last_hidden_state", MAX_WORDS)
                shapes.append(array.shape)
                if array.shape[1] != shapes[0][1]:
                    raise UserError(f"{path} has features of size {array.shape[1]}, but {paths[0]} {shapes[0][1]}.")
                yield array

        write_ragged(target / VECTORS, arrays())
        ids = _runs([shape[0] for shape in shapes])
        finish_text_folder(target, queries, ids, [chain(len(row)) for row in ids])

    key = digest([query.sentence for query in queries], [file_stamp(path) for path in paths])
    return build_once(cache / f"words-{key}", build)


def _runs(lengths: list[int]) -> list[list[int]]:
    """The rows of items that lie end to end."""
    return [list(range(end - length, end)) for end, length in zip(np.cumsum(lengths), lengths)]


def prepare_encoded(queries: list[Query], snapshot: Snapshot, cache: Path) -> Path:
    def build(target: Path) -> None:
        encoder = Encoder(snapshot)
        distinct = sorted({query.sentence for query in queries}, key=lambda sentence: (len(sentence), sentence))
        names: list[list[str]] = []
        vectors: dict[str, np.ndarray] = {}

        def tokens() -> Iterator[np.ndarray]:
            for sentence, embedded in zip(progress(distinct, "Encoding sentences"), encoder.embed(distinct)):
                names.append(embedded.names)
                vectors[sentence] = embedded.sentence
                yield embedded.tokens

        write_ragged(target / VECTORS, tokens())
        write_ragged(target / SENTENCES, (vectors[query.sentence][None] for query in queries))
        write_json(target / WORDS, [name for own in names for name in own])
        write_json(target / ENCODER, str(snapshot))
        _warn_of_lost_words(encoder, names)
        rows = dict(zip(distinct, _runs([len(own) for own in names])))
        ids = [rows[query.sentence] for query in queries]
        # Rounding differs between machines, so the vectors themselves would make a poor fingerprint.
        known_as = f"{snapshot.revision}-{digest(sorted(distinct))}"
        finish_text_folder(target, queries, ids, [chain(len(row)) for row in ids], known_as)

    return build_once(cache / f"words-{digest(str(snapshot), [query.sentence for query in queries])}", build)


def _warn_of_lost_words(encoder: Encoder, names: list[list[str]]) -> None:
    tokenizer, model = encoder.tokenizer, encoder.snapshot.name
    if cut := sum(len(own) >= encoder.most_tokens for own in names):
        say(f"Warning: {model} reads {encoder.most_tokens} tokens at most, which {cut:,} sentence(s) reach.")
    marks = set(tokenizer.all_special_tokens) - {tokenizer.unk_token}
    words = [name for own in names for name in own if name not in marks]
    if (unknown := words.count(tokenizer.unk_token)) > UNKNOWN_SHARE * len(words):
        say(f"Warning: {model} does not know {unknown:,} of {len(words):,} tokens. Is it for another language?")
