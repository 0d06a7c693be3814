"""What a status says beside itself: the author's word, power, inherited flags, and their wording."""

import ast
import json
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from reaudit.audit import rules as rules_package
from reaudit.audit.cells import Catalogue
from reaudit.audit.conflicts import conflicts
from reaudit.audit.flags import once_each, project_flags
from reaudit.audit.power import detectable, why_powerless
from reaudit.audit.trial import Trial
from reaudit.findings.expressions import Scope
from reaudit.results.facts.design import Arms
from reaudit.results.facts.selection import Reads
from reaudit.results.facts.testing import Family
from tests.audit.criteria import COLUMNS, DOWN, NOISE, UP, screen, stored, table
from tests.lab import ACROSS, ARMS

FOUND = "holds_if: across.n_significant > 0"
LARGEST = "holds_if: 'max(across.features.effect) > 0'"


def claims_of(lab, **claims):
    lines = "".join(f"\n  {name}: {{text: t, {claim}}}" for name, claim in claims.items())
    planned = f"{{kind: differential_abundance, data: demo, {ARMS}, chosen_from: external"
    species = [f"species_{i:02}" for i in range(1, 31)]
    lab.finding(
        f"analyses:\n  {ACROSS}\n  planned: {planned}, features: {species}}}\nclaims:{lines}"
    )


def test_a_status_says_where_it_rests_on_the_authors_word(lab):
    claims_of(
        lab,
        earned=FOUND,
        needless=f"{FOUND}, accept: {{small-group: None is small.}}",
        accepted=f"{LARGEST}, accept: {{untested: Known.}}",
        built=f"{FOUND}, depends_on: accepted",
        described=f"{LARGEST}, mode: descriptive",
        sized="holds_if: across.n_cases > 5",
        method="holds_if: across.naive.n_significant > 0, about: method",
        fixed="holds_if: planned.n_significant > 0",
    )
    claims = lab.claims()
    assert {claim["status"] for claim in claims.values()} == {"supported"}
    assert {name: c["authors_word"] for name, c in claims.items() if c["authors_word"]} == {
        "accepted": ["caution accepted"],
        "built": ["caution accepted"],
        "described": ["descriptive"],
        "method": ["about the method"],
        "fixed": ["fixed in advance"],
    }
    assert {name for name, claim in claims.items() if claim["descriptive"]} == {
        "described",
        "sized",
    }
    assert re.search(r"f/accepted \(.*caution accepted", lab.cli("status"))
    lab.cli("export", "source")
    exported = json.loads(lab.read("source/docs/claims.json"))
    assert "fixed in advance" in json.dumps(exported["claims"])


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (f"{LARGEST}, mode: descriptive", f"{FOUND}, depends_on: a", "cannot support"),
        (FOUND, f"{LARGEST}, mode: descriptive, supersedes: a", "cannot supersede"),
        (FOUND, "holds_if: across.n_cases > 5, supersedes: a", "cannot supersede"),
    ],
)
def test_a_description_neither_supports_nor_supersedes_an_inference(lab, first, second, message):
    claims_of(lab, a=first, b=second)
    assert re.search(rf"f\.md:\d+: .*{message}", lab.cli("run", code=2))


def trial(record, code):
    scope = Scope({"f/a": record}, {"a": "f/a"})
    return Trial(code, scope, scope.evaluate(code).evidence, Catalogue(scope.records))


@pytest.mark.parametrize(("floor", "powerless"), [(0.1, True), (0.008, True), (1e-5, False)])
@pytest.mark.parametrize("code", ["a.n_significant > 0", 'a.features.g1.call == "up"'])
def test_a_test_that_could_not_reach_its_level(floor, powerless, code):
    family = Family(about=[("features",), ("n_significant",)], n_tests=50, smallest_p=floor)
    record = screen({f"g{i}": NOISE for i in range(50)}, facts=[family])
    assert bool(why_powerless(trial(record, code))) == powerless


def test_the_stated_effect_is_found_four_times_in_five():
    record = stored({"effect": 0.1, "ci_low": 0.1 - 0.98, "ci_high": 0.1 + 0.98, "p": 0.84})
    size = float(re.search(r"about ([\d.]+\d)", detectable(trial(record, "a.p < 0.05")))[1])
    estimates = np.random.default_rng(5).normal(size, 0.5, 20_000)
    assert np.mean(2 * stats.norm.sf(abs(estimates) / 0.5) < 0.05) == pytest.approx(0.8, abs=0.02)


def test_flags_pass_down_a_chain_of_readers_and_are_stated_once():
    small = [Arms(about=[("features", g)], place=f"in group {g}", smallest=4) for g in "ABC"]
    records = {
        "f/a": stored({}, facts=small),
        "f/b": stored({}, facts=[Reads(about=[()], source="f/a", paths=[["features"]])]),
        "f/c": stored({}, facts=[Reads(about=[()], source="f/b", paths=[["n"]])]),
        "f/d": stored({}, facts=[Reads(about=[()], source="f/a", paths=[["n_cases"]])]),
    }
    flags = project_flags(records, ())
    [flag] = once_each(flags["f/c"])
    assert (
        "4 mice, in group A" in flag.message and "likewise in group B, in group C" in flag.message
    )
    assert not flags["f/d"]


@pytest.mark.parametrize(
    ("kind", "prevalence", "opens"),
    [
        ("differential_abundance", 0.6, True),
        ("differential_abundance", 0.03, False),
        ("classifier", 0.6, False),
    ],
)
def test_which_opposite_results_are_a_tension(kind, prevalence, opens):
    arms, columns = {"case": {"diet": "fat"}, "control": {"diet": "lean"}}, [*COLUMNS, "prevalence"]
    records = {
        "f/a": stored({"features": table({"x": [*UP, 0.6]}, columns)}, params=arms),
        "f/b": stored({"features": table({"x": [*DOWN, prevalence]}, columns)}, kind, arms),
    }
    assert bool(list(conflicts(records))) == opens


def test_every_message_is_one_sentence_with_no_key_in_it():
    messages = [
        "".join(
            part.value for part in ast.walk(node.args[0]) if type(getattr(part, "value", 0)) is str
        )
        for path in Path(rules_package.__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Fault"
    ]
    assert len(messages) > 30
    assert [m for m in messages if re.search(r"`|\. [A-Z]", m)] == []
