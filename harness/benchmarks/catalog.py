"""The benchmarks that we know, and opening one of those or of the user's."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..errors import UserError, did_you_mean, errors_prefixed, first_few
from ..evaluation.metrics import Recall, metric_named
from ..evaluation.protocols import Protocol, Ties
from ..evaluation.scorer import AskedMetrics, Scorer
from ..plugins.plugin import Plugin, Plugins
from ..readers import query_lines, spreadsheet, video_keyed
from ..readers.json_files import (
    NAME_THE_KEYS,
    JsonObject,
    as_records,
    json_values,
    last_loaded,
    number,
    span,
    unknown_layout,
)
from ..readers.queries import Query
from ..readers.sentences import checked_sentence
from ..readers.spreadsheet import TableReading
from ..splits import TRAIN, VALIDATION, is_report_name
from .activitynet import ActivityNet
from .base import Benchmark, as_names
from .captaincook import CaptainCook
from .charades import Charades, CharadesCD
from .custom import Custom
from .didemo import DiDeMo
from .ego4d import Ego4DNLQ
from .mad import MAD
from .qvhighlights import QVHighlights
from .tacos import Tacos, TacosTall
from .timelens import ActivityNetTimeLens, CharadesTimeLens, QVHighlightsTimeLens
from .vue_tr import VueTR
from .youcook2 import YouCook2

BUILT_IN: dict[str, Benchmark] = {
    "tacos": Tacos(),
    "tacos_tall": TacosTall(),
    "activitynet": ActivityNet(),
    "charades": Charades(),
    "charades_cd": CharadesCD(),
    "didemo": DiDeMo(),
    "qvhighlights": QVHighlights(),
    "captaincook": CaptainCook(),
    "ego4d_nlq": Ego4DNLQ(),
    "mad": MAD(),
    "youcook2": YouCook2(),
    "charades_timelens": CharadesTimeLens(),
    "activitynet_timelens": ActivityNetTimeLens(),
    "qvhighlights_timelens": QVHighlightsTimeLens(),
    "vue_tr": VueTR(),
    "custom": Custom(),
}
TABLES = (".csv", ".tsv", ".xlsx")
PROTOCOLS = {protocol.name: protocol for benchmark in BUILT_IN.values() for protocol in benchmark.protocols}


def is_users(name: str) -> bool:
    return ":" in name


def name_as_typed(name: str) -> str:
    return name if is_users(name) else name.lower()


def built_in(name: str) -> Benchmark:
    """For a user's benchmark it gives one with no quirks, which is all that a trained model needs of it."""
    if is_users(name):
        return Benchmark()
    if name not in BUILT_IN:
        hint = f"{did_you_mean(name, BUILT_IN)} Name a benchmark of your own as module:Class."
        raise UserError(f"There is no data set {name}. {hint}")
    return BUILT_IN[name]


def default_folder(name: str) -> Path:
    return Path("data", built_in(name).folder or name.rpartition(":")[2].lower())


@dataclass(frozen=True)
class OpenBenchmark:
    """A benchmark under one of its protocols, with all the metrics that are asked of it."""

    name: str
    definition: Benchmark
    scorer: Scorer
    plugin: Plugin | None = None
    finder: Plugins = field(default_factory=Plugins, compare=False)  # Where the user's other code is looked for.

    @property
    def protocol(self) -> Protocol:
        return self.scorer.protocol

    @property
    def plugins(self) -> list[Plugin]:
        return [*([self.plugin] if self.plugin else []), *self.scorer.functions.values()]

    @property
    def headline(self) -> list[str]:
        return self.named(self.protocol.headline or as_names(self.definition.headline))

    @property
    def objective(self) -> list[str]:
        return self.named(self.protocol.objective or as_names(self.definition.objective))

    def named(self, metrics: Iterable[str]) -> list[str]:
        return [metric_named(name, self.scorer.names) for name in metrics]

    def read(self, path: Path, table: TableReading | None = None) -> list[Query]:
        if self.plugin:
            with self.plugin.loaded(), self.plugin.blamed():
                given = self.definition.read(path)
                queries = [_checked_query(query, path) for query in given or []]
            if given is not None:
                return _not_empty(queries, path)
        return read_annotations(path, self.definition.counts_frames, self.protocol.graded, table)[0]


