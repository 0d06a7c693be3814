import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics.pairwise import haversine_distances

from reaudit.errors import AnalysisError, InputError
from reaudit.methods.pangenome import pairs
from reaudit.methods.pangenome.mantel import partial_mantel
from reaudit.methods.simulators.pangenomes import simulate_pangenomes
from reaudit.methods.stats.distances import Distance, distances
from reaudit.readers.genomes.distances import read_distances
from reaudit.readers.tables import read_metadata, read_table


def points(n, seed, width=3):
    return pd.DataFrame(np.random.default_rng(seed).random((n, width))).rename(
        index="g{:02}".format, columns="c{}".format
    )


def by_regression(x, y, *given):
    """The partial correlation of square arrays, from least-squares residuals."""
    x, y, *given = (squareform(np.asarray(m), checks=False) for m in (x, y, *given))
    design = np.column_stack([np.ones(len(x)), *given])
    return np.corrcoef([v - design @ np.linalg.lstsq(design, v)[0] for v in (x, y)])[0, 1]


@pytest.fixture(scope="module")
def world():
    data = simulate_pangenomes(genomes=40, genes=600, adapted=0.3, per_site=2, seed=1)
    return (
        data.companions["environment"].table,
        data.table,
        data.companions["tree"].parts["species_1"],
        data.metadata,
    )


@pytest.mark.parametrize(("method", "expected"), [("pearson", 0.3047454), ("spearman", 0.2837910)])
def test_vare_as_vegan_2_7_5_gives_it(data, method, expected):
    species, chemistry = (
        read_table(data / "vare" / f, f)[0] for f in ("varespec.csv", "varechem.csv")
    )
    found = partial_mantel(Distance(species, "braycurtis"), chemistry, method=method)
    assert found.r == pytest.approx(expected, abs=1e-6)


def test_listeria_as_vegan_2_7_5_gives_it(data):
    folder = data / "listeria"
    genes = read_table(folder / "pan_boo.csv", "", samples="columns", drop=["cat"])[0]
    about = read_metadata(folder / "listeria_genome_info.csv", "", ["Isolate ID"]).loc[genes.index]
    soil = read_table(folder / "environ_metadata.csv", "", drop=["Latitude", "Longitude"])[0]
    soil = soil.loc[about["Sample ID"]].set_axis(genes.index)
    ani = read_distances(folder / "boo_ani.csv", "", similarity=True)
    by_genome, by_site = (
        partial_mantel(soil, genes, ani, about, block=b) for b in (None, "Sample ID")
    )
    assert (by_site.n, by_site.r) == (88, pytest.approx(0.1325940, abs=1e-6))
    assert by_site.naive.p < 1e-10 < 0.05 < by_site.naive.p_permutation < 0.09
    assert by_genome.tests["n_blocks"].item() == by_site.tests["n_blocks"].item() < 88
    assert partial_mantel(ani, genes, soil).r == pytest.approx(0.4035428, abs=1e-6)


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_r_and_p_agree_with_vegan_within_strata(r, method):
    x, y, z = (points(24, seed) for seed in range(3))
    y, about = y + 0.4 * x, pd.DataFrame({"region": np.arange(24) % 2}, x.index)
    vegan = r(
        f'set.seed(1); m <- vegan::mantel.partial(dist(x), dist(y), dist(z), "{method}", 2999, strata = a$region)\n'
        "data.frame(r = m$statistic, p = m$signif)",
        x=x, y=y, z=z, a=about,
    )  # fmt: skip
    found = partial_mantel(
        *(Distance(t, "euclidean") for t in (x, y, z)), about, strata="region", method=method
    )
    assert found.r == pytest.approx(vegan.r.item(), abs=1e-9)
    assert found.p == pytest.approx(vegan.p.item(), abs=4 * np.sqrt(found.p / 2300))


def test_several_controls_and_the_jackknife():
    matrices = [distances(points(15, seed)).to_numpy() for seed in range(4)]
    blocks = np.arange(15) // 2
    found = pairs.mantel(matrices, blocks, np.zeros(15, int), np.random.default_rng(0))
    assert found.r == pytest.approx(by_regression(*matrices))
    z = np.arctanh(
        [by_regression(*(m[blocks != b][:, blocks != b] for m in matrices)) for b in range(8)]
    )
    assert np.arctanh(found.ci_high) - np.arctanh(found.r) == pytest.approx(
        2.364624 * np.sqrt(7 * z.var())
    )


@pytest.mark.parametrize("site", [[0, 1, 2, 3, 4, 5], [0, 0, 0, 1, 1, 2, 3, 4, 5]])
def test_p_is_that_of_enumerating_every_order_of_the_sites(site):
    site = np.array(site)
    x = distances(points(6, 3)).to_numpy()
    y, z = (distances(points(len(site), seed)).to_numpy() for seed in (4, 5))
    orders = (np.array(order)[site] for order in itertools.permutations(range(6)))
    every = np.array([by_regression(x[np.ix_(o, o)], y, z) for o in orders])
    found = pairs.mantel(
        [x[np.ix_(site, site)], y, z], site, 0 * site, np.random.default_rng(0), 99_999
    )
    assert found.permutations == 99_999
    assert found.p == pytest.approx((every >= every[0] - 1e-9).mean(), abs=0.01)


