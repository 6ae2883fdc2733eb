"""All that a launch checks before it records or trains anything. `--dry-run` makes the same checks."""

import os
import re
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from ..console import say
from ..errors import UserError, errors_prefixed, first_few
from ..inputs.cache import Prepared, Preparer
from ..inputs.dataset import Dataset
from ..inputs.doubts import withheld_notes
from ..inputs.fingerprints import data_record, of_evaluation
from ..inputs.leaks import check_report_splits, check_training
from ..inputs.words import check_known_words
from ..plugins.source import file_of
from ..readers.features import FIRST_READING
from ..records.data import DataInfo
from ..records.folder import SEARCH, SweepFolder
from ..records.rows import Ancestor, RowRole, distinct_ancestors
from ..records.seen import Seen
from ..records.sweep import BENCHMARK, Code, Earlier, Launch
from ..specs.spec import Spec, default_settings
from ..splits import TRAIN, VALIDATION
from ..training.ceiling import ceiling_facts
from ..training.starting import load_start
from . import resuming
from .borrowing import StartingWeights, borrowed_by, find_start
from .changes import todays_code
from .jobs import cause_of
from .launch_record import launch_record
from .order import Order, fingerprints_by_cell, prepare_all, run_configs, variations
from .start_from import take_from
from .tuning import search_settings

ONLY_FOR_TRAINING = ("data.also_train", "data.blind", "data.extras", "data.folds", "data.fraction")
ONLY_FOR_FEATURES = (
    "data.features",
    "data.streams",
    "data.layout",
    "data.thin",
    "data.stride",
    "data.pad",
    "data.odd_features",
)


@dataclass(frozen=True)
class CheckedLaunch:
    """A launch that has passed its checks, and has recorded nothing yet."""

    order: Order
    preparer: Preparer
    launch: Launch
    earlier: list[Earlier]  # Sweeps to start from, of which the folder has no copy yet.
    replaces_run: str | None  # Why the folder's single run is to be set aside, if it is.
    starts: dict[str, StartingWeights]  # By each value of `train.init_from`.
    borrowed: dict[str, Seen]  # By `Launch.borrowed_key`.
    notes: list[str]  # They stand under the results.


def check_datasets(order: Order, preparer: Preparer) -> None:
    """The recipe's, and that of each cell that reads other features."""
    recipe, cells = preparer.dataset, order.spec.cells() if order.spec.is_grid else {}
    others = {preparer.of(order.spec.run_config(settings).data): name for name, settings in cells.items()}
    for other, name in {**others, preparer: ""}.items():
        dataset = other.dataset
        with errors_prefixed(f"cell {name}") if name else nullcontext():
            if any(
                of_evaluation(dataset.splits[split]) != of_evaluation(recipe.splits[split]) for split in recipe.roles
            ):
                raise UserError("its features or files give the videos other lengths. Put the durations in the labels.")
            _check_splits(order, dataset)
            check_training(dataset)
            if order.options.test:
                _check_test_split(order, dataset)
            other.findings.stop_on_doubts()
            _note(other.findings.facts)


def _check_splits(order: Order, dataset: Dataset) -> None:
    """Data for a system that is not trained may lack any split."""
    spec = order.spec
    if TRAIN not in dataset.roles and any(map(spec.is_trained, variations(spec).values())):
        raise UserError(f"{dataset.label} has no training split, so a cell that is trained cannot run on it.")
    if VALIDATION not in dataset.roles and (order.command == "sweep" or spec.tune or not order.options.test):
        raise UserError(
            f"{dataset.label} has no validation split, so nothing can be chosen on it. "
            "`train --test` scores one choice of settings on its test split."
        )


def _check_test_split(order: Order, dataset: Dataset) -> None:
    try:
        facts = check_report_splits(dataset)
    except UserError as error:
        way = "pass --no-test" if order.command == "sweep" else "leave out --test"
        raise UserError(f"{error} To report validation alone, {way}.") from None
    _note([*facts, *withheld_notes(dataset)])


def _note(facts: list[str]) -> None:
    for fact in facts:
        say(f"Note: {fact}")


