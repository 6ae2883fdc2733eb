"""Which of a grid's factors matter: each level's main effect, and each pair's interaction."""

import itertools
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import UserError
from ..evaluation.intervals import difference_interval, plain_interval, row_interval, student_interval
from ..files import digest
from ..records.figures import on_common_counts
from ..records.results import Result
from ..records.rows import FEWEST_SEEDS, Figure
from ..settings import Settings, value_text
from .rows import Json
from .tables import MISSING, Table, figure
from .verdicts import BETTER, WORSE, Difference, verdict_notes, verdicts

MOST_LINES = 24  # A longer table keeps its main effects, and only the clearest interactions.
Contrast = list[tuple[str, int]]  # Cells, each with the sign with which it counts.


class GridScores:
    """One metric's sum over each video, for every cell and seed that has not failed."""

    def __init__(self, result: Result, split: str, metric: str) -> None:
        rows = [row for row in result.rows if row.runs and metric in row.figures.get(split, {})]
        scores = {row.cell: own for row in rows if (own := result.scores(row, split))}
        flat = [score for own in scores.values() for score in own.values()]
        self.counts: np.ndarray
        self.counts, sums = on_common_counts(flat, metric) if flat else (np.zeros(0), np.zeros(0))
        lines = iter(sums)
        self.sums = {cell: {seed: next(lines) for seed in own} for cell, own in scores.items()}
        self.is_unbounded = any(metric in score.unbounded for score in flat[:1])
        self._deterministic = {row.cell for row in rows if row.is_deterministic}

    def mean_of(self, contrasts: list[Contrast]) -> tuple[np.ndarray, int] | None:
        """Return the (seeds, videos) mean of the contrasts, and how many went into it.

        A contrast that lacks a seed would make the seeds' means differ for no reason of theirs. So only those count
        that have the largest set of seeds.
        """
        by_seeds: dict[tuple[int, ...], list[Contrast]] = defaultdict(list)
        for contrast in contrasts:
            if all(cell in self.sums for cell, _ in contrast) and (seeds := self._shared_seeds(contrast)):
                by_seeds[seeds].append(contrast)
        if not by_seeds:
            return None
        seeds, whole = max(by_seeds.items(), key=lambda pair: (len(pair[0]), len(pair[1])))
        terms = [term for contrast in whole for term in contrast]
        return np.array([sum(sign * self._on(cell, seed) for cell, sign in terms) for seed in seeds]) / len(whole), len(
            whole
        )

    def varies_by_seed(self, contrasts: list[Contrast]) -> bool:
        return any(cell not in self._deterministic for contrast in contrasts for cell, _ in contrast)

    def _shared_seeds(self, contrast: Contrast) -> tuple[int, ...]:
        seeded = [set(self.sums[cell]) for cell, _ in contrast if cell not in self._deterministic]
        return tuple(sorted(set.intersection(*seeded))) if seeded else (0,)

    def _on(self, cell: str, seed: int) -> np.ndarray:
        return next(iter(self.sums[cell].values())) if cell in self._deterministic else self.sums[cell][seed]

    def mean_score(self, cells: list[str]) -> Figure | None:
        if (found := self.mean_of([[(cell, 1)] for cell in cells])) is None:
            return None
        interval = plain_interval if self.is_unbounded else row_interval
        return Figure(**interval(found[0], self.counts)._asdict(), unbounded=self.is_unbounded)


@dataclass(frozen=True)
class Effect:
    levels: Settings  # A main effect has one factor, and an interaction two.
    metrics: dict[str, Difference]  # It lacks a metric if too many of its cells have failed.
    used: int  # How many of the `possible` comparisons between cells went into it.
    possible: int

    @property
    def factor(self) -> str:
        return " x ".join(self.levels)

    @property
    def level(self) -> Any:
        first, *others = self.levels.values()
        return " x ".join(map(value_text, self.levels.values())) if others else first


def grid_effects(result: Result, split: str, metrics: list[str]) -> list[Effect]:
    """Compare each level with its factor's first, as a mean over all the levels of the other factors.

    An interaction is how much one factor's effect changes when the other leaves its first level.
    """
    factors, cells = result.launch.factors, result.launch.cells
    if not factors:
        raise UserError(f"{result.name} is no grid with a factor that varies, so it has no effects.")
    scores = {metric: GridScores(result, split, metric) for metric in metrics}
    places = {name: tuple(digest(levels[factor]) for factor in factors) for name, levels in cells.items()}
    named = {place: name for name, place in places.items()}
    effects = []
    for group in (*itertools.combinations(factors, 1), *itertools.combinations(factors, 2)):
        axes = [list(factors).index(factor) for factor in group]
        firsts = {axis: digest(factors[factor][0]) for axis, factor in zip(axes, group)}
        at_levels = defaultdict(list)
        for place in named:
            at_levels[tuple(place[axis] for axis in axes)].append(place)
        for levels in itertools.product(*(factors[factor][1:] for factor in group)):
            contrasts = [_contrast(place, firsts, named) for place in at_levels[tuple(map(digest, levels))]]
            effects.append(_effect(dict(zip(group, levels)), contrasts, scores))
    return effects


