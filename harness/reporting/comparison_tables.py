"""What `compare` prints."""

from .board import headline
from .comparison import Comparison
from .leaderboard import row_notes
from .summary import FEWEST_SEEDS, verdict_on
from .tables import Table, figure

SMALLEST_LEAD = 1  # In points of IoU. Less may be only the rounding of times in an imported file.


def difference_table(comparison: Comparison, all_metrics: bool = False) -> Table:
    a, b, split = comparison.first.listed, comparison.second.listed, comparison.split
    metrics = list(comparison.difference)
    if not all_metrics:
        usual = dict.fromkeys([*headline(a.data.name, a.data.protocol), *a.result.launch.objective])
        metrics = [metric for metric in usual if metric in comparison.difference]
    # A rule has no seed that could vary.
    seeds = min((listed.row.seeds for listed in (a, b) if not listed.is_rule), default=FEWEST_SEEDS)
    lines = []
    for metric in metrics:
        difference = comparison.difference[metric]
        own = [figure(listed.row.figures[split].get(metric)) for listed in (a, b)]
        lines.append([metric, *own, figure(difference, signed=True), verdict_on(difference, seeds)])
    pairing = "video and by seed" if comparison.paired_by_seed else "video"
    notes = [f"Means with 95% intervals over seeds and videos. The difference is paired by {pairing}."]
    if seeds < FEWEST_SEEDS:
        notes.append(f"A verdict needs {FEWEST_SEEDS} seeds. With one, the interval leaves out that row's luck.")
    if a.row.supervision != b.row.supervision:
        notes.append(f"Their labels differ: A learnt from {a.row.supervision}, and B from {b.row.supervision}.")
    if others := [name for name in a.data.report_splits if name != split and name in a.row.figures]:
        notes.append(f"--split compares them on {' or '.join(others)}.")
    title = f"{a.name} (A) less {b.name} (B), on {a.data.title}, {a.data.described([split])}"
    return Table(title, ["metric", "A", "B", "A - B", "A is"], lines, notes + row_notes([a, b]))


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
