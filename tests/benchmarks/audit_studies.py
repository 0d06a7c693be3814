"""A simulated project that runs every kind that can show an effect.

What is true is written down here, apart from the audit's own reading of the results.
"""

import json
import sys
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import stats

from tests.lab import Lab

SPECIES = [f"s{i:02}" for i in range(40)]
CHANGED = dict(zip(SPECIES[:6], (1, -1, 1, -1, 1, -1), strict=True))
ARMS = {"case": {"status": "ill"}, "control": {"status": "well"}}
LINEAGE = {"data": "gut", "groups": "none", "chosen_from": "none", "unit": "subject"} | {
    "studies": "within",
    **ARMS,
}
SCRIPT = """
import sys
import numpy as np, pandas as pd
from scipy import stats

def tests(table, metadata):
    logs, ill = np.log(table[table > 0]), metadata["status"] == "ill"
    logs = logs.sub(logs.median(axis=1), axis=0)
    p = stats.ttest_ind(logs[ill], logs[~ill], nan_policy="omit").pvalue
    return pd.DataFrame({"coef": logs[ill].mean() - logs[~ill].mean(), "pval": p})

def run(data):
    return {"t": tests(data.table, data.metadata)}

if __name__ == "__main__":
    table, metadata = (pd.read_csv(path, sep="\\t", index_col=0) for path in sys.argv[1:3])
    tests(table, metadata).rename_axis("feature").to_csv(sys.argv[3] + "/t.csv")
"""


@dataclass(frozen=True)
class Place:
    """A table, or a single row, of results. `true` gives the sign of each real effect, by row.

    A single row is named "". `level` is what the estimate is with no effect, or the name of its
    chance level. `count` counts the table's discoveries.
    """

    path: str
    estimate: str = "effect"
    true: dict = field(default_factory=dict)
    level: float | str = 0
    p: str = "p"
    q: str = "q"
    count: str = ""
    table: bool = True


def places(planted):
    def true(effects):
        return effects if planted else {}

    def single(path, estimate="effect", real=False, **more):
        return Place(path, estimate, true({"": 1}) if real else {}, table=False, **more)

    species = true(CHANGED)
    genes = [f"gene_{i:02}" for i in range(1, 9)]
    found = [
        *(
            Place(f"{a}.features", true=species, count=f"{a}.n_significant")
            for a in ("all", "adjusted")
        ),
        *(
            Place(f"{a}.features", true=species, count=f"{a}.n_significant")
            for a in ("women", "men")
        ),
        Place("by_sex.heterogeneity", "", count="by_sex.n_heterogeneous"),
        Place("planned.features", true=true({"s00": 1}), count="planned.n_significant"),
        Place("model.features", true=species),
        single("model", "auc", True, level=0.5),
        single("batches.phenotype", real=True),
        single("community", "r2", True),
        single("marker", real=True),
        single("ages"),
        single("link", "r", True),
        single("no_link", "r"),
        single("pathways", real=True),
        Place("timing.innate", true=true(dict.fromkeys(genes[:4], 1))),
        Place("timing.reactive", true=true(dict.fromkeys(genes[4:], 1))),
        single("mantel", "r", True),
        Place("coupled.traits", "rho", true({"trait_1": 1}), count="coupled.n_significant"),
        single("sweep.association.core", "rho", True),
        Place("imported.t", "coef", species, p="pvalue", q="padj"),
        *(Place(f"{a}.t", "coef", species, p="pval") for a in ("script", "program")),
        single("noise", "median", True),
    ]
    if planted:
        return [*found, Place("again.features", true=species, count="again.n_replicated")]
    return [
        *found,
        Place("categories.categories", count="categories.n_significant"),
        Place("pathways.sets", count="pathways.n_significant"),
        Place("empty.features", count="empty.n_significant"),
        Place("carried.features", count="carried.n_significant"),
        single("shannon"),
        Place("varied.variants", "n_significant"),
        Place("model.folds", "auc", level=0.5),
        Place("steady.features", count=""),
        Place("prior.priors", "mean"),
        Place("types.agreement", "share", level="share_chance"),
        single("held", "jaccard", level="chance"),
        single("one_out", "changed", level="changed_chance"),
        single("lists.pairs.E1.E2", "jaccard", level="chance"),
        Place("nominal.features", "n_passed", count="nominal.n_candidates"),
        Place("large.features", "n_passed", count="large.n_candidates"),
    ]


