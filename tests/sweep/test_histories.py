"""Random histories of launches, kills, edits, copies and deletions, after each step of which no figure is wrong.

The test keeps books of its own. It computes each score from the weights, the labels, and the code and file that
trained them, and it counts the trials and the tests that it sees go by.
"""

import contextlib
import copy
import io
import json
import re
import shutil
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean

import pytest
import torch
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test
from support import PLUGINS, run_inline, write_spec

from momentbench import SweepFailed, UserError
from momentbench.harness.api import evaluate
from momentbench.harness.cli import main
from momentbench.harness.inputs.demo import generate
from momentbench.harness.records import folder as folders
from momentbench.harness.records.folder import SweepFolder
from momentbench.harness.records.rows import distinct_ancestors
from momentbench.harness.reporting.paper import caption
from momentbench.harness.reporting.tracking.board_runs import sync_boards
from momentbench.harness.reporting.tracking.store import MlflowStore, create_database
from momentbench.harness.reporting.tracking.trial_runs import SweepRuns
from momentbench.harness.reporting.tracking.writer import remove_gone_sweeps
from momentbench.harness.sweeps import changes, checks, dispatcher, jobs, scoring_checks
from momentbench.harness.sweeps.jobs import Attempt

SEARCHES = st.sampled_from(["a", "b"])
ANY_OF_THEM = st.integers(0, 5)
LABELS = st.sampled_from([None] * 6 + ["train", "val", "times"])  # What is swapped with the test, or changed in it.
SELDOM = st.sampled_from([False, False, False, True])


@dataclass(frozen=True)
class Model:
    """What the model's code and its side file say."""

    code: float = 0.0
    file: float = 0.0
    spare: int = 1


@dataclass
class Shown:
    """A row, as its sweep's last finished launch left it."""

    scores: dict  # Its mIoU by split, for each seed.
    middle: float  # The weight of its best seed.
    model: Model
    settings: str
    trials: int
    limit: int | None  # On its parameters.


@dataclass
class Book:
    """What has happened in one folder."""

    identity: object = field(default_factory=object)
    labels: dict | None = None
    trained: dict = field(default_factory=dict)  # By trial: the model that trained it, and its epochs' objectives.
    tests: dict = field(default_factory=dict)  # By row: the configurations that were scored on the test split.
    ancestors: dict = field(default_factory=dict)  # By identity: its trials and its tests.
    taken: int = 0  # How often it has taken trials from another sweep.
    rows: dict = field(default_factory=dict)  # By suffix.

    def as_ancestor(self):
        tests = set().union(*self.tests.values())
        return self.ancestors | {self.identity: (sum(name.startswith("trials/") for name in self.trained), len(tests))}

    def counts(self, suffix):
        inherited = self.ancestors.values()
        trials = self.rows[suffix].trials + sum(trials for trials, _ in inherited)
        return trials, len(self.tests.get(suffix, ())) + sum(tests for _, tests in inherited)


def mean_iou(middle, model, labels):
    ious = []
    for entry in labels.values():
        start, end = (entry["duration"] * (middle + model.code + model.file + half) for half in (-0.15, 0.15))
        for first, last in entry["timestamps"]:
            ious.append(max(0, min(end, last) - max(start, first)) / (max(end, last) - min(start, first)))
    return 100 * mean(ious)


def near(value):
    return pytest.approx(value, abs=1e-3)