def _contrast(place: tuple[str, ...], firsts: dict[int, str], named: dict[tuple[str, ...], str]) -> Contrast:
    """Each factor that is put back to its first level turns the sign."""
    subsets = (axes for count in range(len(firsts) + 1) for axes in itertools.combinations(firsts, count))
    return [
        (named[tuple(firsts[axis] if axis in axes else level for axis, level in enumerate(place))], (-1) ** len(axes))
        for axes in subsets
    ]


def _effect(levels: Settings, contrasts: list[Contrast], scores: dict[str, GridScores]) -> Effect:
    metrics, used = {}, 0
    for metric, grid in scores.items():
        if found := grid.mean_of(contrasts):
            sums, used = found
            is_plain = grid.is_unbounded or len(levels) > 1  # An interaction may lie beyond 100 points.
            interval = (plain_interval if is_plain else difference_interval)(sums, grid.counts)
            seeds = len(sums) if grid.varies_by_seed(contrasts) else FEWEST_SEEDS
            value = Figure(**interval._asdict(), unbounded=grid.is_unbounded)
            metrics[metric] = Difference(value, seeds, student_interval(sums, grid.counts), (metric, *levels))
    return Effect(levels, metrics, used, len(contrasts))


def _differences(effects: list[Effect]) -> dict[tuple[int, str], Difference]:
    return {(place, metric): own for place, effect in enumerate(effects) for metric, own in effect.metrics.items()}


def effects_as_json(effects: list[Effect], judged: list[str]) -> list[Json]:
    """Only the metrics in `judged` get a verdict, which is the one that the table shows."""
    said = verdicts({key: own for key, own in _differences(effects).items() if key[1] in judged})
    return [
        {
            "factor": effect.factor,
            "level": effect.level,
            "metrics": {metric: own.figure.model_dump(exclude={"unbounded"}) for metric, own in effect.metrics.items()},
            "verdicts": {metric: said[place, metric] for metric in judged if metric in effect.metrics},
        }
        for place, effect in enumerate(effects)
    ]


def effects_table(result: Result, split: str, metrics: list[str]) -> Table:
    effects = grid_effects(result, split, metrics)
    differences = _differences(effects)
    said, shown = verdicts(differences), _most_telling(effects)
    lines = []
    for place in shown:
        effect = effects[place]
        lines.append([" x ".join(name.partition(".")[2] or name for name in effect.levels), value_text(effect.level)])
        for metric in metrics:
            own = effect.metrics.get(metric)
            lines[-1] += [figure(own.figure if own else None, signed=True), said.get((place, metric), MISSING)]
    firsts = ", ".join(f"{name}={value_text(levels[0])}" for name, levels in result.launch.factors.items())
    notes = [
        f"Each level less its factor's first ({firsts}), as a mean over the other factors, with a 95% interval "
        "that is paired by seed and by video."
    ]
    if any(len(effect.levels) > 1 for effect in effects):
        notes.append("A x B is how much more A gains at that level of B than at its first.")
    if partial := [effect for effect in effects if effect.used < effect.possible]:
        notes.append(f"Some cells or seeds failed, so {len(partial)} effect(s) rest on only some of their cells.")
    if hidden := sorted(set(range(len(effects))) - set(shown)):
        count = sum(any(said.get((place, metric)) in (BETTER, WORSE) for metric in metrics) for place in hidden)
        notes.append(f"{len(hidden):,} more are left out, of which {count:,} have a verdict. `effects --json` has all.")
    header = ["factor", "level", *(heading for metric in metrics for heading in (metric, "verdict"))]
    title = f"The effects in {result.name}, on the {result.dataset.described([split])}"
    attached = frozenset(range(3, len(header), 2))
    return Table(title, header, lines, notes + verdict_notes(differences, said), 2, attached=attached, leading=2)


def _most_telling(effects: list[Effect]) -> list[int]:
    """Return the places of the effects to show, in their own order."""

    def rank(place: int) -> tuple[int, float]:
        effect = effects[place]
        return len(effect.levels), min((own.chance() for own in effect.metrics.values()), default=1.0)

    mains = sorted((place for place in range(len(effects)) if len(effects[place].levels) == 1), key=rank)
    mains = mains[: MOST_LINES - 5] if len(effects) > MOST_LINES else mains
    pairs = sorted((place for place in range(len(effects)) if len(effects[place].levels) > 1), key=rank)
    return sorted([*mains, *pairs][:MOST_LINES])
