"""Preparing a data set's queries as token ids, edges and a table of vectors: of words, from files, or by an encoder."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from momentbench.models.base import TextInput

from ..benchmarks.catalog import built_in
from ..console import progress, say
from ..errors import UserError, first_few
from ..files import build_once, digest, file_stamp, write_json
from ..readers.features import FeatureStore
from ..readers.matching import OWN_ID
from ..readers.queries import Edges, Parse, Query
from ..readers.sentences import given_parses
from .config import DataConfig, locate
from .encoders import Encoder, open_encoder
from .fingerprints import of_words
from .language import chain, check_length, parse_sentences, pipeline, pipeline_version, plain_words, word_vectors
from .locations import find_query_features
from .ragged import Ragged, write_ragged
from .snapshots import FIRST_READING, Snapshot, find_encoder

VECTORS, TOKENS, EDGES = "vectors.bin", "tokens.bin", "edges.bin"
WORDS = "words.json"  # What each row of the vectors stands for, if that is known.
SENTENCES = "sentences.bin"  # Under a text encoder, a vector for each query.
ENCODER = "encoder.json"  # And its NAME@REVISION.
SHARES_WORDS = "shares_words.json"  # And whether its tokens lie in its sentences' space.

UNKNOWN_SHARE = 0.5  # Of all tokens or queries, above which the vectors are not for the data's language.


def finish_text_folder(
    target: Path, queries: list[Query], ids: list[list[int]], edges: list[Edges], known_as: str = ""
) -> None:
    """Complete a folder that holds its vectors. Its fingerprint is `known_as`, or else that of its content."""
    write_ragged(target / TOKENS, (np.array(row, np.int32)[:, None] for row in ids))
    write_ragged(target / EDGES, (np.array(row, np.int16).reshape(-1, 2) for row in edges))
    vectors = np.asarray(Ragged(target / VECTORS).rows())
    write_json(target / "fingerprint.json", known_as or of_words(queries, vectors, ids, edges))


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
        return prepare_query_features(queries, find_query_features(built_in(config.name), config, folder), cache)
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


def check_known_words(folder: Path, config: DataConfig) -> list[str]:
    """Return a fact on the prepared queries whose every word is zeros. If that is most of them, refuse the data."""
    if config.text_encoder:
        return []
    tokens, known = Ragged(folder / TOKENS), np.asarray(Ragged(folder / VECTORS).rows().any(1))
    known_so_far = np.concatenate([[0], known[tokens.rows()[:, 0]].cumsum()])
    unknown = int((np.diff(known_so_far[tokens.offsets]) == 0).sum())
    if not unknown:
        return []
    fact = f"{unknown:,} of {len(tokens.lengths):,} queries have no known word, so a model cannot tell them apart."
    if unknown > UNKNOWN_SHARE * len(tokens.lengths):
        raise UserError(f"{fact} For another language, set data.text_encoder, data.vectors or data.query_features.")
    return [fact]


def query_feature_names(queries: list[Query], store: FeatureStore) -> list[str]:
    """Return each query's name in the store: the id that its benchmark's authors gave it, or else its qid."""
    present, source = set(store.videos()), store.path
    namings = [[str(query.fields.get(field, "")) for query in queries] for field in (OWN_ID, "sentence_id")]
    namings += [[f"{prefix}{query.qid}" for query in queries] for prefix in ("qid", "")]
    namings.append([f"{query.video}_{query.qid.rpartition('-')[2]:0>4}" for query in queries])  # As SnAG names them.
    names = max(namings, key=lambda naming: (len(present.intersection(naming)), naming is namings[2]))
    first: dict[str, Query] = {}
    for name, query in zip(names, queries):
        if (other := first.setdefault(name, query)).sentence != query.sentence:
            raise UserError(
                f"qid {query.qid} is two different sentences ({other.where}; {query.where}), which cannot share a file "
                f"in {source}. Give each its own qid, in JSON Lines or CSV, or use data.text_encoder."
            )
    if missing := [f"{name}.npz" if source.is_dir() else name for name in first if name not in present]:
        listed = sorted(path.name for path in source.iterdir()) if source.is_dir() else sorted(present)
        held = f" It holds {first_few(listed, 3)}." if len(missing) == len(first) and listed else ""
        raise UserError(f"{source} lacks the features of {len(missing)} queries: {first_few(missing)}.{held}")
    return names


def open_query_features(source: Path) -> FeatureStore:
    if not source.is_dir() and source.suffix.lower() not in (".h5", ".hdf5"):
        raise UserError(f"data.query_features: {source} must be an HDF5 file, or a folder with a file for each query.")
    return FeatureStore(source)


def prepare_query_features(queries: list[Query], source: Path, cache: Path) -> Path:
    def build(target: Path) -> None:
        shapes: list[tuple[int, ...]] = []

        def arrays() -> Iterator[np.ndarray]:
            for name in progress(names, "Reading query features"):
                array = store.read_tokens(name)
                shapes.append(array.shape)
                if array.shape[1] != shapes[0][1]:
                    raise UserError(
                        f"In {source}, {name} has features of size {array.shape[1]}, but {names[0]} {shapes[0][1]}."
                    )
                yield array

        write_ragged(target / VECTORS, arrays())
        ids = _runs([shape[0] for shape in shapes])
        finish_text_folder(target, queries, ids, [chain(len(row)) for row in ids])

    with open_query_features(source) as store:
        names = query_feature_names(queries, store)
        key = digest([query.sentence for query in queries], names, store.stamps(names))
        return build_once(cache / f"words-{key}", build)


def _runs(lengths: list[int]) -> list[list[int]]:
    """The rows of items that lie end to end."""
    return [list(range(end - length, end)) for end, length in zip(np.cumsum(lengths), lengths)]


def prepare_encoded(queries: list[Query], snapshot: Snapshot, cache: Path) -> Path:
    def build(target: Path) -> None:
        encoder = open_encoder(snapshot)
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
        write_json(target / SHARES_WORDS, encoder.shares_words)
        _check_lost_words(encoder, names)
        rows = dict(zip(distinct, _runs([len(own) for own in names])))
        ids = [rows[query.sentence] for query in queries]
        # Rounding differs between machines, so the vectors themselves would make a poor fingerprint.
        known_as = f"{snapshot.version.removesuffix(FIRST_READING)}-{digest(sorted(distinct))}"
        finish_text_folder(target, queries, ids, [chain(len(row)) for row in ids], known_as)

    return build_once(cache / f"words-{digest(str(snapshot), [query.sentence for query in queries])}", build)


def _check_lost_words(encoder: Encoder, names: list[list[str]]) -> None:
    tokenizer, model = encoder.tokenizer, encoder.snapshot.name
    if cut := sum(len(own) >= encoder.most_tokens for own in names):
        say(f"Note: {model} reads {encoder.most_tokens} tokens at most, which {cut:,} sentence(s) reach.")
    marks = set(tokenizer.all_special_tokens) - {tokenizer.unk_token}
    words = [name for own in names for name in own if name not in marks]
    if (unknown := words.count(tokenizer.unk_token)) > UNKNOWN_SHARE * len(words):
        raise UserError(
            f"{model} does not know {unknown:,} of {len(words):,} tokens. Set data.text_encoder to a model of "
            "the sentences' language."
        )
