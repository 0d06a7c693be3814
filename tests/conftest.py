import os
import shutil

import pytest
from hypothesis import settings

from tests import public_data, rlang
from tests.lab import Lab

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# The workers of pytest-xdist already fill the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("NO_MKDOCS_2_WARNING", "1")


def need(found, reason):
    """Skip where something is absent, except in CI, where every test must run."""
    if not found:
        (pytest.fail if os.environ.get("REAUDIT_NO_SKIPS") else pytest.skip)(reason)
    return found


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.setenv("REAUDIT_CACHE", str(tmp_path / "pins"))
    return Lab(tmp_path / "lab")


@pytest.fixture(scope="session")
def data():
    """The folder of public data."""
    need(public_data.FOLDER.is_dir(), "the public data is absent; set REAUDIT_DATA to its folder")
    return public_data.FOLDER


@pytest.fixture(scope="session")
def ibd(data):
    return public_data.gut("ibd")


@pytest.fixture(scope="session")
def r():
    need(rlang.RSCRIPT.is_file(), "R is absent; `make .tools/r` installs it")
    return rlang.run


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = need(shutil.which("chromium"), "chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
