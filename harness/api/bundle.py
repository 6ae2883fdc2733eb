"""`bundle`: a table's rows with all that rebuilds the table and trains them again, apart from the data."""

import os
import re
import shlex
import shutil
from pathlib import Path

import yaml

from ..benchmarks.catalog import default_folder
from ..console import say
from ..errors import UserError
from ..files import atomic, digest, new_folder, write_text
from ..inputs.cache import ALSO, EXTRA, Preparer
from ..inputs.config import PATH_KEYS, locate
from ..inputs.dataset import load_dataset, with_only
from ..options.tables import BundleOptions, OfRows, TableOptions
from ..plugins.reads import checksum, path_of
from ..plugins.source import Source
from ..records.folder import STARTS, SweepFolder
from ..records.rows import RowRole
from ..records.trials import WEIGHTS
from ..reporting.paper.contents import PaperTable, paper_table
from ..reporting.paper.output import as_text
from ..reporting.rows import OurRow
from ..reporting.tables import markdown, markdown_text
from ..reporting.winner import finished_spec
from ..settings import Settings
from ..specs.stored import spec_as_trained, stored_benchmark, stored_code, stored_plugins
from ..sweeps.trained_rows import TrainedRow, data_folder_of, trained_row
from .carrying import Carrier

RESULTS = "results"
LEFT_OUT = (".*", "lock", "report.html", "epoch-*.pt")


def write_bundle(options: BundleOptions) -> None:
    results, output, weights, carrier = options.results, options.output, options.weights, Carrier(options.include)
    request = TableOptions(**options.model_dump(include=set(OfRows.model_fields)))
    table = paper_table(request)
    rows = {listed.full_name: listed for group in table.groups for listed in group.ours}.values()
    if any(output.resolve().is_relative_to(listed.result.folder.path) for listed in rows):
        raise UserError(f"{output} lies within a sweep that the bundle is to hold. Choose another --output.")
    with new_folder(output, last="README.md") as bundle:
        for folder in _sweeps(list(rows)):
            _copy_sweep(folder, bundle / RESULTS / folder.name, weights)
        sections = [
            _bundled_row(trained_row(listed.full_name, results), bundle, carrier) for listed in rows if listed.row.runs
        ]
        carrier.check_named()
        text = markdown(as_text(table))
        if markdown(as_text(paper_table(request.model_copy(update={"results": bundle / RESULTS})))) != text:
            raise UserError(
                "The table rests on further sweeps, so a bundle of these would give another. Name their rows too."
            )
        write_text(bundle / "table.md", text)
        write_text(bundle / "README.md", _readme(table, sections))
    carrier.tell(output)


def _sweeps(rows: list[OurRow]) -> list[SweepFolder]:
    folders = {listed.result.name: listed.result.folder for listed in rows}
    if running := [name for name, folder in folders.items() if folder.live_launch() is not None]:
        raise UserError(f"{running[0]} is running. Wait for it to end.")
    return list(folders.values())


def _copy_sweep(folder: SweepFolder, target: Path, weights: bool) -> None:
    left_out = LEFT_OUT if weights else (*LEFT_OUT, WEIGHTS)
    shutil.copytree(folder.path, target, ignore=shutil.ignore_patterns(*left_out))


def _bundled_row(trained: TrainedRow, bundle: Path, carrier: Carrier) -> str:
    """Write its folder. Returns its part of the README."""
    folder, launch, row = trained.result.folder, trained.launch, trained.row
    name = re.sub(r"[^\w=+-]+", "_", trained.name)[:100]
    if (bundle / "rows" / name).exists():
        name += f"-{digest(trained.name)[:6]}"
    home, recipe = bundle / "rows" / name, launch.settings_of(row.settings)
    notes = _copy_code(trained, home, carrier)
    _check_side_inputs(trained, recipe)
    recipe |= _with_carried_inputs(trained, recipe, bundle, carrier)
    if start := launch.starts.get(recipe.get("train.init_from") or ""):
        recipe["train.init_from"] = f"{RESULTS}/{folder.name}/{STARTS}/{start.weights}/"
    spec = finished_spec(trained.result, recipe)
    spec.pop("model_folders", None)
    spec["seeds"] = row.seeds + len(row.failed_seeds)
    spec["fingerprints"] = _fingerprints(trained)
    write_text(home / "spec.yaml", yaml.safe_dump(spec, sort_keys=False, allow_unicode=True))
    write_text(home / "requirements.txt", "".join(f"{line}\n" for line in _packages(trained)))

    command = ["train" if row.role is RowRole.RUN else "sweep", f"rows/{name}/spec.yaml", "--name", name]
    is_tested = any(split in row.figures for split in trained.data.report_splits)
    if row.role is RowRole.RUN:
        command += ["--test"] if is_tested else []
    else:
        command += [] if is_tested else ["--no-test"]
    data = default_folder(trained.data.name).with_name(data_folder_of(folder).name)
    command += ["--demo"] if trained.data.synthetic else ["--data", str(data)]
    made = f"momentbench at commit {launch.git_commit}" if launch.git_commit else "momentbench"
    notes.append(f"It ran with {made}, Python {launch.versions['python']} and the packages of its requirements.txt.")
    lines = [f"### {markdown_text(trained.name)}", "", _command([*command, "--results", "again"]), ""]
    return "\n".join([*lines, *(f"- {markdown_text(note)}" for note in notes), ""])


