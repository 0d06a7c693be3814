import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reaudit.errors import InputError
from reaudit.findings.source import parse_yaml


def test_scalars_follow_yaml_1_2_and_ids_stay_text():
    data = parse_yaml("a: [no, yes, 1e-5, 007, 2027-01-02, true, '3', 4, ~]", "f").data
    assert data == {"a": ["no", "yes", 1e-5, "007", "2027-01-02", True, "3", 4, None]}


def test_no_break_spaces_count_as_spaces_only_in_the_layout():
    assert parse_yaml("a:\n\xa0\xa0b:\xa05\xa0mg", "f").data == {"a": {"b": "5\xa0mg"}}


def test_anchors_and_merges():
    assert parse_yaml("a: &x {k: 1, j: 2}\nb: {<<: *x, j: 3}", "f").data["b"] == {"k": 1, "j": 3}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", 'f:3: "a" is already on line 1'),
        ("a: 1\ntext: {{ a.n }} differ", "f:2: quote text"),
        ("a: 1\ntext: *R. gnavus* rises", "f:2: .*quote text"),
        ("a:\n\tb: 1", "f:2: invalid YAML"),
        ("[" * 100_000, "f:1: .*nesting"),
        (
            "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40)),
            "aliases expanded",
        ),
        ("a: &a " + "x" * 100_000 + "\nb: [" + "*a, " * 500 + "]", "f:2: with aliases expanded"),
        ("a: &a " + "[" * 30 + "]" * 30 + "\nb: " + "[" * 30 + "*a" + "]" * 30, "f:2: nesting"),
    ],
    ids=lambda text: text[:20],
)
def test_faults(text, message):
    with pytest.raises(InputError, match=message):
        parse_yaml(text, "f")


PIECES = st.sampled_from(
    [
        *"[]{},'\"#|>?!%\t",
        "\n",
        "\n  ",
        ": ",
        "- ",
        "a",
        "&a ",
        "*a",
        "<<",
        "---",
        "1.0e999",
        "\\ud800",
    ]
)


@settings(max_examples=500)
@given(st.lists(PIECES, max_size=20).map("".join) | st.text())
def test_any_text_gives_plain_data_or_an_input_error(text):
    with contextlib.suppress(InputError):
        json.dumps(parse_yaml(text, "f").data, allow_nan=False, ensure_ascii=False).encode()