def open_benchmark(
    name: str, protocol: str | None = None, metrics: AskedMetrics | None = None, plugins: Plugins | None = None
) -> OpenBenchmark:
    plugins = plugins or Plugins()
    plugin = plugins.find(name, "data.name") if is_users(name) else None
    definition = _users(plugin) if plugin else built_in(name)
    offered = {each.name.lower(): each for each in definition.protocols}
    if protocol is not None and protocol.lower() not in offered:
        raise UserError(f"data.protocol: {name} is scored by {' or '.join(offered)}, not {protocol}.")
    chosen = offered[protocol.lower()] if protocol else definition.protocols[0]
    own = as_metrics(definition.metrics)
    if plugin:
        own |= {
            each: None
            for each in (*as_names(definition.headline), *as_names(definition.objective))
            if Recall.named(each)
        }
        if plugin.source:  # Its functions lie beside it.
            plugins.folders = [*plugins.folders, Path(plugin.source.folder)]
    return OpenBenchmark(name, definition, Scorer.of(chosen, own | dict(metrics or {}), plugins), plugin, plugins)


def benchmark_of_file(
    path: Path, name: str | None, protocol: str | None, metrics: AskedMetrics, table: TableReading
) -> OpenBenchmark:
    """For labels that come alone. Unless it is named, their layout says which it is. Any of our protocols will do."""
    if name is not None and is_users(name):
        return open_benchmark(name, protocol, metrics)
    if protocol is not None and protocol.lower() not in PROTOCOLS:
        raise UserError(f"--protocol must be one of {', '.join(PROTOCOLS)}, not {protocol}.")
    if name is not None:
        return open_benchmark(name_as_typed(name), protocol, metrics)
    definition = BUILT_IN[name := "custom" if path.suffix.lower() in TABLES else read_annotations(path, table=table)[1]]
    chosen = PROTOCOLS[protocol.lower()] if protocol else definition.file_protocol or definition.protocols[0]
    return OpenBenchmark(name, definition, Scorer.of(chosen, as_metrics(definition.metrics) | dict(metrics), Plugins()))


def as_metrics(given: Mapping[str, Any] | str | Sequence[Any]) -> dict[str, Any]:
    """From a mapping, or from names and NAME=module:function. A function itself stands for its name."""
    if isinstance(given, Mapping):
        return {name: _name_of(function) if callable(function) else function for name, function in given.items()}
    metrics: dict[str, Any] = {}
    for entry in as_names(given):
        if isinstance(entry, Mapping):
            metrics |= as_metrics(entry)
        else:
            name, _, function = str(entry).partition("=")
            metrics[name.strip()] = function.strip() or None
    return metrics


def _name_of(function: Any) -> str:
    if not getattr(function, "__qualname__", "").isidentifier():
        raise UserError(
            f"metrics: workers must import {function!r:.60}, so give it a name at the top level of its file."
        )
    return f"{function.__module__}:{function.__qualname__}"


def _users(plugin: Plugin) -> Benchmark:
    with plugin.loaded() as kind, plugin.blamed():
        if not (isinstance(kind, type) and issubclass(kind, Benchmark)):
            raise UserError(f"data.name: {plugin.name} is no subclass of momentbench.Benchmark.")
        with errors_prefixed(plugin.name):
            _check(kind)
        return kind()


