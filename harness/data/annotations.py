"""Reading an annotation file, in whichever of the field's formats it is."""

from pathlib import Path

from ..errors import UserError
from .queries import Query
from .readers import charades, didemo, moment_detr, video_keyed
from .readers.records import Record, json_lines, load_json
from .readers.sentences import checked_sentence

__all__ = ["checked_sentence", "read_annotations"]


def read_annotations(path: Path, tacos: bool = False) -> tuple[list[Query], bool]:
    """A file's queries, and whether its windows are several annotators' (DiDeMo).

    `tacos` says that the file is TACoS's, even if its video ids are not of that form.
    """
    several_annotators = False
    if path.suffix.lower() == ".txt":
        queries = charades.read_lines(path)
    elif path.suffix.lower() == ".jsonl":
        queries = map(moment_detr.read_query, json_lines(path))
    else:
        content = load_json(path)
        if isinstance(content, list):
            records = [Record(entry, f"{path}, entry {n}") for n, entry in enumerate(content, 1)]
            several_annotators = any("times" in record for record in records)
            queries = map(didemo.read_query if several_annotators else moment_detr.read_query, records)
        elif {"videos", "moments"} <= Record(content, str(path)).fields.keys():
            several_annotators = True
            queries = didemo.read_vlgnet_release(Record(content, str(path)))
        else:
            queries = video_keyed.read_videos(content, path, tacos)
    if not (found := list(queries)):
        raise UserError(f"{path} holds no queries.")
    return found, several_annotators