def _copy_code(trained: TrainedRow, home: Path, carrier: Carrier) -> list[str]:
    """Copy the row's modules, and the files that the model opened. Return notes on what cannot lie beside them."""
    folder, launch, model = trained.result.folder, trained.launch, trained.row.model
    code = stored_code(folder, launch, model)
    plugins = stored_plugins(folder, launch).found.values()
    for source in (plugin.source for plugin in (code, *plugins) if plugin.source):
        carrier.add(source.origins.values())
        for name, text in source.files.items():
            with atomic(home / name) as file:
                file.write(text)
    notes = [f"{model} was defined in a script or a notebook, so its source is not here."] if code.live else []
    for key, content in folder.reads(model, launch.code[model]).items():
        path = path_of(key, launch.code[model].folder)
        if content is None:
            continue
        target = _place_for(path, code.source, home)
        if target and checksum(path) != content:
            raise UserError(f"{trained.name} read {path}, which is gone or has changed. Put it back.")
        if target and carrier.takes(path, target.relative_to(home if target.is_relative_to(home) else home.parents[1])):
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
        else:
            notes.append(f"It also reads {path}, whose SHA-256 begins with {content}.")
    if notes:
        say(f"Warning: the bundle lacks {len(notes)} thing(s) that {trained.name} needs. Its README.md lists them.")
    return notes


def _place_for(path: Path, source: Source | None, home: Path) -> Path | None:
    """Where the model will look for it: beside its source, or in the working directory, which is the bundle."""
    if ".." in path.parts:
        return None
    if not path.is_absolute():
        return home.parents[1] / path
    root = next((root for root in (source.roots if source else []) if path.is_relative_to(root)), None)
    return home / path.relative_to(root) if root else None


def _check_side_inputs(trained: TrainedRow, recipe: Settings) -> None:
    """A sweep keeps their fingerprints and no copy, so today's files must be the ones that the row read."""
    if not recipe.get("data.extras"):
        return
    folder, cache = trained.result.folder, trained.usual_cache
    config = spec_as_trained(folder, trained.launch, trained.row.settings).run_config()
    dataset = load_dataset(config.data, data_folder_of(folder), cache, benchmark=stored_benchmark(folder, config.data))
    preparer = Preparer(
        with_only(dataset, trained.data.splits), cache, with_videos=False, encoders=trained.launch.encoders
    )
    for key in trained.launch.unknown_parts(preparer.prepare(config.model, config.data).fingerprints):
        if key.startswith((EXTRA, ALSO)):
            raise UserError(f"The values of the {key} are not those that {trained.name} ran with. Put them back.")


def _with_carried_inputs(trained: TrainedRow, recipe: Settings, bundle: Path, carrier: Carrier) -> Settings:
    """Copy its side inputs. Returns the settings that name the copies, and other files from the data's folder."""
    data = data_folder_of(trained.result.folder)

    def carried(path: str, folder: Path) -> str:
        found = locate("extras", path, folder)
        relative = Path("extras", digest(found.resolve())[:8], found.name)
        if not (bundle / relative).exists():
            (bundle / relative).parent.mkdir(parents=True, exist_ok=True)
            if found.is_dir():  # Hidden files are no entries of it.
                shutil.copytree(found, bundle / relative, ignore=shutil.ignore_patterns(".*"))
            else:
                shutil.copyfile(found, bundle / relative)
            carrier.add([found])
        return relative.as_posix()

    def within_data(path: object) -> object:
        is_inside = isinstance(path, str) and Path(path).is_absolute() and Path(path).is_relative_to(data)
        return str(Path(str(path)).relative_to(data)) if is_inside else path

    extras, others = recipe.get("data.extras", {}), []
    for other in recipe.get("data.also_train", []):
        own = locate("also_train", other["folder"], data) if "folder" in other else default_folder(other["name"])
        paths = {name: carried(other.get("extras", {}).get(name, extra["path"]), own) for name, extra in extras.items()}
        others.append(other | {"folder": os.path.relpath(own.resolve(), data), "extras": paths})
    changes = {f"data.{key}": within_data(recipe[f"data.{key}"]) for key in PATH_KEYS if f"data.{key}" in recipe}
    if (encoder := recipe.get("data.text_encoder")) in trained.launch.encoders and not Path(encoder).is_absolute():
        changes["data.text_encoder"] = trained.launch.encoders[encoder]
    carried_extras = {name: extra | {"path": carried(extra["path"], data)} for name, extra in extras.items()}
    return changes | {"data.extras": carried_extras, "data.also_train": others}


def _fingerprints(trained: TrainedRow) -> dict[str, str]:
    """A cell's own take the place of its recipe's."""
    recorded, own = trained.launch.fingerprints, f" of {trained.row.cell}"
    shared = {key: value for key, value in recorded.items() if " of " not in key and not key.startswith("start ")}
    cells = {key.removesuffix(own): value for key, value in recorded.items() if key.endswith(own)}
    return shared | cells


def _packages(trained: TrainedRow) -> list[str]:
    launch = trained.launch
    known = launch.packages or [f"{name}=={version}" for name, version in launch.versions.items()]
    return [line for line in known if not line.startswith(("python==", "momentbench=="))]


def _command(words: list[str]) -> str:
    return f"    momentbench {shlex.join(words)}"


def _readme(table: PaperTable, sections: list[str]) -> str:
    request = table.request
    options = [f"--metric={name}" for name in request.metrics] + [f"--dataset={name}" for name in request.datasets]
    options += [f"--split={request.split}"] if request.split else []
    return "\n".join(
        [
            "# A table, and how to make it again",
            "",
            "Install momentbench, and run these commands in this folder. The first rebuilds table.md from the stored",
            "scores and predictions, and needs no data.",
            "",
            _command(["table", "--format=md", *options, "--", *request.rows]),
            "",
            "## Training a row again",
            "",
            "Each command trains one row with its settings, code and seeds. Give `--data` the place where you keep",
            "the data set. You are warned if that differs from what the row read. Python files in rows/ and results/",
            "can do anything on your machine, so read them first.",
            "",
            *sections,
        ]
    )
