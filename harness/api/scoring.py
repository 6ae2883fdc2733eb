"""Scoring any tool's predictions against an annotation file."""

from collections import Counter
from pathlib import Path

from ..data.annotations import read_annotations
from ..data.moments import check_times, clipped
from ..data.readers.records import json_lines, span
from ..errors import UserError, some
from ..evaluation.metrics import Span, means, pad_spans
from ..evaluation.protocols import PROTOCOLS


def read_predictions(path: Path) -> list[tuple[str, list[Span]]]:
    found = []
    for record in json_lines(path):
        windows = [span(window, record.where, extra=1) for window in record.items_of("pred_relevant_windows")]
        if any(start > end for start, end in windows):
            raise UserError(f"{record.where}: a moment ends before it starts. Windows are [start, end, score].")
        found.append((record.identifier("qid"), windows))
    return found


def score_files(truth: Path, predictions: Path, protocol: str | None = None) -> dict[str, float]:
    """The protocol is DiDeMo's official one for a DiDeMo file, and otherwise plain recall."""
    queries, didemo = read_annotations(truth)
    check_times(queries, truth)
    if (protocol := protocol or ("official" if didemo else "recall")) not in PROTOCOLS:
        raise UserError(f"--protocol must be one of {', '.join(PROTOCOLS)}, not {protocol}.")
    if unlabelled := next((query for query in queries if not query.windows), None):
        raise UserError(f"{unlabelled.where} has only a glance, and scoring needs a start and an end.")
    lines = read_predictions(predictions)
    given, wanted = Counter(qid for qid, _ in lines), {query.qid: query for query in queries}
    faults = {
        "duplicate": [qid for qid, count in given.items() if count > 1],
        "unknown": [qid for qid in given if qid not in wanted],
        "missing": [qid for qid in wanted if qid not in given],
    }
    if found := [f"  {len(qids)} {fault} qid(s): {some(qids)}" for fault, qids in faults.items() if qids]:
        raise UserError("\n".join([f"{predictions} does not match {truth}:", *found]))
    chosen, windows = PROTOCOLS[protocol], dict(lines)
    predicted = pad_spans([windows[qid] for qid in wanted], chosen.depth)
    annotated = pad_spans([(query if chosen.chunks else clipped(query)).windows for query in queries])
    return {"queries": len(queries), **means(chosen.score(predicted, annotated))}
