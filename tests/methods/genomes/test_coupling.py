import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from reaudit.methods.association.traits import coupling
from reaudit.methods.simulators.communities import simulate_communities
from reaudit.methods.stats.ranks import ranked
from reaudit.readers.long import read_long

EIGHTHS = st.lists(st.integers(-40, 40).map(lambda n: n / 8), min_size=1, max_size=15)


def test_groundwater(data):
    folder = data / "groundwater"
    counts = read_long(
        folder / "community_taxon_counts.tsv",
        "",
        sample=["sdt_sample_name"],
        feature="genus",
        value="read_count",
        duplicates="sum",
    )[0]
    traits = read_long(
        folder / "taxon_functional_features.tsv",
        "",
        sample=["genus"],
        feature="feature_name",
        value="feature_value",
        where={"mapping_mode": "strict_single_clade"},
    )[0]
    carriers = pd.read_csv(data / "fitness/experimental_action_plan.tsv", sep="\t")["genus"]
    found, name = coupling(counts, carriers=carriers, traits=traits), "cog_defense_fraction"
    three = [*found.naive.loc[name, ["rho", "rho_without_carriers"]], found.traits.loc[name, "rho"]]
    assert (len(found.carriers), np.round(three, 2).tolist()) == (15, [0.35, 0.17, -0.03])


@pytest.mark.parametrize("study", [None, "study"])
def test_coupling_leaves_out_carriers_and_taxa_with_no_value(study):
    data = simulate_communities(coupling=0.8, traits=1)
    carriers, traits = (
        data.companions["carriers"].table.index,
        data.companions["traits"].table.copy(),
    )
    traits.iloc[-50:] = np.nan
    rest, about = (
        data.table.iloc[:, len(carriers) : -50],
        data.metadata.assign(study=np.arange(100) % 2),
    )
    score = rest @ traits["trait_1"][rest.columns] / rest.sum(axis=1)
    found = coupling(
        data.table.iloc[::-1, ::-1],
        about,
        carriers=carriers.str.upper(),
        traits=traits,
        study=study,
    ).traits.iloc[0]
    assert found["rho"] == pytest.approx(
        stats.spearmanr(data.table[carriers].sum(axis=1), score).statistic,
        abs=0.01 if study else 1e-12,
    )
    assert found["p"] == max(found["p_samples"], found["p_taxa"]) < 0.05


@given(EIGHTHS, st.sampled_from([1e-200, 0.1, 1e30]))
def test_packed_ranks_are_scipys(values, unit):
    assert ranked(np.array([values]) * unit)[0].tolist() == stats.rankdata(values).tolist()


def parts(data):
    carriers, traits = (data.companions[part].table for part in ("carriers", "traits"))
    return {"carriers": carriers.index, "traits": traits}


def test_an_interval_excludes_zero_just_when_its_test_rejects():
    data = simulate_communities(traits=30, seed=4)
    found = coupling(data.table, **parts(data)).traits
    assert (found["p_samples"] < 0.05).mean() > 0.3
    assert ((found["ci_low"] > 0) | (found["ci_high"] < 0)).equals(found["p"] <= 0.05)
    planted = simulate_communities(traits=1, coupling=0.8, seed=4)
    assert coupling(planted.table, **parts(planted)).traits["ci_low"].item() > 0


def test_blocks_of_unequal_sizes_trade_places():
    data = simulate_communities(traits=1, coupling=0.9, seed=2)
    well = np.repeat(np.arange(13), np.arange(1, 14))
    table = data.table.iloc[well].set_axis(data.table.index[: len(well)])
    wells = pd.DataFrame({"well": well}, table.index)
    found = coupling(table, wells, block="well", **parts(data))
    assert 0.001 <= found.traits["p_samples"].item() < 0.05
