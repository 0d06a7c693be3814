import contextlib

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reaudit.errors import InputError
from reaudit.findings.expressions import Scope
from reaudit.findings.lookups import Missing
from reaudit.results.records import Lineage, Result
from reaudit.results.rounding import to_record

FEATURES = pd.DataFrame({"effect": [2.0, -1.0, None], "q": [0.01, 0.5, None]}, ["s__a", "b", "c"])
RESULT = Result({"n": 3, "gone": None, "features": FEATURES}, Lineage(filtered={"rare": ["d"]}), "")
SCOPE = Scope(
    {"f/a": to_record("test", "key", {}, RESULT)},
    {"a": "f/a"},
    {"g": 'a.features["s__a"]', "x": "x"},
)


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("a.n * 2 - 1", 5),
        ("g.effect > 0 and g.q < 0.05", True),
        ("0 < a.features.b.q < 0.1", False),
        ("count(a.features.q < 0.05)", 1),
        ("max(abs(a.features.effect))", 2),
        ("min(a.n, g.effect)", 2),
        ("len(a.features)", 3),
        ('"b" in a.features', True),
        ("a.n not in [1, 2]", True),
        ("percent(a.features.b.q)", "50%"),
    ],
)
def test_values(code, value):
    assert SCOPE.evaluate(code).value == value


@pytest.mark.parametrize(
    "code",
    [
        "not (a.features.c.q < 0.05)",
        "a.n > 0 or a.gone > 0",
        "a.n / 0 > 1",
        "a.features.d.q < 1",
        "9 ** 9 ** 9 > a.n",
    ],
)
def test_a_missing_value_never_passes_for_true_or_false(code):
    assert isinstance(SCOPE.evaluate(code).value, Missing)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("a.n > 0 or a.featurs", 'did you mean "features"'),
        ("g.efect", 'did you mean "effect"'),
        ("aa.n", 'did you mean "a"'),
        ("x", "defined by itself"),
        ("a.__class__", "no value"),
        ("__import__('os')", "no function"),
        ("[n for n in a]", "uses ListComp"),
        ("'x' * a.n", "cannot be computed"),
        ("a.n == '3'", "cannot be computed"),
        ("a.features > 0", "not one value"),
        ("a.n < 1e999", "finite numbers"),
        (r"'\ud800'", "only text"),
        ("-" * 3000 + "1", "nest|too complex"),
    ],
    ids=lambda text: text[:30],
)
def test_mistakes(code, message):
    with pytest.raises(InputError, match=message):
        SCOPE.evaluate(code)


def test_evidence_is_every_value_mentioned():
    paths = {
        reading.path for reading in SCOPE.evaluate("a.n > 0 or g.q > min(a.features.q)").evidence
    }
    assert paths == {("n",), ("features", "s__a", "q"), ("features", "*", "q")}


ATOMS = st.sampled_from(
    ["a", "g", "a.n", "a.gone", "a.features", "a.features.q", "0", "-2.5", "'b'", "[1]", "[]"]
)
FORMS = [
    "({} + {})",
    "({} ** {})",
    "({} < {})",
    "({} in {})",
    "({} and {})",
    "{}[{}]",
    "round({}, {})",
    "min({}, {})",
]


@given(
    st.recursive(ATOMS, lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner))
    | st.text()
)
def test_any_expression_gives_a_value_or_an_input_error(code):
    with contextlib.suppress(InputError):
        assert SCOPE.evaluate(code).value is not None
