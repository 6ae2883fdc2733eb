"""What a launch takes from elsewhere: starting weights and further training data, and all that those have seen."""

from dataclasses import dataclass
from pathlib import Path

from ..console import say
from ..errors import DamagedRecord, UserError, errors_prefixed
from ..inputs.cache import Preparer
from ..inputs.doubts import examine
from ..inputs.fingerprints import data_record
from ..inputs.leaks import check_split, seen_in
from ..inputs.overlap import DROP
from ..records.export import EXPORT, EXPORTED_WEIGHTS, START, Export, StartingPoint
from ..records.folder import SweepFolder
from ..records.seen import Seen
from ..records.sweep import UsedStart
from ..splits import Role
from ..training import checkpoints
from ..training.config import RunConfig
from ..training.folds import Weights, weights_of_fold
from ..training.proof import weights_checksum
from .order import Order
from .trained_rows import TrainedRow, is_folder_of_weights, seen_by, trained_row


@dataclass(frozen=True)
class StartingWeights:
    record: StartingPoint
    weights: Weights

    @property
    def used(self) -> UsedStart:
        return UsedStart(weights=weights_checksum(self.weights), row=self.record.row, lineage=self.record.lineage)

    def write(self, folder: Path) -> None:
        checkpoints.save(folder / EXPORTED_WEIGHTS, self.weights)
        self.record.write(folder / START)


def start_of(trained: TrainedRow, cache: Path) -> StartingWeights:
    if (weights := checkpoints.load(trained.trial.weights)) is None:
        raise DamagedRecord(trained.trial.weights)
    lineage, seen = trained.result.folder.with_ancestors(), seen_by(trained, cache)
    record = StartingPoint(row=trained.name, dataset=trained.data, lineage=lineage, seen=seen)
    return StartingWeights(record, weights_of_fold(weights))


def _start_in(folder: Path) -> StartingWeights:
    """No code is run, so an export needs no trust."""
    if (weights := checkpoints.load(folder / EXPORTED_WEIGHTS)) is None:
        raise UserError(f"{folder / EXPORTED_WEIGHTS} is missing or damaged.")
    if (record := StartingPoint.read_if_there(folder / START)) is None:
        export = Export.read(folder / EXPORT)
        record = StartingPoint(row=export.row, dataset=export.dataset, lineage=[], seen=None)
    return StartingWeights(record, weights)


def find_start(name: str, order: Order) -> StartingWeights:
    """A sweep goes on with the weights that it began with. A single run follows their row, as long as that is there."""
    folder, options = order.folder, order.options
    used = folder.last_launch().starts.get(name) if folder.exists else None
    try:
        with errors_prefixed("train.init_from"):
            if is_folder_of_weights(name, options.results):
                found = _start_in(Path(name))
            elif (trained := trained_row(name, options.results)).result.name == folder.name:
                raise UserError(f"{name} is a row of this very run. Choose another --name.")
            else:
                trained.require_weights()
                found = start_of(trained, options.cache_folder)
    except UserError:
        if used is None:
            raise
        return _start_in(folder.start_path(used))
    if used is None or (order.command == "train" and found.used.weights != used.weights):
        return found
    if found.used.weights != used.weights:
        say(f"Note: {name} has other weights by now. {folder.name} goes on with those that it began with.")
    elif checkpoints.load(folder.start_path(used) / EXPORTED_WEIGHTS) is None:
        return found
    return _start_in(folder.start_path(used))


def keep_start(folder: SweepFolder, start: StartingWeights) -> None:
    path = folder.start_path(start.used)
    if not (path / START).exists() or checkpoints.load(path / EXPORTED_WEIGHTS) is None:
        start.write(path)


def borrowed_by(config: RunConfig, preparer: Preparer, starts: dict[str, StartingWeights]) -> tuple[Seen, list[str]]:
    """Return what its weights will have seen beside its own data, and facts. No scored split may hold any of that."""
    own, splits, facts = preparer.of(config.data), [], []
    sources = []
    for other in (each.dataset for each in own.others(config.data)):
        place = f"data.also_train, {other.label}"
        with errors_prefixed(place):
            (found := examine(other)).stop_on_doubts()
        facts += [f"{place}: {fact}" for fact in found.facts]
        sources.append((place, data_record(other, False), seen_in(other), f"Set {DROP} to train without them."))
    if name := config.train.init_from:
        record = starts[name].record
        if record.seen:
            way_on = "Start from weights that were trained without them, or take them out of this split."
            sources.append((f"train.init_from, {name}", record.dataset, record.seen, way_on))
        elif not config.data.unseen:
            raise UserError(
                f"train.init_from: {name} has no record of what it has seen, so nothing shows that these queries are "
                "new to it. Export it again from its sweep. If you know that they are new, set data.unseen=true."
            )
        if not record.lineage:
            facts.append(f"{name} has no record of what it cost, so the budget of these rows leaves that out.")
    for place, data, seen, way_on in sources:
        lent = Seen(splits=seen.lent())
        for split in (split for split, role in own.dataset.roles.items() if role is not Role.TRAIN):
            with errors_prefixed(place):
                facts += [f"{place}: {fact}" for fact in check_split(own.dataset, split, lent, False, way_on)]
        if other_kind := data_record(own.dataset, False).other_features(data):
            facts.append(f"{place}: {other_kind}")
        splits += lent.splits
    return Seen(splits=splits), facts
