"""DiDeMo: videos of up to six chunks of 5 s, and several annotators for each query."""

from dataclasses import replace

from ...evaluation.metrics import Span, pad_spans
from ...evaluation.protocols import CHUNK_SECONDS, CHUNKS, Protocol, consensus
from ..queries import Query
from .base import PLAIN_FILES, TIGHT_OBJECTIVE, VLGNET_SOURCE, DatasetInfo, Format

WHOLE_SECONDS = CHUNKS * CHUNK_SECONDS


class DiDeMo(DatasetInfo):
    def on_timeline(self, queries: list[Query], protocol: Protocol) -> list[Query]:
        """The official protocol ranks the spans of all six chunks, however short the video."""
        return [replace(query, duration=WHOLE_SECONDS) for query in queries] if protocol.chunks else queries

    def is_padded(self, row_counts: set[int] | None) -> bool:
        """Features of one row per chunk are zero-padded to 30 s; others end with the video."""
        return row_counts == {CHUNKS}

    def stretch(self, duration: float, row_counts: set[int] | None, protocol: Protocol) -> float:
        timeline = WHOLE_SECONDS if protocol.chunks else duration
        spanned = WHOLE_SECONDS if self.is_padded(row_counts) else duration
        return timeline / spanned

    def window_to_learn(self, query: Query) -> Span:
        """The annotation that agrees best with the others."""
        start, end = consensus(pad_spans([query.windows]))[0]
        return float(start), float(end)


DIDEMO = DiDeMo(
    annotations={split: (f"{split}_data.json", *plain) for split, plain in PLAIN_FILES.items()},
    features={"vgg": ("didemo_5fps_vgg16_trimmed_original.hdf5", "average_fc7.h5", "vgg")},
    source=f"{VLGNET_SOURCE}, or github.com/LisaAnne/LocalizingMoments",
    objective=TIGHT_OBJECTIVE,
    protocols=("consensus", "official"),
    format=Format.CHUNKS,
    steady_rate=False,  # Its durations are rounded up to whole chunks.
)
