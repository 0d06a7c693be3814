"""The unit of a measurement, and the type of a column's name, change no p-value."""

import numpy as np
import pytest

from reaudit.methods.community.batches import batch_effects
from reaudit.methods.prediction.pathways import pathway_selection
from reaudit.methods.prediction.timing import marker_timing
from reaudit.methods.prediction.validation import classifier
from reaudit.methods.simulators.predictors import simulate_predictors

DATA = simulate_predictors(subjects=48, features=9, informative=3, effect=0.5, studies=2)
METADATA = DATA.metadata.assign(dose=np.arange(48) // 2 % 2)
DESIGN = {"case": {"diagnosis": "case"}, "control": {"diagnosis": "control"}, "study": "study"}


def p_values(table):
    found = classifier(table, METADATA, **DESIGN, select=4)
    sets = {"a": table.columns[:3], "b": table.columns[3:7]}
    return [
        found.p,
        found.ci_low,
        found.validate(table, METADATA).auc,
        batch_effects(table, METADATA, **DESIGN).phenotype.p,
        *pathway_selection(table, METADATA, **DESIGN, sets=sets).sets["p"],
        *marker_timing(
            table, METADATA, **DESIGN, untreated={"dose": 0}, treated={"dose": 1}
        ).reactive["p"],
    ]


@pytest.mark.parametrize("unit", [1e-12, 1e9])
def test_units_and_names(unit):
    other = DATA.table.set_axis(range(9), axis=1) * unit
    assert p_values(other) == pytest.approx(p_values(DATA.table))
