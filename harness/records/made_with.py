"""What a row was made with: its code and its word vectors."""

from collections import Counter
from pathlib import PurePath

from ..settings import Settings
from .folder import SweepFolder
from .sweep import Code
from .trials import Trial


def words_source(settings: Settings) -> str:
    sources = (settings.get(f"data.{key}") for key in ("text_encoder", "query_features", "vectors"))
    return PurePath(next(filter(None, sources), "spaCy")).name


def code_labels(folder: SweepFolder, runs: list[Trial]) -> list[str]:
    return sorted({code.label for trial in runs if (code := folder.code_of(trial))})


def mixed_code(folder: SweepFolder, trials: list[Trial], model: str, latest: Code) -> dict[str, int]:
    """How many of these trials of a user's model each code trained. Empty if the `latest` trained them all."""
    launches = folder.launches()
    if latest.built_in or not any(launch.accepted_source_change for launch in launches):
        return {}
    own = {trial.id: trial for trial in trials if trial.params.get("model.name", launches[-1].model) == model}
    counts = Counter(code.label for trial in own.values() if trial.history and (code := folder.code_of(trial)))
    return {} if counts.keys() <= {latest.label} else dict(counts)


def changed_code(folder: SweepFolder, model: str, code: Code) -> str | None:
    """Its fingerprint, if the sweep began with other code. The same settings are then another configuration."""
    first = next(launch.code[model] for launch in folder.launches() if model in launch.code)
    return None if code.built_in or code.fingerprint == first.fingerprint else code.fingerprint