def _check(kind: type[Benchmark]) -> None:
    for attribute in ("annotations", "features"):
        if not isinstance(getattr(kind, attribute), Mapping) or not getattr(kind, attribute):
            raise UserError(f"`{attribute}` must be a dictionary of file names.")
    odd = [split for split in kind.annotations if split not in (TRAIN, VALIDATION) and not is_report_name(split)]
    if odd or TRAIN not in kind.annotations or any(split != split.lower() for split in kind.annotations):
        raise UserError("`annotations` must have train, and its other splits must be val, test or test_NAME.")
    if not kind.headline or not kind.objective:
        raise UserError("`headline` and `objective` must each name a metric.")
    protocols = kind.protocols if isinstance(kind.protocols, list | tuple) else []
    if not protocols or any(type(protocol) is not Protocol for protocol in protocols):
        raise UserError('`protocols` must be a list such as [momentbench.Protocol("strict", ties="miss")].')
    for protocol in protocols:
        if protocol.ties not in list(Ties):
            raise UserError(f'ties must be "hit" or "miss", not {protocol.ties!r}.')
        if PROTOCOLS.get(protocol.name.lower(), protocol) != protocol:
            raise UserError(f"the protocol {protocol.name} is one of momentbench's. Give yours another name.")


def _checked_query(query: object, path: Path) -> Query:
    """A user's reader gets the checks that ours make."""
    if not isinstance(query, Query):
        raise UserError(f"{path}: `read` must give momentbench.Query objects, not {query!r:.60}.")
    where = query.where or f"{path}, query {query.qid}"
    fields = JsonObject({"qid": query.qid, "video": query.video, "duration": query.duration}, where)
    windows = [list(window) if isinstance(window, Iterable) else window for window in query.windows]
    return replace(
        query,
        qid=fields.identifier("qid"),
        video=fields.identifier("video"),
        sentence=checked_sentence(query.sentence, where),
        duration=fields.positive("duration"),
        windows=tuple(span(window, where) for window in windows),
        glance=None if query.glance is None else number(query.glance, "a glance", where),
        absent=bool(query.absent) and not windows,
        split=None if query.split is None else str(query.split).strip().lower(),
        where=where,
    )


def read_annotations(
    path: Path, in_frames: bool = False, graded: bool = False, table: TableReading | None = None
) -> tuple[list[Query], str]:
    """A file's queries, in any benchmark's layout or a usual one. And the benchmark that its layout suggests.

    Args:
        path: The file.
        in_frames: Its times may be TACoS's frames, even if its video ids are not of that form.
        graded: Read saliency grades too.
        table: How to read it, if it is one.
    """
    try:
        for name, benchmark in BUILT_IN.items():
            if (queries := benchmark.read(path)) is not None:
                return _not_empty(queries, path), name
        return _not_empty(_read_usual(path, in_frames, graded, table or TableReading()), path), "custom"
    finally:
        last_loaded.cache_clear()


def _not_empty(queries: Iterable[Query], path: Path) -> list[Query]:
    if not (found := list(queries)):
        raise UserError(f"{path} holds no queries.")
    return found


def _read_usual(path: Path, in_frames: bool, graded: bool, table: TableReading) -> Iterable[Query]:
    if path.suffix.lower() in TABLES:
        return spreadsheet.read_rows(path, table)
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise UserError(f"{path} is a kind of workbook that is not read. Save it as .xlsx or as CSV (UTF-8).")
    values = json_values(path)
    content: Any = values[0][0] if len(values) == 1 else None
    if isinstance(content, list) and content and all(isinstance(row, list) for row in content):
        return video_keyed.read_rows(content, path)
    is_object = isinstance(content, dict) and path.suffix.lower() != ".jsonl"
    if is_object and not query_lines.is_query(JsonObject(content, str(path))):
        return video_keyed.read_videos(content, path, in_frames)
    records = as_records(values, path)
    if table.columns:
        table.used.add("columns")
        queries = list(query_lines.read_named(records, table.columns, graded))
        return query_lines.renumbered(queries) if table.renumbers else queries
    if records and not any(map(query_lines.is_query, records)):
        raise unknown_layout(path, records[0].fields)
    if records and (lacking := [key for key in ("qid", "vid", "query") if key not in records[0]]):
        raise UserError(
            f'{records[0].where}: "{lacking[0]}" is missing. It has {first_few(records[0].fields, 8)}. {NAME_THE_KEYS}'
        )
    queries = [query_lines.read_query(record, graded) for record in records]
    return query_lines.renumbered(queries) if table.renumbers else queries
