"""`show`: some rows' answers to chosen queries, each query on one timeline, under frames of its video."""

import base64
import io
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Any

import altair as alt
import numpy as np

from ..console import say
from ..errors import UserError, did_you_mean
from ..inputs.snapshots import require_extra
from ..inputs.video_files import USUAL_FOLDER
from ..options.tables import Width
from ..readers.queries import any_spelling
from ..readers.video import BrokenFile, Pictures
from ..readers.video_sources import VIDEO_FILES, source_files
from ..records.scores import Prediction
from ..records.trials import Trial
from ..reporting.boards import all_boards, belongs_to_a_sweep, names_of, rows_named
from ..reporting.charts import COLOURS, FORMATS, GREEN, PAPER_FONT, Chart, plot
from ..reporting.comparable import shared_splits
from ..reporting.comparison import QueryKey, by_query, nearest
from ..reporting.paper.contents import row_entry
from ..reporting.paper.output import plot_points
from ..reporting.report.accuracy import span_points, timeline
from ..reporting.rescoring import scored_folders
from ..reporting.rows import OurRow
from ..reporting.tables import one_line
from ..sweeps.trained_rows import data_folder_of

MOST_QUERIES, MOST_ROWS = 12, 11
FRAMES = {Width.PAGE: 8, Width.COLUMN: 4}
FRAME_HEIGHT = 240  # In pixels of the picture.
ROW_POINTS = 13  # The height of a row's line.
ROW_COLOURS = [colour for colour in COLOURS if colour != GREEN]


def show_queries(
    results: Path,
    names: list[str],
    qids: list[str],
    output: Path,
    split: str | None = None,
    top: int = 1,
    seed: int | None = None,
    videos: Path | None = None,
    width: Width = Width.PAGE,
) -> Chart:
    if output.suffix.lower().removeprefix(".") not in FORMATS:
        raise UserError(f"--output must end in .pdf, .png or .svg, unlike {output}.")
    if len(qids) > MOST_QUERIES or len(names) > MOST_ROWS:
        raise UserError(f"One figure has room for {MOST_QUERIES} queries and {MOST_ROWS} rows.")
    rows = _rows(names, results)
    first = next(iter(rows.values()))
    split, keys = _find_queries(list(rows.values()), qids, split, seed)
    answers = {label: _answers(listed, split, seed) for label, listed in rows.items()}
    named = (listed.result.launch.settings_of(listed.row.settings).get("data.videos") for listed in rows.values())
    files = _video_files(videos, data_folder_of(first.result.folder), next(filter(None, named), USUAL_FOLDER))
    lines = [{label: own[key] for label, own in answers.items()} for key in keys]
    room = plot_points(width, (name for each in lines for name in _names(each)))
    panels = [_panel(each, top, files, FRAMES[width], room) for each in lines]
    drawing = alt.vconcat(*panels, spacing=10).resolve_scale(color="independent", stroke="independent")
    (chart := Chart(output.stem, drawing, PAPER_FONT)).write(output)
    return chart


def _rows(names: list[str], results: Path) -> dict[str, OurRow]:
    """Find the named rows, and return them by their labels."""
    boards = all_boards(results)
    known = {name for board in boards for listed in board.rows for name in names_of(listed)}
    candidates = {}
    for label, name in (row_entry(text, known) for text in names):
        if (label or name) in candidates:
            raise UserError(f"Two rows are called {label or name}. Give each its own, as in LABEL=ROW.")
        candidates[label or name] = [row for _, row in rows_named(boards, name, results) if isinstance(row, OurRow)]
        if not candidates[label or name]:
            raise UserError(f"{name} is a published figure, with no predictions to draw. `import` its predictions.")
    firsts = [own[0] for own in candidates.values()]
    anchor = next(filter(belongs_to_a_sweep, firsts), firsts[0])
    return {label: nearest(own, anchor) for label, own in candidates.items()}


