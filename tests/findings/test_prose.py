import pytest

from tests.lab import ACROSS


@pytest.mark.parametrize(
    "literal",
    [
        "`{{ nope }}` and ``[[a`b]] {{ nope }}``",
        "```yaml\ntext: {{ nope }}\n\n[[nope]]\n```",
        "    {{ nope }}",
        r"$x^{{2}}$ and $$\frac{{a}}{b}$$ and \(y_{{i}}\)",
        r"## Heading {#id} and {% raw %} and \{{ nope }}",
    ],
)
def test_code_and_maths_are_left_alone(lab, literal):
    lab.finding(
        f"analyses:\n  {ACROSS}",
        f"Before.\n\n{literal}\n\nIt cost $5 for {{{{ across.n_tests }}}}, not $6.",
    )
    lab.cli("run")
    assert f"{literal}\n\nIt cost $5 for 30, not $6." in lab.read("build/f/report.md")


def test_indented_text_in_a_list_or_admonition_is_filled(lab):
    lab.finding(f"analyses:\n  {ACROSS}", "!!! note\n\n    There are {{ across.n_tests }}.")
    lab.cli("run")
    assert "There are 30." in lab.read("build/f/report.md")


def test_a_rounded_p_value_never_prints_as_zero(lab):
    lab.finding(f"analyses:\n  {ACROSS}", "p = {{ round(min(across.features.p), 2) }}.")
    lab.cli("run")
    smallest = min(row["p"] for row in lab.values("across")["features"].values())
    assert smallest < 1e-10 and f"p = {smallest:.1e}." in lab.read("build/f/report.md")
