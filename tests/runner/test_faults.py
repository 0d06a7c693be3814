"""Kills, full disks, damage and rivals. Each test harms only processes and folders that it made."""

import contextlib
import errno
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from functools import partial

import pytest
from filelock import FileLock
from joblib import parallel_config

from reaudit.disk import file_hash
from reaudit.findings.datasets import Pin
from reaudit.kinds.base import Inputs
from reaudit.loading import files
from reaudit.loading.pins import pinned_path
from reaudit.methods.repeats import WorkersDied, repeat
from reaudit.runner import compute
from tests.lab import ACROSS
from tests.workers import Fatal, die_once

CLAIM = 'c: {text: "{{ across.n_significant }} differ.", holds_if: across.n_significant > 0}'
FINDING = f"analyses:\n  {ACROSS}\nclaims:\n  {CLAIM}"
REAUDIT = [sys.executable, "-c", "from reaudit.cli import app; app()"]

# Forks a run for each thing that a run does to the disk, and kills it just before that thing.
KILLER = """
import itertools, os, shutil, signal, sys
from pathlib import Path
from reaudit.runner.run import run

start, copies = map(Path, sys.argv[1:])
run(shutil.copytree(start, copies / "whole"))
for step in itertools.count():
    root = shutil.copytree(start, copies / str(step))
    if not (child := os.fork()):
        count = itertools.count()
        def fatal(function):
            def call(*args, **kwargs):
                if next(count) == step:
                    os.kill(os.getpid(), signal.SIGKILL)
                return function(*args, **kwargs)
            return call
        os.fsync, os.replace, os.unlink, os.rmdir = map(fatal, (os.fsync, os.replace, os.unlink, os.rmdir))
        run(root)
        os._exit(0)
    if not os.WIFSIGNALED(os.waitpid(child, 0)[1]):
        break
"""


@pytest.fixture
def ran(lab):
    lab.write("findings/datasets.yml", lab.cohort_files())
    lab.finding(FINDING)
    lab.cli("run")
    return lab


def change(lab):
    lab.edit("findings/f.md", "across: {", "across: {where: {study: [study_1, study_2]}, ")


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_run_killed_at_any_step_is_finished_or_undone_by_the_next(ran, tmp_path):
    before, finding = ran.built(), ran.read("findings/f.md")
    change(ran)
    subprocess.run([sys.executable, "-c", KILLER, ran.root, tmp_path / "killed"], check=True)
    ran.cli("run")
    after, copies = ran.built(), sorted((tmp_path / "killed").glob("[0-9]*"))
    assert len(copies) > 15
    for ran.root in copies:
        for name, content in ran.built().items():
            assert name.endswith(".partial") or content in (before[name], after[name])
        ran.cli("status")
        undone = shutil.copytree(ran.root, ran.root.with_name(f"undone{ran.root.name}"))
        ran.cli("run")
        assert ran.built() == after
        assert not list(ran.root.rglob("*.partial"))
        ran.root = undone
        ran.write("findings/f.md", finding)
        ran.cli("run")
        assert ran.built() == before


@pytest.mark.parametrize("room", [0, 1, 3, 6])
def test_a_full_disk_leaves_build_as_it_was(ran, monkeypatch, room):
    before, writes = ran.built(), iter(range(room))

    def fsync(descriptor):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    change(ran)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        assert "No space left on device. Nothing is lost" in ran.cli("run", code=1)
    assert ran.built() == before
    assert ("computed" in ran.cli("run")) == (room == 0)
    assert ran.built() != before


def test_a_write_that_the_system_cuts_short(ran):
    before = ran.built()
    ran.edit("findings/f.md", "differ.", "do differ.")
    capped = (
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)); " + REAUDIT[2]
    )
    done = subprocess.run(
        [sys.executable, "-B", "-c", capped, "run"], cwd=ran.root, capture_output=True, text=True
    )
    assert (done.returncode, ran.built()) == (1, before)
    assert done.stderr.splitlines()[-1].startswith("cannot write")


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: b"[]",
        lambda content: b"\0\xff" * len(content),
        lambda content: content[:-20] + content[-20:].swapcase(),
        lambda content: content.replace(b"1", b"2"),
    ],
)
def test_a_corrupt_cache_is_recomputed(ran, monkeypatch, damage):
    before = ran.built()
    monkeypatch.setattr(files.time, "time", partial(float, time.time() + 9))
    ran.cli("run")
    for path in (ran.root / ".reaudit").rglob("*.json*"):
        path.write_bytes(damage(path.read_bytes()))
    assert "computed" in ran.cli("run")
    assert ran.built() == before


def test_data_is_hashed_once_but_an_edit_that_keeps_its_size_and_time_shows(ran, monkeypatch):
    monkeypatch.setattr(files.time, "time", partial(float, time.time() + 9))
    ran.cli("run")
    with monkeypatch.context() as patch:
        patch.setattr(files, "file_hash", None)
        assert ran.cli("status").startswith("supported")
    status = (path := ran.root / "data/demo.tsv").stat()
    ran.edit("data/demo.tsv", "\t0.0", "\t0.1")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert ran.cli("status").startswith("unverified")


