"""Replays whole searches, and prints how good their winners are. docs/results.md describes each part.

The part `lcbench` needs onnxruntime (pip install onnxruntime), and a folder with YAHPO Gym's surrogate as model.onnx
and with tasks.jsonl, which holds each task's median and top worth and its recipes.

Usage: python tests/benchmarks/search.py [--json] [--parts PART...] [--tasks 1-17] [--surrogate DIR]
"""

import argparse
import json
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT), str(Path(__file__).parent)]
from simulated import FAMILIES, Misleading, Wide  # noqa: E402

from momentbench.harness.search.observed import Observed, SearchSettings  # noqa: E402
from momentbench.harness.search.study import Search  # noqa: E402
from momentbench.harness.specs.space import Dimension  # noqa: E402

EPOCHS = 52
WORTH_AT = [10, 25, 52]
SPACE = {
    "batch_size": Dimension(low=16, high=512, log=True),
    "learning_rate": Dimension(low=1e-4, high=0.1, log=True),
    "momentum": Dimension(low=0.1, high=0.99),
    "weight_decay": Dimension(low=1e-5, high=0.1),
    "num_layers": Dimension(low=1, high=5),
    "max_units": Dimension(low=64, high=1024, log=True),
    "max_dropout": Dimension(low=0.0, high=1.0),
}
SETTINGS = {"laptop": {"workers": 2, "budget": 10}, "cluster": {"workers": 16, "budget": 30}}
CURVES = Path(__file__).with_name("curves")
PARTS = ["lcbench", "misleading", "wide", "recorded"]
SEARCHES = {
    "default": {},
    "tpe": {"sampler": "tpe", "pruner": "halving"},
    "random": {"sampler": "random", "pruner": "halving"},
}


class Surrogate:
    def __init__(self, folder):
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        self.session = onnxruntime.InferenceSession(folder / "model.onnx", options, providers=["CPUExecutionProvider"])
        self.tasks = [json.loads(line) for line in (folder / "tasks.jsonl").read_text().splitlines()]

    def curve(self, task, params):
        """The validation accuracy of each epoch, free of noise."""
        settings = [[epoch, *(params[key] for key in SPACE)] for epoch in range(1, EPOCHS + 1)]
        inputs = {"x_cat": np.full((EPOCHS, 1), task["task"], np.int32), "x_cont": np.array(settings, np.float32)}
        return self.session.run(None, inputs)[0][:, 1].astype(float)


def replay(study, train, workers, budget):
    """Run a search, in which `train(number, params)` gives a trial's whole curve. Workers advance in step."""
    running, spent, number = [], 0, 0
    allowed = budget * study.settings.epochs()
    while running or spent < allowed:
        while len(running) < workers and spent < allowed:
            proposal = study.ask(number)
            running.append((proposal, train(number, proposal.params)))
            number += 1
        spent += len(running)
        running = advanced(study, running)


def advanced(study, running):
    """Each trial, with its whole curve, after one more epoch. Those that end are left out."""
    still_running = []
    for trial, curve in running:
        done = len(trial.curve) + 1
        trial = replace(trial, curve=curve[:done], state="complete" if done == len(curve) else "open")
        if study.follow(trial):
            study.follow(replace(trial, state="pruned"))
        elif trial.state == "open":
            still_running.append((trial, curve))
    return still_running


def regret(surrogate, task, recipe, seed, search, setting, noisiness=0.1):
    gap = task["top"] - task["median"]

    def train(number, params):
        random = np.random.default_rng([seed, number, 1])
        noise = noisiness * gap * (random.standard_normal() + random.standard_normal(EPOCHS) / 2)
        return (surrogate.curve(task, params) + noise).tolist()

    study = Search(SearchSettings(SPACE, recipe | {"train.epochs": EPOCHS}, seed, **search))
    replay(study, train, **setting)
    curve = surrogate.curve(task, study.trials[study.winner()].params)
    return (task["top"] - max(curve[epoch - 1] for epoch in WORTH_AT)) / gap


def regrets(surrogate, tasks, search, setting):
    """One replay for each recipe of each task, by the kind of recipe."""
    found = {"tuned": [], "moved": []}
    for task in tasks:
        recipes = [(kind, recipe) for kind in found for recipe in task["recipes"][kind]]
        for index, (kind, recipe) in enumerate(recipes):
            found[kind].append(regret(surrogate, task, recipe, 100 * task["task"] + index, search, setting))
    return found


def simulated_worth(task, seed, search):
    """The best noise-free score of the winner of a search with two workers."""

    def train(number, params):
        curve, random = task.curve(params), np.random.default_rng([seed, number, 1])
        return (curve + 0.5 * random.standard_normal() + random.standard_normal(len(curve))).tolist()

    study = Search(SearchSettings(task.space, task.recipe, seed, **search))
    replay(study, train, **SETTINGS["laptop"])
    return float(task.curve(study.trials[study.winner()].params).max())


def misleading(family, search, seeds=range(20)):
    return [simulated_worth(Misleading(family), seed, search) for seed in seeds]


def wide_regrets(search, seeds=range(80)):
    tasks = {seed: Wide(seed) for seed in seeds}
    return [(task.top - simulated_worth(task, seed, search)) / (task.top - task.median) for seed, task in tasks.items()]


