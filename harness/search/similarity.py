"""The row of a board whose features and sentences share a space: their likeness, with no training."""

import numpy as np
import torch

from momentbench.models.base import ModelConfig
from momentbench.models.similarity import cosines, likeliest_spans

from ..data.batches import SplitData
from ..data.prepared import Prepared, Preparer
from ..data.streams import reading_videos
from ..records.cost import Cost
from ..records.folder import SweepFolder
from ..records.made_with import words_source
from ..records.rows import Row, RowRole
from ..records.scores import Prediction, Score
from ..specs.spec import Spec
from ..splits import Role
from ..training.answers import Answers
from ..training.evaluate import evaluation_of
from ..training.sampling import by_video
from ..training.scoring import score_and_predictions
from .rules import keep_scores


class _SentencesOnly(ModelConfig):
    """The videos are read at their own rate, and not from the prepared cache."""

    def video_input(self) -> None:
        return None


def similarity_row(folder: SweepFolder, spec: Spec, preparer: Preparer, test: bool) -> Row | None:
    data = spec.run_config().data
    if data.text_encoder is None:
        return None
    prepared = preparer.prepare(_SentencesOnly(), data, test)
    if prepared.shape.shared_from is None:
        return None
    splits = [split for split, role in prepared.roles.items() if role is not Role.TRAIN]
    labelled = [split for split in splits if not preparer.dataset.is_withheld(split)]
    return Row(
        role=RowRole.SIMILARITY,
        model="similarity",
        supervision="none",
        seeds=1,
        cost=Cost(tests=int(test)),
        parameters=0,
        words=words_source(spec.recipe()),
        **keep_scores(folder, "similarity", {split: _score(preparer, prepared, split) for split in labelled}),
    )


def _score(preparer: Preparer, prepared: Prepared, split: str) -> tuple[Score, list[Prediction]]:
    dataset, data, first = preparer.dataset, SplitData(prepared, split, torch.device("cpu")), prepared.shape.shared_from
    assert data.whole_sentences is not None and first is not None
    sentences, depth = np.asarray(data.whole_sentences.rows()), dataset.protocol.depth
    moments, scores = np.empty((len(data), depth, 2)), np.empty((len(data), depth))
    curves = [np.empty(0)] * len(data)
    with reading_videos(list(dataset.streams)) as read:
        for queries in by_video(data.video_rows):
            video = preparer.videos[data.video_rows[queries[0]]]
            frames = read(video, dataset.durations[video])[:, first : first + sentences.shape[1]]
            for query in queries:
                curves[query] = cosines(frames, sentences[data.text_rows[query]])
                spans, scores[query] = likeliest_spans(curves[query], depth)
                moments[query] = (spans / dataset.stretch[video]).clip(0, 1) * data.durations[query]
    return score_and_predictions(evaluation_of(Answers(moments, scores, curves), data), data)
