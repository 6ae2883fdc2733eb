"""Ego4D's natural language queries (Grauman et al., 2022). A video here is one of its clips."""

import json
from collections.abc import Iterator
from pathlib import Path

from ..console import say
from ..evaluation.protocols import Protocol
from ..readers.json_files import JsonObject, json_object, number, span
from ..readers.matching import OWN_ID
from ..readers.predictions import ego4d_id
from ..readers.queries import Query
from ..readers.sentences import checked_sentence
from ..records.scores import Prediction
from ..splits import TEST, TRAIN, VALIDATION
from .base import Download

RANKS = 5  # The moments that a submission has for each query.
TIMES = ("clip_start_sec", "clip_end_sec")


class Ego4DNLQ(Download):
    annotations = {TRAIN: ("nlq_train.json",), VALIDATION: ("nlq_val.json",), TEST: ("nlq_test_unannotated.json",)}
    features = {"clips": ("clips", "features.hdf5"), "slowfast": "slowfast_features", "egovlp": "egovlp_features/video"}
    query_features = {"bert": ("bert_features",), "egovlp": ("egovlp_features/text/token_768d",)}
    table = ("ego4d_slowfast.json", "ego4d_egovlp.json")
    source = (
        "ego4d-data.org. Cut its videos' features into a file for each clip, as github.com/EGO4D/episodic-memory does"
    )
    protocols = (Protocol("ego4d", clips_labels=False, ties="miss"),)
    headline = ("R1_IoU0.3", "R1_IoU0.5", "R5_IoU0.3", "R5_IoU0.5")
    objective = ("R1_IoU0.3", "R1_IoU0.5")

    def read(self, path: Path) -> list[Query] | None:
        videos = json_object(path).get("videos")
        if not (isinstance(videos, list) and videos and isinstance(videos[0], dict) and "clips" in videos[0]):
            return None
        clips = [clip for video in videos for clip in JsonObject(video, str(path)).objects_of("clips")]
        found = [query for clip in clips for query in _queries(clip)]
        if blank := found.count(None):
            say(f"Note: {path}: {blank:,} queries have no text, and are left out, as in the authors' baseline.")
        return [query for query in found if query]

    def submission(self, queries: list[Query], lines: list[Prediction]) -> str | None:
        if not all(OWN_ID in query.fields for query in queries):
            return None
        results = []
        for query, line in zip(queries, lines, strict=True):
            annotation, _, place = query.fields[OWN_ID].rpartition("_")
            moments = [window[:2] for window in line.pred_relevant_windows[:RANKS]] or [[0.0, 0.0]]
            moments += moments[-1:] * (RANKS - len(moments))
            ids = {"clip_uid": query.video, "annotation_uid": annotation, "query_idx": int(place)}
            results.append(ids | {"predicted_times": moments})
        return json.dumps({"version": "1.0", "challenge": "ego4d_nlq_challenge", "results": results})


def _queries(clip: JsonObject) -> Iterator[Query | None]:
    video, count = clip.identifier("clip_uid"), 0
    start, end = (number(clip[key], key, clip.where) for key in ("video_start_sec", "video_end_sec"))
    for annotation in clip.objects_of("annotations"):
        for place, record in enumerate(annotation.objects_of("language_queries")):
            if not str(record.fields.get("query", "")).strip():
                yield None
                continue
            where = f"{clip.where}, clip {video}, query {count + 1}"
            yield Query(
                qid=f"{video}-{count}",
                video=video,
                sentence=checked_sentence(record["query"], where),
                duration=JsonObject({"duration": end - start}, where).duration(),
                windows=(span([record[key] for key in TIMES], where),) if TIMES[0] in record else (),
                where=where,
                fields=record.plain_fields() | {OWN_ID: ego4d_id(annotation.identifier("annotation_uid"), place)},
            )
            count += 1