class Histories(RuleBasedStateMachine):
    def __init__(self, template, with_mlflow):
        super().__init__()
        self.home, self.path = Path(tempfile.mkdtemp(dir=template.parent)), list(sys.path)
        shutil.copytree(template, self.home, dirs_exist_ok=True)
        self.results, self.data = self.home / "results", self.home / "data"
        self.books, self.edits, self.is_checked, self.with_mlflow = {}, 0, True, with_mlflow
        self.write_model(Model())

    def teardown(self):
        sys.path[:] = self.path
        shutil.rmtree(self.home)

    def write_model(self, model):
        self.model = model
        (self.home / "third_party/pointer_lens.py").write_text(f"SHIFT, SPARE = {model.code}, {model.spare}")
        (self.home / "shift.txt").write_text(str(model.file))

    def labels(self):
        return {split: json.loads((self.data / f"{split}.json").read_text()) for split in ("train", "val", "test")}

    def call(self, *arguments):
        """What the command prints, or None if it is refused."""
        printed = io.StringIO()
        with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(printed):
            patch.setattr(sys, "argv", ["launch.py", *map(str, arguments), "--results", str(self.results)])
            with pytest.raises(SystemExit) as ended:
                main()
        assert ended.value.code in (0, 2)
        return None if ended.value.code else printed.getvalue()

    def pick(self, number):
        return sorted(self.books)[number % len(self.books)] if self.books else None

    @initialize(second=st.sampled_from([None, {}, {"start_from": ["a"]}]))
    def begin(self, second):
        for name, overrides in (("a", {}), ("b", second)):
            if overrides is not None:
                self.launch(name, {"trials": 2, "seeds": 1} | overrides, "sweep", False, False, None)

    @rule(
        name=SEARCHES,
        trials=st.integers(1, 4),
        seeds=st.integers(1, 2),
        test=st.booleans(),
        refuses_edits=SELDOM,
        kill_after=st.sampled_from([None, None, None, 1, 2, 5]),
        limit=st.sampled_from([None, 2, 2, 1]),
        enqueues=SELDOM,
        starts_from=st.booleans(),
        labels=LABELS,
    )
    def search(self, name, trials, seeds, test, refuses_edits, kill_after, limit, enqueues, starts_from, labels):
        overrides = {"trials": trials, "seeds": seeds}
        if limit:
            overrides["constraints"] = {"parameters": {"high": limit}}
        if enqueues:
            overrides["enqueue"] = [{"train.lr": 0.02}, {"train.lr": 0.04}]
        if starts_from and (other := "b" if name == "a" else "a") in self.books:
            overrides["start_from"] = [other]
        with self.edited(labels):
            self.launch(name, overrides, "sweep", test, not refuses_edits, kill_after)

    @rule(test=st.booleans(), kill_after=st.sampled_from([None, None, 1]))
    def train(self, test, kill_after):
        self.launch("t", {}, "train", test, False, kill_after)

    def launch(self, name, overrides, command, test, accept, kill_after):
        launches, seen = self.launches(name), []

        def runner(driver):
            left = kill_after
            while job := driver.next_job():
                attempt, over = Attempt(job, torch.device("cpu")), False
                seen.append(job)
                while not over:
                    over = driver.on_report(job.trial, report := attempt.advance())
                    if left and (report.progress or report.outcome) and (left := left - 1) == 0:
                        raise KeyboardInterrupt

        options = {"runner": runner, "command": command, "data": self.data, "accept_source_change": accept}
        has_finished = False
        with contextlib.suppress(UserError, SweepFailed, KeyboardInterrupt):
            run_inline(self.home / "spec.yaml", self.results, overrides, name, test, **options)
            has_finished = True
        if self.launches(name) != launches:
            book = self.open_book(name, overrides.get("start_from", []))
            self.enter_jobs(book, seen)
            if has_finished:
                self.enter_rows(book, name, test, overrides.get("constraints", {}).get("parameters", {}).get("high"))
        self.is_checked = False

    def launches(self, name):
        return [path.read_text() for path in sorted(self.results.glob(f"{name}/launches/*"))]

    def open_book(self, name, starts_from):
        for aside in {folder.name for folder in SweepFolder.all(self.results)} - {*self.books, name}:
            self.books[aside] = self.books.pop(name)
        is_new, book = name not in self.books, self.books.setdefault(name, Book(labels=self.labels()))
        assert book.labels == self.labels(), "it went on with other labels"
        earlier_runs = sorted((int(other[2:]), other) for other in self.books if other.startswith(f"{name}~"))
        taken = len(list(self.results.glob(f"{name}/earlier/*")))  # It does not take the same trials twice.
        parents, book.taken = starts_from if taken > book.taken else [], taken
        for parent in [*parents, *(other for _, other in earlier_runs[-1:] if is_new)]:
            for identity, counts in self.books[parent].as_ancestor().items():
                if identity is not book.identity:
                    book.ancestors[identity] = max(counts, book.ancestors.get(identity, counts))
        return book

    def enter_jobs(self, book, seen):
        for job in seen:
            if job.trains:
                book.trained[job.trial] = self.model
            if job.trial == "trials/0000" and any(scoring.split == "test" for scoring in job.scorings):
                book.tests.setdefault("", set()).add((job.settings["train.lr"], self.model))

    def enter_rows(self, book, name, test, limit):
        """The product says which trials make a row. All else is worked out here."""
        folder, book.rows = SweepFolder(self.results, name), {}
        for row in (row for row in folder.stored_standings().rows if row.runs):
            assert {book.trained[run] for run in row.runs} == {self.model}, "its weights are of another model"
            trials = [folder.trial(run) for run in row.runs]
            middles = [float(torch.load(trial.weights, weights_only=True)["middle"]) for trial in trials]
            rate = trials[0].params.get("train.lr", 0.01)
            if test:
                book.tests.setdefault(row.suffix, set()).add((rate, self.model))
            scores = {
                split: [mean_iou(middle, self.model, book.labels[split]) for middle in middles]
                for split in ("val", "test")
                if split == "val" or test or split in row.figures
            }
            searched = 1 if row.suffix else sum(trial.startswith("trials/") for trial in book.trained)
            book.rows[row.suffix] = Shown(scores, middles[0], self.model, rate, searched, limit)

    @rule(what=st.sampled_from(["code", "file", "spare"]))
    def edit_the_model(self, what):
        self.edits += 1
        self.write_model(Model(**vars(self.model) | {what: 1 + self.edits if what == "spare" else self.edits / 200}))

    @contextlib.contextmanager
    def edited(self, what):
        """Labels are put back after the step, or most later launches would be refused."""
        before, labels = self.labels(), self.labels()
        if what == "times":
            next(iter(labels["test"].values()))["timestamps"][0][1] -= 0.25
        elif what:
            labels[what], labels["test"] = labels["test"], labels[what]
        self.write_labels(labels)
        yield
        self.write_labels(before)

    def write_labels(self, labels):
        for split, content in labels.items():
            (self.data / f"{split}.json").write_text(json.dumps(content))

    @rule(number=ANY_OF_THEM, by_checkpoint=st.booleans(), labels=LABELS)
    def evaluate(self, number, by_checkpoint, labels):
        with self.edited(labels):
            self.score(number, by_checkpoint)

    def score(self, number, by_checkpoint):
        if (name := self.pick(number)) is None or (shown := self.books[name].rows.get("")) is None:
            return
        book, model, arguments = self.books[name], shown.model, [name]
        if by_checkpoint and shown.model == self.model:
            folder = SweepFolder(self.results, name)
            arguments = [self.home / "spec.yaml", folder.trial(folder.stored_standings().rows[0].runs[0]).weights]
        if (printed := self.call("evaluate", *arguments, "--data", self.data, "--json")) is None:
            return
        labels = self.labels()["test"]
        assert labels.keys() == book.labels["test"].keys(), "it was tested on videos that it has seen"
        assert json.loads(printed)["mIoU"] == near(mean_iou(shown.middle, model, labels))
        book.tests.setdefault("", set()).add((shown.settings, model))
        self.is_checked = False

    @rule(name=SEARCHES)
    def copy_over_the_other(self, name):
        if name in self.books:
            other = "b" if name == "a" else "a"
            shutil.rmtree(self.results / other, ignore_errors=True)
            shutil.copytree(self.results / name, self.results / other)
            book = self.books[name]
            self.books[other] = copy.deepcopy(book, {id(each): each for each in book.ancestors})
            self.is_checked = False

    @rule(number=ANY_OF_THEM)
    def delete(self, number):
        if name := self.pick(number):
            shutil.rmtree(self.results / name)
            del self.books[name]
            self.is_checked = False

    @invariant()
    def every_figure_is_right(self):
        """An edit outside the results folder must change nothing, which the next step that touches it shows."""
        if self.is_checked:
            return
        rows = {name + suffix: (book, suffix) for name, book in self.books.items() for suffix in book.rows}
        self.check_leaderboard(rows)
        for name, (book, suffix) in rows.items():
            if not suffix:
                self.check_words(name, book)
        if self.with_mlflow:
            self.check_mlflow(rows)
        self.is_checked = True

    def check_leaderboard(self, rows):
        listed = {row["name"]: row for row in json.loads(self.call("leaderboard", "--format", "json"))}
        assert {name for name, row in listed.items() if not row["published"]} - {"prior"} == rows.keys()
        for name, (book, suffix) in rows.items():
            row, shown = listed[name], book.rows[suffix]
            assert (row["trials"], row["times_tested"]) == book.counts(suffix)
            assert (row["seeds"], row["parameters"]) == (len(shown.scores["val"]), 1 + shown.model.spare)
            found = {split: row[split]["mIoU"]["mean"] for split in ("val", "test") if row[split]}
            assert found == near({split: mean(scores) for split, scores in shown.scores.items()})

    def check_words(self, name, book):
        shown, (trials, tests) = book.rows[""], book.counts("")
        table = " ".join(self.call("table", name, "--metric", "mIoU").split())
        scores = shown.scores.get("test", shown.scores["val"])
        assert float(re.search(rf"{name} ([\d.]+) \[", table)[1]) == pytest.approx(mean(scores), abs=0.051)
        assert f"means over {len(scores)} seed" in table
        assert (re.findall(r"(\d+) trials?", table) or ["1"]) == [str(trials)]
        assert (f"for {name} ({tests})" in table) == (tests > 1)
        if "keep to the constraints" in " ".join(self.call("leaderboard", "--name", name).split()):
            assert shown.limit and 1 + shown.model.spare <= shown.limit

    def check_mlflow(self, rows):
        store = MlflowStore(f"sqlite:///{self.results}/mlflow.db", self.results)
        remove_gone_sweeps(store, self.results)
        for folder in SweepFolder.all(self.results):
            SweepRuns(store, folder).sync(None, artifacts=False)
        sync_boards(store, self.results)
        runs = store.client.search_runs([each.experiment_id for each in store.client.search_experiments()])
        on_boards = [run for run in runs if "sweep_run_id" in run.data.tags]
        assert sorted(run.info.run_name for run in on_boards) == sorted(rows)
        for run in on_boards:
            book, suffix = rows[run.info.run_name]
            split, scores = list(book.rows[suffix].scores.items())[-1]
            assert run.data.metrics[f"{split}/mIoU"] == near(mean(scores))
            assert (int(run.data.params["trials"]), int(run.data.params["times_tested"])) == book.counts(suffix)
        sweeps = [run for run in runs if "kind" in run.data.tags]
        assert sorted(run.info.run_name for run in sweeps) == sorted(self.books)
        children = [run for run in runs if "mlflow.parentRunId" in run.data.tags]
        assert {run.data.tags["mlflow.parentRunId"] for run in children} <= {run.info.run_id for run in sweeps}
        for run in sweeps:
            self.check_sweeps_run(run, [c for c in children if c.data.tags["mlflow.parentRunId"] == run.info.run_id])

    def check_sweeps_run(self, run, children):
        folder, book = SweepFolder(self.results, run.info.run_name), self.books[run.info.run_name]
        scores = book.rows[""].scores if book.rows else {}
        found = {
            split: run.data.metrics[f"{split}/mIoU"] for split in ("val", "test") if f"{split}/mIoU" in run.data.metrics
        }
        assert found == near({split: mean(values) for split, values in scores.items()})
        trials = {trial.id: trial for group in ("trials", "retrains") for trial in folder.trials(group)}
        by_trial = {child.data.tags["momentbench.key"].partition("/")[2]: child for child in children}
        assert len(children) == len(trials) and by_trial.keys() == trials.keys()
        for name, trial in trials.items():
            if trial.complete and trial.weights.exists():
                middle = float(torch.load(trial.weights, weights_only=True)["middle"])
                expected = mean_iou(middle, book.trained[name], book.labels["val"])
                assert by_trial[name].data.metrics["val_best/objective"] == near(expected)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    home = tmp_path_factory.mktemp("histories") / "template"
    generate("custom", home / "data", {"train": 4, "val": 3, "test": 3})
    (home / "third_party").mkdir()
    shutil.copy(PLUGINS / "pointer.py", home)
    search = {"train.lr": {"low": 1e-3, "high": 1e-1, "log": True}}
    spec = {"model": {"name": "pointer:Pointer"}, "data": {"name": "custom"}, "search": search, "objective": "mIoU"}
    write_spec(home, **spec, sampler="random", pruner="none")
    create_database(home / "results/mlflow.db")
    return home


