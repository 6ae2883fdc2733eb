"""Running the product as its users do, and small inputs for it."""

import contextlib
import csv
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
import torch
import yaml

import momentbench.harness.reporting.tracking  # noqa: F401  (turns MLflow's telemetry off, here and in children)

ROOT = Path(__file__).resolve().parents[1]
PLUGINS = ROOT / "tests" / "plugins"


def require(condition, what):
    if not condition:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


def command(*arguments):
    return [sys.executable, str(ROOT / "launch.py"), *map(str, arguments)]


def launch(*arguments, code=0, **options):
    """A command in a process of its own."""
    done = subprocess.run(command(*arguments), capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def call(capsys, *arguments, code=0):
    """A command in this process. Returns what it printed."""
    from momentbench.harness.cli import main

    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ended:
        patch.setattr(sys, "argv", ["launch.py", *map(str, arguments)])
        main()
    printed = capsys.readouterr()
    assert ended.value.code == code, printed.out + printed.err
    return printed


def call_json(capsys, *arguments):
    return json.loads(call(capsys, *arguments).out)


def wait_for(condition, seconds=240):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def answers(port):
    with contextlib.suppress(OSError):
        return urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=2).status == 200


def write_spec(folder, name="spec", **content):
    path = folder / f"{name}.yaml"
    path.write_text(yaml.safe_dump(content, sort_keys=False))
    return path


def toy_spec(folder, name="toy", model=(), **more):
    """A spec for tests/plugins/toy.py, which is copied beside it as a user's own model would be."""
    (folder / "toy.py").write_bytes((PLUGINS / "toy.py").read_bytes())
    content = {
        "model": {"name": "toy:Toy", **dict(model)},
        "data": {"name": "custom"},
        "search": {"train.lr": {"low": 1e-3, "high": 1e-1, "log": True}},
    }
    return write_spec(folder, name, **content | more)


def unlucky_spec(folder, model=(), **more):
    """Likewise, for tests/plugins/unlucky.py."""
    (folder / "unlucky.py").write_bytes((PLUGINS / "unlucky.py").read_bytes())
    return toy_spec(folder, model={"name": "unlucky:Unlucky", **dict(model)}, **more)


def histories(folder):
    return {(trial.group, str(trial.params), trial.seed): without_times(trial.history) for trial in all_trials(folder)}


def without_times(history):
    """Of a trainer's history, or of a trial's."""
    flat = [epoch if isinstance(epoch, dict) else epoch.flat() for epoch in history]
    return [{key: value for key, value in epoch.items() if key not in ("time", "seconds")} for epoch in flat]


def relative_error(ours, expected):
    return float((ours.detach() - expected).norm() / expected.norm())


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def call_inline(capsys, *arguments, code=0):
    """A command in this process, with its trials here too and with no MLflow."""
    from momentbench.harness.api import launch as launching

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(launching, "drive", lambda orders, mirror, runner: drive_inline(*orders))
        return call(capsys, *arguments, code=code)


def run_inline(spec, results, overrides=(), name="s", test=None, runner=None, command=None, **options):
    """A sweep or grid with its trials in this process, for what does not concern Ray or MLflow.

    The model has its demo sizes, on any data. A search is tested and a grid is not, unless `test` says otherwise.
    """
    from momentbench.harness.options.launches import AblateOptions, SweepOptions, TrainOptions
    from momentbench.harness.records.folder import SweepFolder
    from momentbench.harness.specs.continuing import continued
    from momentbench.harness.specs.loading import load_request
    from momentbench.harness.sweeps.order import Order

    folder = SweepFolder(results, name)
    loaded, request = load_request(str(spec), dict(overrides), True, None)
    loaded = continued(folder, loaded, request) if folder.exists else loaded
    command = command or ("ablate" if loaded.is_grid else "sweep")
    kind = {"sweep": SweepOptions, "ablate": AblateOptions, "train": TrainOptions}[command]
    options = kind.of(spec=spec, results=results, test=test, demo="data" not in options, **options)
    return drive_inline(Order(loaded, request, folder, options), runner)


def run_small(spec, results, overrides=(), **options):
    """A search of two trials and one seed."""
    return run_inline(spec, results, {"trials": 2, "seeds": 1, "pruner": "none"} | dict(overrides), **options)


def run_jobs(dispatcher):
    from momentbench.harness.sweeps.dispatcher import run_here

    run_here([dispatcher], lambda dispatcher, failure: None, torch.device("cpu"))


def drive_inline(order, runner=None):
    """`runner` gets the sweep's dispatcher."""
    from momentbench.harness.sweeps.driver import drive

    def run(dispatchers, on_end):
        (runner or run_jobs)(*dispatchers)
        on_end(*dispatchers, None)

    drive([order], contextlib.nullcontext, run)
    return order.folder