def check_launch(order: Order, preparer: Preparer) -> CheckedLaunch:
    spec, folder = order.spec, order.folder
    if unset := [name for name in spec.environment if name not in os.environ]:
        raise UserError(f"environment: set {', '.join(unset)} in this shell, or take it out of the spec.")
    today = {name: todays_code(folder, model) for name, model in spec.models().items()}
    code = {name: record for name, (record, _) in today.items()}
    changed = {name: cause for name, (_, cause) in today.items() if cause}
    if order.command == "train" and _is_searched(folder):
        raise UserError(f"{folder.name} is a sweep, whose trial 0 is this run. Choose another --name.")
    names = dict.fromkeys(config.train.init_from for config in run_configs(spec).values())
    starts = {name: find_start(name, order) for name in names if name}
    replaces_run = None
    if order.command == "train" and folder.exists and not folder.last_launch().is_grid:
        replaces_run = " ".join(changed.values()) or _other_run(order, preparer, starts)
    resumes = folder.exists and not replaces_run
    if resumes:
        if changed and not order.options.accept_source_change:
            raise UserError(
                f"{' '.join(changed.values())} Pass --accept-source-change to go on (its rows will say so), "
                "or start afresh under another --name."
            )
        resuming.check_spec(folder, spec)
        resuming.check_trials(folder)
        if folder.manifest.dataset.synthetic != order.options.demo:
            raise UserError(f"{folder.name} cannot mix demo and real data. Choose another --name.")

    if order.command == "sweep" or spec.tune:
        _check_searchers(spec)
    _check_untrained(spec)
    prepared = prepare_all(spec, preparer)
    fingerprints = fingerprints_by_cell(prepared) | {f"start {name}": own.used.weights for name, own in starts.items()}
    dataset = data_record(preparer.dataset, order.options.demo)
    if resumes:
        resuming.check_data(folder, spec, preparer)
        resuming.check_scoring(folder, spec, dataset)
        dataset = dataset.model_copy(update={"label": resuming.kept_label(folder, dataset)})
    if spec.data["shared_space"] and not resumes and not any(each.encoder for each in prepared.values()):
        raise UserError("data.shared_space has no effect without data.text_encoder, which says whose space it is.")
    if not resumes and any((each.encoder or "").endswith(FIRST_READING) for each in prepared.values()):
        raise UserError(
            f"data.text_encoder: the reading {FIRST_READING} is for old weights. Use a new --name without it."
        )
    if text := prepared[""].text:
        _note(check_known_words(text, spec.run_config().data))
    notes = _check_models(spec, prepared, preparer.dataset, starts)
    if resumes and BENCHMARK in folder.last_launch().fingerprints:
        notes.append(f"{folder.name} had no record of its training labels and word vectors, so those were not checked.")
    earlier = _new_starts(order, fingerprints, dataset, code[spec.model["name"]])
    launch = launch_record(
        spec,
        preparer.dataset,
        dataset,
        spec.other_benchmarks(),
        request=order.request,
        fingerprints=fingerprints,
        code=code,
        encoders=_encoders(spec, prepared),
        starts={name: start.used for name, start in starts.items()},
        accepted_source_change=sorted(changed) if resumes else [],
        lineage=_lineage(order, earlier),
    )
    if other := [key for key, value in spec.fingerprints.items() if fingerprints.get(key, value) != value]:
        notes.append(f"This is not the data that the spec's row was made with. These differ: {first_few(other)}.")
    borrowed = {}
    for name, settings in variations(spec).items():
        if key := launch.borrowed_key(spec.separate(settings)[0]):
            with errors_prefixed(f"cell {name}") if name else nullcontext():
                borrowed[key], facts = borrowed_by(spec.run_config(settings), preparer, starts)
            notes += facts
    return CheckedLaunch(order, preparer, launch, earlier, replaces_run, starts, borrowed, list(dict.fromkeys(notes)))


def _is_searched(folder: SweepFolder) -> bool:
    """Whether `sweep` has run there. A run of `train` may have retrainings too, as its further seeds."""
    standings = folder.stored_standings()
    has_winner = standings is not None and any(row.role is RowRole.WINNER for row in standings.rows)
    return has_winner or len(folder.trial_records(SEARCH)) > 1


def _other_run(order: Order, preparer: Preparer, starts: dict[str, StartingWeights]) -> str | None:
    """A sentence on how this `train` differs from the one in its folder, if it does."""
    folder = order.folder
    if folder.manifest.dataset.synthetic != order.options.demo:
        return None  # It is refused.
    before = folder.last_launch()
    if before.model != order.spec.model["name"]:
        return f"{folder.name} ran {before.model}."
    try:
        resuming.check_spec(folder, order.spec)
        resuming.check_data(folder, order.spec, preparer)
    except resuming.Changed as changed:
        return f"This differs from the last run of {folder.name} ({'; '.join(changed.changes)})."
    if moved := [name for name, start in starts.items() if start.used.weights != before.starts[name].weights]:
        return f"{moved[0]} has other weights than when {folder.name} started from it."
    return None


def _encoders(spec: Spec, prepared: dict[str, Prepared]) -> dict[str, str]:
    found = {}
    for name, settings in {"": {}, **(spec.cells() if spec.is_grid else {})}.items():
        if (asked := spec.run_config(settings).data.text_encoder) and (used := prepared[name].encoder):
            found[asked] = used
    return found


