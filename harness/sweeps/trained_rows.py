"""Finding trained weights by their row's name or by their file, and what they have seen."""

from dataclasses import dataclass
from pathlib import Path

from ..console import say
from ..errors import DamagedRecord, UserError, did_you_mean
from ..inputs.cache import Preparer
from ..inputs.dataset import load_dataset
from ..inputs.demo import demo_folder
from ..inputs.leaks import seen_in
from ..options.base import WithCache
from ..records import export as exported
from ..records.data import DataInfo
from ..records.folder import RETRAINS, SEARCH, SweepFolder, ambiguous_name, ways_to_read
from ..records.results import Result, read_result, skipped_if_damaged
from ..records.rows import Row, RowRole
from ..records.seen import Seen
from ..records.sweep import Launch
from ..records.trials import Trial
from ..specs.stored import spec_as_trained, stored_benchmark
from ..splits import TRAIN, VALIDATION
from ..training.folds import Weights
from ..training.proof import weights_checksum


@dataclass(frozen=True)
class TrainedRow:
    """A row, and one of its seeds: by default, the one that did best on validation."""

    name: str
    result: Result
    row: Row
    trial: Trial
    launch: Launch  # That which trained the trial.

    @property
    def data(self) -> DataInfo:
        return self.result.data_of(self.row)

    def require_weights(self) -> None:
        if self.row.supervision == "none":
            raise UserError(f"{self.name} is not trained, so it has no weights. `evaluate` runs it on any data.")

    @property
    def usual_cache(self) -> Path:
        return WithCache(results=self.result.folder.path.parent).cache_folder


def trained_row(name: str, results: Path, seed: int | None = None) -> TrainedRow:
    folder, name = _sweep_with_row(name, results)
    folder.require_trained_here("it has no model to run")
    result = read_result(folder)
    rows = {folder.name + row.suffix: row for row in result.rows if row.runs}
    if not rows:
        raise UserError(f"{folder.name} has not finished, so it has no winner yet.")
    if name not in rows:
        raise UserError(f"{folder.name} has no row {name}. {did_you_mean(name, rows)}")
    row, runs = rows[name], result.runs(rows[name])
    if not runs:
        raise UserError(f"The trials of {name} are gone. Run the sweep's command again to train them anew.")
    if (trial := next((run for run in runs if seed in (None, run.seed)), None)) is None:
        raise UserError(f"{name} has no seed {seed}, but {', '.join(map(str, sorted(run.seed for run in runs)))}.")
    if seed is None and trial.id != row.runs[0]:
        say(f"Note: {row.runs[0]}, the best seed of {name}, is gone. This is {trial.label}.")
    if (launch := folder.launch_of(trial)) is None:
        raise DamagedRecord(trial.attempts[-1])
    return TrainedRow(name, result, row, trial, launch)


def _sweep_with_row(name: str, results: Path) -> tuple[SweepFolder, str]:
    """Return the sweep that has this row, and the row's plain name."""
    folder = SweepFolder.open(results, name)
    readings = ways_to_read(name, (each.name for each in SweepFolder.all(results)))
    if len(readings) > 1:
        rows = {sweep: read_result(SweepFolder(results, sweep)).rows for sweep in readings}
        having = [sweep for sweep in readings if any(row.runs and row.suffix == readings[sweep] for row in rows[sweep])]
        if len(having) > 1:
            raise ambiguous_name(name, (f"{sweep}/{readings[sweep]}" for sweep in having))
        folder = SweepFolder(results, having[0]) if having else folder
    return folder, folder.name + readings[folder.name]


def owner_of(checkpoint: Path, weights: Weights, results: Path) -> TrainedRow | None:
    """The trial whose weights these are: by the folder that the file lies in, or by their checksum if it is a copy."""
    path, checksum = checkpoint.resolve(), weights_checksum(weights)
    around = [SweepFolder(above.parent, above.name) for above in path.parents[3:4] if (above / "sweep.json").exists()]
    for folder in around or SweepFolder.all(results):
        with skipped_if_damaged(folder):
            for trial in (*folder.trials(RETRAINS), *folder.trials(SEARCH)):
                is_owner = (
                    path.is_relative_to(trial.path) if around else trial.proof and trial.proof.weights == checksum
                )
                if is_owner and (launch := folder.launch_of(trial)):
                    result = read_result(folder)
                    row = next((row for row in result.rows if trial.id in row.runs), None) or _row_of(trial, launch)
                    return TrainedRow(folder.name + row.suffix, result, row, trial, launch)
    return None


def _row_of(trial: Trial, launch: Launch) -> Row:
    """For one that is in no row. A test of any trial of a search may inform the choice of its winner."""
    suffix = f":{trial.cell}" if launch.is_grid else ""
    model, supervision = (launch.settings_of(trial.params)[key] for key in ("model.name", "data.supervision"))
    return Row(suffix=suffix, role=RowRole.RUN, model=model, supervision=supervision, seeds=1, figures={})


def data_folder_of(folder: SweepFolder) -> Path:
    """Where the sweep's data lay when it last ran."""
    data = folder.manifest.dataset
    return demo_folder(data.name, folder.path.parent) if data.synthetic else Path(folder.last_launch().data_folder)


def is_folder_of_weights(name: str, results: Path) -> bool:
    """Whether the name means an export's folder or the like, and not a row."""
    sweeps = {folder.name for folder in SweepFolder.all(results)}
    has_record = any((Path(name) / record).is_file() for record in (exported.EXPORT, exported.START))
    return has_record and (name.endswith("/") or not ways_to_read(name, sweeps))


def seen_by(trained: TrainedRow, cache: Path) -> Seen | None:
    """In its own data, and in all that it builds on. None if that is not known."""
    folder = trained.result.folder
    own = folder.seen(trained.data)
    has_sketches = own is not None and any(video.sketches for split in own.splits for video in split.videos)
    if not has_sketches and trained.row.supervision != "none":
        today = _seen_in_its_folder(trained, cache)
        own = Seen(splits=own.splits + today.splits) if own and today else own or today
    key = trained.launch.borrowed_key(trained.trial.params)
    return Seen(splits=own.splits + folder.borrowed(key).splits) if own and key else own


def _seen_in_its_folder(trained: TrainedRow, cache: Path) -> Seen | None:
    """For a sweep that stored no sketches. None unless its data is there, with the same training and validation."""
    folder, launch = trained.result.folder, trained.launch
    try:
        config = spec_as_trained(folder, launch, trained.row.settings).run_config().data
        benchmark = stored_benchmark(folder, config)
        dataset = load_dataset(config, data_folder_of(folder), cache, benchmark=benchmark)
    except UserError:
        return None
    now = Preparer(dataset, cache).fingerprints(config)
    is_same = all(
        now[key] == launch.fingerprints.get(key) for key in (f"{TRAIN} annotations", f"{VALIDATION} annotations")
    )
    return seen_in(dataset) if is_same or dataset.fingerprint == trained.data.benchmark else None
