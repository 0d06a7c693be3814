import pytest

from reaudit.kinds import kind, kind_names
from reaudit.report.reference import parameters


@pytest.mark.parametrize("name", kind_names())
def test_it_describes_every_parameter_and_its_results(lab, name):
    assert all(meaning for _, _, meaning in parameters(kind(name)))
    assert kind(name).results
    assert name in lab.cli("kinds")
    assert "Results" in lab.cli("kinds", name)
