import os
import re
import socket
import subprocess
import sys
import time

import psutil
import pytest
from filelock import FileLock
from playwright.sync_api import expect

from tests.versioned import commit

WAIT = {"timeout": 60_000}


@pytest.fixture
def serve(fresh):
    """Starts `mkdocs serve`, and gives its address, which has a sub-path."""
    servers = []

    def start():
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        with (fresh.root / "serve.log").open("w") as log:
            command = [sys.executable, "-m", "mkdocs", "serve", "-a", address]
            environment = os.environ | {"SITE_URL": f"http://{address}/wiki/"}
            servers.append(subprocess.Popen(command, cwd=fresh.root, stderr=log, env=environment))
        while "Serving on" not in fresh.read("serve.log"):
            assert servers[-1].poll() is None, fresh.read("serve.log")
            time.sleep(0.1)
        return f"http://{address}/wiki/"

    start.servers = servers
    yield start
    for server in servers:
        server.terminate()
        server.wait()


def test_serve_outlives_long_analyses_and_mistakes(fresh, serve, page):
    fresh.finding("draft: true\ntitle: An idea", name="idea")
    fresh.edit("findings/example.md", "k: 3", "kk: 3")
    article, notice = page.locator("article"), page.locator(".ra-notice")
    (fresh.root / ".reaudit").mkdir()
    # While this lock is held, a run goes on and on.
    with FileLock(fresh.root / ".reaudit/lock"):
        url = serve()
        page.goto(url)
        expect(notice).to_contain_text('findings/example.md:4: no key "kk"')
        fresh.edit("findings/example.md", "kk: 3", "k: 3")
        expect(notice).to_contain_text("Computing", **WAIT)
        expect(article).to_contain_text("An idea")
        page.goto(f"{url}findings/example/")
        fresh.edit("findings/example.md", "Of {{", "Fresh words. Of {{")
        expect(article).to_contain_text("Fresh words.", **WAIT)
        expect(page.locator("#claim-disease")).to_contain_text("unverified")
    expect(page.locator(".ra-chart svg")).to_have_count(3, **WAIT)
    expect(notice).to_have_count(0)
    assert '"status": "supported"' in fresh.read("build/example/results.json")

    # Only a run finds this mistake, since it takes the data.
    fresh.edit("findings/example.md", "{diagnosis: case}", "{diagnosys: case}")
    expect(notice).to_contain_text('did you mean "diagnosis"', **WAIT)
    fresh.edit("findings/example.md", "{diagnosys: case}", "{diagnosis: case}")
    expect(notice).to_have_count(0, **WAIT)
    expect(page.locator(".ra-chart svg")).to_have_count(3, **WAIT)
    assert fresh.read("serve.log").count(": computed") == 3


SCRIPT = """
import os, pathlib, time
from reaudit.methods.repeats import repeat

def count(data, steps=0):
    pathlib.Path(__file__).with_name("pid").write_text(str(os.getpid()))
    repeat(time.sleep, [0.1] * steps, "steps")
    return {"n": len(data.table)}
"""
COUNTING = """
analyses:
  count: {kind: python, call: 'ours:count', inputs: {data: mice}, params: {steps: 0}}
claims:
  c: {text: '{{ count.n }} mice', holds_if: count.n > 5}
"""


@pytest.fixture
def counting(fresh):
    """A project whose one analysis reads a file, and is as slow as it is told to be."""
    (fresh.root / "findings/example.md").unlink()
    fresh.write(".gitignore", "serve.log\npid\n")
    fresh.write("ours.py", SCRIPT)
    fresh.write("findings/datasets.yml", "mice: {table: data/mice.tsv}")
    fresh.write("data/mice.tsv", "id\tA\tB\n" + "".join(f"m{i}\t{i}\t1\n" for i in range(8)))
    fresh.finding(COUNTING)
    return fresh


def until(condition):
    deadline = time.monotonic() + WAIT["timeout"] / 1000
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_only_a_committed_claim_stops_the_preview_and_its_command_ends_that(counting, serve, page):
    commit(counting)
    article, notice = page.locator("article"), page.locator(".ra-notice")
    page.goto(f"{serve()}findings/f/")
    counting.finding(f"{COUNTING}  new: {{text: An idea., source: s}}")
    until(lambda: "new" in counting.results()["claims"])
    counting.edit("findings/f.md", "new: {text: An", "newer: {text: A better")
    expect(article).to_contain_text("A better idea.", **WAIT)
    expect(notice).to_have_count(0)

    counting.edit("findings/f.md", "  c: {", "  d: {")
    expect(notice).to_contain_text("reaudit run --forget f/c", **WAIT)
    counting.cli("run", "--forget", "f/c")
    expect(notice).to_have_count(0, **WAIT)
    expect(page.locator("#claim-d")).to_be_visible()

    page.goto(page.url.replace("findings/f/", "registers/changes/"))
    expect(article).to_contain_text("ot yet committed")
    commit(counting, run=False)
    expect(article).not_to_contain_text("ot yet committed", **WAIT)


def test_a_missing_file_or_picture_is_named_until_it_is_back(counting, serve, page):
    data, away = counting.root / "data", counting.root / "away"
    data.rename(away)
    article, notice = page.locator("article"), page.locator(".ra-notice")
    url = serve()
    page.goto(url)
    expect(notice).to_contain_text('no file matches "data/mice.tsv"')
    away.rename(data)
    expect(notice).to_have_count(0, **WAIT)
    page.goto(f"{url}findings/f/")
    expect(article).to_contain_text("8 mice", **WAIT)

    (data / "mice.tsv").rename(data / "mouse.tsv")
    expect(notice).to_contain_text("This machine lacks data/mice.tsv", **WAIT)
    expect(article).to_contain_text("8 mice")
    (data / "mouse.tsv").rename(data / "mice.tsv")
    expect(notice).to_have_count(0, **WAIT)

    page.goto(url)
    counting.finding(COUNTING, "![A gel](gell.png)")
    expect(notice).to_contain_text("findings/f.md links to findings/gell.png", **WAIT)
    counting.write("findings/gell.png", "")
    expect(notice).to_have_count(0, **WAIT)


def test_a_run_shows_its_progress_and_ends_with_its_reason_or_its_server(counting, serve, page):
    def endless_run():
        (counting.root / "pid").unlink(missing_ok=True)
        counting.edit("findings/f.md", "steps: 0", "steps: 9000")
        expect(notice).to_contain_text(re.compile(r"0 of 1 done. Steps: \d+ of 9,000"), **WAIT)
        return int(counting.read("pid"))

    article, notice = page.locator("article"), page.locator(".ra-notice")
    counting.cli("run")
    page.goto(f"{serve()}findings/f/")
    pid = endless_run()
    counting.edit("findings/f.md", "}} mice", "}} animals")
    expect(article).to_contain_text("animals", **WAIT)
    assert not has_ended(pid), "words do not make a run obsolete"
    counting.edit("findings/f.md", "steps: 9000", "steps: 0")
    expect(notice).to_have_count(0, **WAIT)
    assert has_ended(pid)
    until(lambda: counting.results()["claims"]["c"]["text"] == "8 animals")

    pid = endless_run()
    page.goto("about:blank")
    serve.servers[0].kill()
    until(lambda: has_ended(pid))
