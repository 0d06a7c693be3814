"""Rules that look at the metadata: findings that must fire, and near misses."""

import numpy as np
import pytest

from reaudit.methods import ecotypes, simulate_cohorts
from tests.lab import ARMS, rules

DATA = simulate_cohorts(subjects=25, features=30, effect=3, studies=2, samples_per_subject=2)
N = len(DATA.table)
CASE = (DATA.metadata["diagnosis"] == "case").to_numpy()
PERSON = np.arange(N) // 2
LUCK = np.random.default_rng(0).random(N // 2)[PERSON]
STUDY = DATA.metadata["study"].to_numpy()
BOTH = "subject: who, study: where_"


def following(share):
    return np.where((share > LUCK) == CASE, "ESP", "DNK")


def clustered(method):
    return lambda: ecotypes(DATA.table, method=method, k=3, starts=2).labels


CORPUS = [
    ("imbalanced", True, {"country": following(0.95)}, BOTH, ""),
    ("imbalanced", True, {"batch": following(1)}, BOTH, ""),
    ("imbalanced", True, {"age": 30 + 20 * CASE + 22 * LUCK}, BOTH, ""),
    ("imbalanced", True, {"kit": np.where(STUDY == "study_1", following(1), "ESP")}, BOTH, ""),
    ("imbalanced", False, {"country": following(0.7)}, BOTH, ""),
    ("imbalanced", False, {"country": following(0.95)}, BOTH, "covariates: country"),
    ("imbalanced", False, {"age": 30 + 5 * CASE + 30 * LUCK}, BOTH, ""),
    (
        "imbalanced",
        False,
        {"condition": following(1), "ibd": np.where(CASE, "CD", "healthy")},
        BOTH,
        "",
    ),
    (
        "imbalanced",
        False,
        {"severity": np.where(CASE, LUCK, np.nan), "barcode": PERSON.astype(str) + "x"},
        BOTH,
        "",
    ),
    ("repeated-subjects", True, {"cage": PERSON // 4}, f"{BOTH}, block: cage", ""),
    ("repeated-subjects", False, {"cage": PERSON}, f"{BOTH}, block: cage", ""),
    ("undeclared-design", True, {"patient_id": PERSON}, "study: where_", ""),
    ("undeclared-design", True, {"Host Subject ID": PERSON}, "study: where_", ""),
    ("undeclared-design", True, {"cohort": STUDY}, "subject: who", ""),
    ("undeclared-design", True, {"type": clustered("lda")}, BOTH, "within: type"),
    ("undeclared-design", True, {"type": clustered("kmeans")}, BOTH, "within: type"),
    ("undeclared-design", False, {"patient_id": np.arange(N)}, "study: where_", ""),
    ("undeclared-design", False, {"patient_id": PERSON, "cohort": STUDY}, BOTH, ""),
    ("undeclared-design", False, {"cohort": "only", "body_site": STUDY}, "subject: who", ""),
    ("undeclared-design", False, {"batch": STUDY}, "subject: who", "covariates: batch"),
    ("undeclared-design", False, {"sex": np.where(LUCK < 0.5, "f", "m")}, BOTH, "within: sex"),
]


@pytest.mark.parametrize(("rule", "fires", "columns", "design", "options"), CORPUS)
def test_corpus(lab, rule, fires, columns, design, options):
    metadata = DATA.metadata[["diagnosis"]].assign(who=DATA.subjects, where_=STUDY)
    metadata = metadata.assign(**{name: v() if callable(v) else v for name, v in columns.items()})
    lab.write("t.csv", DATA.table.to_csv())
    lab.write("m.csv", metadata.to_csv())
    lab.write("findings/datasets.yml", f"demo: {{table: t.csv, metadata: m.csv, {design}}}")
    lab.finding(
        f"analyses:\n  a: {{kind: differential_abundance, data: demo, {ARMS}, min_subjects: 4, {options}}}\n"
        "claims:\n  c: {text: t, holds_if: a.n_significant >= 0}"
    )
    claim = lab.claims()["c"]
    assert claim["verdict"] != "unverified"
    assert (rule in rules(claim)) == fires
