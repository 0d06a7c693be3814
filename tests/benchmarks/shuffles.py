"""How often each method finds anything in `ibd` once diagnoses are shuffled between subjects."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reaudit.methods import differential_abundance
from reaudit.methods.abundance.estimators import METHODS, P
from reaudit.methods.stats.inference import q_values
from tests.public_data import CROHNS, gut


def shuffled_discoveries(data, shuffles, **options):
    """The number of features with q under 0.05, in each shuffle within study."""
    real = differential_abundance(
        data.table, data.metadata, **CROHNS, **data.design, **options
    ).comparison
    people = pd.DataFrame({"study": real.study, "case": real.case}).groupby(real.subject).first()
    rng, found = np.random.default_rng(2027), []
    for seed in range(shuffles):
        case = people.groupby("study")["case"].transform(rng.permutation).to_numpy()[real.subject]
        fake = replace(real, case=case, settings=replace(real.settings, seed=seed))
        found.append((q_values(fake.estimates(fake.slots())[0].columns[P]) < 0.05).sum())
    return np.array(found)


def measure():
    data = gut("ibd")
    options = [{"method": method} for method in METHODS]
    options += [
        {"method": "inverse_variance", "pooling": "fixed"},
        {"covariates": ["age", "gender"]},
    ]
    return [
        {
            "Test": ", ".join(f"{key}: {value}" for key, value in option.items()).replace("'", ""),
            "Shuffles with any discovery": f"{(shuffled_discoveries(data, 500, **option) > 0).mean():.1%}",
        }
        for option in options
    ]
