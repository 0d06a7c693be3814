"""The published methods that each kind of analysis uses."""

from dataclasses import dataclass

from reaudit.report.glossary import is_own_work
from reaudit.report.wiki import scalar_values
from reaudit.results.records import Record


@dataclass(frozen=True)
class Work:
    """`what` names the method, as it would stand in a sentence."""

    what: str
    authors: tuple[str, ...]
    year: int
    title: str
    journal: str
    volume: str
    pages: str

    @property
    def surnames(self) -> list[str]:
        return [author.partition(",")[0] for author in self.authors]

    @property
    def key(self) -> str:
        return f"{self.surnames[0].lower()}{self.year}"

    @property
    def short(self) -> str:
        names = self.surnames
        return f"{' and '.join(names) if len(names) < 3 else names[0] + ' et al.'} {self.year}"


def _work(what: str, authors: str, year: int, title: str, *where: str) -> Work:
    return Work(what, tuple(authors.split("; ")), year, title, *where)


# fmt: off
_FDR = _work(
    "the Benjamini-Hochberg correction", "Benjamini, Y.; Hochberg, Y.", 1995,
    "Controlling the false discovery rate: a practical and powerful approach to multiple testing",
    "Journal of the Royal Statistical Society Series B", "57", "289–300")
_PERMUTATION = _work(
    "permutation p-values that count the observed data", "Phipson, B.; Smyth, G. K.", 2010,
    "Permutation p-values should never be zero: calculating exact p-values when permutations are "
    "randomly drawn", "Statistical Applications in Genetics and Molecular Biology", "9", "")
_SADDLEPOINT = _work(
    "saddlepoint approximations to conditional distributions", "Skovgaard, I. M.", 1987,
    "Saddlepoint expansions for conditional distributions",
    "Journal of Applied Probability", "24", "875–887")
_LDA = _work(
    "latent Dirichlet allocation", "Blei, D. M.; Ng, A. Y.; Jordan, M. I.", 2003,
    "Latent Dirichlet allocation", "Journal of Machine Learning Research", "3", "993–1022")
_RAND = _work(
    "the adjusted Rand index", "Hubert, L.; Arabie, P.", 1985,
    "Comparing partitions", "Journal of Classification", "", "")
_STRENGTH = _work(
    "prediction strength", "Tibshirani, R.; Walther, G.", 2005,
    "Cluster validation by prediction strength",
    "Journal of Computational and Graphical Statistics", "14", "511–528")
_RANKS = _work(
    "the Mann-Whitney test", "Mann, H. B.; Whitney, D. R.", 1947,
    "On a test of whether one of two random variables is stochastically larger than the other",
    "The Annals of Mathematical Statistics", "18", "50–60")
_RANDOM_EFFECTS = _work(
    "random-effects meta-analysis", "DerSimonian, R.; Laird, N.", 1986,
    "Meta-analysis in clinical trials", "Controlled Clinical Trials", "7", "177–188")
_LINDA = _work(
    "LinDA", "Zhou, H.; He, K.; Chen, J.; Zhang, X.", 2022,
    "LinDA: linear models for differential abundance analysis of microbiome compositional data",
    "Genome Biology", "23", "95")
_MANTEL = _work(
    "the Mantel test", "Mantel, N.", 1967,
    "The detection of disease clustering and a generalized regression approach",
    "Cancer Research", "27", "209–220")
_PARTIAL_MANTEL = _work(
    "its partial form", "Smouse, P. E.; Long, J. C.; Sokal, R. R.", 1986,
    "Multiple regression and correlation extensions of the Mantel test of matrix correspondence",
    "Systematic Zoology", "35", "627–632")
_CLUSTER_STABILITY = _work(
    "the Jaccard index of each group under resampling", "Hennig, C.", 2007,
    "Cluster-wise assessment of cluster stability",
    "Computational Statistics and Data Analysis", "52", "258–271")
_CIRCULARITY = _work(
    "a check for circular analysis",
    "Kriegeskorte, N.; Simmons, W. K.; Bellgowan, P. S. F.; Baker, C. I.", 2009,
    "Circular analysis in systems neuroscience: the dangers of double dipping",
    "Nature Neuroscience", "12", "535–540")
_CLASSIFIER_NULL = _work(
    "a permutation test of the classifier", "Ojala, M.; Garriga, G. C.", 2010,
    "Permutation tests for studying classifier performance",
    "Journal of Machine Learning Research", "11", "")
_REBALANCED = _work(
    "rebalanced leave-one-out cross-validation", "Austin, G. I.; Pe’er, I.; Korem, T.", 2025,
    "Distributional bias compromises leave-one-out cross-validation",
    "Science Advances", "11", "eadx6976")
