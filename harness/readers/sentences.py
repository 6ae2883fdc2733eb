"""Sentences, and the parses that come with them."""

import re
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UserError
from .json_files import JsonObject, load_json
from .queries import MAX_CHARACTERS, MAX_WORDS, Parse

PARSES = "parses.json"
MATRICES = "depencendy_matrices"  # Spelled as in VLG-Net's release.


def checked_sentence(value: Any, where: str) -> str:
    if not isinstance(value, str):
        raise UserError(f"{where}: a sentence must be text, not {value!r:.60}.")
    if len(value) > MAX_CHARACTERS or len(words := value.split()) > MAX_WORDS:
        raise UserError(f"{where}: a sentence may have {MAX_WORDS} words and {MAX_CHARACTERS} characters at most.")
    if not any(character.isalnum() for character in value):
        raise UserError(f"{where}: the sentence is empty.")
    return unicodedata.normalize("NFC", " ".join(words)).encode(errors="replace").decode()


def letters_of(sentence: str) -> str:
    """Return the letters and digits alone, since a hyphen or an apostrophe may become a space or nothing."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", sentence).casefold())


def read_parse(tokens: Any, matrix: Any, where: str) -> Parse:
    """Tokens with their dependency matrix, in which a positive cell is an edge."""
    if not (isinstance(tokens, list) and 0 < len(tokens) <= MAX_WORDS and all(isinstance(t, str) for t in tokens)):
        raise UserError(f"{where}: a parse's tokens must be a list of 1 to {MAX_WORDS} words.")
    try:
        cells = np.array(matrix, dtype=float).reshape(len(tokens), len(tokens))
    except (TypeError, ValueError):
        raise UserError(f"{where}: the dependency matrix must be {len(tokens)} × {len(tokens)} numbers.") from None
    return Parse(tuple(token.lower() for token in tokens), tuple((j, k) for j, k in np.argwhere(cells > 0).tolist()))


def own_parse(record: JsonObject) -> Parse | None:
    if "syntactic_dependencies" not in record:
        return None
    parse = JsonObject(record["syntactic_dependencies"], record.where)
    return read_parse(parse["tokens"], parse[MATRICES], record.where)


def given_parses(folder: Path) -> dict[str, Parse]:
    """The data set's optional parses.json, for formats that have no place for a parse."""
    path = folder / PARSES
    if not path.exists():
        return {}
    content, parses = load_json(path), {}
    JsonObject(content, str(path))  # Refuses anything but an object.
    for sentence in content:
        entry = JsonObject(content[sentence], f"{path}, sentence {sentence!r:.60}")
        parses[checked_sentence(sentence, entry.where)] = read_parse(entry["tokens"], entry[MATRICES], entry.where)
    return parses
