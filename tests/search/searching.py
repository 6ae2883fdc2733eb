"""Small made-up trainings, and a loop that drives a study over them with one worker."""

import math
from dataclasses import replace

import numpy as np

from momentbench.harness.search.observed import Observed, SearchSettings
from momentbench.harness.search.study import Search
from momentbench.harness.specs.space import Dimension

SPACE = {
    "train.lr": Dimension(low=1e-4, high=1e-1, log=True),
    "train.schedule": Dimension(choices=["step", "cosine"]),
    "train.step_epochs": Dimension(low=5, high=25, step=10, when={"train.schedule": "step"}),
    "model.counts": Dimension(choices=[[5, 8], [7]]),
    "model.iou_low": Dimension(low=0.1, high=0.6),
    "model.iou_high": Dimension(above="model.iou_low", high=1.0),
}
RECIPE = {
    "train.epochs": 10,
    "train.lr": 1e-5,
    "train.schedule": "cosine",
    "train.step_epochs": 20,
    "model.counts": [7],
    "model.iou_low": 0.3,
    "model.iou_high": 0.7,
    "model.width": 64,
}
LR = {"train.lr": SPACE["train.lr"]}


def settings(space=SPACE, **changes):
    return SearchSettings(space, **{"recipe": RECIPE} | changes)


def worth(params):
    """At most 30, at a learning rate of 0.003 and the cosine schedule."""
    values = RECIPE | params
    return 30 - 4 * math.log10(values["train.lr"] / 0.003) ** 2 - 3 * (values["train.schedule"] == "step")


def finished(number, params, value=None, **fields):
    """A complete trial whose curve rises smoothly to `value`, or to its worth."""
    value = worth(params) if value is None else value
    epochs = (RECIPE | params)["train.epochs"]
    curve = [value - 10 * (1 - epoch / epochs) for epoch in range(1, epochs + 1)]
    return Observed(number, params, **{"curve": curve, "state": "complete"} | fields)


def noisy(number, params):
    trial = finished(number, params)
    noise = np.random.default_rng(number).normal(0, 0.3, len(trial.curve))
    return replace(trial, curve=(trial.curve + noise).tolist())


def search(study, count, train=noisy, resume=False):
    """Add `count` trials. With `resume`, the study is rebuilt from its trials before every step."""
    for number in range(len(study.trials), len(study.trials) + count):
        if resume:
            study = Search(study.settings, study.trials)
        proposal = study.ask(number)
        if proposal is None:
            break
        whole = replace(train(number, proposal.params), repeats=proposal.repeats, notes=proposal.notes)
        for epoch in range(1, len(whole.curve)):
            if resume:
                study = Search(study.settings, study.trials)
            if study.follow(replace(whole, curve=whole.curve[:epoch], state="open")):
                whole = replace(whole, curve=whole.curve[:epoch], state="pruned")
                break
        study.follow(whole)
    return study
