"""scripts/slurm against a real one-node Slurm, which the test starts on loopback and stops."""

import fcntl
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from programs import FIRTUNE, ROOT, blurs, run, succeed, write_workloads

pytestmark = pytest.mark.slow

SUBMIT = ROOT / "scripts" / "slurm" / "submit.sh"
SETTINGS = """
ClusterName=firtune
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={home}/munge.socket,cred_expire=5
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=localhost Default=YES State=UP
"""


def until(holds, what):
    deadline = time.monotonic() + 240
    while not holds():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)


def free_ports():
    with socket.socket() as first, socket.socket() as second:
        for one in (first, second):
            one.bind(("127.0.0.1", 0))
        return [one.getsockname()[1] for one in (first, second)]


@pytest.fixture(scope="module")
def slurm():
    """Runs a command as a client of the cluster, and gives its output."""
    if os.geteuid() != 0 or not all(map(shutil.which, ["munged", "slurmctld", "slurmd", "sbatch"])):
        pytest.skip("needs root, munge and slurm-wlm")
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        home.chmod(0o755)
        for folder in ("state", "spool"):
            (home / folder).mkdir()
        (home / "key").write_bytes(os.urandom(128))
        (home / "key").chmod(0o600)
        (home / "slurm.conf").write_text(SETTINGS.format(home=home, ports=free_ports()))
        env = {name: value for name, value in os.environ.items() if not name.startswith(("SLURM", "SBATCH"))}
        env |= {"SLURM_CONF": str(home / "slurm.conf"), "FIRTUNE": str(FIRTUNE)}

        def start(*words):
            daemon = subprocess.Popen(words, env=env, cwd=home)
            stack.callback(daemon.wait)
            stack.callback(daemon.terminate)

        def client(*words):
            return succeed(*words, env=env, cwd=home)

        files = {"socket": "munge.socket", "key-file": "key", "pid-file": "munge.pid", "seed-file": "seed"}
        start("munged", "--foreground", *(f"--{flag}={home / name}" for flag, name in files.items()))
        until((home / "munge.socket").exists, "munged")
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", "localhost")
        until(lambda: "idle\n" in run("sinfo", "-h", "-o", "%t", env=env).stdout, "the node")
        yield client
        client("scancel", "--user=root")
        until(lambda: not client("squeue", "-h"), "the jobs to end")


def problems(table):
    (device,) = json.loads(table.read_text())["devices"]
    return sorted(json.dumps(entry["problem"]) for entry in device["entries"])


def test_a_preempted_task_resumes_and_the_merge_has_every_problem(slurm, tmp_path):
    workloads = write_workloads(tmp_path / "w.json", blurs(range(5, 21)))
    table = tmp_path / "the table.json"
    shards = tmp_path / "the table.json.shards-4"
    shards.mkdir()
    journal = shards / "0.json.journal"

    # While this is held, task 0 cannot write its table, so it cannot end before it is pre-empted.
    with (shards / "0.json.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        said = slurm(SUBMIT, "--cpus-per-task=1", "--", 4, table, workloads, "--device", "cpu")
        array = said.splitlines()[0].split()[-1]
        until(lambda: journal.exists() and "\n" in journal.read_text(), "task 0 to start")
        slurm("scontrol", "requeue", f"{array}_0")
        until(lambda: "took " in (shards / "0.log").read_text(), "task 0 to resume")
        assert "Restarts=1" in slurm("scontrol", "show", "job", f"{array}_0")
        assert not table.exists()
    until(lambda: not slurm("squeue", "-h"), "the merge")

    succeed(FIRTUNE, "tune", workloads, "-o", tmp_path / "one.json", "--device", "cpu")
    assert problems(table) == problems(tmp_path / "one.json")
    lines = [json.loads(line) for line in journal.read_text().splitlines()]
    trials = [
        str([line.get(key) for key in ("workload", "stage", "round", "family", "parameters")])
        for line in lines
    ]
    assert len(set(trials)) == len(trials)


def test_a_failed_shard_cancels_the_merge(slurm, tmp_path):
    said = slurm(SUBMIT, "--", 2, tmp_path / "t.json", tmp_path / "missing.json")
    until(lambda: not slurm("squeue", "-h"), "the jobs to end")
    assert "JobState=CANCELLED" in slurm("scontrol", "show", "job", said.split()[-1])
    assert "missing.json" in (tmp_path / "t.json.shards-2" / "0.log").read_text()
    assert not (tmp_path / "t.json").exists()


def test_bad_arguments_submit_nothing(tmp_path):
    done = run(SUBMIT, "--", "four", tmp_path / "t.json", "w.json")
    assert done.returncode == 2
    assert 'SHARDS is "four"' in done.stderr


@pytest.mark.parametrize(("answer", "clusters"), [("41;west", ["--clusters=west"]), ("41", [])])
def test_the_merge_goes_to_the_cluster_that_took_the_array(tmp_path, answer, clusters):
    sbatch = tmp_path / "sbatch"
    sbatch.write_text(f'#!/bin/sh\necho "$@" >> "{tmp_path}/calls"\necho "{answer}"\n')
    sbatch.chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "FIRTUNE": str(FIRTUNE)}
    succeed(SUBMIT, "-M", "east,west", "--", 2, tmp_path / "t.json", "w.json", env=env)
    merge = (tmp_path / "calls").read_text().splitlines()[1].split()
    assert "--dependency=afterok:41" in merge
    assert [word for word in merge if word.startswith(("--clusters", "-M"))] == clusters
