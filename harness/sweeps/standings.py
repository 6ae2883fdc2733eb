"""A finished launch's rows: means over seeds with their intervals, differences, and what they cost."""

import math
import time

from ..errors import UserError
from ..files import digest
from ..inputs.cache import ALSO, EXTRA, Prepared, Preparer
from ..inputs.config import DataConfig
from ..inputs.fingerprints import data_record
from ..records.data import DataInfo
from ..records.figures import row_figures, scores_by_seed
from ..records.folder import RETRAINS, SEARCH, code_labels, mixed_code, words_source
from ..records.rows import ALSO_TRAINED, EXTRAS, STARTED, Cost, Described, Row, RowRole, Standings, SweepState
from ..records.scores import Score, Scoring
from ..records.sweep import UsedStart
from ..records.trials import ModelFacts, cost_of, unbeaten
from ..search.encoding import is_number
from ..settings import Settings
from ..specs.space import Dimension
from ..specs.spec import Spec
from ..splits import TRAIN
from .baselines import baseline_rows
from .plans import Entry, Plan
from .search_plans import SearchPlan
from .tuning import Tuning

NEAR_AN_EDGE = 0.03  # Of the range's width.
JUST_PAST = 1e-6


def standings(plan: Plan, preparer: Preparer) -> Standings:
    """Differences are from a grid's baseline, or from a search's recipe."""
    entries, whole = plan.entries(), plan.folder.cost()
    baseline = next((entry for entry in entries if entry.suffix == f":{plan.spec.baseline or 'recipe'}"), None)
    tests = plan.folder.tests()
    costs = [_cost(plan, entry, whole, tests.count(entry.suffix)) for entry in entries]
    rows = [_row(plan, preparer, entry, baseline, cost) for entry, cost in zip(entries, costs)]
    tested = any(split in row.figures for row in rows for split in plan.dataset.report_splits)
    rows += baseline_rows(plan.folder, plan.spec, preparer, tested)
    front, on_edges = [], []
    if isinstance(plan, SearchPlan) and (winner := plan.tuning.winner()):
        front = _front(plan.tuning)
        on_edges = edges(plan.spec, winner.params)
    state = SweepState.FINISHED
    return Standings(
        launch=plan.launch,
        time=time.time(),
        state=state,
        rows=rows,
        cost=whole,
        front=front,
        edges=on_edges,
        notes=plan.notes,
    )


def _front(tuning: Tuning) -> list[int]:
    """Return the front by the scores that tables and charts show, and not by the search's estimates."""
    if (second := tuning.search.settings.second_objective) is None:
        return []
    ranked = [tuning.trials[number] for number in tuning.search.estimates()]
    return [trial.number for trial in unbeaten(ranked, *second)]


def _scores(plan: Plan, entry: Entry) -> dict[str, dict[int, Score]]:
    runs, splits = [trial for trial in entry.trials if trial.complete], plan.dataset.report_splits
    return {
        split: scores_by_seed(runs, Scoring(split, entry.decoding)) for split in (plan.dataset.select_split, *splits)
    }


def _cost(plan: Plan, entry: Entry, whole: Cost, tests: int) -> Cost:
    """A winner cost all that its search trained, since without the search there would be no such row."""
    if entry.role in (RowRole.WINNER, RowRole.RUN):
        return whole.model_copy(update={"tests": tests})
    seeds = [trial for trial in plan.trials[RETRAINS if entry.searched else SEARCH] if trial.params == entry.params]
    return cost_of([*seeds, *entry.searched], len(entry.searched) or 1, tests)


