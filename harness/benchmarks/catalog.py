"""The data sets we know."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..errors import UserError, did_you_mean
from ..readers import query_lines, spreadsheet, video_keyed
from ..readers.json_files import JsonObject, as_records, load_values, unknown_layout
from ..readers.queries import Query
from . import charades, didemo
from .activitynet import ACTIVITYNET
from .base import DatasetInfo
from .charades import CHARADES, CHARADES_CD
from .custom import CUSTOM
from .didemo import DIDEMO
from .qvhighlights import QVHIGHLIGHTS
from .tacos import TACOS, TACOS_TALL

DATASETS = {
    "tacos": TACOS,
    "tacos_tall": TACOS_TALL,
    "activitynet": ACTIVITYNET,
    "charades": CHARADES,
    "charades_cd": CHARADES_CD,
    "didemo": DIDEMO,
    "qvhighlights": QVHIGHLIGHTS,
    "custom": CUSTOM,
}


def dataset_info(name: str) -> DatasetInfo:
    if name not in DATASETS:
        raise UserError(f"There is no data set {name}. {did_you_mean(name, DATASETS)}")
    return DATASETS[name]


def default_folder(name: str) -> Path:
    return Path("data", dataset_info(name).folder or name)


def read_annotations(
    path: Path, tacos: bool = False, graded: bool = False, lengths: spreadsheet.Lengths | None = None
) -> tuple[list[Query], bool]:
    """A file's queries, and whether its windows are several annotators' (DiDeMo).

    Args:
        path: The file.
        tacos: It is TACoS's, even if its video ids are not of that form.
        graded: Read QVHighlights' saliency grades too.
        lengths: Gives a video's duration to a table that has none.
    """
    queries: Iterable[Query]
    several_annotators = False
    if path.suffix.lower() == ".txt":
        queries = charades.read_lines(path)
    elif path.suffix.lower() in (".csv", ".tsv"):
        queries = spreadsheet.read_rows(path, lengths)
    elif path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise UserError(f"{path} is a workbook, which is not read. Save its sheet as CSV (UTF-8).")
    else:
        queries, several_annotators = _read_json(path, tacos, graded)
    if not (found := list(queries)):
        raise UserError(f"{path} holds no queries.")
    return found, several_annotators


def _read_json(path: Path, tacos: bool, graded: bool) -> tuple[Iterable[Query], bool]:
    values = load_values(path)
    content: Any = values[0][0] if len(values) == 1 else None
    if isinstance(content, list) and content and all(isinstance(row, list) for row in content):
        return video_keyed.read_rows(content, path), False
    if isinstance(content, dict) and not query_lines.is_query(whole := JsonObject(content, str(path))):
        if "videos" in whole and "moments" in whole:
            return didemo.read_vlgnet_release(whole), True
        if path.suffix.lower() != ".jsonl":
            return video_keyed.read_videos(content, path, tacos), False
    records = as_records(values, path)
    if any("times" in record and "relevant_windows" not in record for record in records):
        return map(didemo.read_query, records), True
    if records and not any(map(query_lines.is_query, records)):
        raise unknown_layout(path, records[0].fields)
    return (query_lines.read_query(record, graded) for record in records), False
