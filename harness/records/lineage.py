"""Which earlier searches chose a sweep's recipe."""

import functools
import math
from contextlib import suppress
from pathlib import Path

from ..errors import UserError
from ..files import file_stamp
from ..settings import ONLY_SPEED, Settings, value_text
from .folder import STANDINGS, SweepFolder
from .rows import Ancestor, RowRole, Standings, distinct_ancestors

SAMPLED_DIGITS = 6  # No one types a number with more, so whoever has such a number took it from the search.


def lineage_of(folder: SweepFolder) -> list[Ancestor]:
    launch = folder.last_launch()
    if launch.lineage is None:
        return ancestors_by_recipe(folder, launch.recipe, folder.manifest.time)
    return distinct_ancestors(launch.lineage, folder.identity)


def with_ancestors(folder: SweepFolder) -> list[Ancestor]:
    """The lineage of whatever builds on this sweep now."""
    starts = [ancestor for start in folder.last_launch().starts.values() for ancestor in start.lineage]
    earlier = distinct_ancestors([*lineage_of(folder), *starts], folder.identity)
    return [*earlier, Ancestor(id=folder.identity, sweep=folder.name, cost=folder.cost())]


def ancestors_by_recipe(folder: SweepFolder, recipe: Settings, started: float) -> list[Ancestor]:
    """The sweeps beside this one whose winner is its recipe, though the spec may not say so."""
    found = []
    for other in SweepFolder.all(folder.path.parent):
        with suppress(UserError, OSError):
            if other.manifest.time < started and _chose(other, folder.name, recipe, started):
                found += with_ancestors(other)
    return distinct_ancestors(found)


def _chose(search: SweepFolder, name: str, recipe: Settings, started: float) -> bool:
    for path in search.series(STANDINGS).values():
        standings = _standings(path, tuple(file_stamp(path)))
        if standings.time > started or not standings.rows or standings.rows[0].role is not RowRole.WINNER:
            continue
        winner = standings.rows[0]
        found = {key: value for key, value in winner.settings.items() if key not in winner.decoding}
        sampled = [key for key in found if _is_sampled(found[key])]
        if any(_same(recipe.get(key), found[key]) for key in sampled):
            return True
        # The winner may have been typed in as it was printed, to three digits.
        if sampled and all(value_text(recipe.get(key), 3) == value_text(found[key], 3) for key in found):
            return True
        # A winner that is its own recipe proves nothing, unless the name is the one that --winner gives.
        if winner.settings or name.endswith(f"_{search.name}"):
            settings = search.launch(standings.launch).recipe | winner.settings
            free = [*(winner.decoding if found else {}), *ONLY_SPEED]
            compared = [key for key in settings if not key.startswith("data.") and key not in free]
            if all(_same(recipe.get(key), settings[key]) for key in compared):
                return True
    return False


@functools.lru_cache(maxsize=1024)
def _standings(path: Path, _stamp: tuple[object, ...]) -> Standings:
    """A leaderboard asks this of every sweep, for every sweep whose lineage is not on record."""
    return Standings.read(path)


def _is_sampled(value: object) -> bool:
    return isinstance(value, float) and not _same(float(f"{value:.{SAMPLED_DIGITS}g}"), value)


def _same(ours: object, theirs: object) -> bool:
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-9)
    return ours == theirs
