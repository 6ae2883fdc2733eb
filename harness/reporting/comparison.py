"""`compare`: the paired difference of two rows, and the queries on which they differ most."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import UserError
from ..options.tables import CompareOptions
from ..records.data import SplitKey
from ..records.figures import figures
from ..records.rows import FEWEST_SEEDS, Figures, seeds_for_a_verdict
from ..records.scores import Prediction, Score
from ..records.trials import Trial
from .boards import Board, all_boards, belongs_to_a_sweep, headline, metrics_named, rows_named, shared_title
from .comparable import shared_splits
from .leaderboard import row_notes
from .misses import gains_of_lines, misses_table
from .rescoring import as_spans, scored_folders, seed_score, with_recalls
from .rows import Json, OurRow, rows_of
from .tables import Table, figure
from .traits import varying_columns, with_one_definition
from .verdicts import SEED_HEADINGS, SEED_NOTE, Difference, seed_cells, student_of, verdict_notes, verdicts

QueryKey = tuple[object, ...]

SMALLEST_LEAD = 1  # In points of IoU. Less may be only the rounding of times in an imported file.


@dataclass(frozen=True)
class Side:
    """One row on one split. Its lists have an entry for each seed."""

    listed: OurRow
    seeds: list[int] | None  # None for a row that was not trained here.
    scores: list[Score]
    lines: list[dict[QueryKey, Prediction]]

    @property
    def all_lines(self) -> list[Prediction]:
        """Every seed's answers to the queries that have a moment."""
        return [line for lines in self.lines for line in lines.values() if line.relevant_windows]

    def mean_iou(self, query: QueryKey) -> float:
        return 100 * float(np.mean([lines[query].iou or 0.0 for lines in self.lines]))


@dataclass(frozen=True)
class Comparison:
    first: Side
    second: Side
    split: str
    difference: Figures  # The first less the second.

    @property
    def paired_by_seed(self) -> bool:
        return _same_seeds(self.first, self.second)

    @property
    def seeds(self) -> int:
        return seeds_for_a_verdict([self.first.listed.row, self.second.listed.row])

    @property
    def usual_metrics(self) -> list[str]:
        a, b = self.first.listed, self.second.listed
        usual = dict.fromkeys([*headline(a.data), *a.result.launch.objective, *a.data.metrics, *b.data.metrics])
        return [metric for metric in usual if metric in self.difference]

    def queries(self) -> list[Json]:
        """Return the queries that have a moment, from where the first row gains most to where it loses most."""
        records = []
        for key, line in self.first.lines[0].items():
            if not line.relevant_windows:
                continue
            ours, theirs = self.first.mean_iou(key), self.second.mean_iou(key)
            about = {"qid": line.qid, "video": line.vid, "sentence": line.query, "truth": _spans(line.relevant_windows)}
            records.append(about | {"iou_a": ours, "iou_b": theirs, "difference": ours - theirs})
        return sorted(records, key=lambda record: -record["difference"])


def compare(options: CompareOptions) -> Comparison:
    a, b = _pair(all_boards(options.results, options.dataset), options.first, options.second, options.results)
    split, metrics = shared_splits([a, b], options.split)[0], options.metrics
    recalls = [*metrics, *a.data.metrics, *b.data.metrics]
    a, b = with_one_definition([with_recalls(a, recalls), with_recalls(b, recalls)])
    ours, theirs = _side(a, split, recalls), _side(b, split, recalls)
    if ours.lines[0].keys() != theirs.lines[0].keys():
        raise UserError(f"{a.name} and {b.name} do not compare: they were scored on different queries of {split}.")
    difference = figures(ours.scores, theirs.scores, _same_seeds(ours, theirs))
    for metric in (*a.other_definitions, *b.other_definitions):
        if metric.lower() in map(str.lower, metrics):
            raise UserError(f"{a.name} and {b.name} do not compare in {metric}: its definition differs between them.")
        difference.pop(metric, None)
    if metrics:
        difference = {metric: difference[metric] for metric in metrics_named(metrics, list(difference))}
    return Comparison(ours, theirs, split, difference)


def _same_seeds(ours: Side, theirs: Side) -> bool:
    return ours.seeds is not None and ours.seeds == theirs.seeds


def _pair(found: list[Board], first: str, second: str, results: Path) -> tuple[OurRow, OurRow]:
    candidates = []
    for name in (first, second):
        rows = [listed for _, listed in rows_named(found, name, results) if isinstance(listed, OurRow)]
        if not rows:
            raise UserError(f"{name} is a published figure, with no predictions to pair. `import` its predictions.")
        candidates.append(rows)
    firsts, seconds = candidates
    if belongs_to_a_sweep(firsts[0]):
        return firsts[0], nearest(seconds, firsts[0])
    if belongs_to_a_sweep(seconds[0]):
        return nearest(firsts, seconds[0]), seconds[0]
    shared = [listed for listed in firsts if any(_benchmark(listed) == _benchmark(other) for other in seconds)]
    if len({_benchmark(listed) for listed in shared}) > 1:
        raise UserError(f"{first} and {second} are on several boards. Choose one with --dataset.")
    rule = (shared or firsts)[0]
    return rule, nearest(seconds, rule)


def _benchmark(listed: OurRow) -> SplitKey:
    return listed.data.key([*listed.data.report_splits, listed.data.select_split][0])


