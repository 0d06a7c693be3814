import shutil
import socket
import subprocess
import sys
import time
import urllib.request

import pytest
from playwright.sync_api import expect


@pytest.fixture
def started(lab):
    shutil.rmtree(lab.root)
    lab.root.mkdir()
    lab.cli("init", ".")
    return lab


def test_init_never_overwrites(started):
    assert "already has" in started.cli("init", ".", code=2)


def test_a_new_project_builds_strictly_and_keeps_text_as_text(started):
    started.edit(
        "findings/example.md", "title: A first", "title: <script>alert(1)</script> A first"
    )
    started.edit(
        "findings/example.md",
        "Of {{",
        '<img src="https://example.org/x.png" onerror="alert(2)"> Of {{',
    )
    started.finding("draft: true\ntitle: Unpublished", name="secret")
    started.mkdocs("build", "--strict")
    page = started.read("site/findings/example/index.html")
    assert "supported" in page
    assert not any(
        text in page for text in ("<script>alert", "onerror", "example.org", "Unpublished")
    )


def test_a_mistake_stops_the_build_with_its_line(started):
    started.edit("findings/example.md", "k: 3", "kk: 3")
    output = started.mkdocs("build", code=1)
    assert "findings/example.md:4:" in output
    assert "Traceback" not in output


def test_serve_draws_charts_and_reloads_prose_without_recomputing(started, browser):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    log = started.root / "serve.log"
    command = [sys.executable, "-m", "mkdocs", "serve", "-a", address]
    with log.open("w") as file, subprocess.Popen(command, cwd=started.root, stderr=file) as server:
        try:
            for _ in range(600):
                if "Serving on" in log.read_text():
                    break
                time.sleep(0.2)
            urllib.request.urlopen(f"http://{address}/").close()
            page = browser.new_page()
            page.goto(f"http://{address}/findings/example/")
            expect(page.locator(".ra-chart svg")).to_have_count(3, timeout=30_000)
            computations = log.read_text().count("computed")
            started.edit("findings/example.md", "Of {{", "Fresh words. Of {{")
            expect(page.locator("article")).to_contain_text("Fresh words.", timeout=30_000)
            assert log.read_text().count("computed") == computations == 3
        finally:
            server.terminate()