def _find_queries(
    rows: list[OurRow], qids: list[str], asked: str | None, seed: int | None
) -> tuple[str, list[QueryKey]]:
    """In the first split that has them all. The ids are those of the first row."""
    splits, known = shared_splits(rows, asked), dict[str, QueryKey]()
    with suppress(UserError):
        splits += [] if asked else shared_splits(rows, rows[0].data.select_split)
    for split in splits:
        keys = {line.qid: key for key, line in _answers(rows[0], split, seed).items()}
        if all(qid in keys for qid in qids):
            say(f"From the {rows[0].data.described([split])}.")
            return split, [keys[qid] for qid in qids]
        known |= keys
    if missing := [qid for qid in qids if qid not in known]:
        hint = did_you_mean(missing[0], list(known)).partition("Choose from")[0] or f"One is {next(iter(known))}."
        raise UserError(f"There is no query {missing[0]} in {' or '.join(dict.fromkeys(splits))}. {hint}")
    raise UserError("These queries are of different splits. Draw one figure for each.")


def _answers(listed: OurRow, split: str, seed: int | None) -> dict[QueryKey, Prediction]:
    """Return the answers of the seed asked for, or of the best on validation.

    A row that was not trained here has its first.
    """
    folders = scored_folders(listed, split)
    chosen = [folder for folder in folders if not isinstance(folder, Trial) or seed in (None, folder.seed)]
    if not chosen:
        raise UserError(f"{listed.name} has no seed {seed}.")
    return by_query(chosen[0].predictions(listed.scoring(split)))


def _names(lines: dict[str, Prediction]) -> list[str]:
    """Return the label of the truth's line, and then those of the rows' lines."""
    truth = "truth" if next(iter(lines.values())).relevant_windows else "truth: none"
    rows = [one_line(label) + (" " if line.iou is None else f" (IoU {line.iou:.2f})") for label, line in lines.items()]
    return [truth, *rows]


def _panel(lines: dict[str, Prediction], top: int, files: dict[str, Path], count: int, width: float) -> Any:
    """Draw one query's answers, under `count` frames of its video if that is among the files."""
    query, (truth, *names) = next(iter(lines.values())), _names(lines)
    spans = span_points(truth, query.relevant_windows)
    for name, line in zip(names, lines.values()):
        for place, window in reversed(list(enumerate(line.pred_relevant_windows[:top]))):
            spans += span_points(name, [window] if window[0] <= window[1] else [], is_top=place == 0)
    colours = {truth: GREEN} | dict(zip(names, ROW_COLOURS))
    title = textwrap.wrap(one_line(f"“{query.query}”"), int(2 * width / PAPER_FONT))
    frames = _frames(files, query, count) if files else []
    drawn = timeline(
        spans, colours, query.duration, [] if frames else title, width=width, height=ROW_POINTS * len(colours)
    )
    if not frames:
        return drawn
    strip = np.hstack(frames)
    size = {"width": width, "height": width * strip.shape[0] / strip.shape[1]}
    pictures = plot([{"picture": _data_url(strip)}], title, **size).mark_image(align="left", baseline="top", **size)
    pictures = pictures.encode(url="picture:N", x=alt.value(0), y=alt.value(0))
    return alt.vconcat(pictures, drawn, spacing=2)


def _data_url(picture: np.ndarray) -> str:
    from PIL import Image

    Image.fromarray(picture).save(content := io.BytesIO(), "JPEG", quality=90)
    return f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"


def _video_files(asked: Path | None, data: Path, named: str) -> dict[str, Path]:
    usual = (data.parent if data.is_file() else data) / named
    usual = usual if usual.is_dir() or named == USUAL_FOLDER else Path(named).expanduser()
    if asked is None and not usual.is_dir():
        return {}
    files = {any_spelling(path.name): path for path in source_files(asked or usual, VIDEO_FILES)}
    if asked and not files:
        raise UserError(f"--videos: {asked} holds no video files.")
    return files


def _frames(files: dict[str, Path], query: Prediction, count: int) -> list[np.ndarray]:
    """One from the middle of each of `count` equal parts of the video, so that each stands above its own time."""
    require_extra("av", "PIL")
    try:
        if (path := files.get(any_spelling(query.vid))) is None:
            raise BrokenFile("there is no file of that name")
        frames = []
        for picture in Pictures(path, query.duration / count):
            step = max(1, len(picture) // FRAME_HEIGHT)
            frames.append(picture[::step, ::step])
        if len(frames) != count or len({frame.shape for frame in frames}) > 1:
            raise BrokenFile(f"it does not last {query.duration:g} s at one size, as its labels say")
    except BrokenFile as error:
        say(f"Warning: video {query.vid} gets no frames, since {error}.")
        return []
    return frames
