"""The shipped batch script, on a real Slurm of two nodes."""

import contextlib
import os
import shutil
import subprocess

import pytest
from cluster.namespaces import BIN, HEAD, Network
from support import ROOT, assert_mlflow_mirrors, command, histories, require, run_inline, toy_spec, wait_for

from momentbench.harness.records.folder import SweepFolder

SECOND = "10.77.0.2"
ENDED = ("COMPLETED", "FAILED")
CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost({head})
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
JobAcctGatherType=jobacct_gather/none
SelectType=select/linear
SlurmdParameters=config_overrides
StateSaveLocation={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdPidFile={folder}/%n.pid
SlurmdLogFile={folder}/%n.log
SlurmdSpoolDir={folder}/%n
NodeName=one NodeHostname=one NodeAddr={head} Port=6821 CPUs=1 RealMemory=4096
NodeName=two NodeHostname=two NodeAddr={second} Port=6822 CPUs=1 RealMemory=4096
PartitionName=all Nodes=one,two Default=YES State=UP
"""


@pytest.fixture
def slurm(tmp_path):
    """A function that runs a command on the cluster, and returns what it prints."""
    require(shutil.which("slurmctld") and shutil.which("slurmd") and shutil.which("sbatch"), "Slurm")
    (folder := tmp_path / "slurm").mkdir()
    (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder, head=HEAD, second=SECOND))
    environment = {"PATH": f"{BIN}:{os.environ['PATH']}", "HOME": str(folder), "SLURM_CONF": str(folder / "slurm.conf")}
    with contextlib.closing(Network(SECOND)) as network:

        def run(*arguments):
            done = subprocess.run(network.enclose(*arguments), env=environment, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            return done.stdout.strip()

        run("slurmctld")
        for node in ("one", "two"):
            (folder / node).mkdir()
            run("slurmd", "-N", node)
        wait_for(lambda: run("sinfo", "--noheader", "--format", "%D %t") == "2 idle")
        yield run


@pytest.mark.long
def test_a_sweep_over_two_nodes_goes_on_after_a_requeue(slurm, tmp_path):
    spec = toy_spec(tmp_path, model={"pause": 0.2}, sampler="random", pruner="none", seeds=1)
    folder, log = SweepFolder(tmp_path / "results", "toy_demo"), tmp_path / "job.log"
    sweep = command("sweep", spec, "--demo", "--results", tmp_path / "results", "--trials", 12)
    job = slurm("sbatch", "--parsable", "--nodes", 2, "--output", log, ROOT / "docs/sweep.sbatch", *sweep)

    def state():
        return slurm("squeue", "--noheader", "--states", "all", "--jobs", job, "--format", "%T")

    def workers():
        return {trial.start().pid for trial in folder.trials() if trial.history}

    wait_for(lambda: (len(workers()) == 2 and any(t.complete for t in folder.trials())) or state() in ENDED)
    assert state() == "RUNNING", log.read_text()
    slurm("scontrol", "requeue", job)
    wait_for(lambda: state() == "PENDING")
    assert folder.state(folder.live_launch()) == "interrupted"
    slurm("scontrol", "update", f"JobId={job}", "StartTime=now")
    wait_for(lambda: state() in ENDED, 900)
    assert state() == "COMPLETED" and len(folder.launches()) == 2, log.read_text()
    assert histories(folder) == histories(run_inline(spec, tmp_path / "calm", {"trials": 12, "model.pause": 0}))
    assert_mlflow_mirrors(folder)
