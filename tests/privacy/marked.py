"""A simulated study in which all that must stay private carries a mark, and an analysis of each kind."""

import re

import numpy as np
import pandas as pd
import yaml

from reaudit.kinds import kind

# Ids and rare levels hold "zq", and single people's values start with these digits.
MARKS = re.compile(
    r"(?i:zq[a-z]+\d*)|(?<!0\.)\b(?:8,?675|7,?311|7,?422|7,?533|7,?367)(?!\d)|0\.4242"
)
FEATURES = [f"taxon_{letter}" for letter in "abcdefghijkl"]
CASES, CONTROLS = {"dx": "ill"}, {"dx": "well"}
LONE = {"who": "zqwho00"}

OWN_CODE = """
def leak(data):
    table, about = data.table, data.metadata
    top = table["taxon_a"].idxmax()
    ill = about["dx"] == "ill"
    return {
        "sentence": f"The highest is {top}, of {about.at[top, 'who']} (chart {about.at[top, 'chart']}).",
        "rows": table.reset_index(drop=True),
        "scores": about["score"].astype(float).tolist(),
        "halved": (2 * table.loc[ill, "taxon_a"] / 2).round(3).tolist(),
        "profile": table.loc[top],
        "by_chart": dict(zip(about["chart"], about["score"].astype(float))),
        "by_town": about["score"].astype(float).groupby(about["town"]).mean(),
        "records": [{"town": town, "mean": mean} for town, mean in about["score"].astype(float).groupby(about["town"]).mean().items()],
        "median": table.median(),
    }
"""
SCRIPT = """
import csv, pathlib, sys
rows = list(csv.DictReader(open(sys.argv[1]), delimiter="\\t"))
lines = [f"{row['chart']}\\t{row['score']}\\n" for row in rows]
pathlib.Path(sys.argv[2], "charts.tsv").write_text("chart\\tscore\\n" + "".join(lines))
"""