def _check_models(
    spec: Spec, prepared: dict[str, Prepared], dataset: Dataset, starts: dict[str, StartingWeights]
) -> list[str]:
    """The recipe's, and each that starts from other weights. Returns notes on those that it could not load.

    A missing warm start is the user's to mend now, not a failure for every trial to record.
    """
    notes = []
    for name, settings in variations(spec).items():
        config = spec.run_config(settings)
        start = config.train.init_from
        if name and config.is_trained and not (start and spec.is_grid):
            continue
        with spec.code(spec.model_of(settings)).running():
            try:
                model = config.build_model(prepared[name].shape)
                if not config.is_trained:
                    continue
                model.warm_start()
                if start and (note := load_start(model, starts[start].weights, start)):
                    notes.append(note)
            except (ValueError, SystemExit) as error:
                raise UserError(f"The model{f' of {name}' if name else ''} cannot start: {error}.") from None
            except Exception as error:
                say(f"Note: the {name or 'recipe'}'s model cannot be built here ({cause_of(error)}).")
            else:
                _note([] if name else ceiling_facts(model, dataset, spec.objective))
    return notes


def _check_untrained(spec: Spec) -> None:
    """In a grid that also trains models, the settings of training are meant for those."""
    if any(map(spec.is_trained, variations(spec).values())):
        return
    recipe, defaults = spec.recipe(), default_settings(spec.model_class(spec.model["name"]))
    idle = [*ONLY_FOR_TRAINING, *(key for key in defaults if key.startswith("train.") and key != "train.epochs")]
    idle += [] if spec.run_config().data.reads == "features" else ONLY_FOR_FEATURES
    for key in (key for key in idle if recipe[key] != defaults[key] or key in spec.search):
        raise UserError(f"{spec.model['name']} is only run, and {key} would have no effect on it. Leave it out.")
    if "train.epochs" in spec.search:
        raise UserError("For a system that is only run, train.epochs is its number of steps, which changes no answer.")


def _check_searchers(spec: Spec) -> None:
    """One that is named as module:Class draws a few trials now, which shows a wrong argument or a missing package."""
    from ..search.study import Search

    settings = search_settings(spec)
    named = {setting: name for setting in ("sampler", "pruner") if ":" in (name := getattr(settings, setting))}
    for setting, name in named.items():
        if any(file_of(name.partition(":")[0], folder) for folder in (*spec.plugins.folders, Path.cwd())):
            spec.plugins.find(name, setting)  # The user's own, which then imports from its folder.
    search = Search(settings)
    try:
        for number in range(3 if named else 0):
            if trial := search.ask(number):
                measures = dict.fromkeys(spec.steering_metrics, 1.0)
                search.follow(trial := replace(trial, curve=[float(number)], measures=measures))
                search.follow(replace(trial, state="complete"))
    except (ImportError, TypeError, ValueError, RuntimeError) as error:
        raise UserError(f"{' with '.join(named.values())} cannot search this space: {cause_of(error)}") from None


def _new_starts(order: Order, fingerprints: dict[str, str], dataset: DataInfo, code: Code) -> list[Earlier]:
    folder, found = order.folder, []
    taken = {earlier.lineage[-1].id: earlier.lineage[-1] for earlier in folder.earlier()}
    present = {other.name for other in SweepFolder.all(order.options.results)}
    for name in dict.fromkeys(order.spec.start_from if order.command == "sweep" else []):
        if name == folder.name:
            raise UserError(f"start_from: {name} is this sweep. Run again, it goes on from its own trials anyway.")
        if name not in present and any(ancestor.sweep == name for ancestor in taken.values()):
            continue  # The folder has its own copy of what it took.
        other = SweepFolder.open(order.options.results, name)
        other.require_trained_here("it has no trials to start from")
        known = taken.get(other.identity)
        if known is None or other.cost().epochs > known.cost.epochs:
            found.append(take_from(other, order.spec, fingerprints, dataset, code))
    return found


def _lineage(order: Order, new_starts: list[Earlier]) -> list[Ancestor]:
    """What is known at a sweep's start stands: a parent that runs on informs it only if it is started from again."""
    folder = order.folder
    found = [ancestor for earlier in (*folder.earlier(), *new_starts) for ancestor in earlier.lineage]
    known = folder.lineage() if folder.exists else []
    for declared in order.spec.lineage:
        if isinstance(declared, Ancestor):
            found += [] if folder.exists else [declared]
        elif all(ancestor.sweep != declared for ancestor in known):
            with errors_prefixed("lineage"):
                found += SweepFolder.open(order.options.results, declared).with_ancestors()
    if folder.exists:
        return distinct_ancestors([*known, *found], folder.identity)
    if order.command == "train" and (runs := earlier_runs(folder)):
        found += runs[max(runs)].with_ancestors()
    return distinct_ancestors(found)


def earlier_runs(folder: SweepFolder) -> dict[int, SweepFolder]:
    """The runs that `train` has set aside under this name, as NAME~1, NAME~2 and so on."""
    pattern = re.compile(rf"{re.escape(folder.name)}~([0-9]+)")
    others = SweepFolder.all(folder.path.parent)
    return {int(match[1]): other for other in others if (match := pattern.fullmatch(other.name))}
