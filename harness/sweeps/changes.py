"""Whether a model still computes what it did when it trained a sweep's trials: by its source, files and proofs."""

from contextlib import suppress

from momentbench import models
from momentbench.models.base import DataShape

from ..console import say
from ..errors import first_few
from ..plugins.plugin import Plugin
from ..plugins.reads import changed_on_disk, path_of
from ..records.folder import RETRAINS, SEARCH, SweepFolder
from ..records.sweep import Code, Launch
from ..records.trials import Trial
from ..specs.stored import is_same_code, spec_as_trained
from ..training import checkpoints
from ..training.proof import holds
from ..training.registry import ModelCode


def code_record(plugin: Plugin, fingerprint: str, version: int | None = None) -> Code:
    if (source := plugin.source) is None:
        return Code(fingerprint=fingerprint, version=version)
    return Code(fingerprint=fingerprint, copy_of=source.checksum, folder=source.folder, origins=source.origins)


def todays_code(folder: SweepFolder, code: ModelCode) -> tuple[Code, str | None]:
    """Return the code's record and, if it is not what the sweep last ran, a sentence that says why."""
    launches = [launch for launch in folder.launches() if code.name in launch.code] if folder.exists else []
    recorded = [launch.code[code.name] for launch in launches]
    record = code_record(code, _known_fingerprint(folder, code, launches), code.version)
    same_source = [each for each in recorded if code.built_in or each.fingerprint == record.fingerprint]
    cause = None
    if same_source:
        cause = drift(folder, code, same_source[-1], _trials_to_prove(folder, code, same_source[-1]))
        record = record.model_copy(update={"revision": same_source[-1].revision + bool(cause)})
    if not recorded or recorded[-1].identity == record.identity:
        return record, None
    if cause and recorded[-1] is same_source[-1]:
        return record, f"{code.name} has changed since {folder.name} last ran: {cause}."
    return record, f"The source of {code.name} has changed since {folder.name} last ran."


def drift(folder: SweepFolder, code: ModelCode, recorded: Code, trials: list[Trial]) -> str | None:
    """What has changed under a source or a version that is the recorded one, if anything has."""
    beside = code.watch.folder
    if files := changed_on_disk(folder.reads(code.name, recorded), beside):
        return f"it reads {first_few(str(path_of(key, beside)) for key in files)}, whose content is not what it was"
    for trial in trials:
        if not _proof_holds(folder, code, trial):
            return f"with the weights of {trial.label}, it no longer gives the same outputs"
    return None


def _trials_to_prove(folder: SweepFolder, code: ModelCode, recorded: Code) -> list[Trial]:
    """The trials whose proofs to work out: one, or after a change to our own models, one for each configuration."""
    trials = [trial for group in (SEARCH, RETRAINS) for trial in folder.trials(group) if trial.history]
    own = [
        trial
        for trial in trials
        if (launch := folder.launch_of(trial))
        and trial.params.get("model.name", launch.model) == code.name
        and launch.code[code.name].identity == recorded.identity
    ]
    proven = {str(trial.params): trial for trial in own if trial.proof and trial.weights.exists()}
    if not code.built_in or recorded.fingerprint in ("", code.fingerprint):
        return list(proven.values())[-1:]
    if own and not proven and code.name in models.BUILT_IN:
        say(
            f"Note: the source of momentbench's models has changed since {folder.name} last ran, and its trials are "
            "kept. If you edited one yourself, run it under another --name."
        )
    return list(proven.values())


def _proof_holds(folder: SweepFolder, code: ModelCode, trial: Trial) -> bool:
    launch, weights = folder.launch_of(trial), checkpoints.load(trial.weights)
    if launch is None or weights is None or trial.facts is None:
        return True
    config = spec_as_trained(folder, launch, trial.params, code).run_config()
    with suppress(Exception, SystemExit), code.running():
        return holds(trial.proof, config, DataShape.from_record(trial.facts.shape), weights, loss=True)
    # A user's model may need what only the workers have. They work the proof out too, before they score.
    return not code.built_in


def _known_fingerprint(folder: SweepFolder, code: ModelCode, launches: list[Launch]) -> str:
    """Code that this sweep has run before keeps the fingerprint under which its trials know it."""
    for launch in [] if code.built_in else reversed(launches):
        if is_same_code(folder, code, launch.code[code.name]):
            return launch.code[code.name].fingerprint
    return code.fingerprint