def test_metrics_against_scipy_and_scikit_learn():
    genes = (points(30, 0, 700) < 0.4).astype(int)
    assert distances(genes).to_numpy() == pytest.approx(
        squareform(pdist(genes.astype(bool), "jaccard"))
    )
    places = (points(30, 1, 2) * [300, 160] - [150, 80]).set_axis(["Longitude", "Latitude"], axis=1)
    assert distances(places).to_numpy() == pytest.approx(
        6371.0088 * haversine_distances(np.radians(places.iloc[:, ::-1]))
    )
    assert distances(points(9, 2), "cosine").to_numpy() == pytest.approx(
        squareform(pdist(points(9, 2), "cosine"))
    )


def test_no_order_of_ids_or_of_x_and_y_changes_anything(world):
    soil, genes, tree, about = world
    found = partial_mantel(soil, genes, tree, about, block="site", sizes=[10])
    mixed = (
        t.sample(frac=1, random_state=i).sample(frac=1, axis=1, random_state=9)
        for i, t in enumerate((genes, soil, tree, about))
    )
    again = partial_mantel(*mixed, block="site", sizes=[10])
    assert found.p < 0.05
    pd.testing.assert_frame_equal(found.tests, again.tests, rtol=1e-12)
    pd.testing.assert_frame_equal(found.sizes, again.sizes, rtol=1e-9)


def test_what_is_missing_is_named_and_never_zero(world):
    soil, genes, tree = (table.copy() for table in world[:3])
    tree.loc["genome_01", ["genome_02", "genome_03"]] = tree.loc[
        ["genome_02", "genome_03"], "genome_01"
    ] = np.nan
    soil.loc["genome_04", "variable_2"] = np.nan
    genes.iloc[4, 20:] = 0
    found = partial_mantel(soil.drop("genome_06"), genes, tree)
    assert found.dropped == {
        "genome_01": "missing distances in given",
        "genome_04": "blank values in x",
        "genome_05": "implausibly few genes in y",
        "genome_06": "not in x",
    }
    assert found.r == partial_mantel(world[0].drop(list(found.dropped)), *world[1:3]).r


def test_mistakes_are_refused_by_name(world):
    soil, genes, tree, _ = world
    with pytest.raises(
        InputError, match=r'similarity, not a distance: "genome_01" has 1 against itself'
    ):
        partial_mantel(soil, genes, 1 - tree / 10)
    with pytest.raises(InputError, match=r'only 0 ids are in both x and y.*"genome_01.fna"'):
        partial_mantel(soil, genes.rename(index="{}.fna".format))
    with pytest.raises(
        InputError, match=r'implausibly few genes per genome: the median is \d+ of 600, and "genome'
    ):
        partial_mantel(soil, genes * (np.arange(600) < 30))
    with pytest.raises(InputError, match=r'pairs have no distance, such as "genome_01", "genome_0'):
        partial_mantel(soil, genes, tree.where(tree < 0.02))
    with pytest.raises(AnalysisError, match="not beyond what is given"):
        partial_mantel(tree, genes, tree)


def test_species_share_one_correction_and_nothing_else():
    data = simulate_pangenomes(species=3, genomes=20, genes=400, adapted=0.3)
    soil, genes = data.companions["environment"].table, list(data.parts.values())
    found = partial_mantel(soil.iloc[:43], genes, (), data.metadata, by="species", permutations=9)
    assert found.permutations >= 2 * 3 / 0.05
    assert "needs 5 genomes" in found.tests.loc["species_3", "why"]
    assert found.tests.loc["species_2", "r"] == pytest.approx(partial_mantel(soil, genes[1]).r)
    assert found.median_r == found.tests["r"].iloc[:2].mean()
    with pytest.raises(InputError, match="with `by`"):
        partial_mantel(soil, genes)


def test_subsets_find_the_adapted_genes():
    data = simulate_pangenomes(adapted=0.1, seed=2)
    subsets = {
        name: data.table.columns[data.truth["adapted"] == flag]
        for name, flag in (("adapted", True), ("neutral", False))
    }
    tests = partial_mantel(data.companions["environment"].table, data.table, subsets=subsets).tests
    assert (tests["q"] < 0.05).to_dict() == {"adapted": True, "neutral": False}


def test_downsampling_narrows_to_the_full_estimate(world):
    found = partial_mantel(*world[:3], sizes=[8, 30, 99], permutations=9)
    width = (found.sizes["high"] - found.sizes["low"])["random"]
    assert width[8] > width[30] > width[99] == 0
    assert found.sizes["r"][:, 99].tolist() == pytest.approx([found.r] * 2)