def _row(plan: Plan, preparer: Preparer, entry: Entry, baseline: Entry | None, cost: Cost) -> Row:
    runs = sorted((trial for trial in entry.trials if trial.complete), key=lambda trial: -trial.value)
    facts = runs[0].facts if runs else None
    config, model = plan.spec.run_config(entry.settings), plan.spec.model_of(entry.settings)
    prepared, labels = preparer.prepare(config.model, config.data), f"{TRAIN} annotations"
    compared = [*runs, *(baseline.trials if baseline else [])]
    if entry.role is not RowRole.RECIPE:
        compared += entry.searched
    ours = _scores(plan, entry)
    theirs = _scores(plan, baseline) if baseline and baseline is not entry else {}
    start = plan.folder.launch(plan.launch).starts.get(config.train.init_from or "")
    reader = preparer.of(config.data)
    findings = [each.findings for each in (reader, *reader.others(config.data))]
    settled = [setting for found in findings for setting in found.settled]
    settled += ["data.unseen=true"] if start and config.data.unseen else []
    settled += [] if config.is_trained else config.system_config.settled()
    of_answers = [
        f"on {split}, {fact}" for split, own in ours.items() for score in own.values() for fact in score.facts
    ]
    return Row(
        suffix=entry.suffix,
        role=entry.role,
        model=model,
        supervision=config.data.supervision,
        blind=config.data.blind,
        seeds=len(runs),
        failed_seeds=[trial.seed for trial in entry.trials if trial.failed],
        cost=cost,
        device=facts.device if facts else None,
        parameters=facts.parameters if facts else None,
        settings=entry.settings,
        decoding=entry.decoding,
        runs=[trial.id for trial in runs],
        trial=entry.chosen.number if entry.chosen else None,
        code=code_labels(plan.folder, runs),
        mixed_code=mixed_code(plan.folder, compared, model, plan.folder.launch(plan.launch).code[model]),
        is_deterministic=config.is_deterministic,
        reads_features=config.data.reads != "nothing",
        answers={
            split: counts for split, own in ours.items() if (counts := [s.answers for s in own.values() if s.answers])
        },
        training_labels=prepared.fingerprints[labels] if config.is_trained else None,
        dataset=_own_data(plan, preparer, config.data),
        words=_words(prepared, plan.spec.over_recipe(entry.settings), facts),
        training_queries=preparer.training_queries(config.model, config.data) if config.is_trained else None,
        inputs=_inputs(prepared, start),
        start_lineage=start.lineage if start else [],
        settled=list(dict.fromkeys(settled)),
        facts=list(dict.fromkeys([*findings[0].of_the_row, *of_answers])),
        **row_figures(ours, theirs),
    )


def _words(prepared: Prepared, settings: Settings, facts: ModelFacts | None) -> str:
    """The vectors that it was given, and the encoders that it has itself."""
    sources = [*([words_source(settings)] if prepared.text else []), *(facts.text_encoders if facts else [])]
    return " + ".join(sources) or "its own"


def _inputs(prepared: Prepared, start: UsedStart | None) -> dict[str, Described]:
    def fingerprint(kind: str) -> str:
        return digest({key: value for key, value in prepared.fingerprints.items() if key.startswith(kind)})

    inputs = {}
    if extras := prepared.shape.extras:
        names = [f"{name} (training)" if extra.training_only else name for name, extra in extras.items()]
        inputs[EXTRAS] = Described(text=", ".join(names), fingerprint=fingerprint(EXTRA))
    if prepared.also:
        names = [other.dataset + (f" ×{weight:g}" if weight != 1 else "") for other, weight in prepared.also]
        inputs[ALSO_TRAINED] = Described(text=", ".join(names), fingerprint=fingerprint(ALSO))
    if start:
        inputs[STARTED] = Described(text=start.row, fingerprint=start.weights)
    return inputs


def _own_data(plan: Plan, preparer: Preparer, config: DataConfig) -> DataInfo | None:
    own = preparer.of(config)
    return None if own is preparer else data_record(own.dataset, plan.dataset.synthetic)


def edges(spec: Spec, params: Settings) -> list[str]:
    """The keys whose value lies on an end of its range, or very near one, where the setting allows more."""
    values, found = spec.recipe() | params, []
    for key, dimension in spec.search.items():
        if not dimension.applies(values):
            continue
        if any(_is_allowed(spec, params | {key: outside}) for outside in _just_outside(dimension, values, key)):
            found.append(key)
    return found


def _just_outside(dimension: Dimension, values: Settings, key: str) -> list[float]:
    """Values a little past the end that the key's value is near, if it is near one.

    Choices have no ends, and a range of two values has nothing else. The key below another is no end of its range.
    """
    value, high = values[key], dimension.high
    low = values[dimension.above] if dimension.above else dimension.low
    if high is None or low is None or not is_number(value) or (dimension.log and value <= 0):
        return []
    least = 1 if isinstance(high, int) else JUST_PAST * (abs(low) or abs(high))
    step = dimension.step or least
    if high - low <= step:
        return []
    scale = math.log if dimension.log else float
    position = (scale(value) - scale(low)) / (scale(high) - scale(low))
    if abs(position - 1) <= NEAR_AN_EDGE:
        return [high + least, high + step]
    if abs(position) <= NEAR_AN_EDGE and not dimension.above:
        return [low - least, low - step]
    return []


def _is_allowed(spec: Spec, params: Settings) -> bool:
    try:
        spec.run_config(params)
    except UserError:
        return False
    return True
