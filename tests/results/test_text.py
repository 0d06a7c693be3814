import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reaudit.results.records import Lineage, Record, Result
from reaudit.results.rounding import agree, plain, to_record
from reaudit.results.text import show, to_json, to_tsv

PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(PLAIN)
def test_stored_values_survive_json_and_rounding_again(value):
    stored = plain(value)
    assert json.loads(to_json(stored)) == stored == plain(stored)
    assert agree(stored, stored)


@pytest.mark.parametrize(
    ("value", "p", "text"),
    [
        (3.00548, False, "3.01"),
        (8489, False, "8,489"),
        (2.34e-7, True, "2.3e-7"),
        (0.04996, True, "0.04996"),
        (0.0, True, "< 1e-300"),
    ],
)
def test_numbers_for_readers(value, p, text):
    assert show(value, p=p) == text


def test_a_table_keeps_its_rows_and_defuses_formulas():
    frame = pd.DataFrame(
        {"x": [-1.5, float("nan")]}, pd.Index(["=SUM(A1)", "a\tb"], name="feature")
    )
    record = to_record("test", "key", {}, Result({"t": frame}, Lineage(), ""))
    record = Record.from_plain(json.loads(to_json(record.to_plain())))
    assert to_tsv(record, "t") == 'feature\tx\n\'=SUM(A1)\t-1.5\n"a\tb"\t\n'
