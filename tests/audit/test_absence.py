"""Every spelling of "not significant, therefore absent", and honest criteria that look like one."""

import pandas as pd
import pytest

from reaudit.audit.rules import Stated
from reaudit.audit.rules.absence import absence_of_evidence
from reaudit.findings.expressions import Scope
from reaudit.findings.schema import Claim
from reaudit.results.records import Lineage, Result
from reaudit.results.rounding import to_record

COLUMNS = ["effect", "ci_low", "ci_high", "p", "q", "call", "q_equivalence"]
NULL, SMALL = (
    [-0.1, -0.9, 0.7, 0.6, 0.8, "undecided", 0.4],
    [0.01, -0.1, 0.1, 0.9, 0.9, "equivalent", 0.001],
)
HIT = [2.0, 1.0, 3.0, 0.002, 0.02, "up", 1.0]


def record(rows, n):
    features = pd.DataFrame.from_dict(rows, orient="index", columns=COLUMNS)
    values = {"features": features, "n_significant": n, "n_up": n, "n_tests": 100}
    return to_record("test", "key", {}, Result(values, Lineage(), ""))


SCOPE = Scope(
    {"f/none": record({"x": NULL, "y": SMALL}, 0), "f/some": record({"x": NULL, "z": HIT}, 12)},
    {"none": "f/none", "some": "f/some"},
    {"x": "none.features.x", "y": "none.features.y", "z": "some.features.z", "flat": "x.q > 0.05"},
)


def flagged(code):
    criterion = SCOPE.evaluate(code)
    assert criterion.value is True
    return bool(
        absence_of_evidence(
            Stated(Claim(text="t", holds_if=code), SCOPE, criterion, criterion.evidence, [])
        )
    )


@pytest.mark.parametrize(
    "code",
    [
        *("x.p > 0.05", "x.q >= 0.05", "0.05 < x.p", "not x.p < 0.05", "not (x.q <= 0.1)", "flat"),
        *("1 - x.p < 0.95", "-log10(x.p) < 1.3", "x.p * 20 > 1", "min(x.p, y.p) > 0.05"),
        *("(x.p < 0.05) == False", "0.05 < x.p < 0.99", "z.q > 0.01", "x.p > 0.05 or y.p > 0.05"),
        *("none.n_significant == 0", "none.n_significant < 1", "not none.n_significant"),
        *("none.n_up <= 0", "some.n_significant < 20", "none.n_significant in [0]"),
        *(
            "none.n_tests - none.n_significant == none.n_tests",
            "none.n_significant / none.n_tests < 0.01",
        ),
        "some.n_significant > 0 and some.n_significant / some.n_tests < 0.3",
        *('x.call == "undecided"', 'x.call != "up"', 'x.call not in ["up", "down"]'),
        *("x.ci_low < 0 < x.ci_high", "x.ci_low * x.ci_high < 0", "not x.ci_low > 0"),
        *("all(none.features.q > 0.05)", "not any(none.features.q < 0.05)"),
        *("count(none.features.q < 0.05) == 0", "min(none.features.q) > 0.05"),
        *("z.q < 0.05 and x.q > 0.05", "some.n_significant > 0 and none.n_significant == 0"),
        "not (x.effect > 0 and x.q < 0.05) and not (x.effect < 0 and x.q < 0.05)",
    ],
)
def test_fires(code):
    assert flagged(code)


@pytest.mark.parametrize(
    "code",
    [
        *(
            "z.p < 0.05",
            "not z.p > 0.05",
            "0.05 > z.q",
            "0.01 < z.q < 0.05",
            "-log10(z.p) > 2",
            "x.p > 0",
        ),
        *(
            "z.q < 0.05 or x.q > 0.05",
            'z.call == "up"',
            'z.call != "down"',
            "z.ci_low > 0",
            "z.ci_low < 2",
        ),
        *("some.n_significant == 12", "some.n_significant > 0", "10 <= some.n_significant <= 20"),
        *(
            "none.n_significant < some.n_significant",
            "none.n_tests == 100",
            "none.n_significant >= 0",
        ),
        *(
            'y.call == "equivalent"',
            "y.q_equivalence < 0.05",
            "y.ci_low > -0.2 and y.ci_high < 0.2",
        ),
        *("max(abs(x.ci_low), abs(x.ci_high)) < 1", "x.ci_high < 1", "y.ci_high - y.ci_low < 0.5"),
        *("any(some.features.q < 0.05)", "count(some.features.q < 0.05) == 1"),
        *("all(none.features.ci_low > -1) and all(none.features.ci_high < 1)", "x.effect < 0"),
    ],
)
def test_does_not_fire(code):
    assert not flagged(code)
