"""What a search takes from another sweep's trials."""

from ..console import say
from ..errors import UserError, first_few
from ..inputs.config import without_paths
from ..plugins.reads import changed_on_disk
from ..records.data import DataInfo
from ..records.folder import SweepFolder
from ..records.sweep import Code, Earlier, EarlierTrial, Kind
from ..settings import ONLY_SPEED, Settings
from ..specs.spec import Spec, default_settings
from .resuming import scoring_changes

BEST_POINTS = 3  # Tried here when the other sweep's scores do not carry over.


def take_from(other: SweepFolder, spec: Spec, fingerprints: dict[str, str], dataset: DataInfo, code: Code) -> Earlier:
    """Its scores inform this search only if a trial here would score the same. Its best point is always tried."""
    launch = other.last_launch()
    if launch.model != spec.model["name"]:
        raise UserError(f"start_from: {other.name} trains {launch.model}, and this search {spec.model['name']}.")
    ended = [trial for trial in other.trials() if trial.outcome]
    complete = [trial for trial in ended if trial.complete and trial.record.repeats is None]
    if other.manifest.kind is Kind.GRID or not complete:
        raise UserError(f"start_from: {other.name} is not a search with a complete trial.")

    def point(params: Settings) -> Settings:
        return {key: value for key, value in (launch.recipe | params).items() if key in spec.search}

    standings = other.stored_standings()
    winner = standings.rows[0].trial if standings and standings.rows else None
    complete.sort(key=lambda trial: (trial.number != winner, -trial.value))
    if differences := _differences(other, spec, fingerprints, dataset, code):
        best = [point(trial.params) for trial in complete[:BEST_POINTS]]
        say(f"{other.name} differs in {first_few(differences)}, so its scores are not used. Its best points are tried.")
        return Earlier(lineage=other.with_ancestors(), best=best, trials=[])
    trials = [
        EarlierTrial(
            number=trial.number,
            seed=trial.seed,
            params=point(trial.params),
            curve=[epoch.objective for epoch in trial.history],
            state=trial.state(None),
            seconds=trial.seconds,
            repeats=trial.record.repeats,
            measures=trial.measures,
        )
        for trial in ended
    ]
    return Earlier(lineage=other.with_ancestors(), best=[point(complete[0].params)], trials=trials)


def _differences(
    other: SweepFolder, spec: Spec, fingerprints: dict[str, str], dataset: DataInfo, code: Code
) -> list[str]:
    launch, ours = other.last_launch(), without_paths(spec.recipe())
    theirs = without_paths(default_settings(spec.model_class(launch.model)) | launch.recipe)
    settings = [key for key in ours if key not in spec.search and key not in (*ONLY_SPEED, "data.lengths")]
    found = [key for key in settings if key in launch.space or theirs.get(key, ours[key]) != ours[key]]
    if launch.objective != spec.objective or scoring_changes(launch.dataset, dataset, spec):
        found.append("the objective")
    theirs_as_read = {value for key, value in launch.fingerprints.items() if " of " not in key}
    if not theirs_as_read <= set(fingerprints.values()):
        found.append("the data")
    codes = [each.code[launch.model] for each in other.launches()]
    is_same = all(not each.revision and (each.built_in or each.fingerprint == code.fingerprint) for each in codes)
    if not is_same or changed_on_disk(other.reads(launch.model, codes[-1]), code.folder):
        found.append("the model's code")
    return found
