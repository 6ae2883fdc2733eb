"""`show`: some rows' answers to chosen queries, each query on one timeline, under frames of its video."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..console import say
from ..errors import UserError, did_you_mean
from ..extraction.sources import VIDEO_FILES, source_files
from ..extraction.video import BrokenFile, Pictures
from ..inputs.snapshots import require_extra
from ..options.tables import Width
from ..readers.queries import any_spelling
from ..records.scores import Prediction
from ..records.trials import Trial
from ..reporting.boards import all_boards, belongs_to_a_sweep, names_of, rows_named
from ..reporting.charts.chart import COLOURS, GREEN, Axis, Chart, Panel
from ..reporting.charts.pdf import PIXELS_PER_INCH, WITHOUT_DATE, plot_inches, write_pdf
from ..reporting.comparable import shared_splits
from ..reporting.comparison import QueryKey, by_query, nearest
from ..reporting.paper.contents import row_entry
from ..reporting.paper.output import FIGURE_INCHES
from ..reporting.report.accuracy import span_series
from ..reporting.rescoring import scored_folders
from ..reporting.rows import OurRow
from ..reporting.tables import one_line
from ..sweeps.trained_rows import data_folder_of

MOST_QUERIES, MOST_ROWS = 12, 11
FRAMES = {Width.PAGE: 8, Width.COLUMN: 4}
FRAME_HEIGHT = 240  # In pixels of the picture.
ROW_PIXELS = 28  # Of the chart.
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
    if output.suffix.lower().removeprefix(".") not in WITHOUT_DATE:
        raise UserError(f"--output must end in .pdf, .png or .svg, unlike {output}.")
    if len(qids) > MOST_QUERIES or len(names) > MOST_ROWS:
        raise UserError(f"One figure has room for {MOST_QUERIES} queries and {MOST_ROWS} rows.")
    rows = _rows(names, results)
    first = next(iter(rows.values()))
    split, keys = _find_queries(list(rows.values()), qids, split, seed)
    answers = {label: _answers(listed, split, seed) for label, listed in rows.items()}
    files = _video_files(videos, data_folder_of(first.result.folder))
    timelines = [_timeline({label: own[key] for label, own in answers.items()}, top) for key in keys]
    panels, strip_pixels = [], PIXELS_PER_INCH * plot_inches(timelines, FIGURE_INCHES[width])
    for key, timeline in zip(keys, timelines):
        query = next(iter(answers.values()))[key]
        if frames := _frames(files, query, FRAMES[width]) if files else []:
            height = round(strip_pixels * frames[0].shape[0] / sum(frame.shape[1] for frame in frames))
            panels.append(Panel(Axis(limits=timeline.x.limits), Axis(), [], timeline.title, height, pictures=frames))
        panels.append(replace(timeline, title="") if frames else timeline)
    chart = Chart(output.stem, panels, legend=False)
    write_pdf(chart, output, FIGURE_INCHES[width])
    return chart


def _rows(names: list[str], results: Path) -> dict[str, OurRow]:
    """By label."""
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
    """Those of the seed asked for, or of the best on validation. A row that was not trained here has its first."""
    folders = scored_folders(listed, split)
    chosen = [folder for folder in folders if not isinstance(folder, Trial) or seed in (None, folder.seed)]
    if not chosen:
        raise UserError(f"{listed.name} has no seed {seed}.")
    return by_query(chosen[0].predictions(listed.scoring(split)))


def _timeline(lines: dict[str, Prediction], top: int) -> Panel:
    query = next(iter(lines.values()))
    truth = "truth" if query.relevant_windows else "truth: none"
    series, names = [span_series(truth, query.relevant_windows, GREEN)], [truth]
    for (label, line), colour in zip(lines.items(), ROW_COLOURS):
        names.append(one_line(label) + (" " if line.iou is None else f" (IoU {line.iou:.2f})"))
        windows = [window for window in line.pred_relevant_windows[:top] if window[0] <= window[1]]
        first = windows[:1] if windows[:1] == line.pred_relevant_windows[:1] else []
        series += [
            span_series(names[-1], windows[len(first) :], colour, pale=True),
            span_series(names[-1], first, colour),
        ]
    seconds = Axis("seconds", limits=(0, query.duration))
    drawn = [own for own in series if own.ends]
    return Panel(seconds, Axis(categories=names), drawn, one_line(f"“{query.query}”"), ROW_PIXELS * len(names))


def _video_files(asked: Path | None, data: Path) -> dict[str, Path]:
    usual = (data.parent if data.is_file() else data) / "videos"
    if asked is None and not usual.is_dir():
        return {}
    files = {any_spelling(path.name): path for path in source_files(asked or usual, VIDEO_FILES)}
    if asked and not files:
        raise UserError(f"--videos: {asked} holds no video files.")
    return files


def _frames(files: dict[str, Path], query: Prediction, count: int) -> list[np.ndarray]:
    """One from the middle of each of `count` equal parts of the video, so that each stands above its own time."""
    require_extra("av")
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