def run_histories(template, number, histories, steps, with_mlflow=True):
    """A failing history is reported as it was found: to shrink it would take an hour."""
    options = settings(
        max_examples=histories,
        stateful_step_count=steps,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(number)(lambda: Histories(template, with_mlflow)), settings=options)


@pytest.mark.long
def test_a_few_histories(template):
    run_histories(template, 0, histories=6, steps=12)


@pytest.mark.long
@pytest.mark.parametrize("number", range(1, 5))
def test_many_histories(template, number):
    run_histories(template, number, histories=15, steps=25)


def _without_record_of_reads(patch):
    patch.setattr(changes, "drift", lambda *arguments: None)
    patch.setattr(dispatcher, "differing", lambda *arguments: [])
    patch.setattr(jobs, "holds", lambda *arguments: True)


def _without_the_check_of_leaks(patch):
    patch.setattr(scoring_checks, "_check", lambda *arguments, **options: [])


def _without_owners(patch):
    patch.setattr(evaluate, "owner_of", lambda *arguments: None)


def _with_the_budget_as_asked(patch):
    patch.setattr(
        caption,
        "_limit",
        lambda listed: f"{listed.result.launch.spec['trials']} trials" if listed.row.trial is not None else None,
    )


def _with_itself_among_its_ancestors(patch):
    for module in (checks, folders):
        patch.setattr(module, "distinct_ancestors", lambda ancestors, own=None: distinct_ancestors(ancestors))


def _with_copies_taken_for_their_originals(patch):
    patch.setattr(SweepFolder, "identity", property(lambda folder: folder.manifest.id))


@pytest.mark.long
@pytest.mark.parametrize(
    "take_out",
    [
        _without_record_of_reads,
        _without_the_check_of_leaks,
        _without_owners,
        _with_the_budget_as_asked,
        _with_itself_among_its_ancestors,
        _with_copies_taken_for_their_originals,
    ],
)
def test_histories_find_a_fault_whose_fix_is_taken_out(template, monkeypatch, take_out):
    take_out(monkeypatch)
    with pytest.raises(AssertionError):
        run_histories(template, 1, 40, 25, with_mlflow=take_out is _with_copies_taken_for_their_originals)
