"""A sweep in MLflow: its own run, with its winner's settings, figures and files."""

import json
import os
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from ...files import digest, write_text
from ...records.base import FORMAT
from ...records.folder import SEARCH, STANDINGS, SweepFolder
from ...records.results import Result, read_result
from ...records.rows import Figure, Row, RowRole, SweepState
from ...records.scores import Scoring, as_submission
from ...records.sweep import Kind, Launch
from ...settings import short_settings
from ...splits import VALIDATION, is_report_name
from ..boards import headline
from ..summary import cell_differences, grid_metrics, reported_splits, result_tables, summary_table
from ..tables import figure, latex, markdown, markdown_text, preformatted
from ..verdicts import verdicts
from ..winner import winner_yaml
from .store import (
    GENERATION,
    KEY,
    NOTE,
    OWNER,
    PARENT,
    PLACE,
    SYNCED,
    TRIALS_LINK,
    VIEWS,
    MlflowStore,
    generation,
    is_active,
    param_text,
    saved_view,
    table_link,
)

ARTIFACTS = "momentbench.artifacts"
WINNING_TRIAL = "winner_trial"
BEST = f"{VALIDATION}_best/"
MEASURES = {"parameters": "parameters", "latency": "latency_ms"}  # Of every trial, with their names here.
MOST_AXES = 12
NOTE_WIDTH = 48  # In characters. A wider description pushes the list of trials off a laptop's screen.


def sweep_experiment(store: MlflowStore, folder: SweepFolder) -> str:
    note = "Each sweep, grid or single run on this data set, with its trials nested under it."
    data = folder.manifest.dataset
    metrics = headline(data)[:2]
    tested = [f"params.{split} {metric}" for split in data.report_splits for metric in metrics]
    columns = [
        "tags.sweep",
        "tags.state",
        "params.data.supervision",
        *tested,
        f"params.{WINNING_TRIAL}",
        "params.train.lr",
        f"metrics.{BEST}objective",
        *(f"metrics.{name}" for name in MEASURES.values()),
    ]
    return store.experiment(
        f"{data.title}: sweeps", note, dict.fromkeys([*columns, "metrics.epoch", "tags.reason"], 130)
    )


