"""The specs that come with the package."""

from pathlib import Path

from ..errors import UserError, did_you_mean
from ..files import PACKAGE_ROOT

SUFFIXES = (".yaml", ".yml")
OURS = {
    "prior_custom",
    *("spotter_activitynet", "spotter_charades", "spotter_custom", "spotter_custom_glance", "spotter_didemo"),
    *("spotter_tacos", "spotter_parts", "grouping"),
    *("spotter_qvhighlights", "spotter_qvhighlights_captions", "spotter_qvhighlights_glance"),
    *("spotter_glance_parts", "spotter_shared_parts"),
    *("spotter_charades_cd", "viga_charades_cd", "vlgnet_charades_cd"),
    *("viga_activitynet", "viga_charades", "viga_charades_i3d", "viga_charades_vgg", "viga_custom", "viga_tacos"),
    *("viga_inference", "viga_loss", "viga_qag", "viga_sigma"),
    *("vlgnet_activitynet", "vlgnet_charades", "vlgnet_custom", "vlgnet_didemo", "vlgnet_tacos"),
    *("vlgnet_plus_custom", "vlgnet_plus_tacos"),
    *("vlgnet_context", "vlgnet_edges", "vlgnet_fidelity", "vlgnet_fusion", "vlgnet_pooling"),
}


def shipped_specs() -> dict[str, Path]:
    return {path.stem: path for path in sorted((PACKAGE_ROOT / "search_spaces").rglob("*.yaml"))}


def shipped_name(path: Path) -> str | None:
    """The name of one of our own files. One that the user has added to a checkout's search_spaces/ is the user's."""
    ours = path.stem in OURS and path.resolve().is_relative_to(PACKAGE_ROOT / "search_spaces")
    return path.stem if ours else None


def find_spec(name: str, beside: Path | None = None) -> Path:
    """A file (relative to `beside`, the spec that names it, if there is one), or else a shipped spec."""
    folder = beside.parent if beside else Path()
    for path in (folder / Path(name).expanduser(), *(folder / f"{name}{suffix}" for suffix in SUFFIXES if beside)):
        if path.is_file() and not (beside and path.samefile(beside) and name in shipped_specs()):
            return path
    short = name.lower().removeprefix("ablations/")
    if short in shipped_specs():
        return shipped_specs()[short]
    if name.lower().endswith(SUFFIXES):
        raise UserError(f"There is no file {folder / name}.")
    raise UserError(f"There is no spec {name}. {did_you_mean(name, shipped_specs())}")
