"""Genes against traits, and phylogenetic least squares."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from reaudit.errors import AnalysisError, InputError
from reaudit.methods.association.comparison import compare_groups
from reaudit.methods.association.correlation import partial_correlation
from reaudit.methods.pangenome import clades
from reaudit.methods.pangenome.gene_tests import gene_association
from reaudit.methods.pangenome.lineage import LineageModel
from reaudit.methods.simulators.pangenomes import simulate_pangenomes
from reaudit.methods.stats import mixed


@pytest.fixture(scope="module")
def world():
    """A gene on a plasmid that came and went often, and a trait that follows it and the tree."""
    data = simulate_pangenomes(genomes=120, genes=900, environment="phylogeny", seed=8)
    rng, drift = np.random.default_rng(8), data.companions["environment"].table
    carried = rng.random(120) < 0.35
    genes = data.table.assign(blaX=carried * 1, repA=carried * 1, lost=1 - carried)
    about = data.metadata.assign(
        level=drift["variable_1"] + 1.5 * carried + rng.normal(0, 0.3, 120),
        resistant=np.where(carried ^ (rng.random(120) < 0.08), "R", "S"),
        drift=drift["variable_2"] + rng.normal(0, 0.2, 120),
        other=drift["variable_3"] + rng.normal(0, 0.2, 120),
    )
    return genes, about, data.companions["tree"].tree


def test_genes_with_one_pattern_are_one_test_and_are_all_counted(world):
    genes, about, tree = world
    found = gene_association(genes, about, outcome="level", phylogeny=tree.distances)
    assert found.patterns["genes"].to_dict() == {"blaX": "blaX, lost, repA"}
    assert found.counts | {"n_tests": 0} == {
        "n_tests": 0, "n_significant": 3, "n_up": 2, "n_down": 1, "n_equivalent": 0
    }  # fmt: skip
    own, mirrored = found.features.loc["repA"], found.features.loc["lost"]
    assert own["ci_low"] < 1.5 < own["ci_high"] == -mirrored["ci_low"]
    assert own["q"] == pytest.approx(own["p"] * found.family.n_tests)
    assert found.family.n_tests < found.counts["n_tests"]
    again = gene_association(
        genes.iloc[::-1, ::-1], about, outcome="level", phylogeny=tree.distances
    )
    pd.testing.assert_frame_equal(found.features, again.features, rtol=1e-5)


def test_lineage_fools_only_the_naive_test(world):
    genes, about, _ = world
    found = gene_association(genes, about, outcome="drift")
    usual = (found.naive["q"] < 0.05).sum()
    assert usual > 50
    assert found.n_significant < usual / 20


def test_the_naive_tests_are_scipys(world):
    genes, about, _ = world
    arms = gene_association(genes, about, case={"resistant": "R"}, control={"resistant": "S"})
    numbers = gene_association(genes, about, outcome="level")
    for gene in arms.naive.index[::40]:
        has = genes[gene] > 0
        fisher = stats.fisher_exact(pd.crosstab(has, about["resistant"] == "R"))
        assert arms.naive.loc[gene, "p"] == pytest.approx(fisher.pvalue)
        t = stats.ttest_ind(about["level"][has], about["level"][~has])
        assert numbers.naive.loc[gene, "p"] == pytest.approx(t.pvalue)


def test_a_trait_that_is_a_clade_gets_no_test(world):
    genes, about, _ = world
    found = gene_association(genes, about, outcome="clade")
    assert "cannot be told" in found.why
    assert found.n_significant is None
    assert found.features["p"].isna().all()


def test_a_trait_that_nearly_is_one_calls_no_marker(world):
    genes, about, _ = world
    nearly = (about["clade"] == "inner") ^ (np.arange(120) % 17 == 0)
    found = gene_association(genes, about.assign(nearly=nearly * 1), outcome="nearly")
    assert (found.why, found.n_significant) == (None, 0)
    assert (found.naive["q"] < 0.05).sum() > 50


def test_repeated_isolates_add_nothing_and_other_designs_are_refused(world):
    genes, about, _ = world
    about = about.assign(patient=about.index)
    twice = [pd.concat([table, table.add_suffix("b", axis=0)]) for table in (genes, about)]
    once, again = (
        gene_association(*tables, outcome="level", subject="patient")
        for tables in ((genes, about), twice)
    )
    assert again.features.loc["blaX", "effect"] == pytest.approx(
        once.features.loc["blaX", "effect"], rel=0.02
    )
    assert np.log(again.features.loc["blaX", "p"]) == pytest.approx(
        np.log(once.features.loc["blaX", "p"]), rel=0.05
    )
    with pytest.raises(InputError, match="cannot model an outcome with more than two levels"):
        gene_association(genes, about.assign(host=np.resize(list("abc"), 120)), outcome="host")


def test_two_random_effects_agree_with_nlme(r, world):
    genes, _, tree = world
    ids = genes.index[:50]
    kernels = [
        mixed.brownian(clades.differences(genes.loc[ids].to_numpy() > 0)),
        mixed.brownian(tree.distances.loc[ids, ids].to_numpy()),
    ]
    rows = pd.DataFrame({"x": genes.loc[ids, "blaX"] * 1.0})
    rng = np.random.default_rng(5)
    roots = [vectors * np.sqrt(values.clip(0)) for values, vectors in map(np.linalg.eigh, kernels)]
    rows["y"] = rows["x"] + sum(root @ rng.normal(size=50) for root in roots) + rng.normal(size=50)
    theirs = r(
        "d$A <- as.matrix(a); d$B <- as.matrix(b); d$all <- factor(1)\n"
        "random <- list(all = nlme::pdBlocked(list(nlme::pdIdent(~ A - 1), nlme::pdIdent(~ B - 1))))\n"
        "data.frame(summary(nlme::lme(y ~ x, d, random, control = list(allow.n.lt.q = TRUE)))$tTable)",
        d=rows, a=pd.DataFrame(roots[0][:, 1:]), b=pd.DataFrame(roots[1][:, 1:]),
    ).loc["x"]  # fmt: skip
    x = rows["x"].to_numpy()
    model = LineageModel(rows["y"].to_numpy(), np.ones((50, 1)), kernels, fitted_with=x)
    ours = model.slopes(x[None], guarded=False)
    assert [ours.effect[0], ours.se[0], ours.p[0]] == pytest.approx(
        theirs[["Value", "Std.Error", "p.value"]].tolist(), rel=2e-3
    )


def test_pgls_agrees_with_ape_and_nlme(r, world):
    _, about, tree = world
    theirs = r(
        f'tree <- ape::read.tree(text = "{str(tree.to_skbio()).strip()}")\n'
        "tree$tip.label <- gsub(\"'\", '', tree$tip.label); d$id <- rownames(d)\n"
        "fit <- function(f) summary(nlme::gls(f, d, ape::corPagel(0.8, tree, form = ~id)))$tTable[2, ]\n"
        "data.frame(rbind(fit(level ~ I(resistant == 'R')), fit(drift ~ other + level)))",
        d=about,
    )
    arms = {"case": {"resistant": "R"}, "control": {"resistant": "S"}}
    shift = compare_groups(about, value="level", phylogeny=tree.distances, **arms)
    assert shift.effect == pytest.approx(theirs["Value"].iloc[0], rel=1e-3)
    assert np.log(shift.p) == pytest.approx(np.log(theirs["p.value"].iloc[0]), rel=1e-3)
    link = partial_correlation(about, x="other", y="drift", given="level", phylogeny=tree.distances)
    t = theirs["t.value"].iloc[1]
    assert link.r == pytest.approx(t / np.sqrt(t * t + 117), abs=1e-3)
    assert link.p == pytest.approx(theirs["p.value"].iloc[1], rel=5e-3)


def test_pgls_leaves_out_what_the_tree_lacks_and_refuses_a_clade(world):
    _, about, tree = world
    fewer = tree.sheared(about.index[3:]).distances
    found = partial_correlation(about, x="other", y="drift", phylogeny=fewer)
    assert (found.n, found.left_out) == (117, {"not in the phylogeny": 3})
    with pytest.raises(AnalysisError, match="cannot be told apart"):
        compare_groups(about, value="drift", outcome="clade", phylogeny=tree.distances)


def test_grafens_lengths_are_apes(r, world):
    tree = world[2]
    theirs = r(
        f'tree <- ape::compute.brlen(ape::read.tree(text = "{str(tree.to_skbio()).strip()}"))\n'
        "data.frame(unname(cophenetic(tree)))"
    )
    assert tree.with_grafen_lengths().distances.to_numpy() == pytest.approx(theirs.to_numpy())


def test_an_outline_keeps_every_genome_in_groups_of_the_least_size(world):
    tree = clades.outline(clades.dendrogram(world[2].distances.to_numpy()), 5)
    assert sorted(np.concatenate(tree.members)) == list(range(120))
    assert {len(members) for members in tree.members} <= set(range(5, 10))
    assert len(tree.lines) == 3 * (len(tree.members) - 1)
