"""The small choices in which papers' evaluators differ."""

from enum import StrEnum


class Clip(StrEnum):
    """What is clipped to the video's length."""

    LABELS = "labels"
    NONE = "none"
    BOTH = "both"


class Ties(StrEnum):
    """What an IoU of exactly the threshold is."""

    HIT = "hit"
    MISS = "miss"


class Order(StrEnum):
    """What ranks a query's windows."""

    GIVEN = "given"
    SCORE = "score"
