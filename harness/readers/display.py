"""A decoded frame as a player shows it. FFmpeg's filters do what the file says of itself."""

from fractions import Fraction
from typing import Any

import numpy as np

HDR_CURVES = (16, 18)  # PQ and HLG, as FFmpeg numbers them.
WIDE_PRIMARIES = (9, 11, 12)  # BT.2020, and the two kinds of P3.
# It keeps ordinary colours as they are meant, and cuts off what is brighter than white.
TO_ORDINARY_COLOUR = "out_transfer=bt709:out_primaries=bt709:intent=relative_colorimetric"

Filter = tuple[str, str | None]


class Display:
    def __init__(self, pixel_shape: Fraction | None) -> None:
        self.pixel_shape = pixel_shape or Fraction(1)
        self._made_for: object = None
        self._graph: Any = None

    def show(self, frame: Any) -> np.ndarray:
        """(H, W, 3) RGB."""
        if not (filters := self._filters(frame)):
            return frame.to_ndarray(format="rgb24")
        source = {
            "video_size": f"{frame.width}x{frame.height}",
            "pix_fmt": frame.format.name,
            "colorspace": str(int(frame.colorspace)),
            "range": str(int(frame.color_range)),
            "time_base": "1/1000",
        }
        if self._made_for != (source, filters):  # A graph for HDR takes a second to make.
            import av

            graph = av.filter.Graph()
            steps = [graph.add(name, arguments) for name, arguments in (*filters, ("format", "rgb24"))]
            graph.link_nodes(graph.add("buffer", None, **source), *steps, graph.add("buffersink")).configure()
            self._made_for, self._graph = (source, filters), graph
        self._graph.push(frame)
        return self._graph.pull().to_ndarray()

    def _filters(self, frame: Any) -> list[Filter]:
        filters: list[Filter] = []
        if frame.interlaced_frame:  # Its two fields show two instants.
            filters.append(("field", "top"))
        if frame.interlaced_frame or self.pixel_shape != 1:
            filters.append(("scale", f"{max(1, round(frame.width * self.pixel_shape))}:{frame.height}"))
        if frame.color_trc in HDR_CURVES or frame.color_primaries in WIDE_PRIMARIES:
            filters += [("scale", TO_ORDINARY_COLOUR), ("format", "rgb24")]
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
            filters += _orientation(np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2])
        return filters


def _orientation(matrix: np.ndarray) -> list[Filter]:
    """The matrix takes a stored (x, y), as a row, to where it is shown. It counts to the nearest quarter turn."""
    is_transposed = abs(matrix[0, 1]) > abs(matrix[0, 0])
    across, down = (matrix[1, 0], matrix[0, 1]) if is_transposed else matrix.diagonal()
    needed = {("transpose", "cclock_flip"): is_transposed, ("hflip", None): across < 0, ("vflip", None): down < 0}
    return [step for step, is_needed in needed.items() if is_needed]