def recorded(path, orders=50):
    """For each order of a spec's recorded trainings: how far the winner is behind the best, and the share of epochs."""
    recipe, *others = [json.loads(line) for line in path.read_text().splitlines()]
    whole = [each["curve"] for each in (recipe, *others)]
    best, found = max(max(each["curve"]) for each in (recipe, *others) if each["complete"]), []
    for order in range(orders):
        waiting = [recipe, *(others[index] for index in np.random.default_rng(order).permutation(len(others)))]
        waiting, running = list(enumerate(waiting)), []
        study = Search(SearchSettings({}, {"train.epochs": len(recipe["curve"])}))
        while waiting or running:
            while waiting and len(running) < SETTINGS["laptop"]["workers"]:
                number, training = waiting.pop(0)
                running.append((Observed(number, {}), training["curve"]))
            running = advanced(study, running)
        winner = max(trial.value for trial in study.trials if trial.state == "complete")
        found.append((best - winner, sum(len(trial.curve) for trial in study.trials) / sum(map(len, whole))))
    return found


def seconds_to_choose(surrogate, trials=1000):
    """The slowest of five proposals, after so many random trials of which one in ten is complete."""
    task = surrogate.tasks[0]
    recipe = task["recipes"]["tuned"][0] | {"train.epochs": EPOCHS}
    drawing, ended, seconds = Search(SearchSettings(SPACE, recipe, 0, sampler="random")), [], []
    for number in range(trials):
        params, epochs = drawing.ask(number).params, 5 if number % 10 else EPOCHS
        curve, state = surrogate.curve(task, params)[:epochs].tolist(), "pruned" if number % 10 else "complete"
        ended.append(Observed(number, params, curve=curve, state=state))
    study = Search(SearchSettings(SPACE, recipe, 0), ended)
    for number in range(trials, trials + 5):
        started = time.process_time()
        study.ask(number)
        seconds.append(time.process_time() - started)
    return max(seconds)


def mean_and_error(values):
    return f"{np.mean(values):.3f} (standard error {np.std(values, ddof=1) / np.sqrt(len(values)):.3f})"


def on_lcbench(options):
    surrogate, (first, _, last) = Surrogate(options.surrogate), options.tasks.partition("-")
    tasks = [task for task in surrogate.tasks if int(first) <= task["task"] <= int(last or first)]
    for setting in options.settings:
        for search in options.searches:
            found = regrets(surrogate, tasks, SEARCHES[search], SETTINGS[setting])
            both = found["tuned"] + found["moved"]
            kinds = ", ".join(f"{kind} {np.mean(values):.3f}" for kind, values in found.items())
            yield setting, search, np.mean(both), f"mean regret {mean_and_error(both)}; {kinds}"


def on_misleading(options):
    for family in FAMILIES:
        for name, search in {"default": {}, "halving": {"pruner": "halving"}, "unpruned": {"pruner": "none"}}.items():
            worths = misleading(family, search)
            yield family, name, np.mean(worths), f"the winner scores {mean_and_error(worths)}"


def on_wide(options):
    for search in options.searches:
        found = wide_regrets(SEARCHES[search])
        yield "wide", search, np.mean(found), f"mean regret {mean_and_error(found)}"


def on_recorded(options):
    for path in sorted(CURVES.glob("*.jsonl")):
        (behind, shares), count = zip(*recorded(path)), len(path.read_text().splitlines())
        yield path.stem, "behind", np.mean(behind), f"{mean_and_error(behind)} points, over {count} trainings"
        yield path.stem, "epochs", np.mean(shares), f"{np.mean(shares):.0%} of the unpruned"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--json", action="store_true", help="print {SETTING: {SEARCH: mean}}, by default of lcbench")
    parser.add_argument("--parts", nargs="+", choices=PARTS)
    parser.add_argument("--tasks", default="18-35", metavar="FIRST-LAST", help="develop on 1-17; 18-35 are held out")
    parser.add_argument("--surrogate", type=Path, default=ROOT.parent / "shared/data/lcbench", metavar="DIR")
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--searches", nargs="+", choices=SEARCHES, default=list(SEARCHES))
    parser.add_argument("--timing", action="store_true", help="only time the choice of a trial after 1,000")
    options = parser.parse_args()
    parts = options.parts or (PARTS[:1] if options.json else PARTS)
    if (options.timing or "lcbench" in parts) and not (options.surrogate / "model.onnx").exists():
        parser.error(f"{options.surrogate} has no model.onnx. Name the surrogate's folder with --surrogate.")
    if options.timing:
        return print(f"{seconds_to_choose(Surrogate(options.surrogate)):.2f} s")
    measures, means = dict(zip(PARTS, (on_lcbench, on_misleading, on_wide, on_recorded))), {}
    for part in parts:
        for setting, search, mean, words in measures[part](options):
            means.setdefault(setting, {})[search] = float(mean)
            print(f"{setting} {search}: {words}", file=sys.stderr if options.json else sys.stdout, flush=True)
    if options.json:
        print(json.dumps(means))


if __name__ == "__main__":
    main()
