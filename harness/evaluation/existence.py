"""How well a score tells queries that have a moment from those that have none."""

import numpy as np

from .metrics import PerQuery

EXISTS = "exists_AUROC"


def existence(beliefs: np.ndarray, exists: np.ndarray) -> PerQuery:
    """The area under the ROC curve, with ties as a half. Empty unless there are queries of both kinds.

    The area is no mean over queries. So each gets the area plus its own influence on it (DeLong et al., 1988): the mean
    of those is the area, and their spread gives its interval as any other metric's values do.
    """
    if exists.all() or not exists.any():
        return {}
    right = np.empty(len(beliefs))  # The share of the other kind that each query is rightly ordered against.
    for kind, sign in ((exists, 1), (~exists, -1)):
        own, others = sign * beliefs[kind], np.sort(sign * beliefs[~kind])
        right[kind] = (np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")) / 2 / len(others)
    area, share = right[exists].mean(), np.where(exists, exists.mean(), 1 - exists.mean())
    return {EXISTS: 100 * (area + (right - area) / share)}
