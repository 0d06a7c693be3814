"""Small findings on which a genome rule must fire, and near misses on which it must not.

They are the claims of one project, which is run once.
"""

import numpy as np
import pandas as pd
import pytest

from tests.lab import Lab, rules

WORLDS = {
    "free": "seed: 1",
    "inherited": "environment: phylogeny, seed: 1",
    "spatial": "environment: geography, local: 0.3, seed: 1",
    "several": "environment: phylogeny, species: 2, genomes: 30, genes: 400",
    "few": "environment: phylogeny, genomes: 9, genes: 400, seed: 3",
    "many": "environment: phylogeny, species: 30, genomes: 9, genes: 400",
}
DATASETS = "".join(
    f"{world}{'_' * bool(part)}{part}: {{simulate: {{model: pangenomes, {options}{', part: ' * bool(part)}{part}}}}}\n"
    for world, options in WORLDS.items()
    for part in ("", "tree", "environment", "coordinates")
) + """
plain: {table: strains.csv}
strains:
  table: strains.csv
  components: {score: [metal, genes], rank: score, blend: [metal, growth]}
  predicted: [metal]
  pipeline: one
rerun: {table: others.csv, pipeline: one}
other: {table: others.csv, pipeline: two}
unknown: {table: others.csv}
half: {from: plain, where: {arm: a}}
mixed: {from: [strains, other]}
alike: {from: [strains, rerun]}
water: {simulate: {model: communities}}
traits: {simulate: {model: communities, part: traits}, predicted: trait_2}
unscored: {from: traits, exclude: {taxon_001: not sequenced}}
"""  # fmt: skip


def mantel(world, more=""):
    return f"partial_mantel, x: {world}_environment, y: {world}, permutations: 999{more}"


def correlation(data, x, y, given=""):
    return f"partial_correlation, data: {data}, x: {x}, y: {y}, given: [{given}]"


def compared(data, value, case="{arm: a}", control="{arm: b}"):
    return f"compare_groups, data: {data}, value: {value}, case: {case}, control: {control}"


def described(*datasets):
    return [f"summary, data: {data}, value: growth" for data in datasets]


def coupling(traits):
    return f"coupling, data: water, carriers: [taxon_001], traits: {traits}"


