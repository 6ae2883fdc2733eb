"""`--by`: every metric with its interval, for each group of queries."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..benchmarks.catalog import OpenBenchmark
from ..errors import UserError
from ..evaluation.intervals import StudentInterval
from ..evaluation.metrics import Recall
from ..evaluation.protocols import Clip
from ..evaluation.scorer import Scorer
from ..inputs.config import DataConfig
from ..inputs.dataset import load_dataset
from ..readers.groups import groups_of, needs_labels
from ..readers.predictions import Predicted
from ..readers.queries import Query, video_key
from ..records.figures import figures
from ..records.rows import Figures
from ..records.scores import Prediction
from ..reporting.comparison import Comparison
from ..reporting.rescoring import as_spans
from ..reporting.rows import OurRow
from ..reporting.tables import Table, figure
from ..reporting.verdicts import Difference, student_of, verdict_notes, verdicts
from ..specs.stored import stored_benchmark
from ..sweeps.trained_rows import data_folder_of
from ..systems.judging import Judged, query_values
from ..validation import validated


@dataclass(frozen=True)
class ScoredGroup:
    queries: int
    figures: Figures  # In a comparison, the differences.
    sides: tuple[Figures, ...] = ()  # And each row's own.
    students: dict[str, StudentInterval | None] = field(default_factory=dict)  # Of the differences.

    def as_json(self) -> dict[str, Any]:
        found: dict[str, Any] = {"queries": self.queries}
        for metric, value in self.figures.items():
            found[metric] = value.model_dump() | {key: own[metric].model_dump() for key, own in zip("ab", self.sides)}
        return found


def scored_groups(judged: Judged, by: str) -> dict[str, ScoredGroup]:
    groups = groups_of(by, judged.queries)
    return {name: ScoredGroup(len(members), figures([judged.score(members)])) for name, members in groups.items()}


def compared_groups(comparison: Comparison, by: str, data: Path | None = None) -> dict[str, ScoredGroup]:
    """`data` is the folder of the first row's data, if that has moved."""
    listed, stored = comparison.first.listed, comparison.first.lines[0]
    config = validated(DataConfig, listed.result.launch.spec["data"], "data")
    recalls = dict.fromkeys(name for name in comparison.difference if Recall.named(name))
    benchmark = stored_benchmark(listed.result.folder, config, recalls)
    queries = [_as_query(line) for line in stored.values()]
    if needs_labels(by) or any(name.startswith("HL_") for name in comparison.difference):
        queries = _with_labels(queries, listed, comparison.split, config, benchmark, data)
    sides = []
    for side in (comparison.first, comparison.second):
        seeds = [[_as_predicted(lines[key]) for key in stored] for lines in side.lines]
        sides.append([_judged(benchmark.scorer, queries, lines) for lines in seeds])
    found = {}
    for name, members in groups_of(by, queries).items():
        ours, theirs = ([seed.score(members) for seed in side] for side in sides)
        difference = figures(ours, theirs, comparison.paired_by_seed)
        difference = {metric: difference[metric] for metric in comparison.difference if metric in difference}
        students = {metric: student_of(ours, metric, theirs, comparison.paired_by_seed) for metric in difference}
        found[name] = ScoredGroup(len(members), difference, (figures(ours), figures(theirs)), students)
    return found


def _judged(scorer: Scorer, queries: list[Query], lines: list[Predicted]) -> Judged:
    return Judged(scorer, queries, lines, query_values(scorer, queries, lines, Clip.NONE))


def _as_query(line: Prediction) -> Query:
    return Query(line.qid, line.vid, line.query, line.duration, tuple(as_spans(line.relevant_windows)))


def _as_predicted(line: Prediction) -> Predicted:
    windows = line.pred_relevant_windows
    scores = [score for *_, score in windows]
    return Predicted(
        line.qid, as_spans(windows), scores, line.pred_saliency_scores, line.pred_exist_score, line.unanswered
    )


def _with_labels(
    queries: list[Query], listed: OurRow, split: str, config: DataConfig, benchmark: OpenBenchmark, data: Path | None
) -> list[Query]:
    """With their fields and grades, as the labels have them today. So a field may be added after training."""
    folder = data or data_folder_of(listed.result.folder)
    split = listed.scoring(split).split
    labels = load_dataset(config, folder, None, split, benchmark, labels_only=True).splits.get(split, [])
    by_id = {(label.qid, video_key(label.video), label.sentence): label for label in labels}
    found = [by_id.get((query.qid, query.video, query.sentence)) for query in queries]
    if None in found:
        raise UserError(f"{folder} no longer holds the queries that {listed.name} was scored on. Pass --data.")
    return [replace(query, fields=label.fields, grades=label.grades) for query, label in zip(queries, found) if label]


def groups_table(groups: dict[str, ScoredGroup], by: str) -> Table:
    """With a line for each metric, since there are more of those than fit side by side."""
    metrics = dict.fromkeys(metric for group in groups.values() for metric in group.figures)
    lines = [[metric, *(figure(group.figures.get(metric)) for group in groups.values())] for metric in metrics]
    counts = ["queries", *(f"{group.queries:,}" for group in groups.values())]
    note = "Means with 95% intervals over videos. A group that lies within one video has none."
    return Table(f"By {by}", ["", *groups], [counts, *lines], [note])


def compared_groups_table(groups: dict[str, ScoredGroup], by: str, metrics: list[str], seeds: int) -> Table:
    differences = {
        (metric, name): Difference(group.figures[metric], seeds, group.students[metric], (metric, name))
        for metric in metrics
        for name, group in groups.items()
        if metric in group.figures
    }
    said, lines = verdicts(differences), []
    for (metric, name), difference in differences.items():
        own = [figure(side[metric]) for side in groups[name].sides]
        judged = [figure(difference.figure, signed=True), said[metric, name]]
        lines.append([metric, name, f"{groups[name].queries:,}", *own, *judged])
    header = ["metric", "group", "queries", "A", "B", "A - B", "A is"]
    return Table(f"By {by}", header, lines, verdict_notes(differences, said), text_columns=2, leading=2)
