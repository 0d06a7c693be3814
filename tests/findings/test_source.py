import pytest

from reaudit.errors import InputError
from reaudit.findings.source import parse_yaml


def test_scalars_follow_yaml_1_2_and_ids_stay_text():
    data = parse_yaml("a: [no, yes, 1e-5, 007, 2027-01-02, true, '3', 4, ~]", "f").data
    assert data == {"a": ["no", "yes", 1e-5, "007", "2027-01-02", True, "3", 4, None]}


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
    ],
    ids=lambda text: text[:20],
)
def test_faults(text, message):
    with pytest.raises(InputError, match=message):
        parse_yaml(text, "f")
