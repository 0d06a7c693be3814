"""Run every kind on a study with marked ids and values, and search all that would be published."""

import re
import sys

import pytest
from typer.testing import CliRunner

from reaudit.cli import app
from reaudit.kinds import kind, kind_names
from tests.privacy.marked import (
    CASES,
    CONTROLS,
    LONE,
    MARKS,
    analysis_of,
    write_finding,
    write_study,
)

_LIBRARIES = ("javascripts", "stylesheets", "images")


def marks_in(folder):
    found = {}
    for path in folder.rglob("*"):
        name = path.relative_to(folder)
        is_ours = not set(name.parts) & set(_LIBRARIES) and "vega" not in path.name
        if (
            path.is_file()
            and is_ours
            and path.suffix not in (".pdf", ".png", ".gz", ".xlsx", ".docx")
        ):
            text = f"{name}\n{path.read_text('utf-8')}"
            # In a drawing, only the words are read, since its coordinates hold any digits.
            text = re.sub(r"<[^>]*>", " ", text) if path.suffix == ".svg" else text
            if hit := MARKS.search(text):
                found[str(name)] = text[max(hit.start() - 60, 0) : hit.end() + 20]
    return found


def run_what_is_valid(lab):
    """Run, taking out each finding that is refused. Returns the refusals by finding."""
    refused = {}
    while True:
        done = CliRunner().invoke(app, ["run", "-C", str(lab.root)], catch_exceptions=False)
        if done.exit_code != 2:
            return refused
        name = re.search(r"findings/(\w+)\.md", done.output)
        assert name and name[1] != "base", done.output
        refused[name[1]] = done.output[name.start() :]
        (lab.root / name[0]).unlink()


@pytest.mark.parametrize(("seed", "case"), [(1, CASES), (2, LONE)], ids=["many cases", "one case"])
def test_no_mark_is_published(lab, seed, case):
    write_study(lab, seed)
    test = {"kind": "differential_abundance", "data": "people", "case": case, "control": CONTROLS}
    groups = {"kind": "ecotypes", "data": "people", "k": 2, "method": "kmeans"}
    write_finding(lab, "base", groups=groups, across=test, inside=test | {"within": "groups"})
    for name in kind_names():
        write_finding(lab, name, it=analysis_of(name, case, sys.executable))
    refused = run_what_is_valid(lab)
    ran = [name for name in kind_names() if name not in refused]
    problems = {name: lab.results(name)["analyses"]["it"]["problem"] for name in ran}
    if case == CASES:
        # A new kind that needs more than a dataset and two arms needs an entry in `analysis_of`.
        assert not refused | {name: why for name, why in problems.items() if why}
    else:
        assert lab.results("compare_groups")["analyses"]["it"]["withheld"] == [[]]

    lab.write("mkdocs.yml", "site_name: s\ntheme: material\nplugins: [reaudit]")
    lab.write("docs/index.md", "Home.")
    lab.mkdocs("build")
    lab.cli("export", "out/site")
    for name in ran:
        if not problems[name] and (case == CASES or name == "compare_groups"):
            lab.cli("export", f"out/{name}", "--paper", name)
    assert not {f: found for f in ("build", "site", "out") if (found := marks_in(lab.root / f))}
    assert "Read 120 samples × 12 features from 120 files" in lab.read(
        "site/registers/datasets/index.html"
    )


@pytest.mark.parametrize("points", [False, True], ids=["no points", "points"])
def test_an_outcome_with_rare_levels(lab, points):
    write_study(lab, 3)
    if points:
        lab.edit("findings/datasets.yml", "people: {", "people: {publish_samples: points, ")
    names = [name for name in kind_names() if {"data", "outcome"} <= kind(name).model_fields.keys()]
    for name in names:
        params = analysis_of(name, None, sys.executable) | {"outcome": "diet"}
        write_finding(lab, name, it={k: v for k, v in params.items() if k != "control"})
    refused = run_what_is_valid(lab)
    stored = [lab.results(name)["analyses"]["it"] for name in names if name not in refused]
    assert any(analysis.get("points") for analysis in stored) == points
    assert any(analysis.get("withheld") for analysis in stored)
    lab.cli("export", "out")
    found = marks_in(lab.root / "build") | marks_in(lab.root / "out")
    assert not {name: text for name, text in found.items() if not points or "zq" in text}