class SweepRun:
    def __init__(self, store: MlflowStore, folder: SweepFolder) -> None:
        self.store, self.folder = store, folder
        self.experiment = sweep_experiment(store, folder)
        self.id = self._key()
        self._open(store.runs(self.experiment, self.id, exact=True), 0)
        if self._run.info.run_name != folder.name:  # As when `train` has set it aside.
            store.client.update_run(self.run_id, name=folder.name)

    def _key(self) -> str:
        """On a shared server, a folder that was moved keeps its run. A copy gets one of its own."""
        usual, own = self.store.keys_of(self.folder)
        if self.store.is_private:
            return usual
        if self.store.runs(self.experiment, own, exact=True):
            return own
        first = self.store.runs(self.experiment, usual, exact=True).get(usual)
        if first is None or self.store.owns(first) or PLACE not in first.data.tags:
            return usual
        return own if os.path.exists(first.data.tags[PLACE]) else usual

    def _open(self, known: dict[str, Any], number: int) -> None:
        manifest = self.folder.manifest
        tags = {"kind": manifest.kind.value, OWNER: self.store.owner, GENERATION: str(number)}
        self._run = self.store.run(known, self.experiment, self.id, self.folder.name, manifest.time, tags)
        self.run_id: str = self._run.info.run_id

    def sync(self, state: SweepState) -> None:
        folder, launch = self.folder, self.folder.last_launch()
        mark = digest(
            FORMAT,
            folder.name,
            state,
            launch.time,
            len(folder.series(STANDINGS)),
            self.store.owner,
            folder.tests().count(),
        )
        if self._run.data.tags.get(SYNCED) == mark:
            return
        result = read_result(folder)
        best = _best_row(result)
        params, metrics = _params(launch, best) | _shown_figures(result, best), _metrics(best)
        if self._is_outdated(params, metrics):
            self.store.remove(self._run)
            self._open({}, generation(self._run) + 1)
        if generation(self._run):
            self._adopt_trials()
        self.store.log_params(self._run, params)
        ended = result.standings.time if result.standings else 0
        self.store.set_status(self.run_id, state, folder.name, max(launch.time, ended))
        steps = [(result.standings.launch, ended, metrics)] if result.standings else []
        self.store.log(self.run_id, steps, self._tags(state, launch, result, best) | {SYNCED: mark})
        self._run = self.store.client.get_run(self.run_id)

    def _is_outdated(self, params: dict[str, Any], metrics: dict[str, float]) -> bool:
        """A parameter cannot change, nor a metric go. So a new winner or a new range needs a new run."""
        logged = self._run.data
        changed = any(key in params and param_text(params[key]) != value for key, value in logged.params.items())
        figures = {key: value for key, value in logged.metrics.items() if _is_split(key.partition("/")[0])}
        return changed or any(metrics.get(key) != value for key, value in figures.items())

    def _adopt_trials(self) -> None:
        for trial in self.store.runs(self.experiment, f"{self.id}/").values():
            if is_active(trial) and trial.data.tags.get(PARENT) != self.run_id:
                self.store.client.set_tag(trial.info.run_id, PARENT, self.run_id)

    def _tags(self, state: SweepState, launch: Launch, result: Result, best: Row | None) -> dict[str, str]:
        data = result.dataset
        tags = {
            "sweep": self.folder.name,
            "state": state.value,
            "kind": result.manifest.kind.value,
            "dataset": data.title,
            OWNER: self.store.owner,
            PLACE: str(self.folder.path),
        }
        tags |= {f"version.{name}": version for name, version in launch.versions.items()}
        tags |= {"data.fingerprint": data.benchmark, "platform": launch.platform}
        if launch.git_commit:
            tags["mlflow.source.git.commit"] = launch.git_commit
        notes = [_description(result)] if result.rows else []
        if keys := varied_keys(launch):
            tags[TRIALS_LINK] = self._trials_link(keys)
            notes.insert(0, f"[**Compare its trials.**]({tags[TRIALS_LINK]})")
        if notes:
            tags[NOTE] = "\n\n".join(notes)
        if best and best.runs:
            tags |= {"winner": short_settings(best.settings) or "the recipe", "device": best.device or ""}
        return tags

    def _trials_link(self, keys: list[str]) -> str:
        """Save a view of this sweep's trials alone, with their settings against their objective."""
        objective, keys = f"{BEST}objective", keys[:MOST_AXES]
        columns = dict.fromkeys([f"metrics.{objective}", *(f"params.{key}" for key in keys), "tags.state"], 130)
        section = {"uuid": "trials", "name": "Settings and objective", "display": True, "isReordered": True}
        chart = {"uuid": "settings", "type": "PARALLEL", "metricSectionId": "trials", "showAllRuns": True}
        view = saved_view(columns, f"metrics.{objective}") | {
            "searchFilter": f"tags.`{KEY}` LIKE '{self.id}/{SEARCH}/%'",
            "runsHiddenMode": "SHOW_ALL",
            "compareRunSections": [section | {"columns": 1}],
            "compareRunCharts": [chart | {"selectedParams": keys, "selectedMetrics": [objective]}],
        }
        self.store.client.set_experiment_tag(self.experiment, VIEWS + self.id, json.dumps(view))
        return f"{table_link(self.experiment, self.id)}&compareRunsMode=CHART"

    def sync_artifacts(self) -> None:
        result, client = read_result(self.folder), self.store.client
        mark = digest(result.name, [row.model_dump() for row in result.rows])
        if self._run.data.tags.get(ARTIFACTS) == mark and client.list_artifacts(self.run_id):
            return
        texts, files = _artifacts(result)
        with tempfile.TemporaryDirectory() as scratch:
            for name, text in texts.items():
                write_text(Path(scratch, name), text)
            for name, source in files.items():
                if source.exists():
                    Path(scratch, name).symlink_to(source)
            self.store.clear_artifacts(self._run)
            client.log_artifacts(self.run_id, scratch)
        client.set_tag(self.run_id, ARTIFACTS, mark)


