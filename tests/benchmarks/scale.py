"""What the harness itself costs, with a model that costs next to nothing.

Usage: python tests/benchmarks/scale.py [launch] [100] [1000] [grid300] [grid3000] [slots]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from support import command, launch, toy_spec, wait_for

from momentbench.harness.cluster.resources import usable_cores
from momentbench.harness.records.folder import SweepFolder

SLOTS = 16


def timed(*arguments):
    started = time.perf_counter()
    launch(*arguments)
    return round(time.perf_counter() - started, 2)


def sweep(folder, trials, pause, *more):
    """The search trials, the command's seconds, and the driver's peak memory in GB."""
    spec = toy_spec(folder, model={"pause": pause}, pruner="none")
    arguments = "sweep", spec, "train.steps_per_epoch=1", "--demo", "--results", folder, "--seeds", 1, *more
    started, peak = time.perf_counter(), 0.0
    with subprocess.Popen(
        command(*arguments, "--trials", trials), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as driver:
        while driver.poll() is None:
            for line in Path(f"/proc/{driver.pid}/status").read_text().splitlines():
                peak = int(line.split()[1]) * 1024 / 1e9 if line.startswith("VmHWM") else peak
            time.sleep(0.5)
    assert driver.returncode == 0
    return SweepFolder(folder, "toy_demo").trials(), time.perf_counter() - started, peak


def overhead(folder, count):
    trials, seconds, peak = sweep(folder, count, 0, "train.epochs=1")
    ends = sorted(trial.outcome.time for trial in trials)
    return {
        "seconds a trial, first trial's end to last's": round((ends[-1] - ends[0]) / (count - 1), 3),
        "seconds a trial, whole command": round(seconds / count, 3),
        "driver GB": round(peak, 2),
        "status seconds": timed("status", "toy_demo", "--results", folder),
        "leaderboard seconds": timed("leaderboard", "--results", folder),
        "weights kept": len(list(folder.glob("toy_demo/trials/*/*/*.pt"))),
    }


def fixed_cost(folder):
    """A whole sweep of two one-step trials in an empty results folder, three times over."""
    for results in (folders := [folder / str(n) for n in range(3)]):
        results.mkdir()
    return {"seconds": [round(sweep(results, 2, 0, "train.epochs=1")[1], 1) for results in folders]}


def grid(folder, count):
    """The driver's own CPU time from the end of the first trial to that of the last, and the analysis's time."""
    factors = {"train.lr": [1e-3 * (n + 1) for n in range(count // 300)]}
    factors |= {"train.weight_decay": [n / 100 for n in range(10)], "train.warmup_steps": list(range(10))}
    where = "--results", folder
    arguments = (
        "ablate",
        toy_spec(folder, grid=factors, search={}),
        "train.steps_per_epoch=1",
        "train.epochs=1",
        "--demo",
        *where,
    )
    started, used, ended = time.perf_counter(), [], "toy_demo/trials/{:04}/*/outcome.json"
    with (
        open(folder / "printed.txt", "w") as printed,
        subprocess.Popen(command(*arguments), stdout=printed, stderr=printed) as driver,
    ):
        for number in (0, count - 1):
            wait_for(lambda: any(folder.glob(ended.format(number))), 3600)  # noqa: B023
            user, system = Path(f"/proc/{driver.pid}/stat").read_text().rpartition(") ")[2].split()[11:13]
            used.append((int(user) + int(system)) / os.sysconf("SC_CLK_TCK"))
    assert driver.returncode == 0
    return {
        "driver CPU seconds a trial": round((used[1] - used[0]) / (count - 1), 4),
        "whole command": round(time.perf_counter() - started),
        "lines printed": len((folder / "printed.txt").read_text().splitlines()),
        "effects seconds": timed("effects", "toy_demo", *where),
        "report seconds": timed("report", "toy_demo", *where),
    }


def measured(what, folder):
    if what.startswith("grid"):
        return grid(folder, int(what.removeprefix("grid")))
    if what.isdigit():
        return overhead(folder, int(what))
    return {"launch": fixed_cost, "slots": slots}[what](folder)


def slots(folder):
    """Trials wait 5 s. Measured from when every slot has a worker until the last trial starts."""
    trials, _, _ = sweep(folder, 12 * SLOTS, 2.5, "train.epochs=2", "--cpus", usable_cores() / SLOTS)
    starts = [json.loads((trial.attempts[-1] / "started.json").read_text()) for trial in trials]
    first = {start["pid"]: trial.history[0].time for start, trial in reversed(list(zip(starts, trials)))}
    begin, end = sorted(first.values())[SLOTS - 1], max(start["time"] for start in starts)
    spans = [(epoch.time - epoch.seconds, epoch.time) for trial in trials for epoch in trial.history]
    busy = sum(max(0, min(stop, end) - max(start, begin)) for start, stop in spans)
    return {"busy": round(busy / SLOTS / (end - begin), 3), "over seconds": round(end - begin), "workers": len(first)}


if __name__ == "__main__":
    for what in sys.argv[1:] or ["launch", "100", "1000", "grid300", "grid3000", "slots"]:
        with tempfile.TemporaryDirectory() as scratch:
            print(what, measured(what, Path(scratch)), flush=True)