def analyses(planted):
    def test(**more):
        return {"kind": "differential_abundance", "data": "gut", **ARMS, **more}

    def on_gut(kind, **more):
        return {"kind": kind, "data": "gut", **ARMS, **more}

    sets = {f"set{i}": SPECIES[5 * i : 5 * i + 5] for i in range(8)}
    found = {
        "all": test(),
        "adjusted": test(covariates=["age"]),
        "women": test(where={"sex": "f"}),
        "men": test(where={"sex": "m"}),
        "by_sex": test(within={"column": "sex"}),
        "planned": test(features=["s00", "s20"], chosen_from="external"),
        "model": on_gut("classifier", permutations=39),
        "batches": on_gut("batch_effects", data="plates", permutations=199),
        "community": on_gut("permanova", permutations=199),
        "marker": on_gut("compare_groups", value="marker"),
        "ages": on_gut("compare_groups", value="age"),
        "link": {"kind": "partial_correlation", "data": "gut", "x": "fibre", "y": "butyrate"},
        "no_link": {"kind": "partial_correlation", "data": "gut", "x": "fibre", "y": "bmi"},
        "pathways": on_gut("pathway_selection", sets=sets, permutations=199),
        "noise": {"kind": "summary", "data": "gut", "value": "gain"},
        "timing": {"kind": "marker_timing", "data": "treated"}
        | {"case": {"phenotype": "resistant"}, "control": {"phenotype": "sensitive"}}
        | {"untreated": {"condition": "untreated"}, "treated": {"condition": "treated"}},
        "mantel": {"kind": "partial_mantel", "x": "soil", "y": "genes", "given": ["tree"]}
        | {"permutations": 199},
        "coupled": {"kind": "coupling", "data": "water", "traits": "traits"}
        | {"carriers": {"data": "carriers", "column": "taxon"}},
        "sweep": {"kind": "threshold_sweep", "data": "modules", "module": "module"}
        | {"cuts": {"core": "mean"}, "value": "fitness", "permutations": 99},
        "imported": {"kind": "imported", "tables": {"t": "data/results.csv"}, "lineage": LINEAGE},
        "script": {
            "kind": "python",
            "call": "ours:run",
            "inputs": {"data": "gut"},
            "lineage": LINEAGE,
        },
        "program": {"kind": "command", "data": "gut", "lineage": LINEAGE}
        | {"run": [sys.executable, "ours.py", "{table}", "{metadata}", "{out}"]},
    }
    if planted:
        return found | {"again": {"kind": "replication", "of": "all", "data": "second"}}
    return found | {
        "categories": {"kind": "category_enrichment", "data": "genes", "annotation": "cog", "k": 2},
        "carried": {"kind": "gene_association", "data": "genes", "phylogeny": "tree"}
        | {"case": {"habitat": "high"}, "control": {"habitat": "low"}},
        "shannon": on_gut("diversity"),
        "varied": {
            "kind": "sensitivity",
            "of": "men_again",
            "vary": {"covariates": ["age", "bmi", "fibre"]},
        },
        "men_again": test(where={"sex": "m"}),
        "empty": on_gut("empty_features"),
        "steady": {"kind": "stability", "of": "men", "repeats": 5, "leave_out": 2},
        "prior": {"kind": "prior_reuse", "of": "all", "feature": "s07"}
        | {"priors": {"wide": {"mean": 0, "variance": 4, "chosen_from": "external"}}},
        "types": {"kind": "ecotypes", "data": "gut", "method": "kmeans", "k": 2},
        "inside": test(within="types", strata="as_given"),
        "held": {"kind": "held_out_features", "of": "inside", "splits": 2, "top": 5},
        "one_out": {"kind": "leave_one_feature_out", "of": "inside", "controls": 2},
        "lists": {"kind": "overlap_null", "of": "inside", "top": 5, "permutations": 39},
        "nominal": {
            "kind": "candidates",
            "filters": {"f": {"of": "all", "keep": {"p": {"max": 0.05}}}},
        },
        "large": {
            "kind": "candidates",
            "filters": {"f": {"of": "all", "keep": {"effect": {"min": 0.2}}}},
        },
    }