def test_data_that_changes_during_a_run_is_not_stored_under_its_old_hash(ran, monkeypatch):
    before, load = ran.built(), compute.Loader.load
    monkeypatch.setattr(
        compute.Loader,
        "load",
        lambda *args: ran.edit("data/demo.tsv", "\t0.0", "\t9.0") or load(*args),
    )
    assert ran.cli("run", "--force", code=2).startswith("data/demo.tsv: this changed during")
    assert ran.built() == before


def test_a_merge_conflict_in_build_is_mended_as_the_message_says(ran):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.run(
            ["git", *identity, *arguments], cwd=ran.root, capture_output=True
        ).returncode

    def commit():
        ran.cli("run")
        assert git("add", "-A") == git("commit", "-m", "Run") == 0

    git("init", "-b", "ours")
    commit()
    git("checkout", "-b", "theirs")
    ran.edit("data/demo.tsv", "\t0.0", "\t0.1")
    ran.edit("findings/f.md", CLAIM, f"{CLAIM}\n  d: {{text: Theirs.}}")
    commit()
    git("checkout", "ours")
    change(ran)
    commit()
    assert git("merge", "theirs") == 1
    conflicted = ran.built()
    message = ran.cli("run", code=2)
    assert "a merge conflict" in message and ran.built() == conflicted
    assert git(*message.split("`")[1].split()[1:]) == 0
    assert list(ran.claims()) == ["c", "d"]
    merged = ran.built()
    shutil.rmtree(ran.root / "build")
    ran.cli("run", "--force")
    assert ran.built() == merged


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("results", ["claims"]),
        ("results", ["format"]),
        ("results", ["analyses", "across", "lineage"]),
        ("provenance", ["files"]),
    ],
)
def test_a_generated_file_with_a_part_missing(ran, name, path):
    node = stored = json.loads(ran.read(f"build/f/{name}.json"))
    for step in path[:-1]:
        node = node[step]
    del node[path[-1]]
    ran.write(f"build/f/{name}.json", json.dumps(stored))
    assert "git checkout HEAD -- build/f" in ran.cli("run", code=2)


def test_a_pinned_copy_with_the_wrong_hash_is_never_read(ran):
    pin = Pin(url="https://example.org/demo.tsv", sha256=file_hash(ran.root / "data/demo.tsv"))
    ran.edit("findings/datasets.yml", "data/demo.tsv", pin.model_dump_json())
    ran.cli("fetch", "--from", ran.root / "data")
    ran.cli("run")
    before = ran.built()
    pinned_path(pin).write_text(ran.read("data/demo.tsv").replace("\t0.0", "\t0.1"))
    assert "`reaudit fetch` replaces it" in ran.cli("run", "--force", code=2)
    ran.cli("fetch", "--from", ran.root / "data")
    ran.cli("run", "--force")
    assert ran.built() == before


def test_repeats_outlive_a_worker(tmp_path):
    with parallel_config(n_jobs=2):
        assert repeat(partial(die_once, tmp_path / "died"), range(9), "") == list(range(9))
    assert (tmp_path / "died").exists()


def test_an_analysis_that_always_kills_its_worker_fails_alone(monkeypatch, tmp_path):
    monkeypatch.setattr(compute.repeats, "_MOST_DEATHS", 1)
    inputs = Inputs(tmp_path, {}, {})
    tasks = [compute._Task(name, "", Fatal(dies=name == "a"), inputs, ()) for name in "ab"]
    outcomes = dict(compute._run_all(tasks, 2, None))
    assert "worker process died" in outcomes["a"].failure
    assert outcomes["b"].record.values == {"n": 1}
    with parallel_config(n_jobs=2), pytest.raises(WorkersDied):
        repeat(Fatal(dies=True).run, [inputs], "")


def test_a_second_run_waits_and_says_so(ran):
    ran.edit("findings/f.md", "differ.", "do differ.")
    before = ran.built()
    with FileLock(ran.root / ".reaudit/lock"):
        second = subprocess.Popen(
            [*REAUDIT, "run"], cwd=ran.root, stderr=subprocess.PIPE, text=True
        )
        assert "waiting for another run" in second.stderr.readline()
        assert ran.built() == before
    second.communicate()
    assert second.returncode == 0 and "do differ" in ran.read("build/f/report.md")


def test_run_beside_mkdocs_serve(ran):
    ran.write(
        "mkdocs.yml", "site_name: Lab\ntheme: {name: material, font: false}\nplugins: [reaudit]"
    )
    ran.write("docs/index.md", "# Home")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    def shows(words):
        assert server.poll() is None
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with contextlib.suppress(OSError), direct.open(f"http://{address}/findings/f/") as page:
            return words in page.read().decode()

    with subprocess.Popen(
        [sys.executable, "-m", "mkdocs", "serve", "-a", address],
        cwd=ran.root,
        # A background job ignores Ctrl-C, and passes that on to its children.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as server:
        try:
            until(lambda: shows("differ."))
            change(ran)
            for old, new in (
                ("differ.", "differ once."),
                ("once.", "twice."),
                ("twice.", "at last."),
            ):
                ran.edit("findings/f.md", old, new)
                ran.cli("run", "--force")
            until(lambda: shows("differ at last."))
        finally:
            server.send_signal(signal.SIGINT)
    together = ran.built()
    shutil.rmtree(ran.root / "build")
    ran.cli("run", "--force")
    assert ran.built() == together
