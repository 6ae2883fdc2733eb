"""What a launch of systems says before it starts: where frames go, and the most requests that it can cost."""

import math

from ..files import digest
from ..records.data import DataInfo
from ..settings import Settings
from ..specs.resolve import spec_of_cell
from ..specs.spec import Spec
from ..splits import Role
from ..systems.contract import SystemConfig
from .order import Order


def request_lines(order: Order, data: DataInfo) -> list[str]:
    """The count ignores the cache, and so is that of a first launch."""
    spec = order.spec
    cells = list(spec.cells().values())
    configs = [config for settings in cells for config in _configs(spec, settings)]
    lines = [
        f"Frames of the videos go to {url}." for url in dict.fromkeys(filter(None, (c.destination() for c in configs)))
    ]
    if spec.tune:
        most = sum(_of_search(order, spec_of_cell(spec, settings), data, rows=1) for settings in cells)
    elif order.command == "sweep":
        most = _of_search(order, spec, data, rows=1 + getattr(order.options, "recipe", False))
    else:
        distinct = {digest(spec.separate(settings)): _configs(spec, settings) for settings in cells}
        most = sum(_of_row(order, own, data, is_searched=False) for own in distinct.values())
    if most:
        lines.append(f"It costs at most {most:,.0f} requests." if most < math.inf else "Only time limits its requests.")
    return lines


def trial_requests(spec: Spec, data: DataInfo) -> int:
    """Return the most that one trial of this search can cost."""
    queries = data.splits[data.select_split].queries if data.select_split in data.splits else 0
    return queries * max((config.most_requests() for config in _configs(spec, {})), default=0)


def _configs(spec: Spec, settings: Settings) -> list[SystemConfig]:
    """Return a system's settings as they are, and at each end of what is searched. A trained model has none."""
    if spec.is_trained(settings):
        return []
    plain = {key: dimension for key, dimension in spec.search.items() if not dimension.above}
    ends = [{key: end} for key, dimension in plain.items() for end in dimension.extremes()]
    recipe = spec.over_recipe(settings)
    points = [point for point in ({}, *ends, *spec.enqueue) if point.keys() <= recipe.keys()]
    return [spec.run_config(point | settings).system_config for point in points]


def _of_row(order: Order, configs: list[SystemConfig], data: DataInfo, is_searched: bool) -> int:
    """A search has already asked for the validation answers of a system that always gives the same."""
    if not configs:
        return 0
    varies = not all(config.is_deterministic() for config in configs)
    roles = [*([Role.SELECT] if varies or not is_searched else []), *([Role.REPORT] if order.options.test else [])]
    queries = sum(split.queries for split in data.splits.values() if split.role in roles)
    return queries * max(config.most_requests() for config in configs) * (order.seeds if varies else 1)


def _of_search(order: Order, spec: Spec, data: DataInfo, rows: int) -> float:
    if not (each := trial_requests(spec, data)):
        return 0
    trials, limit = spec.trial_budget or math.inf, spec.spending_limit
    if limit and limit.unit == "trainings":
        trials = min(trials, limit.amount + 1)  # The last trial is allowed to finish.
    searched = min(trials * each, limit.amount if limit and limit.unit == "requests" else math.inf)
    never_pruned = 1 + len(spec.enqueue) + 3 * len(spec.start_from)
    return max(searched, never_pruned * each) + (rows if spec.search else 1) * _of_row(
        order, _configs(spec, {}), data, True
    )
