"""What rows on one benchmark differ in. Every table shows it, and every comparison says it."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import replace
from itertools import combinations, starmap

from ..errors import first_few
from ..records.data import VIDEOS, DataInfo
from ..records.rows import Described
from ..splits import TRAIN
from .rows import OurRow
from .tables import MISSING

FEATURES, TRAINING = "features", "training labels"


def varying_columns(rows: list[OurRow]) -> dict[str, list[str]]:
    """Return a column for each thing in which the rows differ, by its header."""
    trained = [listed for listed in rows if listed.row.runs]
    columns = {}
    features = _told_apart(rows, _features, _same_features, lambda listed: listed.data.features_fingerprint)
    if len(set(features) - {MISSING}) > 1:
        columns[FEATURES] = features
    training = training_cells(rows)
    if len(set(training) - {MISSING}) > 1:
        columns[TRAINING] = training
    code = {(listed.row.model, label) for listed in trained for label in listed.row.code}
    if len(code) > len({model for model, _ in code}) or any(listed.row.mixed_code for listed in trained):
        columns["code"] = [_code(listed) for listed in rows]
    if len({listed.row.words for listed in trained}) > 1:
        columns["words"] = [listed.row.words or MISSING for listed in rows]
    for heading in dict.fromkeys(heading for listed in trained for heading in listed.row.inputs):
        if len({listed.row.inputs.get(heading) for listed in trained}) > 1:
            columns[heading] = _inputs(rows, heading)
    if len({listed.data.benchmark_title for listed in trained}) > 1:
        columns["data"] = [listed.data.benchmark_title for listed in rows]
    return columns


def _told_apart(
    rows: list[OurRow],
    describe: Callable[[OurRow], str],
    is_same: Callable[[OurRow, OurRow], bool],
    fingerprint: Callable[[OurRow], str],
) -> list[str]:
    """Each row's description. Where one description fits things that differ, a few digits of a hash follow it."""
    keys, cells = [_what_it_read(listed) for listed in rows], {}
    by_words: dict[str, dict[Hashable, OurRow]] = defaultdict(dict)
    for key, listed in zip(keys, rows):  # Rows are compared in pairs, and most of a large grid's have read the same.
        by_words[describe(listed)].setdefault(key, listed)
    for words, namesakes in by_words.items():
        is_plain = words == MISSING or all(starmap(is_same, combinations(namesakes.values(), 2)))
        for key, listed in namesakes.items():
            cells[key] = words
            if not is_plain:
                equals = [other for other in namesakes.values() if is_same(listed, other)]
                # Sameness need not carry over from pair to pair, as between glances and whole moments.
                first = equals[0] if all(starmap(is_same, combinations(equals, 2))) else listed
                cells[key] += f" #{(fingerprint(first) or first.data.benchmark).removeprefix('split-')[:6]}"
    return [cells[key] for key in keys]


def _what_it_read(listed: OurRow) -> Hashable:
    read = listed.row.model_dump_json(include={"supervision", "reads_features", "training_labels", "inputs"})
    return read, listed.training_queries, listed.data.model_dump_json()


def _inputs(rows: list[OurRow], heading: str) -> list[str]:
    def of(listed: OurRow) -> Described:
        return listed.row.inputs.get(heading, Described(text=MISSING, fingerprint=""))

    return _told_apart(rows, lambda row: of(row).text, lambda a, b: of(a) == of(b), lambda row: of(row).fingerprint)


def described_features(data: DataInfo) -> str:
    if data.features == VIDEOS:
        return VIDEOS
    return f"{data.feature_size}-d" if data.features == "own" else f"{data.feature_size}-d {data.features}"


def _features(listed: OurRow) -> str:
    return described_features(listed.data) if listed.row.reads_features else MISSING


def _same_features(one: OurRow, other: OurRow) -> bool:
    """On the splits that both have. A row that trains on fewer videos has the same features, and fewer of them."""
    ours, theirs = one.data, other.data
    pairs = [(ours.splits[name], theirs.splits[name]) for name in ours.splits.keys() & theirs.splits.keys()]
    if all(a.features and b.features for a, b in pairs):
        return all(a.features == b.features for a, b in pairs if a.fingerprint == b.fingerprint)
    return ours.benchmark == theirs.benchmark or ours.features_fingerprint == theirs.features_fingerprint


def training_cells(rows: list[OurRow]) -> list[str]:
    """Return how many queries each row learnt from, with a mark where equal numbers are of different labels."""
    return _told_apart(rows, _training, _same_training, lambda listed: listed.row.training_labels or "")


def _training(listed: OurRow) -> str:
    return MISSING if listed.training_queries is None else f"{listed.training_queries:,}"


def _same_training(one: OurRow, other: OurRow) -> bool:
    """Under another supervision the labels differ by design, and only the queries can be the same."""
    labels = one.row.training_labels, other.row.training_labels
    if one.row.supervision == other.row.supervision and all(labels):
        return labels[0] == labels[1]
    queries = one.data.splits[TRAIN].fingerprint, other.data.splits[TRAIN].fingerprint
    return not all(queries) or queries[0] == queries[1]


def _code(listed: OurRow) -> str:
    own = " + ".join(listed.row.code) or MISSING
    if len(listed.row.mixed_code) > 1:
        return f"{own} (mixed)"
    return f"{own} (earlier)" if listed.row.mixed_code else own


def with_one_definition(rows: list[OurRow]) -> list[OurRow]:
    """Two definitions of a metric never share a column. The rows that lack the newest have no figure for it."""
    newest: dict[tuple[str, str], str] = {}
    for listed in sorted(rows, key=lambda listed: listed.result.launch.time):
        newest |= _definitions(listed)
    kept = []
    for listed in rows:
        if outdated := {place for place, own in _definitions(listed).items() if own != newest[place]}:
            figures = {
                split: {metric: value for metric, value in found.items() if (split, metric) not in outdated}
                for split, found in listed.row.figures.items()
            }
            row = listed.row.model_copy(update={"figures": figures})
            listed = replace(listed, row=row, other_definitions=sorted({metric for _, metric in outdated}))
        kept.append(listed)
    return kept


def _definitions(listed: OurRow) -> dict[tuple[str, str], str]:
    places = [(split, metric) for split, found in listed.row.figures.items() for metric in found]
    return {(split, metric): own for split, metric in places if (own := listed.data.definition(metric, split))}


def definition_notes(rows: list[OurRow]) -> list[str]:
    notes = []
    for metric in sorted({metric for listed in rows for metric in listed.other_definitions}):
        names = first_few(listed.name for listed in rows if metric in listed.other_definitions)
        notes.append(f"{metric} is left out for {names}: it had another definition then.")
    return notes