_PERMANOVA = _work(
    "PERMANOVA", "Anderson, M. J.", 2001,
    "A new method for non-parametric multivariate analysis of variance",
    "Austral Ecology", "26", "32–46")
_UNEQUAL_SPREAD = _work(
    "its form for unequal spread",
    "Anderson, M. J.; Walsh, D. C. I.; Clarke, K. R.; Gorley, R. N.; Guerra-Castro, E.", 2017,
    "Some solutions to the multivariate Behrens–Fisher problem for dissimilarity-based analyses",
    "Australian & New Zealand Journal of Statistics", "59", "57–79")
_UNEQUAL_COVARIANCE = _work(
    "a statistic for unequal covariances", "Chen, S. X.; Qin, Y.-L.", 2010,
    "A two-sample test for high-dimensional data with applications to gene-set testing",
    "The Annals of Statistics", "38", "808–835")
_DISPERSION = _work(
    "the test of dispersion", "Anderson, M. J.", 2006,
    "Distance-based tests for homogeneity of multivariate dispersions",
    "Biometrics", "62", "245–253")
_UNIFRAC = _work(
    "UniFrac", "Lozupone, C.; Knight, R.", 2005,
    "UniFrac: a new phylogenetic method for comparing microbial communities",
    "Applied and Environmental Microbiology", "71", "8228–8235")
_RAREFACTION = _work(
    "expected richness at equal depth", "Hurlbert, S. H.", 1971,
    "The nonconcept of species diversity: a critique and alternative parameters",
    "Ecology", "52", "577–586")
_FAITH = _work(
    "phylogenetic diversity", "Faith, D. P.", 1992,
    "Conservation evaluation and phylogenetic diversity", "Biological Conservation", "61", "1–10")
# fmt: on

# By kind, and by the value of `method`, `cv`, `index` or `metric`. None stands for any.
_USES: dict[tuple[str, str | None], list[Work]] = {
    ("ecotypes", "lda"): [_LDA],
    ("ecotypes", "consensus"): [_LDA],
    ("ecotypes", None): [_RAND],
    ("differential_abundance", "two_part"): [_SADDLEPOINT],
    ("differential_abundance", "permutation"): [_SADDLEPOINT],
    ("differential_abundance", "inverse_variance"): [_RANDOM_EFFECTS],
    ("differential_abundance", "mann_whitney"): [_RANKS],
    ("differential_abundance", "linda"): [_LINDA],
    ("diversity", "richness"): [_RAREFACTION],
    ("diversity", "faith"): [_FAITH, _RAREFACTION],
    ("permanova", "unifrac"): [_UNIFRAC],
    ("permanova", "weighted_unifrac"): [_UNIFRAC],
    ("permanova", None): [_PERMANOVA, _UNEQUAL_SPREAD, _UNEQUAL_COVARIANCE, _DISPERSION],
    ("batch_effects", None): [_PERMANOVA, _UNEQUAL_SPREAD, _UNEQUAL_COVARIANCE],
    ("held_out_features", None): [_CIRCULARITY],
    ("leave_one_feature_out", None): [_CIRCULARITY],
    ("overlap_null", None): [_PERMUTATION],
    ("partial_mantel", None): [_MANTEL, _PARTIAL_MANTEL, _PERMUTATION],
    ("category_enrichment", None): [_PERMUTATION],
    ("coupling", None): [_PERMUTATION],
    ("pathway_selection", None): [_PERMUTATION],
    ("compare_groups", "ranks"): [_RANKS],
    ("stability", None): [_CLUSTER_STABILITY],
    ("classifier", "leave_one_out"): [_REBALANCED],
    ("classifier", None): [_CLASSIFIER_NULL],
}


def works_used(record: Record) -> list[Work]:
    params = record.params
    choices = [
        params[key]
        for key in ("method", "cv", "index", "metric")
        if isinstance(params.get(key), str)
    ]
    works = [work for choice in (*choices, None) for work in _USES.get((record.kind, choice), [])]
    names = {path[-1] for path, _ in scalar_values(record)}
    names |= {column for table in record.tables.values() for column in table["columns"]}
    works += [_STRENGTH] * ("k_choice" in record.tables)
    works += [_FDR] * ("q" in names and not is_own_work(record.kind))
    unused = {
        _RANDOM_EFFECTS: params.get("pooling") == "fixed",
        _PARTIAL_MANTEL: not params.get("given"),
        _CLUSTER_STABILITY: "groups" not in record.tables,
    }
    return [work for work in works if not unused.get(work)]
