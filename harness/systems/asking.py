"""Putting a data set's queries to a system that is run and not trained."""

from collections import defaultdict

import numpy as np

from momentbench.models.system import Answer, Question, System

from ..evaluation.average_precision import CLIP_SECONDS
from ..inputs.cache import Prepared, Preparer
from ..inputs.features import reading_videos
from ..inputs.ragged import Ragged
from ..inputs.words import SENTENCES
from ..readers.predictions import Predicted
from ..readers.queries import Query, video_key
from ..training.inference import curve_at


def ask(system: System, preparer: Preparer, prepared: Prepared, queries: list[Query]) -> list[Predicted]:
    """Return the answers in the queries' order. Each video is read once."""
    dataset, depth = preparer.dataset, prepared.scorer.depth
    vectors = np.asarray(Ragged(prepared.text / SENTENCES).rows()) if prepared.text and prepared.encoder else None
    text_rows = {id(query): row for row, query in enumerate(preparer.queries)}
    by_video, answers = defaultdict(list), {}
    for query in queries:
        by_video[query.video].append(query)
    with reading_videos(list(dataset.streams)) as read:
        for video, its_queries in by_video.items():
            features = read(video, dataset.durations[video])
            for query in its_queries:
                question = Question(
                    id=query.qid,
                    sentence=query.sentence,
                    video=video_key(video),
                    duration=query.duration,
                    features=features,
                    features_duration=query.duration / dataset.stretch[video],
                    sentence_vector=None if vectors is None else vectors[text_rows[id(query)]],
                )
                answers[id(query)] = _as_predicted(system.answer(question, depth), query, dataset.protocol.graded)
    return [answers[id(query)] for query in queries]


def _as_predicted(answer: Answer, query: Query, is_graded: bool) -> Predicted:
    by_clip = None
    if is_graded and answer.saliency is not None:
        middles = (np.arange(int(query.duration / CLIP_SECONDS)) + 0.5) * CLIP_SECONDS / query.duration
        by_clip = curve_at(answer.saliency, middles).round(6).tolist()
    return Predicted(query.qid, list(answer.moments), list(answer.scores), by_clip)