def stopping_after(epochs):
    """A runner that is interrupted once it has trained so many epochs."""
    from momentbench.harness.sweeps.jobs import Attempt

    def runner(dispatcher):
        left = epochs
        while job := dispatcher.next_job():
            attempt, over = Attempt(job, torch.device("cpu")), False
            while not over:
                over = dispatcher.on_report(job.trial, report := attempt.advance())
                left -= bool(report.progress or report.outcome)
                if left == 0:
                    raise KeyboardInterrupt

    return runner


def result_of(folder):
    from momentbench.harness.records.results import read_result

    return read_result(folder)


def rows_of(folder):
    """As `leaderboard --format json` has them."""
    from momentbench.harness.reporting import rows

    return [row.as_json() for row in rows.rows_of(result_of(folder))]


def summary(folder):
    from momentbench.harness.reporting.summary import summary_table

    return summary_table(result_of(folder))


def story(folder):
    return [(t.id, t.params, t.state(None), without_times(t.history)) for t in all_trials(folder)]


def all_trials(folder):
    return folder.trials("trials") + folder.trials("retrains")


def outcomes(folder):
    """What must never change once it is written."""
    return {path: path.stat().st_mtime_ns for path in folder.path.glob("*/*/attempt-*/outcome.json")}


def assert_mlflow_mirrors(folder, uri=None):
    """Each trial once, each metric point once, and nothing left running."""
    from mlflow import MlflowClient

    client = MlflowClient(uri or f"sqlite:///{urllib.parse.quote(str(folder.path.parent))}/mlflow.db")
    runs = client.search_runs(
        [experiment.experiment_id for experiment in client.search_experiments()], max_results=5000
    )
    assert not [run.info.run_name for run in runs if run.info.status in ("RUNNING", "SCHEDULED")]
    (parent,) = [run for run in runs if run.data.tags["momentbench.key"] == folder.manifest.id]
    children = [run for run in runs if run.data.tags.get("mlflow.parentRunId") == parent.info.run_id]
    by_id = {run.data.tags["momentbench.key"].partition("/")[2]: run for run in children}
    assert len(children) == len(by_id) == len(all_trials(folder))
    for trial in all_trials(folder):
        points = client.get_metric_history(by_id[trial.id].info.run_id, "val/objective")
        assert sorted((p.step, p.value) for p in points) == [(e.epoch, e.objective) for e in trial.history]
    return client, parent, by_id


@contextlib.contextmanager
def running(arguments, log, **options):
    """A process in a group of its own, which is ended with the block."""
    with open(log, "w") as file:
        process = subprocess.Popen(arguments, stdout=file, stderr=file, start_new_session=True, **options)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def descendants(pid):
    found = []
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            found += map(int, path.read_text().split())
    return found + [grandchild for child in found for grandchild in descendants(child)]


def alive(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"


def mlflow_server(folder, port, database=None):
    arguments = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    arguments += ["--backend-store-uri", database or f"sqlite:///{folder}/server.db"]
    return running(
        arguments, folder / "server.log", cwd=folder, env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    )


def listed_rows(capsys, *options):
    """The leaderboard's rows, by name."""
    return {row["name"]: row for row in call_json(capsys, "leaderboard", "--format", "json", *options)}


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def write_lines(path, records):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def read_csv(text):
    return list(csv.DictReader(text.splitlines()))


def compiled_pdf(folder):
    """The log of a paper's page, compiled anew."""
    require(shutil.which("pdflatex"), "pdflatex")
    arguments = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "preview.tex"]
    done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    return done.stdout


def blocks(page, language, heading=None):
    """The examples on a page of the docs, from that heading on."""
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"```{language}\n(.*?)```", text.split(f"## {heading}\n")[1] if heading else text, re.DOTALL)


def kitchen_project(folder):
    """The docs' example of a user's benchmark, with generated data in its layout. Returns a spec of the toy on it."""
    from momentbench.harness.inputs.demo import generate

    generate("custom", folder / "data", {"train": 30, "val": 6, "test": 8})
    for split in ("train", "val", "test"):
        lines = [
            f"{video}|{entry['duration']}|{start}|{end}|{sentence}\n"
            for video, entry in json.loads((folder / f"data/{split}.json").read_text()).items()
            for (start, end), sentence in zip(entry["timestamps"], entry["sentences"])
        ]
        (folder / f"data/{split}.lines").write_text("".join(lines))
    (folder / "kitchen.py").write_text(blocks("data.md", "python")[0])
    return toy_spec(folder, data={"name": "kitchen:Kitchen", "vectors": "glove.txt"})
