"""QD-DETR's settings. The defaults are the authors' QVHighlights recipe."""

from pydantic import Field, PositiveFloat

from ..moment_detr.config import MomentDETRConfig


class QDDETRConfig(MomentDETRConfig):
    cross_layers: int = Field(2, ge=1, le=64)
    temperature: PositiveFloat = 0.5  # Of the rank loss.