def cohort(rng, prefix, planted, n=200):
    """Proportions, and metadata in which only `marker` follows the outcome."""
    ill = np.arange(n) % 2 == 0
    typical = np.r_[np.full(len(CHANGED), -1.0), np.linspace(-2, 2, len(SPECIES) - len(CHANGED))]
    logs = typical + rng.normal(size=(n, len(SPECIES)))
    logs[np.ix_(ill, range(len(CHANGED)))] += planted * 1.5 * np.array(list(CHANGED.values()))
    counts = np.exp(logs) * (rng.random(logs.shape) < np.where(np.arange(40) % 3 == 2, 0.8, 1))
    ids, fibre = pd.Index([f"{prefix}{i}" for i in range(n)], name="id"), rng.normal(20, 5, n)
    metadata = {
        "status": np.where(ill, "ill", "well"),
        "sex": rng.choice(["f", "m"], n),
        "age": rng.normal(50, 12, n).round(),
        "bmi": rng.normal(25, 3, n).round(1),
        "plate": rng.choice([f"P{i}" for i in range(6)], n),
        "smoker": rng.choice(["yes", "no", ""], n),
        "fibre": fibre.round(1),
        "butyrate": (planted * 0.12 * fibre + rng.normal(5, 1, n)).round(2),
        "marker": (planted * 0.9 * ill + rng.normal(5, 1, n)).round(2),
        "gain": (planted * 0.7 + rng.normal(size=n)).round(2),
    }
    table = pd.DataFrame(counts / counts.sum(axis=1, keepdims=True), ids, SPECIES)
    return table, pd.DataFrame(metadata, ids)


def project(root, seed, planted):
    """Write the data and the datasets. Returns the lab, whose one finding is still to be written."""
    lab, rng = Lab(root), np.random.default_rng([seed, planted])
    datasets = {}
    for name in ("second", "gut"):
        table, metadata = cohort(rng, name, planted)
        lab.write(f"data/{name}.tsv", table.to_csv(sep="\t"))
        lab.write(f"data/{name}.meta.tsv", metadata.to_csv(sep="\t"))
        datasets[name] = {"table": f"data/{name}.tsv", "metadata": f"data/{name}.meta.tsv"}
    datasets["plates"] = datasets["gut"] | {"study": "plate"}
    script = {"__name__": "ours"}
    exec(lab.write("ours.py", SCRIPT).read_text(), script)
    results = script["tests"](table, metadata).rename(columns={"pval": "pvalue"})
    results["padj"] = stats.false_discovery_control(results["pvalue"])
    lab.write("data/results.csv", results.to_csv(index_label="feature"))

    def simulated(parts, **options):
        for name, part in parts.items():
            datasets[name] = {
                "simulate": options | {"seed": seed} | ({"part": part} if part else {})
            }

    simulated(
        {"treated": ""}, model="treatments", features=30, innate=4, reactive=4, effect=1.5 * planted
    )
    parts = {"genes": "", "soil": "environment", "tree": "tree", "cog": "annotation"}
    simulated(parts, model="pangenomes", genes=600, adapted=0.25 * planted)
    parts = {"water": "", "traits": "traits", "carriers": "carriers"}
    simulated(parts, model="communities", traits=8, coupling=0.8 * planted)
    simulated({"modules": ""}, model="modules", modules=150, association=0.8 * planted)
    lab.write("findings/datasets.yml", json.dumps(datasets, indent=1))
    return lab
