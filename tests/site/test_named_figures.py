import pytest

from reaudit.kinds import kind
from reaudit.kinds.base import charts
from reaudit.kinds.base.figures import Choice, Figure
from reaudit.results.records import Record
from reaudit.site.charts import chart_spec
from tests.lab import ACROSS


def _count(record, value="n_up"):
    rows = [{"label": value, "series": "count", "value": record.values[value]}]
    return charts.bars(rows, "A count", "Features", {"count": charts.SOUND}, note="One of two")


@pytest.fixture
def counted(lab, monkeypatch):
    figure = Figure(_count, "A count.", {"value": Choice(lambda _: ["n_up", "n_down"], "or ask")})
    monkeypatch.setattr(kind("differential_abundance"), "figures", {"count": figure})
    return lambda code: lab.finding(f"analyses:\n  {ACROSS}", f"Text.\n\n{{{{ {code} }}}}\n")


def test_a_finding_picks_a_figure_its_choices_and_its_title(lab, counted):
    counted('chart(across, "count", value="n_down", title="Depleted species")')
    lab.cli("run")
    document = lab.results()
    (part,) = (part for part in document["prose"] if isinstance(part, dict))
    record = Record.from_plain(document["analyses"]["across"])
    spec = chart_spec(record, part, {})
    assert spec["title"] == {"text": "Depleted species", "subtitle": "Simulated data. One of two"}
    assert [row["label"] for row in spec["data"]["values"]] == ["n_down"]
    assert "count" in lab.cli("kinds", "differential_abundance")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ('chart(across, "cuont")', 'no figure "cuont" in the kind differential_abundance; did you'),
        ('chart(across, "count", value="n_dwn")', 'did you mean "n_down"? (or ask)'),
        ('chart(across, "count", titel="A")', 'no setting "titel" in this figure; did you mean'),
        ('chart(across, value="n_up")', "write chart(ANALYSIS)"),
        ("chart(across, count)", "write chart(ANALYSIS)"),
        ('chart(across.features, "count")', "write chart(ANALYSIS)"),
    ],
)
def test_a_mistake_is_named_with_its_line(lab, counted, code, message):
    counted(code)
    output = " ".join(lab.cli("run", code=2).split())
    assert "findings/f.md:7" in output
    assert message in output
