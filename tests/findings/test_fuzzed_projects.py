"""Edit a working project at random: it gives a build, or an input error with a file and line."""

import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reaudit.errors import InputError
from reaudit.runner.session import open_session
from tests.lab import ARMS, Lab

FINDING = f"""
title: Targets
uses: {{again: f/across}}
contrasts:
  arms: {{{ARMS}}}
analyses:
  across: {{kind: differential_abundance, data: cut, contrast: arms}}
claims:
  one:
    let: {{g: 'across.features["species_01"]'}}
    text: "{{{{ g.effect }}}} of {{{{ again.n_significant }}}}."
    holds_if: g.q < 0.05 and count(across.features.q < 0.1) > 0
    accept: {{small-group: Known.}}
  two:
    for_each: [species_01, species_02]
    text: "{{{{ feature }}}}"
    holds_if: across.features[feature].effect > 0
    depends_on: [one]
  old: {{text: Old., retracted: {{date: 2027-01-15, reason: Wrong.}}}}
tensions:
  clash: {{text: t, between: [one, two]}}
directions:
  next: {{text: t, settles: [clash], answered_by: one}}
"""
PROSE = (
    "See [[one]], `{{ code }}` and $x$.\n\n{{ chart(across) }}\n{{ table(across.features, top=3) }}"
)
WORDS = st.sampled_from(
    [
        *[
            "",
            "[]",
            "{}",
            "null",
            "true",
            "0",
            "-1",
            "1.5",
            "1e99",
            "''",
            "[[]]",
            "[1]",
            "{a: 1}",
            "é",
        ],
        *[
            "one",
            "two",
            "across",
            "features",
            "f/one",
            "/",
            "*",
            "..",
            "{{",
            "}}",
            "[[",
            "`",
            "\n",
            "~x",
        ],
    ]
)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("fuzzed"))
    cut = "cut: {from: demo, where: {study: {not: study_3}}, min_prevalence: 0.1}\n"
    lab.write("findings/datasets.yml", lab.cohort_files(features=10) + cut)
    lab.finding(FINDING, PROSE)
    lab.cli("run")
    return lab


@settings(max_examples=int(os.environ.get("REAUDIT_FUZZ", 300)))
@given(st.sampled_from(["findings/f.md", "findings/datasets.yml"]), st.randoms(), WORDS)
def test_any_edit(project, name, random, word):
    text = project.read(name)
    parts = [m for shape in (r"[\w./]+|\S", r"(?<=: ).+", r"\w+") for m in re.finditer(shape, text)]
    part = random.choice(parts)
    (project.root / name).write_text(text[: part.start()] + word + text[part.end() :], "utf-8")
    try:
        session = open_session(project.root)
        assert dict(session.build(session.audited()).files())
    except InputError as error:
        assert re.match(r"findings/\S+:\d+: ", str(error))
    finally:
        (project.root / name).write_text(text, "utf-8")