P, RATIO = "A.p < 2", "A.median / B.median < 99"
SPLIT = "{growth: {min: 0}}", "{growth: {max: 0}}"
SWEEP = "threshold_sweep, data: strains, cuts: {growth: mean}"
TIED = "threshold_sweep, data: plain, cuts: {level: median}, value: noise"
HALVES = "partial_mantel, x: {data: plain, features: [growth, %s]}, y: {data: plain, features: [metal, genes]}"
CORPUS = [
    ("autocorrelated", True, mantel("free"), P),
    ("autocorrelated", True, mantel("several", ", by: species"), "A.n_significant >= 0"),
    ("autocorrelated", True, mantel("several", ", by: species"), "A.tests.species_2.q < 2"),
    ("autocorrelated", True, mantel("few", ", given: few_tree"), P),
    ("autocorrelated", True, mantel("few", ", check: few_tree"), "A.ci_low > -1"),
    ("autocorrelated", True, mantel("many", ", given: many_tree, by: species"), "A.n_significant >= 0"),
    ("autocorrelated", True, mantel("many", ", given: many_tree, by: species"), "any(A.tests.q < 2)"),
    ("autocorrelated", False, mantel("inherited", ", given: inherited_tree"), P),
    ("autocorrelated", False, mantel("spatial", ", check: spatial_coordinates"), P),
    ("autocorrelated", False, mantel("several", ", given: several_tree, by: species"), "A.n_significant >= 0"),
    ("tied-cut", True, TIED, "A.classes.high.n > 0"),
    ("tied-cut", True, TIED, "A.changes.median.n_changed < 99"),
    ("tied-cut", False, TIED + ", ties: high", "A.classes.high.n > 0"),
    ("tied-cut", False, TIED, "A.association.level.p < 2"),
    ("tied-cut", False, SWEEP, "A.classes.high.n > 0"),
    ("autocorrelated", False, mantel("free", ", given: [free_tree, free_coordinates]"), P),
    ("autocorrelated", False, mantel("spatial", ", given: spatial_tree"), P),
    ("autocorrelated", False, mantel("inherited", ", given: inherited_tree"), "A.r < 2"),
    ("autocorrelated", False, "partial_mantel, x: inherited_tree, y: inherited, given: inherited_environment", P),
    ("autocorrelated", False, "partial_mantel, x: spatial_coordinates, y: spatial", P),
    ("shared-components", True, correlation("strains", "growth", "score", "metal"), P),
    ("shared-components", True, correlation("strains", "growth", "rank", "genes"), P),
    ("shared-components", True, correlation("strains", "blend", "score"), P),
    ("shared-components", True, correlation("plain", "growth", "score", "metal"), P),
    ("shared-components", True, HALVES % "metal", P),
    ("shared-components", True, coupling("traits"), "A.naive.traits.trait_1.rho < 2"),
    ("shared-components", False, correlation("strains", "growth", "score", "noise"), P),
    ("shared-components", False, correlation("plain", "growth", "metal", "genes"), P),
    ("shared-components", False, correlation("strains", "growth", "score", "metal"), "A.n > 0"),
    ("shared-components", False, HALVES % "noise", P),
    ("shared-components", False, coupling("traits"), "A.traits.trait_1.rho < 2"),
    ("shared-components", False, coupling("unscored"), "A.naive.traits.trait_1.rho < 2"),
    ("label-defined", True, SWEEP, "A.gap > 0"),
    ("label-defined", True, SWEEP, "A.classes.low.mean < 0"),
    ("label-defined", True, SWEEP + ", value: blend", P),
    ("label-defined", True, compared("strains", "growth", *SPLIT), P),
    ("label-defined", True, compared("strains", "blend", *SPLIT), P),
    ("label-defined", False, SWEEP, "A.excess < 9"),
    ("label-defined", False, SWEEP, "A.classes.low.n > 0"),
    ("label-defined", False, SWEEP + ", value: noise", "A.gap < 9"),
    ("label-defined", False, compared("strains", "noise", *SPLIT), P),
    ("label-defined", False, compared("strains", "growth", "{arm: a, growth: {min: -1}}", "{arm: b, growth: {min: -1}}"), P),
    ("predicted-phenotype", True, correlation("strains", "growth", "metal"), P),
    ("predicted-phenotype", True, compared("strains", "score"), P),
    ("predicted-phenotype", True, "summary, data: strains", "A.columns.metal.median > 0"),
    ("predicted-phenotype", True, coupling("traits"), "A.traits.trait_2.p < 2"),
    ("predicted-phenotype", False, correlation("plain", "growth", "metal"), P),
    ("predicted-phenotype", False, correlation("strains", "growth", "noise", "metal"), P),
    ("predicted-phenotype", False, "summary, data: strains", "A.columns.growth.median < 9"),
    ("predicted-phenotype", False, coupling("traits"), "A.traits.trait_1.p < 2"),
    ("incomparable", True, described("strains", "other"), RATIO),
    ("incomparable", True, described("plain", "unknown"), "abs(A.mean - B.mean) < 9"),
    ("incomparable", True, described("strains", "other"), "one > B.median - 9, let: {one: A.median}"),
    ("incomparable", True, [mantel("free"), mantel("free", ", method: spearman")], "A.r < B.r + 2"),
    ("incomparable", True, compared("mixed", "growth", "{pipeline: one}", "{pipeline: two}"), P),
    ("incomparable", False, described("strains", "rerun"), RATIO),
    ("incomparable", False, described("plain", "half"), RATIO),
    ("incomparable", False, described("strains", "other"), "A.median < 9 and B.median < 9"),
    ("incomparable", False, described("strains", "other"), "(A.median > 0) == (B.median > 0) or A.n == B.n"),
    ("incomparable", False, [mantel("free"), mantel("spatial")], "A.r < B.r + 2"),
    ("incomparable", False, compared("mixed", "growth"), P),
]  # fmt: skip


def strains(prefix, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"metal": rng.poisson(30, 60), "genes": rng.poisson(3000, 60) + 20 * np.arange(60)}
    )
    table[["growth", "noise"]] = rng.normal(size=(60, 2))
    table = table.assign(
        score=(table.metal / table.genes).round(6), blend=table.metal + table.growth
    )
    table = table.assign(
        rank=table.score.rank(), level=np.arange(60) % 3, arm=np.resize(["a", "b"], 60)
    )
    return table.add_prefix(prefix, axis=0).to_csv(index_label="id")


@pytest.fixture(scope="module")
def claims(tmp_path_factory):
    lab, names, lines = Lab(tmp_path_factory.mktemp("lab")), {}, []
    lab.write("strains.csv", strains("s", 0))
    lab.write("others.csv", strains("o", 1))
    lab.write("findings/datasets.yml", DATASETS)
    for i, (_, _, analyses, criterion) in enumerate(CORPUS):
        for letter, analysis in zip("AB", np.atleast_1d(analyses), strict=False):
            criterion = criterion.replace(
                f"{letter}.", names.setdefault(analysis, f"a{len(names)}") + "."
            )
        lines.append(f"  c{i}: {{text: t, holds_if: {criterion}}}")
    declared = [f"  {name}: {{kind: {analysis}}}" for analysis, name in names.items()]
    lab.finding("\n".join(["analyses:", *declared, "claims:", *lines]))
    return lab.claims()


@pytest.mark.parametrize("case", range(len(CORPUS)))
def test_corpus(claims, case):
    rule, fires, _, criterion = CORPUS[case]
    claim = claims[f"c{case}"]
    assert (rule in rules(claim)) == fires, (CORPUS[case], claim["flags"])
    assert claim["status"] in (
        ("provisional", "compromised") if fires or claim["flags"] else ("supported",)
    )
    assert fires or "naive" in criterion or claim["status"] != "compromised"
