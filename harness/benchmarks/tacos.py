"""TACoS, whose times are frames. Its two versions share their videos and features."""

from dataclasses import replace

from .base import LOOSE_OBJECTIVE, PLAIN_FILES, TAN_SOURCE, VLGNET_SOURCE, DatasetInfo, Format

TACOS = DatasetInfo(
    annotations=PLAIN_FILES,
    features={"c3d": ("tall_c3d_features.hdf5", "c3d")},
    source=f"{VLGNET_SOURCE}, or {TAN_SOURCE}",
    objective=LOOSE_OBJECTIVE,
    format=Format.FRAMES,
)

TACOS_TALL = replace(
    TACOS,
    source=f"github.com/yytzsy/SCDM (annotations) and {TAN_SOURCE} (features)",
    format=Format.FRAMES_WITHOUT_RATE,
    subfolder="tall",
    folder="tacos",
)
