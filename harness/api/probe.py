"""`probe`: what a row loses when its video or its words are perturbed."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..console import progress, say
from ..errors import UserError
from ..inputs.cache import Preparer
from ..inputs.perturbing import PROBES, NotPossible, perturbed
from ..options.base import public
from ..options.trained import ProbeOptions
from ..records.figures import figures
from ..records.rows import Figures, seeds_for_a_verdict
from ..records.scores import Score
from ..reporting.boards import metrics_named
from ..reporting.rows import Json
from ..reporting.tables import MISSING, Table, figure
from ..reporting.verdicts import Difference, student_of, verdict_notes, verdicts
from ..sweeps.trained_rows import trained_row
from .rerun import Rerun
from .results import data_frame

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Probed:
    title: str
    clean: list[Score]  # One for each seed, like each probe's.
    scores: dict[str, list[Score]]
    seeds: int  # As they count for a verdict.
    metrics: list[str]  # Those that a table shows.
    notes: list[str]

    def differences(self, probe: str) -> Figures:
        return figures(self.scores[probe], self.clean)

    def as_json(self) -> Json:
        return {
            probe: {metric: own.model_dump(exclude={"unbounded"}) for metric, own in self.differences(probe).items()}
            for probe in self.scores
        }


@public()
def probe(options: ProbeOptions) -> "DataFrame":
    """Perturb a row's video or its words, and return each score less the clean one, with its interval.

    Example:
        >>> momentbench.probe("viga_kitchen").query("metric == 'mIoU'")
    """
    found = probe_row(options).as_json()
    return data_frame(
        [{"probe": name, "metric": metric, **found[name][metric]} for name in found for metric in found[name]]
    )


def probe_row(options: ProbeOptions) -> Probed:
    trained = trained_row(options.name, options.results)
    seeds = sorted(run.seed for run in trained.result.runs(trained.row))
    # What a probe shows of a test split is a further look at it, beside the row's own score.
    reruns = [Rerun(trained_row(options.name, options.results, seed), options, {"probe": True}) for seed in seeds]
    dataset, split = reruns[0].preparer.dataset, reruns[0].split
    if not dataset.with_moments(split):
        raise UserError(f"The {split} split of {dataset.label} has no labels, so no probe can be scored on it.")
    metrics = metrics_named([name.partition("=")[0] for name in options.metrics], dataset.benchmark.scorer.names)
    for fact in dict.fromkeys(fact for rerun in reruns for fact in rerun.check_and_count()):
        say(f"Note: {fact}")
    clean, scores, notes = [rerun.scored()[0] for rerun in reruns], {}, []
    with tempfile.TemporaryDirectory(prefix="probe-", dir=options.cache_folder) as scratch:
        for name in progress(list(PROBES), "Probing"):
            try:
                preparer = Preparer(perturbed(dataset, name), Path(scratch))
            except NotPossible as cause:
                notes.append(f"{name} is left out, since {cause}.")
                say(f"Note: {notes[-1]}")
            else:
                scores[name] = [rerun.scored(preparer)[0] for rerun in reruns]
    if any(not extra.training_only for extra in dataset.config.extras.values()):
        notes.append("The row's extras were left as they are.")
    title = f"Probes of {trained.name}, on the {trained.result.dataset.described([split])} of {dataset.label}"
    counted = seeds_for_a_verdict([trained.row.model_copy(update={"seeds": len(seeds)})])
    return Probed(title, clean, scores, counted, metrics or trained.launch.objective, notes)


def probes_table(found: Probed) -> Table:
    differences = {
        (name, metric): Difference(own, found.seeds, student_of(scores, metric, found.clean), (name, metric))
        for name, scores in found.scores.items()
        for metric, own in found.differences(name).items()
        if metric in found.metrics
    }
    said, clean = verdicts(differences), figures(found.clean)
    lines = [["clean", *(cell for metric in found.metrics for cell in (figure(clean.get(metric)), ""))]]
    for name in found.scores:
        lines.append([name])
        for metric in found.metrics:
            own = differences.get((name, metric))
            lines[-1] += [figure(own.figure if own else None, signed=True), said.get((name, metric), MISSING)]
    header = ["probe", *(heading for metric in found.metrics for heading in (metric, "verdict"))]
    note = f"Each probe's score less the clean one, with a 95% interval over {len(found.clean)} seed(s) and the videos."
    notes = [note, *found.notes, *verdict_notes(differences, said)]
    return Table(found.title, header, lines, notes, attached=frozenset(range(2, len(header), 2)))
