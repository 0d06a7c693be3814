import pytest

from tests.benchmarks.calibration_genomes import SCENARIOS, rates


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda s: f"{s[0]}: {s[1]}")
def test_a_short_calibration(scenario):
    kind, _, planted, _, function, options = scenario
    _, sound = rates(function, 6 if planted or kind == "category_enrichment" else 20, **options)
    assert sound >= 0.5 if planted else sound <= 0.2
