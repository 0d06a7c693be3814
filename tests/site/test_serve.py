import socket
import subprocess
import sys
import time

import pytest
from filelock import FileLock
from playwright.sync_api import expect

WAIT = {"timeout": 60_000}


@pytest.fixture
def serve(fresh):
    """Starts `mkdocs serve`, and gives its address."""
    servers = []

    def start():
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        with (fresh.root / "serve.log").open("w") as log:
            command = [sys.executable, "-m", "mkdocs", "serve", "-a", address]
            servers.append(subprocess.Popen(command, cwd=fresh.root, stderr=log))
        while "Serving on" not in fresh.read("serve.log"):
            assert servers[-1].poll() is None, fresh.read("serve.log")
            time.sleep(0.1)
        return f"http://{address}/"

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
