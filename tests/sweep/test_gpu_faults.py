"""A first day on a GPU, acted out on a CPU."""

import importlib
import os
import time
from types import SimpleNamespace

import pytest
import torch
from support import (
    PLUGINS,
    all_trials,
    call,
    call_inline,
    histories,
    launch,
    rows_of,
    run_small,
    summary,
    toy_spec,
)

from momentbench import UserError
from momentbench.harness.cluster import memory
from momentbench.harness.cluster.resources import Allocation, GpuFault, plan_gpus
from momentbench.harness.records.folder import SweepFolder
from momentbench.harness.specs.spec import Resources
from momentbench.harness.sweeps import jobs
from momentbench.harness.sweeps.tuning import observe
from momentbench.harness.training import gpus
from momentbench.harness.training.device import choose_device
from momentbench.harness.training.gpus import Card

GIB, CUDA = 2**30, torch.device("cuda")


def acting_spec(folder, model=(), **more):
    (folder / "acting.py").write_bytes((PLUGINS / "acting.py").read_bytes())
    return toy_spec(folder, model={"name": "acting:Acting", **dict(model)}, **more)


@pytest.fixture
def v100(tmp_path, monkeypatch):
    """A card that the driver lists, and that this PyTorch has no kernels for."""
    if torch.cuda.is_available():
        pytest.skip("needs a machine without a GPU")
    (tool := tmp_path / "bin/nvidia-smi").parent.mkdir()
    tool.write_text("#!/bin/sh\necho 'Tesla V100-SXM2-32GB, 535.161.08, 7.0'\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tool.parent}:{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    gpus.cards.cache_clear()
    yield
    gpus.cards.cache_clear()


@pytest.mark.parametrize(
    ("cards", "build"),
    [
        ([("580.65", 9.0)], "cu130"),
        ([("550.54", 8.0)], "cu126"),
        ([("580.65", 7.0)], "cu126"),
        ([("580.65", 8.0), ("580.65", 6.0)], "cu126"),
        ([("575.51", 12.0)], "cu129"),
        ([("470.82", None)], None),
    ],
)
def test_the_build_suits_the_driver_and_the_oldest_card(cards, build):
    assert gpus.build_for([Card("card", *card) for card in cards]) == build


def test_a_card_that_is_counted_but_runs_no_kernel_is_not_used(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert choose_device().type == "cpu"
    with pytest.raises(UserError, match="no kernel image"):
        choose_device("cuda")


@pytest.mark.slow
def test_train_says_twice_that_it_cannot_use_the_gpu_and_how_to_mend_that(v100, tmp_path, capsys):
    arguments = "train", toy_spec(tmp_path), "--demo", "--results", tmp_path
    assert "+cu126 --index-url" in call(capsys, *arguments, "--device", "cuda", code=2).err
    assert "GPU" not in call_inline(capsys, *arguments, "--device", "cpu", "--name", "asked").err
    printed = launch(*arguments)
    for stream in (printed.stderr, printed.stdout):
        assert "the CPU is used" in " ".join(stream.split()) and "TORCH=cu126" in stream


@pytest.mark.slow
def test_a_sweep_plans_for_the_cpu_unless_gpus_were_asked_for(v100, tmp_path):
    arguments = "sweep", toy_spec(tmp_path), "--demo", "--results", tmp_path, "--trials", 1, "--seeds", 1
    counted = {"env": os.environ | {"RAY_OVERRIDE_RESOURCES": '{"GPU": 1}'}}
    assert "+cu126 --index-url" in launch(*arguments, "--gpus", 1, "--dry-run", code=2, **counted).stderr
    done = launch(*arguments, **counted)
    assert "1 CPU(s) and 0 GPU(s)" in done.stderr
    assert all("the trials train on the CPU" in " ".join(stream.split()) for stream in (done.stderr, done.stdout))


def test_trials_keep_to_the_nodes_whose_gpus_work():
    nodes = {"good": {"CPU": 16, "GPU": 2}, "bad": {"CPU": 4, "GPU": 2}}
    faults = {"bad": GpuFault("node 2", "Its driver is old.")}
    plan = plan_gpus(Resources(), nodes, faults)
    assert (plan.request, plan.excluded) == (Allocation(8, 1), {"bad"}) and "no trial runs there" in plan.note
    with pytest.raises(UserError, match=r"node 2.*Its driver is old"):
        plan_gpus(Resources(gpus=1), nodes, faults)


@pytest.mark.slow
def test_a_device_side_assert_fails_one_trial_and_its_worker_is_replaced(tmp_path):
    later = [{"train.lr": rate, "model.act": "none"} for rate in (0.01, 0.02)]
    search = {"model.act": ["none", "assert"], "train.lr": {"low": 0.001, "high": 0.1}}
    spec = acting_spec(tmp_path, search=search, enqueue=[{"model.act": "assert"}, *later])
    done = launch("sweep", spec, "--demo", "--results", tmp_path, "--trials", 1, "--seeds", 1, "--parallel", 1)
    folder = SweepFolder(tmp_path, "toy_demo")
    assert [trial.id for trial in all_trials(folder) if not trial.complete] == ["trials/0001"]
    first, spoilt, third, fourth = (trial.start().pid for trial in folder.trials())
    assert first == spoilt != third == fourth and "lost" not in done.stderr


def test_a_gpu_that_no_longer_answers_does_not_stop_the_sweep(monkeypatch):
    def spoilt(*_):
        raise RuntimeError("CUDA error: device-side assert triggered")

    monkeypatch.setattr(torch.cuda, "synchronize", spoilt)
    monkeypatch.setattr(torch.cuda, "empty_cache", spoilt)
    assert jobs.Attempt(SimpleNamespace(trains=True, checkpoints=[]), CUDA).release() is False


@pytest.mark.slow
def test_trials_that_share_cards_are_spread_over_them(tmp_path):
    (meeting := tmp_path / "meeting").mkdir()
    variables = {"RAY_OVERRIDE_RESOURCES": '{"GPU": 2, "CPU": 2}', "MOMENTBENCH_LOGICAL_GPUS": "1"}
    options = "--demo", "--results", tmp_path, "--trials", 2, "--seeds", 1, "--gpus", 0.5, "--parallel", 2
    launch("sweep", acting_spec(tmp_path, {"meeting": str(meeting)}), *options, env=os.environ | variables)
    assert {path.name.partition("-")[2] for path in meeting.iterdir()} == {"0", "1"}


def test_ranking_takes_smaller_batches_when_memory_is_short(tmp_path):
    roomy = run_small(acting_spec(tmp_path), tmp_path, name="roomy")
    short = run_small(acting_spec(tmp_path, {"ranks_at_most": 5}), tmp_path, name="short")
    assert histories(short) == histories(roomy) and rows_of(short)[0]["test"] == rows_of(roomy)[0]["test"]


def test_a_failed_trials_tensors_are_freed_before_it_reports(tmp_path):
    def runner(dispatcher):
        job = dispatcher.next_job()
        attempt = jobs.Attempt(job, torch.device("cpu"))
        attempt.advance()
        report = attempt.advance()
        with job.code.running():
            held = importlib.import_module("acting").held
        assert report.outcome.own_fault and not report.spent and [each() for each in held] == [None, None]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_small(acting_spec(tmp_path, {"act": "memory"}), tmp_path, runner=runner)


def test_memory_that_a_neighbour_holds_is_not_held_against_the_settings(tmp_path, monkeypatch):
    more = {"search": {"model.act": ["none", "memory"]}, "enqueue": [{"model.act": "memory"}]}
    own = run_small(acting_spec(tmp_path, **more), tmp_path, name="own").trials()[1]
    monkeypatch.setattr(jobs, "had_its_share", lambda *_: False)
    crowded = run_small(acting_spec(tmp_path, **more), tmp_path, name="crowded").trials()[1]
    assert (own.outcome.own_fault, len(own.attempts), observe(own).state) == (True, 1, "failed")
    assert (crowded.outcome.own_fault, len(crowded.attempts), observe(crowded).state) == (False, 3, "pruned")
    assert rows_of(run_small(acting_spec(tmp_path, **more), tmp_path, {"trials": 7}, name="crowded"))


def test_a_trial_is_held_to_its_share_of_a_card(monkeypatch):
    fractions, free = [], [2 * GIB]
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(total_memory=40 * GIB))
    monkeypatch.setattr(torch.cuda, "set_per_process_memory_fraction", fractions.append)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (free[0], 40 * GIB))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda _: 7 * GIB)
    for share in (0.25, 1.0):
        gpus.hold_to_share(CUDA, share)
    assert 0.23 < fractions[0] < 0.25 and fractions[1] == 1
    assert gpus.had_its_share(CUDA, 0.25) and not gpus.had_its_share(CUDA, 0.5)


