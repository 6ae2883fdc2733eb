"""Word vectors as text: on each line a word and its numbers."""

from pathlib import Path

import numpy as np

from ..console import say
from ..errors import UserError


def read_glove(words: list[str], path: Path) -> np.ndarray:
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
