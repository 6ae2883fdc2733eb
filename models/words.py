"""The words of a sentence, as a model that asks for no parse gets them."""

import string

_NO_PUNCTUATION = str.maketrans(string.punctuation, " " * len(string.punctuation))


def words_of(sentence: str) -> list[str]:
    """Lower case, with punctuation as spaces."""
    return sentence.lower().translate(_NO_PUNCTUATION).split()
