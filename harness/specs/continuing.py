"""The spec with which an existing sweep goes on.

It is the resolved spec that the sweep stored, except in the keys that the user sets now or set last time. So when a
release changes a default or a shipped spec, that is not taken for a change of the user's.
"""

from typing import Any

from ..errors import UserError
from ..records.folder import SweepFolder
from ..records.sweep import Launch, Request
from .layers import LIMITS, MERGED, Raw, keys_in, long_form
from .loading import chosen_keys
from .resolve import resolve
from .spec import Spec
from .stored import is_same_code, stored_spec


def continued(folder: SweepFolder, asked: Spec, request: Request, winner: Raw | None = None) -> Spec:
    """`asked` is the request as it resolves today. It is returned as it is if it is about something else."""
    launch = folder.last_launch()
    if not _has_the_same_basis(launch, asked, request):
        return asked
    chosen = _chosen(folder, launch, asked, request, winner)
    try:
        stored = _as_raw(stored_spec(launch, {name: asked.code(name) for name in launch.code}, asked.plugins))
        return resolve(_merged(stored, _as_raw(asked), chosen), asked.models(), asked.plugins)
    except UserError:  # The launch's checks then say how the two differ.
        return asked


def _has_the_same_basis(launch: Launch, asked: Spec, request: Request) -> bool:
    before = launch.request.builds_on if launch.request else None
    names = asked.model["name"], asked.data["name"]
    return before in (None, request.builds_on) and names == (launch.model, launch.spec["data"]["name"])


def _chosen(folder: SweepFolder, launch: Launch, asked: Spec, request: Request, winner: Raw | None) -> set[str]:
    """A whole section is named where all its keys count as chosen."""
    chosen = {key for each in (request, launch.request) if each for key in chosen_keys(each.files, each.overrides)}
    if chosen.intersection(LIMITS):
        chosen.update(LIMITS)
    chosen |= keys_in(winner or {})
    for name, code in asked.models().items():
        # The defaults of a user's model are in its source, so an edit may be a choice of them.
        if code.live or (code.source and name in launch.code and not is_same_code(folder, code, launch.code[name])):
            chosen.update(["model", "train", "data.supervision"])
    return chosen


def _as_raw(spec: Spec) -> Raw:
    raw = spec.model_dump(mode="json")
    return raw | {"sampler": long_form("sampler", raw["sampler"])}


def _merged(stored: Raw, asked: Raw, chosen: set[str]) -> Raw:
    def by_key(prefix: str, before: dict[str, Any], now: dict[str, Any]) -> dict[str, Any]:
        dotted = {key: prefix + key for key in now | before}
        sources = {key: now if {name, name.partition(".")[0]} & chosen else before for key, name in dotted.items()}
        return {key: source[key] for key, source in sources.items() if key in source}

    merged = {key: asked[key] if key in chosen else stored[key] for key in asked}
    merged |= {section: by_key(f"{section}.", stored[section], asked[section]) for section in MERGED}
    merged["recipes"] = {
        name: recipe if "recipes" in chosen else by_key("", stored["recipes"].get(name, recipe), recipe)
        for name, recipe in asked["recipes"].items()
    }
    return merged