def varied_keys(launch: Launch) -> list[str]:
    """Return the settings in which a search's or a grid's trials differ."""
    in_variants = [key for variant in launch.spec["variants"].values() for key in variant]
    return list(dict.fromkeys([*launch.space, *launch.spec["grid"], *in_variants]))


def _description(result: Result) -> str:
    """A grid's table may be large, so it is only summed up here."""
    if result.manifest.kind is not Kind.GRID:
        return preformatted(summary_table(result), NOTE_WIDTH)
    split, metric = reported_splits(result)[0], result.launch.objective[0]
    cells = [row for row in result.rows if not row.is_shared and row is not result.baseline]
    said = verdicts(cell_differences(result, reported_splits(result), grid_metrics(result)))
    counts = Counter(said.get((row.cell, split, metric), "failed") for row in cells)
    lines = [f"- {verdict}: {count} cell(s)" for verdict, count in counts.most_common()]
    heading = f"{metric} on the {result.dataset.described([split])}, against {result.launch.baseline}:"
    return "\n".join([markdown_text(heading), "", *lines, "", "The whole table is under Artifacts, as table.md."])


def _is_split(name: str) -> bool:
    return name == VALIDATION or is_report_name(name)


def _best_row(result: Result) -> Row | None:
    """The one whose figures stand for the sweep. A grid has none."""
    return result.rows[0] if result.rows and result.manifest.kind is not Kind.GRID else None


def _params(launch: Launch, best: Row | None) -> dict[str, Any]:
    """A setting has the value that gave the run's figures. Until there are any, tuned settings are left out."""
    tuned = [*launch.space, *launch.spec["decode"]]
    params = {key: value for key, value in launch.recipe.items() if key not in tuned}
    params |= {f"recipe.{key}": launch.recipe[key] for key in tuned}
    for key, dimension in launch.space.items():
        params[f"search.{key}"] = {name: value for name, value in dimension.items() if _is_given(value)}
    if best:
        params |= launch.settings_of(best.settings) | {"data.supervision": best.supervision}
    if best and best.trial is not None:
        params[WINNING_TRIAL] = best.trial
    return params | {"objective": launch.objective}


def _shown_figures(result: Result, best: Row | None) -> dict[str, str]:
    """As text, since MLflow neither rounds a metric nor gives it an interval."""
    data, by_split = result.dataset, best.figures if best else {}
    return {
        f"{split} {metric}": sortable(figures[metric])
        for split, figures in by_split.items()
        for metric in headline(data)
        if metric in figures
    }


def sortable(value: Figure, highest: float = 100) -> str:
    """MLflow sorts parameters as text. Spaces before a smaller percentage make that the order of the numbers."""
    return " " * (len(f"{highest:.1f}") - len(f"{value.mean:.1f}")) + figure(value)


def _is_given(value: Any) -> bool:
    """Whether a range has this value of one of its keys. An end of 0 counts."""
    return value is not None and value is not False and value != {}


def _metrics(best: Row | None) -> dict[str, float]:
    by_split = best.figures if best else {}
    return {f"{split}/{metric}": value.mean for split, figures in by_split.items() for metric, value in figures.items()}


def _artifacts(result: Result) -> tuple[dict[str, str], dict[str, Path]]:
    """Texts and files, by their names in MLflow."""
    from ..report.page import report_html  # Slow to import, and seldom needed.

    tables, best = result_tables(result), result.rows[0]
    texts = {
        "table.md": "\n".join(map(markdown, tables)),
        "table.tex": latex(tables[0]),
        "report.html": report_html(result.folder, interactive=False),
    }
    files: dict[str, Path] = {}
    if best.role in (RowRole.WINNER, RowRole.RUN):
        texts["winner/config.yaml"] = winner_yaml(result)
        for trial in result.runs(best):
            files.setdefault("winner/weights.pt", trial.weights)
            for split in (*reported_splits(result), *result.dataset.withheld_splits):
                if trial.has_score(scoring := Scoring(split, best.decoding)):
                    lines = as_submission(trial.predictions(scoring), labelled=True)
                    texts[f"winner/predictions-{split}-seed{trial.seed}.jsonl"] = lines
    return texts, files
