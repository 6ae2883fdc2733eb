"""TACoS, whose times are frames. Its two versions share their videos and features."""

import json
from pathlib import Path

from ..readers.video_keyed import TACOS_FPS
from ..records.data import CAPTIONS
from .base import CAPTION_FILES, TAN_SOURCE, VLGNET_SOURCE, Benchmark, DemoVideo, Download, demo_entry


class Tacos(Download):
    features = {"c3d": ("tall_c3d_features.hdf5", "c3d"), CAPTIONS: CAPTION_FILES}
    source = f"{VLGNET_SOURCE}, or {TAN_SOURCE}"
    headline = Benchmark.headline
    objective = Benchmark.objective
    counts_frames = True

    def write_demo(self, path: Path, videos: list[DemoVideo]) -> None:
        entries = {video.name: demo_entry(video, TACOS_FPS) for video in videos}
        for entry in entries.values():
            entry |= {"fps": TACOS_FPS, "num_frames": entry.pop("duration")}
        path.write_text(json.dumps(entries))


class TacosTall(Tacos):
    """Its files do not give the frame rate."""

    source = f"github.com/yytzsy/SCDM (annotations) and {TAN_SOURCE} (features)"
    subfolder = "tall"
    folder = "tacos"

    def write_demo(self, path: Path, videos: list[DemoVideo]) -> None:
        path.write_text(json.dumps({video.name: demo_entry(video, TACOS_FPS) for video in videos}))
