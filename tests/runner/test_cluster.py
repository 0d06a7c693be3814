"""`--scheduler`, against a real Dask cluster of this test's own on 127.0.0.1."""

import os
import shutil
import signal
import socket
import sys
from functools import partial

import dask
import pytest
from distributed import Client, LocalCluster

from reaudit.errors import MachineError
from reaudit.methods.repeats import repeat
from reaudit.runner import cluster as module
from reaudit.runner.cluster import on_cluster
from reaudit.runner.run import run
from tests.lab import ARMS
from tests.workers import die_once

FINDING = f"""
analyses:
  groups: {{kind: ecotypes, data: demo, method: kmeans, k: 2, starts: 2}}
  inside: {{kind: differential_abundance, data: demo, {ARMS}, within: groups, min_subjects: 5}}
"""
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=2, **LOOPBACK) as running:
        yield running


@pytest.fixture
def local(lab):
    """What a run without the cluster builds."""
    lab.finding(FINDING)
    lab.cli("run")
    built = lab.built()
    shutil.rmtree(lab.root / "build")
    return built


def test_values_equal_the_local_runs(lab, local, cluster):
    lab.cli("run", "--force", "--scheduler", cluster.scheduler_address)
    assert lab.built() == local
    assert cluster.scheduler.n_tasks > 5


def test_a_labs_own_code_is_calibrated_there(lab, cluster):
    lab.write(
        "ours.py",
        "def first(data):\n    return {'hits': list(data.table.iloc[0].nlargest(2).index)}",
    )
    lab.finding(f"""
        analyses:
          own: {{kind: python, call: "ours:first", inputs: {{data: demo}}, lineage: {{data: demo, {ARMS}}}}}
          errors: {{kind: calibration, of: own, repeats: 4}}
    """)
    lab.cli("run", "--scheduler", cluster.scheduler_address)
    built = lab.built()
    lab.cli("run", "--force")
    assert lab.built() == built
    assert (lab.values("errors")["fdr"], lab.values("errors")["n_failed"]) == (1, 0)


def test_a_worker_killed_during_a_run_costs_nothing(lab, local, cluster):
    with Client(cluster, set_as_default=False) as client:
        alive = list(client.run(os.getpid).values())

    def kill_all(what, done, total):
        while what != "analyses" and done < total and alive:
            os.kill(alive.pop(), signal.SIGKILL)

    run(lab.root, force=True, scheduler=cluster.scheduler_address, progress=kill_all)
    assert not alive
    assert lab.built() == local


def test_many_repeats_keep_their_order_when_one_kills_its_worker(cluster, tmp_path):
    with on_cluster(cluster.scheduler_address):
        assert repeat(partial(die_once, tmp_path / "died"), range(1100), "") == list(range(1100))
        assert repeat(abs, [], "") == []
        with pytest.raises(ZeroDivisionError):
            repeat(lambda n: 1 / n, [1, 0], "")
    assert (tmp_path / "died").exists()


def test_workers_with_other_software_stop_the_run(lab, local, cluster, monkeypatch):
    monkeypatch.setattr(module, "code_hash", lambda: "other")
    output = lab.cli("run", "--force", "--scheduler", cluster.scheduler_address, code=1)
    assert "other software" in output
    assert not lab.built()


def test_a_scheduler_that_goes_away():
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "2s"}),
        LocalCluster(n_workers=0, **LOOPBACK) as brief,
        pytest.raises(MachineError, match="scheduler was lost"),
        on_cluster(brief.scheduler_address),
    ):
        brief.close()
        repeat(abs, [1], "")


def test_no_scheduler_or_no_dask(lab, monkeypatch):
    lab.finding(FINDING)
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert "no Dask scheduler answers" in lab.cli("run", "--scheduler", address, code=1)
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert 'the extra "dask"' in lab.cli("run", "--scheduler", address, code=2)
    assert not lab.built()
