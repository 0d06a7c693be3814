"""An analysis's table, or its per-sample columns, feed other analyses in the same run."""

import pytest

from tests.lab import ACROSS, ARMS, CLEAN, SIMULATED, rules

CODE = """
import pandas as pd

def scores(data):
    richness = (data.table > 0).sum(axis=1) + 0.25
    kind = (data.table.iloc[:, 0] > data.table.iloc[:, 0].median()).map({True: "high", False: "low"})
    return {"samples": pd.DataFrame({"richness": richness, "kind": kind})}

def outline(data):
    return {"n_rows": len(data.table), "total": data.table.iloc[:, -1].sum(), "labels": list(data.metadata)}

def hits(test):
    return {"n_significant": test["n_significant"]}

def usual_hits(test):
    return {"n_significant": dict(test)["naive"]["n_significant"]}
"""


@pytest.fixture
def coded(lab):
    lab.write("ours.py", CODE)
    return lab


def call(function, argument, source, lineage=CLEAN):
    return f'{{kind: python, call: "ours:{function}", inputs: {{{argument}: {source}}}, lineage: {{{lineage}}}}}'


@pytest.mark.parametrize(("table", "blocked"), [("features", False), ("naive.features", True)])
def test_a_table_is_a_dataset_that_carries_its_flags(coded, table, blocked):
    coded.write("findings/datasets.yml", SIMULATED + f"found: {{result: f/across.{table}}}")
    coded.finding(f"""
        analyses:
          after: {call("outline", "data", "found")}
          {ACROSS}
        claims:
          c: {{text: t, holds_if: after.n_rows == 30}}
    """)
    claim = coded.claims()["c"]
    assert (claim["status"] == "compromised") == blocked
    assert claim["simulated"]
    assert "call" in coded.values("after")["labels"]
    coded.edit("findings/datasets.yml", "seed: 1", "seed: 2")
    assert coded.cli("run").count("computed") == 2


def test_a_function_inherits_only_what_it_reads(coded):
    coded.finding(f"""
        analyses:
          {ACROSS}
          sound: {call("hits", "test", "across")}
          usual: {call("usual_hits", "test", "across")}
        claims:
          sound: {{text: t, holds_if: sound.n_significant > 0}}
          usual: {{text: t, holds_if: usual.n_significant > 0}}
    """)
    claims = coded.claims()
    assert (claims["sound"]["status"], claims["usual"]["status"]) == ("supported", "compromised")


def test_per_sample_columns_reach_other_analyses_and_stay_out_of_build(coded):
    datasets = "scored: {from: demo, columns: f/own}\nscores: {result: f/own.samples}"
    coded.write("findings/datasets.yml", SIMULATED + datasets)
    coded.finding(f"""
        analyses:
          own: {call("scores", "data", "demo", CLEAN.replace("from: none", "from: outcome"))}
          adjusted: {{kind: differential_abundance, data: scored, {ARMS}, covariates: richness}}
          {ACROSS}
          alone: {call("outline", "data", "scores")}
        claims:
          c: {{text: t, holds_if: adjusted.n_significant > 0}}
    """)
    assert "outcome-selected" in rules(coded.claims()["c"])
    assert coded.values("adjusted")["features"] != coded.values("across")["features"]
    assert coded.values("alone")["n_rows"] == 120
    assert {"kind", "diagnosis"} <= set(coded.values("alone")["labels"])
    assert coded.values("own") == {"samples": {"n_samples": 120, "columns": ["richness", "kind"]}}
    assert b"sample_0" not in b"".join(coded.built().values())


@pytest.mark.parametrize(
    ("dataset", "reads", "message"),
    [
        ("{result: f/across.feature}", "demo", 'did you mean "features"'),
        ("{result: f/acros.features}", "demo", 'did you mean "f/across"'),
        ("{result: across}", "demo", "FINDING/ANALYSIS.TABLE"),
        ("{from: demo, columns: f/across}", "demo", 'no table "samples"'),
        ("{result: f/across.features}", "found", "a cycle"),
    ],
)
def test_mistakes(coded, dataset, reads, message):
    coded.write("findings/datasets.yml", SIMULATED + f"found: {dataset}")
    across = ACROSS.replace("demo", reads)
    coded.finding(f"analyses:\n  {across}\n  after: {call('outline', 'data', 'found')}")
    assert message in coded.cli("run", code=2)
