"""What a table's differences say: a verdict for each, how its seeds varied, and what it could have shown."""

import statistics
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ..evaluation.intervals import StudentInterval, student_interval
from ..evaluation.significance import beyond_chance, chance_of, least_visible_gain, seeds_share
from ..records.figures import on_common_counts
from ..records.results import Result
from ..records.rows import FEWEST_SEEDS, Figure, Row, seeds_for_a_verdict
from ..records.scores import Score
from .tables import MISSING

BETTER, WORSE, INCLUDES_ZERO, MAY_BE_CHANCE = "better", "worse", "includes zero", "may be chance"
MORE_SEEDS = 10
HELPS = 0.75  # More seeds help if they bring the smallest visible gain below this share of what it is.
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Difference:
    figure: Figure
    seeds: int  # As `seeds_for_a_verdict` counts them.
    student: StudentInterval | None  # It is None if the scores behind the figure are gone.
    kind: Hashable  # Its metric, and whatever else decides how much its seeds should vary.

    @property
    def alone(self) -> str:
        """Its verdict, if it were the only difference in its table."""
        if self.seeds < FEWEST_SEEDS:
            return "too few seeds to tell"
        if self.figure.low is None or self.figure.high is None:
            return "too few videos to tell"
        if self.figure.low > 0:
            return BETTER
        return WORSE if self.figure.high < 0 else INCLUDES_ZERO

    def chance(self, usual_seed_variance: float = 0.0) -> float:
        return chance_of(self.student, usual_seed_variance) if self.student and self.alone in (BETTER, WORSE) else 1.0

    def visible_gains(self, comparisons: int) -> tuple[float, float] | None:
        """Return the smallest gain that would have got a verdict, and the same for more seeds."""
        if self.student is None or not self.student.half_width or self.seeds < FEWEST_SEEDS:
            return None
        now, later = (
            least_visible_gain(self.student, comparisons, self.seeds, more) for more in (None, self.more_seeds)
        )
        return now, later

    @property
    def more_seeds(self) -> int:
        return max(MORE_SEEDS, 2 * self.seeds)


def verdicts(differences: Mapping[Key, Difference]) -> dict[Key, str]:
    """Judge a table's differences together, so that it has a false verdict in at most one case of twenty."""
    seed_variances = defaultdict(list)
    for difference in differences.values():
        if student := difference.student:
            seed_variances[difference.kind].append(student.variance - student.video_variance)
    usual = {kind: statistics.median_low(variances) for kind, variances in seed_variances.items()}
    passed = beyond_chance([difference.chance(usual.get(difference.kind, 0.0)) for difference in differences.values()])
    return {
        key: MAY_BE_CHANCE if difference.alone in (BETTER, WORSE) and not stands else difference.alone
        for (key, difference), stands in zip(differences.items(), passed)
    }


def verdict_notes(differences: Mapping[Key, Difference], said: Mapping[Key, str]) -> list[str]:
    """Explain "may be chance", and say what the differences that got no verdict could have shown."""
    notes = []
    if MAY_BE_CHANCE in said.values():
        notes.append(
            f'"{MAY_BE_CHANCE.capitalize()}": its own interval excludes zero, but among {len(said):,} comparisons some '
            "would by luck. Verdicts allow for that."
        )
    unsure = [differences[key] for key in said if said[key] in (INCLUDES_ZERO, MAY_BE_CHANCE)]
    gains = sorted((found, each.more_seeds) for each in unsure if (found := each.visible_gains(len(said))))
    if gains:
        (now, later), seeds = gains[len(gains) // 2]
        way = f"{seeds} seeds would bring that to {later:.1f}."
        way = way if later < HELPS * now else "More seeds would hardly help, since the videos are too few."
        notes.append(
            f"Where there is no verdict, the smallest gain that could have been seen is about {now:.1f}. {way}"
        )
    return notes


def student_of(
    ours: Sequence[Score], metric: str, theirs: Sequence[Score] = (), paired: bool = True
) -> StudentInterval | None:
    """Return Student's interval of a row's mean, or of its difference from another row's."""
    if not ours or not all(metric in score.sums for score in (*ours, *theirs)):
        return None
    counts, sums = on_common_counts([*ours, *theirs], metric)
    own, other = sums[: len(ours)], sums[len(ours) :]
    if not theirs:
        return student_interval(own, counts)
    return student_interval(own - other, counts) if paired else student_interval(own, counts, other)


def difference_from_baseline(result: Result, row: Row, split: str, metric: str) -> Difference | None:
    figure, baseline = row.difference.get(split, {}).get(metric), result.baseline
    if figure is None or baseline is None:
        return None
    ours, theirs = result.scores(row, split), result.scores(baseline, split)
    student = (
        student_of(list(ours.values()), metric, list(theirs.values()), ours.keys() == theirs.keys()) if theirs else None
    )
    return Difference(figure, seeds_for_a_verdict([row, baseline]), student, (split, metric))


def seed_cells(scores: Sequence[Score], metric: str) -> list[str]:
    """Return two cells of a table: each seed's score, and the seeds' share of the mean's variance."""
    if (student := student_of(scores, metric)) is None:
        return [MISSING, MISSING]
    share = seeds_share(student) if scores[1:] else None
    return [" ".join(f"{score.metrics[metric]:.1f}" for score in scores), MISSING if share is None else f"{share:.0%}"]


SEED_HEADINGS = ["each seed", "variance from seeds"]
SEED_NOTE = "The rest of a mean's variance comes from the sample of videos, which more seeds do not change."
