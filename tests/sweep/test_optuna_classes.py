"""Any of Optuna's samplers and pruners, named as module:Class."""

import pytest
from support import run_inline, stopping_after, story, toy_spec

from momentbench import UserError
from momentbench.harness.specs.loading import load_spec

SEARCH = {"train.lr": {"low": 1e-3, "high": 1e-1, "log": True}, "train.weight_decay": {"low": 0.0, "high": 0.1}}
SIZES = {"trials": 12, "seeds": 1, "train.epochs": 2}
MEDIAN = {"name": "optuna.pruners:MedianPruner", "n_startup_trials": 2}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sampler", "pruner"),
    [
        ({"name": "optuna.samplers:CmaEsSampler", "popsize": 4}, "none"),
        ({"name": "optuna.samplers:GPSampler", "n_startup_trials": 8}, "learning"),
        ("optuna.samplers:QMCSampler", {"name": "optuna.pruners:PercentilePruner", "percentile": 30}),
    ],
)
def test_a_search_that_is_killed_and_resumed_ends_as_an_undisturbed_one(tmp_path, sampler, pruner):
    spec = toy_spec(tmp_path, search=SEARCH, sampler=sampler, pruner=pruner)
    straight = run_inline(spec, tmp_path, SIZES, name="straight")
    for epochs in (9, 6):
        with pytest.raises(KeyboardInterrupt):
            run_inline(spec, tmp_path, SIZES, runner=stopping_after(epochs))
    assert story(run_inline(spec, tmp_path, SIZES)) == story(straight)
    assert len({trial.params["train.lr"] for trial in straight.trials()}) == 12
    if "Cma" in str(sampler):
        assert straight.trials()[-1].record.notes["trial"]["cma:generation"] == 2


def test_a_pruner_may_be_the_users_own_or_wrap_another(tmp_path):
    (tmp_path / "stern.py").write_text("""
import optuna

class Stern(optuna.pruners.BasePruner):
    def __init__(self, after): self.after = after
    def prune(self, study, trial): return trial.last_step >= self.after
""")
    folder = run_inline(
        toy_spec(tmp_path, pruner={"name": "stern:Stern", "after": 2}), tmp_path, {"trials": 3, "seeds": 1}
    )
    assert [len(trial.history) for trial in folder.trials()] == [4, 2, 2]
    patient = {"name": "optuna.pruners:PatientPruner", "wrapped_pruner": MEDIAN, "patience": 1}
    assert len(run_inline(toy_spec(tmp_path, pruner=patient), tmp_path, SIZES, name="patient").trials()) == 12


def test_arguments_can_be_overridden_and_go_with_their_class(tmp_path):
    spec = str(toy_spec(tmp_path, sampler={"name": "optuna.samplers:CmaEsSampler", "popsize": 3}, pruner=MEDIAN))
    assert load_spec(spec, {"sampler.popsize": 5}).sampler == {"name": "optuna.samplers:CmaEsSampler", "popsize": 5}
    changed = load_spec(spec, {"sampler": "tpe", "pruner": "none"})
    assert (changed.sampler, changed.pruner.arguments) == ("tpe", {})


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"sampler": "cmaes"}, "must be one of curves"),
        ({"pruner.min_epoch": 3}, "Did you mean pruner.min_epochs"),
        ({"sampler": "optuna.samplers:Nothing"}, "has no class"),
        ({"sampler": "optuna.pruners:MedianPruner"}, "no subclass of Optuna's BaseSampler"),
        ({"pruner": MEDIAN | {"speed": 1}}, "cannot be made with these arguments"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_recorded(tmp_path, overrides, message):
    with pytest.raises(UserError, match=message):
        run_inline(toy_spec(tmp_path), tmp_path, overrides)
    assert not (tmp_path / "s/launches").exists()


def test_a_second_start_from_takes_the_other_sweeps_new_trials(tmp_path):
    spec, child = toy_spec(tmp_path), {"trials": 2, "seeds": 1, "start_from": "parent"}
    for trials in (3, 3, 6):
        run_inline(spec, tmp_path, {"trials": trials, "seeds": 1}, name="parent", test=False)
        folder = run_inline(spec, tmp_path, child, test=False)
        (taken,) = folder.earlier()
        assert len(taken.trials) == folder.last_launch().lineage[0].cost.trials == trials
    assert len(folder.series("earlier")) == 2
