import numpy as np
import pandas as pd
import pytest
from scipy import stats

from reaudit.errors import AnalysisError, InputError
from reaudit.methods import ecotypes
from reaudit.methods.pangenome.enrichment import category_counts, category_enrichment
from reaudit.methods.simulators.pangenomes import simulate_pangenomes
from reaudit.readers.genomes.annotations import read_annotation
from reaudit.readers.tables import read_table


def cog(data):
    return data.companions["annotation"].parts["all"]["category"]


@pytest.fixture(scope="module")
def listeria(data):
    genes = read_table(data / "listeria/pan_boo.csv", "", samples="columns", drop=["cat"])[0]
    return genes, read_annotation(data / "listeria/gene_func_annot.csv", "")


@pytest.fixture(scope="module")
def planted():
    return simulate_pangenomes(adapted=0.05, category="V", seed=3)


def test_the_authors_counts_per_genome(data, listeria):
    theirs = pd.read_csv(data / "listeria/env_rich_cog_boo.csv", index_col="Isolate ID").loc[
        :, "A":
    ]
    assert (
        category_counts(*listeria, unannotated="S").loc[theirs.index].to_dict() == theirs.to_dict()
    )


def test_listeria_has_no_ecotypes_and_no_category_beyond_chance(listeria):
    assert ecotypes(listeria[0], method="kmeans", k=range(1, 5)).k == 1
    found = category_enrichment(listeria[0], annotation=listeria[1], k=2)
    assert found.n_significant == 0 < (found.naive["q"] < 0.05).sum()


def test_gene_content_ecotypes_are_found_only_where_genes_go_together():
    data = simulate_pangenomes(turnover=10, genomes=80, genes=600, adapted=0.3)
    found = ecotypes(data.table, method="kmeans", k=range(1, 4), starts=3)
    assert data.metadata["habitat"].groupby(found.labels).nunique().tolist() == [1, 1]
    apart = data.table.apply(np.random.default_rng(0).permutation)
    assert ecotypes(apart, method="kmeans", k=range(1, 4), starts=3).k == 1


def test_the_statistics_against_scipy(planted):
    found = category_enrichment(
        planted.table, planted.metadata, annotation=cog(planted), groups="clade"
    )
    counts, clade = category_counts(planted.table, cog(planted)), planted.metadata["clade"]
    pooled, shares = counts.groupby(clade).sum(), counts.div(counts.sum(axis=1), axis=0)
    for name in "KVQ":
        table = np.column_stack([pooled[name], pooled.sum(axis=1) - pooled[name]])
        anova = stats.f_oneway(*(part for _, part in shares[name].groupby(clade)))
        assert found.naive.loc[name, "p"] == pytest.approx(
            stats.chi2_contingency(table, correction=False).pvalue
        )
        assert found.naive.loc[name, "p_per_genome"] == pytest.approx(anova.pvalue)
        assert found.categories.loc[name, "explained"] == pytest.approx(
            anova.statistic / (anova.statistic + 58)
        )


def test_the_planted_category_leads_in_any_order_of_the_input(planted):
    tree = planted.companions["tree"].parts["species_1"]
    tables = planted.table, planted.metadata, cog(planted), tree
    found, again = (
        category_enrichment(genes, about, annotation=letters, groups="habitat", phylogeny=distances)
        for genes, about, letters, distances in (
            tables,
            [t.iloc[::-1] for t in (tables[0].iloc[:, ::-1], *tables[1:])],
        )
    )
    row = found.categories.loc["V"]
    assert (row["q"] < 0.05, row["highest"], row["ci_low"] > 0) == (True, "high", True)
    assert found.categories["explained"].idxmax() == "V"
    pd.testing.assert_frame_equal(found.categories, again.categories)


def test_holding_out_removes_groups_that_one_category_made():
    data = simulate_pangenomes(turnover=10, adapted=0.3, category="V", annotated=1)
    p = [
        category_enrichment(data.table, annotation=cog(data), k=2, held_out=h).categories.loc[
            "V", "p"
        ]
        for h in (False, True)
    ]
    assert p[0] < 0.002 < 0.05 < p[1]


@pytest.mark.parametrize(("linked", "low", "high"), [(1, 1, 1), (8, 5, 12)])
def test_linkage_is_measured(linked, low, high):
    data = simulate_pangenomes(linked=linked, genes=4000)
    assert (
        low
        <= category_enrichment(data.table, annotation=cog(data), k=2).species["linkage"].item()
        <= high
    )


def test_species_share_one_correction():
    data = simulate_pangenomes(species=2, genomes=30, genes=600, adapted=0.1, category="V")
    found = category_enrichment(
        list(data.parts.values()),
        data.metadata,
        annotation=cog(data),
        groups="habitat",
        by="species",
    )
    assert found.permutations >= 2 * found.n_tests / 0.05
    assert found.categories["q"].tolist() == pytest.approx(
        stats.false_discovery_control(found.categories["p"])
    )
    assert (found.categories["q"][:, "V"] < 0.05).all()


def test_what_cannot_be_tested_says_why(planted):
    with pytest.raises(AnalysisError, match="no groups"):
        category_enrichment(planted.table, annotation=cog(planted), k=1)
    with pytest.raises(InputError, match=r'no gene is annotated.*"x_gene'):
        category_enrichment(planted.table, annotation=cog(planted).add_prefix("x_"), k=2)
    with pytest.raises(InputError, match="implausibly few genes"):
        category_enrichment(planted.table * (np.arange(1500) < 40), annotation=cog(planted), k=2)