def nearest(candidates: list[OurRow], other: OurRow) -> OurRow:
    """A rule is on every board. The one meant is that of the other row's own sweep, or else that of its board."""
    if belongs_to_a_sweep(candidates[0]):
        return candidates[0]
    own = [listed for listed in rows_of(other.result) if listed.row.is_shared and listed.name == candidates[0].name]

    def suitability(rule: OurRow) -> tuple[bool, ...]:
        same_data = _benchmark(rule) == _benchmark(other)
        same_labels = rule.row.training_labels == other.row.training_labels
        has_splits = other.row.figures.keys() <= rule.row.figures.keys()
        return same_data, has_splits, bool(rule.row.score_folders), rule.data.folds == other.data.folds, same_labels

    return max([*own, *candidates], key=suitability)


def _side(listed: OurRow, split: str, metrics: list[str]) -> Side:
    folders = scored_folders(listed, split)
    trials = sorted((folder for folder in folders if isinstance(folder, Trial)), key=lambda trial: trial.seed)
    scored = [seed_score(listed, folder, split, metrics) for folder in trials or folders]
    seeds = [trial.seed for trial in trials] or None
    return Side(listed, seeds, [score for score, _ in scored], [by_query(lines) for _, lines in scored])


def by_query(predictions: list[Prediction]) -> dict[QueryKey, Prediction]:
    """Rows of one board may differ in their queries' ids and order, so a query is known by what it says."""
    seen: Counter[QueryKey] = Counter()
    found: dict[QueryKey, Prediction] = {}
    for line in predictions:
        key = line.vid, line.query, tuple(map(tuple, line.relevant_windows))
        seen[key] += 1
        found[(*key, seen[key])] = line
    return found


def _spans(windows: list[list[float]]) -> str:
    return ", ".join(f"{start:.1f} to {end:.1f} s" for start, end in dict.fromkeys(as_spans(windows)))


def difference_table(comparison: Comparison, all_metrics: bool = False) -> Table:
    a, b, split = comparison.first.listed, comparison.second.listed, comparison.split
    metrics, seeds = list(comparison.difference) if all_metrics else comparison.usual_metrics, comparison.seeds
    scores = comparison.first.scores, comparison.second.scores
    students = {metric: student_of(scores[0], metric, scores[1], comparison.paired_by_seed) for metric in metrics}
    differences = {
        metric: Difference(comparison.difference[metric], seeds, students[metric], metric) for metric in metrics
    }
    lines, said = [], verdicts(differences)
    for metric in metrics:
        difference = comparison.difference[metric]
        own = [figure(listed.row.figures[split].get(metric)) for listed in (a, b)]
        lines.append([metric, *own, figure(difference, signed=True), said[metric]])
    pairing = "video and by seed" if comparison.paired_by_seed else "video"
    notes = [f"Means with 95% intervals over seeds and videos. The difference is paired by {pairing}."]
    notes += verdict_notes(differences, said)
    if seeds < FEWEST_SEEDS:
        notes.append(f"A verdict needs {FEWEST_SEEDS} seeds. With one, the interval leaves out that row's luck.")
    if seeds < FEWEST_SEEDS and any(listed.is_imported and not listed.row.is_deterministic for listed in (a, b)):
        notes.append("A system that was not trained for the task needs no seeds. Import it with --supervision none.")
    if a.row.supervision != b.row.supervision:
        notes.append(f"Their labels differ: A learnt from {a.row.supervision}, and B from {b.row.supervision}.")
    for header, cells in varying_columns([a, b]).items():
        notes.append(f"They differ in {header}: A has {cells[0]}, and B {cells[1]}.")
    if others := [name for name in a.data.report_splits if name != split and name in a.row.figures]:
        notes.append(f"--split compares them on {' or '.join(others)}.")
    title = f"{a.name} (A) less {b.name} (B), on {shared_title([a, b])}, {a.data.described([split])}"
    return Table(title, ["metric", "A", "B", "A - B", "A is"], lines, notes + row_notes([a, b]))


def diagnosis_tables(comparison: Comparison) -> list[Table]:
    """Show how each row's seeds vary in the first metric, and why each row misses."""
    sides, tables = {"A": comparison.first, "B": comparison.second}, []
    for metric in (comparison.usual_metrics or list(comparison.difference))[:1]:
        if lines := [[name, *seed_cells(side.scores, metric)] for name, side in sides.items() if side.scores[1:]]:
            tables.append(Table(f"{metric} by seed", ["", *SEED_HEADINGS], lines, [SEED_NOTE], text_columns=2))
    return [*tables, misses_table({name: gains_of_lines(side.all_lines) for name, side in sides.items()})]


def query_tables(comparison: Comparison, most: int) -> list[Table]:
    """Where each row gains most over the other."""
    queries = comparison.queries()
    tables = []
    for name, sign, ordered in (("A", 1, queries), ("B", -1, queries[::-1])):
        ahead = [query for query in ordered if sign * query["difference"] >= SMALLEST_LEAD]
        lines = [
            [query[key] for key in ("qid", "sentence", "truth")] + [f"{query['iou_a']:.0f}", f"{query['iou_b']:.0f}"]
            for query in ahead[:most]
        ]
        if lines:
            title = f"{name} leads by a point or more on {len(ahead):,} of {len(queries):,} queries. Its largest leads"
            notes = ["The top moment's IoU in percent, as a mean over the seeds."]
            tables.append(Table(title, ["query", "sentence", "truth", "A", "B"], lines, notes, text_columns=3))
    return tables
