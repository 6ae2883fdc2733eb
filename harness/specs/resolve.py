"""From a spec's merged text to a checked Spec with every default filled in."""

from graphlib import CycleError, TopologicalSorter
from typing import Any

from ..errors import UserError, did_you_mean, errors_prefixed
from ..evaluation.metrics import Recall, metric_named
from ..inputs.config import BENCHMARK_KEYS, FEATURE_KEYS
from ..plugins.plugin import Plugins
from ..settings import Settings, short_settings, to_sections, without_repeats
from ..training.registry import ModelCode
from ..validation import validated
from .layers import long_form, overridden
from .space import MEASURES, Dimension, Pruner, Sampler, read_steering
from .spec import GRID_KEYS, Resources, Spec

BENCHMARK_SETTINGS = tuple(f"data.{key}" for key in BENCHMARK_KEYS)
FILE_SETTINGS = (*BENCHMARK_SETTINGS, *(f"data.{key}" for key in FEATURE_KEYS))  # They hold for one data set alone.


def resolve(raw: dict[str, Any], code: dict[str, ModelCode], plugins: Plugins) -> Spec:
    spec = _with_checked_metrics(resolve_recipe(raw, code, plugins))
    if spec.tune and not spec.is_grid:
        raise UserError("`tune` is for a grid, and this spec has no `variants` or `grid`.")
    spec = spec.model_copy(update={"search": _checked_search(spec)})
    _check_decode(spec)
    return _with_checked_cells(spec) if spec.is_grid else _with_checked_steering(spec)


def resolve_recipe(raw: dict[str, Any], code: dict[str, ModelCode], plugins: Plugins) -> Spec:
    """Enough to build its model. It does not run the code of a user's benchmark or metrics."""
    search = {
        key: validated(Dimension, {"choices": value} if isinstance(value, list) else value, f"search.{key}")
        for key, value in raw.get("search", {}).items()
    }
    nested: dict[str, Any] = {
        "pruner": Pruner.read(raw.get("pruner", {}), "pruner"),
        "resources": validated(Resources, raw.get("resources", {}), "resources"),
    }
    sampler = Sampler.read(long_form("sampler", raw.get("sampler", {})), "sampler")
    nested |= read_steering(raw) | {"sampler": sampler.model_dump() if sampler.arguments else sampler.name}
    spec = validated(Spec, {"model": {}, "data": {}, **raw, **nested, "search": search}).with_code(code, plugins)
    for section in ("model", "data"):
        if "name" not in getattr(spec, section):
            raise UserError(f"{section}.name is missing. `list` shows the choices.")
    return spec.with_recipe(spec.resolved())


def _with_checked_metrics(spec: Spec) -> Spec:
    """A recall that steers the search is measured, whether or not `metrics` lists it."""
    benchmark = spec.benchmark()
    if benchmark.protocol.takes_sets:
        raise UserError(f"The {benchmark.protocol.name} protocol is for `score` and `import`: a model gives no sets.")
    if any("loss" in name.lower() and name not in benchmark.scorer.functions for name in spec.objective):
        raise UserError("objective: a loss changes with the settings searched, so it cannot rank them. Use a metric.")
    with errors_prefixed("objective"):
        objective = benchmark.named(spec.objective) or benchmark.objective
    steering = [*objective, *spec.steering_metrics]
    recalls = [wanted.name for name in steering if (wanted := Recall.named(name.lower().removeprefix("val/")))]
    metrics = spec.metrics | {name: None for name in recalls if name not in benchmark.scorer.names}
    spec = spec.with_recipe(spec.recipe() | {"data.protocol": benchmark.protocol.name})
    return spec.model_copy(update={"objective": objective, "metrics": metrics})


def _checked_search(spec: Spec) -> dict[str, Dimension]:
    """The dimensions, each after those that it depends on."""
    recipe, checked = spec.recipe(), {}
    for key, dimension in spec.search.items():
        with errors_prefixed(f"search.{key}"):
            for name in (key, *dimension.depends_on()):
                if name not in recipe:
                    raise UserError(f"{name} is not a setting. {did_you_mean(name, recipe)}")
            if key.startswith("data.") or key in ("model.name", "train.init_from"):
                raise UserError("only a model's and the trainer's settings are searched. Compare others in a grid.")
            if key.removeprefix("model.") in spec.run_config().model.decoding:
                raise UserError("it only affects decoding, which costs no training. List its values under `decode`.")
            values = [spec.resolved({key: v} | _room_for(spec, key))[key] for v in dimension.extremes()]
            if dimension.choices:
                update: Settings = {"choices": without_repeats(values)}
            elif any(isinstance(value, bool) or not isinstance(value, int | float) for value in values):
                raise UserError("it is not a number, so list its choices.")
            else:  # The ends take the setting's type, which says whether whole numbers are sampled.
                update = {"high": values[-1]} if dimension.above else {"low": values[0], "high": values[1]}
                if isinstance(values[0], int) and (dimension.above or (dimension.step or 1) % 1):
                    raise UserError("it is a whole number, so it takes neither `above` nor a fractional step.")
            checked[key] = dimension.model_copy(update=update)
    try:
        order = TopologicalSorter({key: dimension.depends_on() for key, dimension in checked.items()}).static_order()
        return {key: checked[key] for key in order if key in checked}
    except CycleError as error:
        raise UserError(f"search: these keys depend on one another: {', '.join(error.args[1][1:])}.") from None


