"""`export`: a row's model as a folder that needs neither its sweep nor the user's source."""

import shutil
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import yaml

from ..console import say
from ..errors import UserError
from ..files import atomic, new_folder, write_text
from ..inputs.config import locate
from ..inputs.snapshots import find_encoder
from ..options.base import public
from ..options.trained import ExportOptions
from ..plugins.reads import BESIDE, Reads, path_of
from ..readers.sentences import PARSES
from ..records.data import Extraction
from ..records.export import ENCODERS, EXPORT, SOURCE, SPEC, Export
from ..records.sweep import Code
from ..reporting.winner import finished_spec
from ..settings import Settings
from ..sweeps.borrowing import start_of
from ..sweeps.jobs import cause_of
from ..sweeps.trained_rows import TrainedRow, trained_row
from .carrying import Carrier
from .trained import StoredModel, from_export, from_row

VECTORS = "vectors.txt"


@public("output", "results")
def export(options: ExportOptions) -> None:
    """Write a row's model to a folder that `load` takes, even once the sweep and your source are gone.

    Example:
        >>> momentbench.export("viga_kitchen", "kitchen_model")
    """
    export_row(options)


def export_row(options: ExportOptions) -> StoredModel:
    """The folder appears only when it is whole."""
    name, output = options.name, options.output
    trained = trained_row(name, options.results)
    trained.require_weights()
    stored = from_row(trained, options.data)
    if stored.code.live:
        raise UserError(
            f"{stored.code.name} was defined in a script or a notebook, so there is no source to export. "
            "Put the class in a file of its own, and train it again."
        )
    with suppress(OSError, ImportError):  # What it lacks here is named once the export is tried.
        stored.build()
    if changed := stored.changed_files():
        raise UserError(f"{name} is no longer the model that was scored. {changed} Undo that, or train it again.")
    carrier = Carrier(options.include)
    with new_folder(output, last=EXPORT) as partial:
        _write(trained, stored, partial, carrier)
        carrier.check_named()
    carrier.tell(output)
    _try_out(output.resolve())
    return stored


def _write(trained: TrainedRow, stored: StoredModel, folder: Path, carrier: Carrier) -> None:
    code, source = stored.code, stored.code.source
    carrier.add(source.origins.values() if source else [])
    start_of(trained, trained.usual_cache).write(folder)
    for path, content in (source.files if source else {}).items():
        with atomic(folder / SOURCE / path) as file:
            file.write(content)
    write_text(folder / SPEC, _spec_text(trained, stored))
    extracted = [_carried_extraction(each, folder) for each in stored.extracted]
    Export(
        row=trained.name,
        recipe=stored.spec.recipe() | _carried_words(stored, folder, carrier),
        settings=stored.settings,
        objective=stored.spec.objective,
        seed=trained.trial.seed,
        code=Code(fingerprint=code.fingerprint, version=code.version, copy_of=source.checksum if source else None),
        shape=asdict(stored.shape),
        dataset=trained.data.model_copy(update={"extracted": extracted}),
        figures=trained.row.figures,
        proof=stored.proof,
        reads=_carried_files(stored, folder, carrier),
    ).write(folder / EXPORT)


def _carried_files(stored: StoredModel, folder: Path, carrier: Carrier) -> Reads:
    """Copy what the model opened as it was built and run, to where the copy of its source will look for it."""
    watch, source = stored.code.watch, stored.code.source
    carried: Reads = {}
    for key, content in watch.reads.items():
        path = path_of(key, watch.folder)
        roots = [root for root in source.roots if path.is_relative_to(root)] if source else []
        if content is None or not path.is_file():
            continue
        if not roots:
            say(f"Warning: the model opens {path}, which is not beside its source. The export needs it there too.")
            carried[key] = content
        for relative in map(path.relative_to, roots):
            if not (copy := folder / SOURCE / relative).exists() and ".." not in relative.parts:
                carried[BESIDE + relative.as_posix()] = content
                if carrier.takes(path, relative):
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(path, copy)
    return carried


def _spec_text(trained: TrainedRow, stored: StoredModel) -> str:
    spec = finished_spec(trained.result, stored.spec.recipe())
    if stored.code.source:
        plugins = [code.folder for code in trained.launch.plugins.values() if code.folder]
        spec["model_folders"] = [SOURCE, *dict.fromkeys(plugins)]
    text = yaml.safe_dump(spec, sort_keys=False, allow_unicode=True)
    return f"# This model's settings, to train it again. `predict` reads {EXPORT}, and not this file.\n{text}"


def _carried_words(stored: StoredModel, folder: Path, carrier: Carrier) -> Settings:
    """Copy the files from which it gets a sentence's vectors. Returns the settings that name the copies."""
    config = stored.spec.run_config()
    data, text_input = config.data, config.model.text_input()
    if text_input is None or data.query_features:
        return {}
    if data.text_encoder:
        return {"data.text_encoder": _carried_encoder(data.text_encoder, stored.words_folder, folder)}
    if text_input == "parses" and (stored.words_folder / PARSES).exists():
        shutil.copyfile(stored.words_folder / PARSES, folder / PARSES)
        carrier.add([stored.words_folder / PARSES])
    if not data.vectors:
        return {}
    try:
        shutil.copyfile(vectors := locate("vectors", data.vectors, stored.words_folder), folder / VECTORS)
        carrier.add([vectors])
    except UserError as error:
        raise UserError(f"{error} If the data set has moved, pass --data.") from None
    return {"data.vectors": VECTORS}


def _carried_extraction(extraction: Extraction, folder: Path) -> Extraction:
    if not Path(extraction.encoder.rpartition("@")[0]).is_dir():
        return extraction
    return extraction.model_copy(update={"encoder": _carried_encoder(extraction.encoder, None, folder)})


def _carried_encoder(asked: str, beside: Path | None, folder: Path) -> str:
    """One from the hub is only named, with its revision."""
    snapshot = find_encoder(asked, beside)
    if snapshot.is_from_hub:
        return str(snapshot)
    shutil.copytree(snapshot.folder, folder / ENCODERS / snapshot.revision, dirs_exist_ok=True)
    return f"{ENCODERS}/{snapshot.revision}@{snapshot.version}"


def _try_out(folder: Path) -> None:
    try:
        from_export(folder, trust_code=True).build()
    except (Exception, SystemExit) as error:
        say(
            f"Warning: the exported model cannot be built yet ({cause_of(error)}). "
            f"If it opens files that lie beside its source, copy them into {folder / SOURCE}."
        )
