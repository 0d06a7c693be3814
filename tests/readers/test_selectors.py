import pandas as pd
import pytest

from reaudit.data.selectors import select
from reaudit.errors import InputError

METADATA = pd.DataFrame(
    {"dx": ["CD", "UC", None, "CD"], "age": ["30", "41.0", "9", None], "ok": ["TRUE", "FALSE"] * 2},
    list("abcd"),
)


@pytest.mark.parametrize(
    ("selector", "chosen"),
    [
        ({"dx": "CD"}, "ad"),
        ({"dx": ["CD", "UC"]}, "abd"),
        ({"dx": {"not": "CD"}}, "b"),
        ({"dx": {"missing": True}}, "c"),
        ({"age": 41}, "b"),
        ({"age": {"min": 10, "max": 30}}, "a"),
        ({"ok": True}, "ac"),
        ({"dx": "CD", "age": {"missing": False}}, "a"),
    ],
)
def test_forms(selector, chosen):
    assert "".join(METADATA.index[select(METADATA, selector)]) == chosen


def test_a_filter_keeps_blanks_under_not():
    assert "".join(METADATA.index[select(METADATA, {"dx": {"not": "CD"}}, keep_blank=True)]) == "bc"


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        ({"Dx": "CD"}, 'did you mean "dx"'),
        ({"dx": "cd"}, 'did you mean "CD"'),
        ({"dx": {"not": "Crohn"}}, '"CD", "UC"'),
        ({"dx": "UC", "age": 30}, "matches no sample: dx holds"),
        ({"age": {"mn": 1}}, 'did you mean "min"'),
        ({"dx": {"min": 1}}, "must hold numbers"),
    ],
)
def test_mistakes(selector, message):
    with pytest.raises(InputError, match=message):
        select(METADATA, selector)


def test_a_level_in_two_cases_is_ambiguous():
    with pytest.raises(InputError, match="list every spelling"):
        select(pd.DataFrame({"dx": ["CD", "cd"]}), {"dx": "CD"})