def test_graphs_are_off_by_default_and_their_absence_is_explained(tmp_path, capsys):
    assert "cuda_graphs" not in " ".join(summary(run_small(toy_spec(tmp_path), tmp_path)).notes)
    folder = run_small(toy_spec(tmp_path), tmp_path, {"train.cuda_graphs": True}, name="asked")
    said = "train.cuda_graphs is on, but toy:Toy takes ordinary steps: it trains on a CPU."
    assert capsys.readouterr().err.count(said) == 1 and summary(folder).notes[-1] == said


@pytest.mark.parametrize(
    ("line", "folder", "file", "counted"),
    [("0::", "", "memory.max", "anon"), ("4:memory:", "memory", "memory.limit_in_bytes", "total_rss")],
)
def test_a_trial_that_fills_its_jobs_memory_is_stopped_before_the_kernel_would(
    tmp_path, monkeypatch, line, folder, file, counted
):
    monkeypatch.setattr(memory, "PROC", proc := tmp_path / "proc")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path / "cgroup")
    (proc / "self").mkdir(parents=True)
    (step := tmp_path / "cgroup" / folder / "slurm/job_7/step_0").mkdir(parents=True)
    (proc / "meminfo").write_text(f"MemTotal: {500 * 2**20} kB\n")
    (proc / "self/cgroup").write_text(f"3:cpuset:/other\n{line}/slurm/job_7/step_0\n")
    (step / file).write_text("max\n")
    assert memory.MemoryGuard.of_this_job() is None
    (step.parent / file).write_text(f"{8 * GIB}\n")
    guard = memory.MemoryGuard.of_this_job()

    def use(job, own):
        (step.parent / "memory.stat").write_text(f"cache 1\n{counted} {int(job * GIB)}\n")
        (proc / "self/status").write_text(f"Name: python\nRssAnon: {own * 2**20} kB\n")
        return guard.is_exceeded(0.5)

    assert [use(6, 5), use(7.5, 1), use(7.5, 5)] == [False, False, True]
    with pytest.raises(MemoryError, match=r"job's 8\.0 GiB"), guard.holding(0.5):
        for _ in range(6000):
            time.sleep(0.01)
