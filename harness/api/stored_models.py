"""Trained weights with the spec and the code that made them, from a sweep's row or from an export."""

from dataclasses import dataclass
from pathlib import Path

from momentbench import models
from momentbench.models.base import DataShape, Model

from ..code.registry import ModelCode
from ..code.source import Source
from ..console import say
from ..data.demo import demo_folder
from ..errors import DamagedRecord, UserError, did_you_mean
from ..records import export as exported
from ..records.export import Export
from ..records.folder import SweepFolder
from ..records.results import Result, read_result
from ..records.rows import Row
from ..records.source_copies import python_files
from ..records.sweep import Extraction, Launch
from ..records.trials import Trial
from ..settings import Settings
from ..specs.spec import Spec
from ..specs.stored import exported_spec, spec_as_trained
from ..training import checkpoints
from ..training.folds import Weights, weights_of_fold


@dataclass(frozen=True)
class StoredModel:
    spec: Spec  # Its recipe is the model's own settings.
    settings: Settings  # Where those differ from its sweep's recipe.
    shape: DataShape
    weights: Weights
    weights_path: Path
    words_folder: Path  # Where its word vectors, parses or text encoder lie, if they are files.
    extracted: list[Extraction]

    @property
    def code(self) -> ModelCode:
        return self.spec.code(self.spec.model["name"])

    def build(self, fold: int | None = None) -> Model:
        """Under cross-validation, `fold` picks the model that never saw that fold."""
        with self.code.running():
            model = self.spec.run_config().build_model(self.shape).eval()
        try:
            model.load_state_dict(weights_of_fold(self.weights, fold))
        except RuntimeError as error:
            raise UserError(f"{self.weights_path} does not fit the model's source: {str(error)[:300]}") from None
        return model


@dataclass(frozen=True)
class TrainedRow:
    """A row, and of its seeds the one that did best on validation."""

    name: str
    result: Result
    row: Row
    trial: Trial
    launch: Launch  # That which trained the trial.


def trained_row(name: str, results: Path) -> TrainedRow:
    folder = SweepFolder.open(results, name)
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
    trial = runs[0]
    if trial.id != row.runs[0]:
        say(f"Warning: {row.runs[0]}, the best seed of {name}, is gone. This is {trial.label}.")
    if (launch := folder.launch_of(trial)) is None:
        raise DamagedRecord(trial.attempts[-1])
    return TrainedRow(name, result, row, trial, launch)


def data_folder_of(folder: SweepFolder) -> Path:
    """Where the sweep's data lay when it last ran."""
    data = folder.manifest.dataset
    return demo_folder(data.name, folder.path.parent) if data.synthetic else Path(folder.last_launch().data_folder)


def from_row(trained: TrainedRow, data: Path | None = None) -> StoredModel:
    """`data` is the folder of the sweep's data, if that has moved."""
    folder, trial, launch = trained.result.folder, trained.trial, trained.launch
    if (weights := checkpoints.load(trial.weights)) is None:
        raise DamagedRecord(trial.weights)
    if trial.facts is None:
        raise DamagedRecord(trial.attempts[-1])
    spec = spec_as_trained(folder, launch, trained.row.settings)
    if (encoder := spec.data["text_encoder"]) in launch.encoders:  # The very revision that it learnt from.
        spec = spec.with_recipe(spec.recipe() | {"data.text_encoder": launch.encoders[encoder]})
    return StoredModel(
        spec=spec,
        settings=trained.row.settings,
        shape=DataShape(**trial.facts.shape),
        weights=weights,
        weights_path=trial.weights,
        words_folder=data or data_folder_of(folder),
        extracted=folder.manifest.dataset.extracted,
    )


def from_export(folder: Path, trust_code: bool) -> StoredModel:
    record = Export.read(folder / exported.EXPORT)
    spec = exported_spec(record, _exported_code(folder, record, trust_code))
    if (weights := checkpoints.load(folder / exported.WEIGHTS)) is None:
        raise UserError(f"{folder / exported.WEIGHTS} is missing or damaged. Copy or export the model again.")
    extracted = [
        each.model_copy(update={"encoder": str(folder / each.encoder)})
        if each.encoder.startswith(f"{exported.ENCODERS}/")
        else each
        for each in record.dataset.extracted
    ]
    shape = DataShape(**record.shape)
    return StoredModel(spec, record.settings, shape, weights, folder / exported.WEIGHTS, folder, extracted)


def _exported_code(folder: Path, record: Export, trust_code: bool) -> ModelCode:
    """The name decides whether trust is needed, since all else in the folder may be a stranger's."""
    name, source_folder = str(record.recipe.get("model.name")), folder.resolve() / exported.SOURCE
    if name in models.BUILT_IN or name.startswith(f"{models.__name__}."):
        return ModelCode(name)
    if not trust_code:
        raise UserError(
            f"This model is Python code, which can do anything on this machine. Read {source_folder}, and if you "
            "trust it, pass --trust-code (in Python, trust_code=True)."
        )
    files = python_files(source_folder)
    source = Source(files, {path: str(source_folder / path) for path in files}, str(source_folder))
    if source.checksum != record.code.copy_of:
        raise UserError(f"{source_folder} is no longer the code that trained these weights. Copy or export it again.")
    return ModelCode(name, source)


def open_model(name: str, results: Path, data: Path | None, trust_code: bool) -> StoredModel:
    """A sweep's row, or else an export's folder."""
    sweeps = {folder.name for folder in SweepFolder.all(results)}
    if sweeps.isdisjoint([name, name.rpartition(":")[0]]) and (Path(name) / exported.EXPORT).is_file():
        return from_export(Path(name), trust_code)
    return from_row(trained_row(name, results), data)
