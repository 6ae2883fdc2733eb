"""A launch's spec and code, from a sweep's folder."""

from momentbench import models

from ..benchmarks.catalog import OpenBenchmark, open_benchmark
from ..console import say
from ..errors import UserError
from ..evaluation.scorer import AskedMetrics
from ..inputs.config import DataConfig
from ..plugins.plugin import Plugin, Plugins
from ..plugins.source import Source
from ..records.export import Export
from ..records.folder import SweepFolder, copy_path, read_copy
from ..records.sweep import Code, Launch
from ..settings import Settings, from_sections, to_sections
from ..training.registry import ModelCode, find_model
from .resolve import resolve, resolve_recipe
from .spec import Spec, default_settings


def stored_spec(launch: Launch, code: dict[str, ModelCode], plugins: Plugins) -> Spec:
    """The launch's spec for this code. A setting that is new since then takes its default."""
    recipes = {launch.model: launch.recipe} | launch.spec.get("recipes", {})
    for name, recorded in launch.code.items():
        # A model with no recipe on record took over the first one's settings, defaults and all.
        recipes[name] = _fitted(recipes.get(name, launch.recipe), code[name], recorded)
    own = to_sections(recipes.pop(launch.model))
    own["model"]["name"] = launch.model
    return resolve(launch.spec | own | {"recipes": recipes}, code, plugins)


def _fitted(recipe: Settings, code: ModelCode, recorded: Code) -> Settings:
    sections = to_sections(recipe)
    if recorded.version is not None:
        if recorded.version > (code.version or 0):
            raise UserError(f"This sweep has version {recorded.version} of {code.name}, from a newer momentbench.")
        sections["model"] = models.migrated(code.name, recorded.version, sections["model"])
    with code.running() as kind:
        sections["model"] = {key: value for key, value in sections["model"].items() if key in kind.Config.model_fields}
        return default_settings(kind) | from_sections(sections)


def copied_code(folder: SweepFolder, name: str, recorded: Code) -> ModelCode | None:
    """A user's model from the sweep's own copy, if there is one."""
    # If its launch made no copy, a later launch of the same code may have.
    others = [launch.code[name] for launch in folder.launches() if name in launch.code]
    for code in (recorded, *others):
        if code.fingerprint == recorded.fingerprint and (source := _copied_source(folder, code)):
            return ModelCode(name, source)
    return None


def _copied_source(folder: SweepFolder, code: Code) -> Source | None:
    if not code.copy_of or not (files := read_copy(folder, code.copy_of)):
        return None
    source = Source(files, code.origins, code.folder or "")
    if source.checksum != code.copy_of:
        raise UserError(
            f"{copy_path(folder, code.copy_of)} is no longer the code that trained {folder.name}. "
            "Restore it from a copy of the results folder."
        )
    return source


def stored_plugins(folder: SweepFolder, launch: Launch) -> Plugins:
    """A launch's benchmark and metrics, from the sweep's own copies."""
    sources = {name: _copied_source(folder, code) for name, code in launch.plugins.items()}
    return Plugins(launch.code_folders, {name: Plugin(name, source) for name, source in sources.items() if source})


def is_same_code(folder: SweepFolder, today: ModelCode, recorded: Code) -> bool:
    """A fingerprint depends on Python's version, so it is also worked out anew from the sweep's copy."""
    if today.fingerprint == recorded.fingerprint:
        return True
    copy = copied_code(folder, today.name, recorded)
    return copy is not None and copy.fingerprint == today.fingerprint


def stored_code(folder: SweepFolder, launch: Launch, name: str) -> ModelCode:
    """The code that a launch trained a model with, and no other."""
    recorded = launch.code[name]
    if recorded.built_in:
        return find_model(name)
    if copy := copied_code(folder, name, recorded):
        return copy
    today = find_model(name, launch.code_folders)
    if today.fingerprint != recorded.fingerprint:
        # Without a copy, the fingerprint may also cover a script, or models of ours that have changed since.
        if today.source and not any(models.__name__.encode() in text for text in today.source.files.values()):
            raise UserError(
                f"The source of {name} has changed since it trained {folder.name}, which keeps no copy of it. "
                "Put that version of the file back, or train again."
            )
        say(f"Note: {folder.name} keeps no copy of {name}, so nothing shows that today's code is what trained it.")
    return today


def spec_as_trained(folder: SweepFolder, launch: Launch, settings: Settings, code: ModelCode | None = None) -> Spec:
    """Return a spec whose recipe is these settings, by default with the code that the launch recorded."""
    name = settings.get("model.name", launch.model)
    code = code or stored_code(folder, launch, name)
    recipe = _fitted(launch.spec.get("recipes", {}).get(name, launch.recipe), code, launch.code[name])
    sections = to_sections(recipe | settings | {"model.name": name})
    return resolve_recipe(sections | {"objective": launch.objective}, {name: code}, Plugins())


def exported_spec(export: Export, code: ModelCode) -> Spec:
    sections = to_sections(_fitted(export.recipe, code, export.code) | {"model.name": code.name})
    return resolve_recipe(sections | {"objective": export.objective}, {code.name: code}, Plugins())


def stored_benchmark(folder: SweepFolder, config: DataConfig, more: AskedMetrics | None = None) -> OpenBenchmark:
    """With the sweep's metrics, and its own copies of the user's code. `more` are further metrics, of today's code."""
    launch = folder.last_launch()
    plugins = stored_plugins(folder, launch)
    plugins.found = {name: plugin for name, plugin in plugins.found.items() if name not in (more or {}).values()}
    return open_benchmark(config.name, config.protocol, {**launch.metrics, **(more or {})}, plugins)
