"""MAD (Soldan et al., 2022): sentences of audio description, each to be found in a whole movie."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..readers.json_files import JsonObject, json_object, span
from ..readers.matching import OWN_ID
from ..readers.queries import DefaultIds, Query
from ..readers.sentences import checked_sentence
from ..splits import USUAL_ROLES
from .base import Download


class MAD(Download):
    annotations = {split: (f"MAD_{split}.json",) for split in USUAL_ROLES}
    features = {
        "clip": ("CLIP_B32_frames_features_5fps.h5", "CLIP_frames_features_5fps.h5", "clip_features/video_5fps_512d"),
        "clip_l14": ("CLIP_L14_frames_features_5fps.h5",),
    }
    query_features = {
        "clip": (
            "CLIP_B32_language_tokens_features.h5",
            "CLIP_language_tokens_features.h5",
            "clip_features/token_512d",
        ),
        "clip_l14": ("CLIP_L14_language_tokens_features.h5",),
    }
    table = ("mad.json",)
    source = "github.com/Soldelli/MAD"
    metrics = [f"R{rank}_IoU{threshold}" for rank in (10, 50, 100) for threshold in (0.1, 0.3, 0.5)]
    headline = ("R1_IoU0.3", "R1_IoU0.5", "R5_IoU0.3", "R50_IoU0.3")
    objective = ("R1_IoU0.1", "R1_IoU0.3", "R1_IoU0.5")

    def read(self, path: Path) -> Iterator[Query] | None:
        content = json_object(path)
        first = next(iter(content.values()), None)
        return _queries(content, path) if isinstance(first, dict) and "movie" in first else None


def _queries(content: dict[str, Any], path: Path) -> Iterator[Query]:
    """Its authors score against "ext_timestamps", in which the shortest moments are lengthened."""
    ids = DefaultIds()
    for key, entry in content.items():
        record = JsonObject(entry, where := f"{path}, entry {key}")
        movie = record.identifier("movie")
        yield Query(
            qid=ids.next(movie),
            video=movie,
            sentence=checked_sentence(record["sentence"], where),
            duration=record.positive("movie_duration"),
            windows=(span(record["ext_timestamps"], where),),
            where=where,
            fields=record.plain_fields() | {OWN_ID: key},
        )