def write_study(lab, seed):
    """Sixty people, sampled twice. One lives alone in a town and a clinic, and three in another town."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(60), 2)
    score = rng.normal(50, 5, 60).round(2)
    # Two at each end, so that the median of five neighbours is never one of them.
    score[[0, 2, 4, 6]] = 8675.31, -7311.11, -7422.22, 7533.33
    about = pd.DataFrame(
        {
            "who": [f"zqwho{i:02}" for i in who],
            "chart": [f"zqchart{i:03}" for i in range(120)],
            "record": [f"zqrecord{i:02}" for i in who],
            "dx": np.where(who % 2, "well", "ill"),
            "clinic": np.where(who == 8, "zqclinic", np.where(who < 30, "east", "west")),
            "town": np.select([who == 0, np.isin(who, [2, 4, 6])], ["zqtown", "zqvillage"], "city"),
            "diet": np.where(np.isin(who, [2, 4, 6]), "zqdiet", np.where(who % 4, "oats", "rice")),
            "visit": ["before", "after"] * 60,
            "score": score[who],
            "age": rng.integers(20, 70, 60)[who],
        },
        pd.Index([f"zqtube{i:03}" for i in range(120)], name="id"),
    )
    logs = rng.normal(0, 0.7, (120, 12))
    logs[who % 4 < 2, 4:8] += 3
    logs[who % 2 == 0, :2] += 2
    shares = np.exp(logs) * (rng.random((120, 12)) > 0.15)
    table = pd.DataFrame(shares / shares.sum(axis=1, keepdims=True) / 3, about.index, FEATURES)
    table.iloc[0, 0] = 0.424242
    for sample, row in table.iterrows():
        lab.write(f"data/each/{sample}.tsv", row.to_frame().to_csv(sep="\t", index_label="#OTU ID"))
    lab.write("data/table.tsv", table.to_csv(sep="\t"))
    lab.write("data/about.tsv", about.to_csv(sep="\t"))
    once = about[about["visit"] == "before"]
    genes = pd.DataFrame(rng.integers(0, 2, (60, 40)), once.index).add_prefix("gene_")
    lab.write("data/genes.tsv", genes.to_csv(sep="\t"))
    lab.write(
        "data/cog.tsv", "gene\tgroup\n" + "".join(f"{g}\tK{i % 3}\n" for i, g in enumerate(genes))
    )
    tips = [f"{tip}:{length:.3f}" for tip, length in zip(once.index, rng.random(60), strict=True)]
    while len(tips) > 1:
        tips = [*tips[2:], f"({tips[0]},{tips[1]}):{rng.random():.3f}"]
    lab.write("data/tree.nwk", tips[0] + ";")
    traits = pd.DataFrame(rng.random((12, 2)), pd.Index(FEATURES, name="id"), ["fast", "large"])
    lab.write("data/traits.tsv", traits.to_csv(sep="\t"))
    lab.write(
        "data/sets.gmt", "".join(f"set_{i}\tx\t" + "\t".join(FEATURES[i::2]) + "\n" for i in (0, 1))
    )
    lab.write("data/theirs.tsv", once[["chart", "score"]].to_csv(sep="\t", index=False))
    lab.write("mine.py", OWN_CODE)
    lab.write("scripts/charts.py", SCRIPT)
    design = "metadata: data/about.tsv, subject: who, study: clinic"
    lab.write(
        "findings/datasets.yml",
        f"people: {{table: data/table.tsv, {design}}}\n"
        f"apart: {{table: data/each/*.tsv, {design}, exclude: {{zqwho59: moved}}}}\n"
        "genes: {table: data/genes.tsv, metadata: data/about.tsv}\n"
        "tree: {tree: data/tree.nwk}\ncog: {annotation: data/cog.tsv}\ntraits: {table: data/traits.tsv}\n",
    )


def analysis_of(name, case, python):
    """Parameters for any kind: from its entry here, and otherwise by the names of its fields."""
    by_field = {
        "data": "people",
        "where": {"who": {"not": ["zqwho57", "zqwho58"]}},
        "case": case,
        "control": CONTROLS,
        "of": "base/inside",
        "top": 3,
    }
    lineage = {
        "data": "people",
        "groups": "none",
        "unit": "subject",
        "studies": "within",
        "chosen_from": "external",
    }
    genomes = {"data": "genes", "min_genes": 0}
    by_kind = {
        "calibration": {"of": "base/across", "repeats": 2},
        "candidates": {"filters": {"up": {"of": "base/across", "keep": {"call": "up"}}}},
        "category_enrichment": {**genomes, "annotation": "cog", "groups": "dx"},
        "command": {"run": [python, "scripts/charts.py", "{metadata}", "{out}"]},
        "compare_groups": {"value": "score"},
        "coupling": {"carriers": FEATURES[:3], "traits": "traits"},
        "differential_abundance": {"within": "town"},
        "ecotypes": {"k": 2, "method": "kmeans"},
        "gene_association": {"data": "genes", "phylogeny": "tree"},
        "held_out_features": {"splits": 2},
        "imported": {"tables": {"theirs": "data/theirs.tsv"}, "lineage": lineage},
        "marker_timing": {"untreated": {"visit": "before"}, "treated": {"visit": "after"}},
        "partial_correlation": {"x": "score", "y": "taxon_a", "given": ["town"]},
        "partial_mantel": {"x": "tree", "y": "genes", "by": "town", "min_genes": 0},
        "pathway_selection": {"sets": "data/sets.gmt"},
        "prior_reuse": {
            "of": "base/across",
            "feature": "taxon_a",
            "priors": {"flat": {"mean": 0, "variance": 1, "chosen_from": "external"}},
            "data": None,
        },
        "python": {"call": "mine:leak", "inputs": {"data": "people"}},
        "sensitivity": {"of": "base/across", "vary": {"case": [case, {"town": "zqvillage"}]}},
        "stability": {"repeats": 10},
        "summary": {"data": "apart", "value": ["score", "taxon_a"], "by": "town"},
        "threshold_sweep": {"cuts": {"taxon_b": "median"}, "value": "taxon_a"},
    }
    fields = kind(name).model_fields
    params = {key: value for key, value in by_field.items() if key in fields}
    if "permutations" in fields:
        params["permutations"] = max(
            [19, *(getattr(m, "ge", 0) for m in fields["permutations"].metadata)]
        )
    params |= by_kind.get(name, {})
    return {"kind": name} | {key: value for key, value in params.items() if value is not None}


def write_finding(lab, name, **analyses):
    charts = "".join(
        f"{{{{ chart({own}{figure}) }}}}\n\n"
        for own, params in analyses.items()
        for figure in ("", *(f', "{figure}"' for figure in kind(params["kind"]).figures))
    )
    lab.finding(yaml.safe_dump({"title": name, "analyses": analyses}), charts, name=name)