def _room_for(spec: Spec, key: str) -> Settings:
    """Values of other searched keys with which the extremes of `key` can be sampled."""
    others = {}
    for other, wanted in spec.search[key].when.items():
        if other in spec.search:
            others[other] = wanted[0] if isinstance(wanted, list) and wanted else wanted
    return others | {other: dimension.high for other, dimension in spec.search.items() if dimension.above == key}


def _check_decode(spec: Spec) -> None:
    allowed = [f"model.{key}" for key in spec.run_config().model.decoding]
    with errors_prefixed("decode"):
        for key in spec.decode:
            if key not in allowed:
                raise UserError(f"{key} is not a decoding setting of this model. {did_you_mean(key, allowed)}")
        spec.decodings()


def _with_checked_steering(spec: Spec) -> Spec:
    if spec.spending_limit and spec.spending_limit.unit == "requests" and spec.is_trained({}):
        raise UserError(f"budget: {spec.model['name']} is trained, and makes no requests.")
    measures = [*MEASURES, *spec.benchmark().scorer.names]
    with errors_prefixed("constraints"):
        constraints = {metric_named(name, measures): bounds for name, bounds in spec.constraints.items()}
    second = spec.second_objective
    if second is not None:
        with errors_prefixed("second_objective"):
            second = second.named(metric_named(second.measure, measures))
    with errors_prefixed("enqueue"):
        points = [_checked_point(spec, point) for point in spec.enqueue]
    return spec.model_copy(update={"constraints": constraints, "second_objective": second, "enqueue": points})


def _checked_point(spec: Spec, point: Settings) -> Settings:
    """A point may lie outside the ranges, but not off the searched keys."""
    for key in point:
        if key not in spec.search:
            full = [name for name in spec.search if name.endswith(f".{key}")]
            raise UserError(f"{key} is not searched. {did_you_mean(full[0] if full else key, spec.search)}")
    resolved = spec.resolved(point)
    for key in point:
        if not spec.search[key].applies(resolved):
            raise UserError(f"{key} is searched only when {short_settings(spec.search[key].when)}.")
    return {key: resolved[key] for key in point}


def _with_checked_cells(spec: Spec) -> Spec:
    cells = spec.cells()
    for name, settings in cells.items():
        with errors_prefixed(f"cell {name}"):
            if fixed := [key for key in (*BENCHMARK_SETTINGS, "data.overlap") if key in settings]:
                raise UserError(f"cells are compared on the same queries and protocol, so they cannot set {fixed[0]}.")
            spec.run_config(settings)
    baseline = spec.baseline or next(iter(cells))
    if baseline not in cells:
        raise UserError(f"baseline: there is no cell {baseline}. {did_you_mean(baseline, cells)}")
    unused: Settings = {"enqueue": [], "start_from": [], "second_objective": None, "hours": None}
    if not spec.tune:
        return spec.model_copy(update={"baseline": baseline, "search": {}, "decode": {}, "constraints": {}, **unused})
    if len({spec.is_trained(settings) for settings in cells.values()}) > 1:
        raise UserError("a trained model and a system that is only run cannot be tuned at one budget. Sweep each.")
    spec = _with_checked_steering(spec.model_copy(update={"baseline": baseline, **unused}))
    for name, settings in cells.items():
        with errors_prefixed(f"cell {name}"):
            if not spec_of_cell(spec, settings).search:
                raise UserError("it leaves no key of `search` free, so there is nothing to tune.")
    return spec


def spec_of_cell(spec: Spec, settings: Settings) -> Spec:
    """Return the search of a tuned grid's cell. It is over those keys which its model has and which it leaves free."""
    recipe = spec.over_recipe(settings)
    raw = spec.model_dump(mode="json", exclude=GRID_KEYS) | to_sections(recipe)
    raw["decode"] = {key: values for key, values in spec.decode.items() if key in recipe}
    raw["search"] = {
        key: raw["search"][key]
        for key, dimension in spec.search.items()
        if {key, *dimension.depends_on()} <= recipe.keys()
    }
    return resolve(overridden(raw, settings), spec.models(), spec.plugins)
