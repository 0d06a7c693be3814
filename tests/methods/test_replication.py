from dataclasses import replace

import pytest

from reaudit import methods
from reaudit.methods.diagnostics.overlap import find_overlap

ARMS = {"case": {"diagnosis": "case"}, "control": {"diagnosis": "control"}}
DATA = methods.simulate_cohorts(subjects=80, features=60, effect=3, affected=0.2, ecotypes=2)
FIRST, SECOND = DATA.where({"study": ["study_1", "study_2"]}), DATA.where({"study": "study_3"})


@pytest.mark.parametrize("grouped", [False, True])
def test_planted_effects_replicate_under_other_names_and_shuffled_ones_do_not(grouped):
    groups = methods.ecotypes(FIRST.table, k=2, starts=3) if grouped else None
    test = methods.differential_abundance(
        FIRST.table, FIRST.metadata, **ARMS, **FIRST.design, within=groups
    )
    renamed = SECOND.table.iloc[:, 5:].rename(
        columns=lambda name: name.replace("species_", "s__Species ")
    )
    found = methods.replication(test, renamed, SECOND.metadata, **ARMS)
    assert found.effects.n_matched == 55
    assert found.effects.sign_agreement > 0.85
    assert found.effects.chance == pytest.approx(0.5, abs=0.05)
    assert found.effects.p < 0.05
    assert not grouped or found.groups.ari > 0.7
    shuffled = SECOND.metadata.sample(frac=1, random_state=0).set_axis(SECOND.metadata.index)
    null = methods.replication(test, renamed, shuffled, **ARMS).effects
    assert null.p > 0.05
    assert null.features["replicated"].sum() <= 1


def test_overlap_is_found_by_profile_when_every_id_is_new():
    assert find_overlap(SECOND, FIRST).n_shared == 0
    mixed = DATA.only(FIRST.table.index[:7].union(SECOND.table.index))
    ids = [f"x{i}" for i in range(len(mixed.table))]
    disguised = replace(
        mixed,
        table=mixed.table.set_axis(ids) * 100,
        metadata=mixed.metadata.set_axis(ids),
        subject=(),
    )
    overlap = find_overlap(disguised, FIRST)
    assert list(overlap.shared[overlap.shared].index) == ids[:7]
    assert not overlap.by_id.any()
