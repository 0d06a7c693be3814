"""A measured error rate decides the status of a lab's own analysis, whatever its lineage says."""

import json
import sys

import pytest

from tests.lab import ARMS, CLEAN, rules

DATA = "demo: {simulate: {model: cohorts, subjects: 15, studies: 1, features: 32, effect: 6, samples_per_subject: 3, seed: 4}}\n"
CODE = """
import numpy as np, pandas as pd
from scipy import stats

def test(data, unit="subject", correct=True, level=1, shy=False, rename=False):
    table = data.table.div(data.table.sum(axis=1), axis=0)
    case = data.metadata["diagnosis"] == "case"
    if unit == "subject":
        table, case = (x.groupby(data.metadata["subject"]).mean() for x in (table, case))
    p = np.nan_to_num(stats.mannwhitneyu(table[case == 1], table[case == 0]).pvalue, nan=1)
    q = np.minimum(1, level * stats.false_discovery_control(p)) if correct else p
    if shy and q.min() > 0.05:
        raise ValueError("nothing to plot for Jane")
    return {"tests": pd.DataFrame({"q": q}, table.columns.str[::-1] if rename else table.columns)}

def pick(data):
    table, case = data.table, data.metadata["diagnosis"] == "case"
    best = (table[case].mean() - table[~case].mean()).abs() / table.std()
    return {"samples": table[best.idxmax()].rank().to_frame("score")}

def visits(data):
    return {"p": 1 / data.metadata["subject"].nunique()}

def scored(data):
    score, case = data.metadata["score"].astype(float), data.metadata["diagnosis"] == "case"
    return {"p": stats.mannwhitneyu(score[case], score[~case]).pvalue}
"""
SCRIPT = """
import csv, sys
table, out = sys.argv[1:]
header, first, *_ = csv.reader(open(table), delimiter="\\t")
best = max(range(1, len(header)), key=lambda i: float(first[i]))
open(out + "/hits.tsv", "w").write(f"feature\\tq\\n{header[best]}\\t0.001\\n")
"""
LINEAGE = f"lineage: {{data: demo, {ARMS}, {CLEAN}}}"


def project(lab, params="{}", more="", own=None, criterion="min(own.tests.q) < 0.05"):
    lab.write("findings/datasets.yml", DATA)
    lab.write("ours.py", CODE)
    own = (
        own
        or f'kind: python, call: "ours:test", inputs: {{data: demo}}, params: {params}, {LINEAGE}'
    )
    lab.finding(f"""
        analyses:
          own: {{{own}}}
          measured: {{kind: calibration, of: own, {more}}}
        claims:
          c: {{text: t, holds_if: {criterion}}}
    """)


@pytest.mark.parametrize("params", ["{unit: sample}", "{correct: false}"])
def test_a_leak_is_blocked_by_measurement_alone(lab, params):
    project(lab, params)
    claim, values = lab.claims()["c"], lab.values("measured")
    assert (claim["status"], rules(claim)) == ("compromised", {"error-rate"})
    assert values["fdr_low"] > 0.1 > values["default"]["fdr_low"]
    assert values["n_repeats"] <= 40
    assert not claim["error_rate_measured"]


def test_a_sound_analysis_earns_the_label_and_loses_it_with_the_measurement(lab):
    project(lab, "{level: 4}", "fold: 30, affected: 0.3")
    claim, values = lab.claims()["c"], lab.values("measured")
    assert (claim["status"], claim["error_rate_measured"]) == ("supported", True)
    assert values["fdr_high"] < 0.1 < values["power_low"]
    assert "error rate measured" in lab.cli("explain", "f/c")
    lab.edit("findings/f.md", "of: own,", "of: own, seed: 1,")
    assert "provisional" in lab.cli("status")


def test_failed_repeats_count_against_it(lab):
    project(lab, "{shy: true}", "repeats: 20, fold: 30, affected: 0.3")
    printed = lab.cli("run")
    claim, values = lab.results()["claims"]["c"], lab.values("measured")
    assert (claim["status"], rules(claim)) == ("provisional", {"uncalibrated"})
    assert values["n_failed"] >= 10
    assert values["scenarios"]["no_effect"]["fdr"] == 1
    assert "ValueError" in " ".join(lab.results()["analyses"]["measured"]["notes"])
    assert "sample_0" not in printed
    assert b"Jane" not in b"".join(lab.built().values())


def test_renamed_features_get_a_clear_message(lab):
    project(lab, "{rename: true}")
    assert "Keep the features' names" in lab.cli("run", code=1)
    assert lab.results()["claims"]["c"]["status"] == "provisional"


def test_a_script_gives_the_same_result_on_two_jobs(lab):
    lab.write("top.py", SCRIPT)
    run = json.dumps([sys.executable, "-S", "top.py", "{table}", "{out}"])
    project(
        lab,
        own=f"kind: command, data: demo, run: {run}, {LINEAGE}",
        criterion="min(own.hits.q) < 0.05",
    )
    assert "error-rate" in rules(lab.claims()["c"])
    before = lab.built()
    assert "computed" in lab.cli("run", "--force", "--jobs", 2)
    assert lab.built() == before


def test_the_steps_before_it_are_rerun_too(lab):
    own = f'kind: python, call: "ours:scored", inputs: {{data: scored}}, {LINEAGE.replace("demo", "scored")}'
    project(lab, own=own, criterion="own.p < 0.05")
    lab.write("findings/datasets.yml", DATA + "scored: {from: demo, columns: f/picked}")
    picked = (
        f'picked: {{kind: python, call: "ours:pick", inputs: {{data: demo}}, lineage: {{{CLEAN}}}}}'
    )
    lab.edit("findings/f.md", "analyses:", f"analyses:\n  {picked}")
    lab.cli("run")
    values = lab.values("measured")["scenarios"]
    assert values["no_effect"]["fdr_low"] > 0.3
    lab.edit("ours.py", "best.idxmax()", "table.mean().idxmax()")
    lab.cli("run")
    assert lab.values("measured")["scenarios"]["no_effect"]["fdr"] < values["no_effect"]["fdr"]


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ('kind: python, call: "ours:test", inputs: {data: demo}', "say what it compares"),
        (
            f'kind: python, call: "ours:visits", inputs: {{data: demo}}, {LINEAGE}',
            "not test the table",
        ),
        (f"kind: imported, values: v.json, {LINEAGE}", "cannot be rerun"),
        ("kind: ecotypes, data: demo, method: kmeans, k: 2", "compares no cases with controls"),
    ],
)
def test_what_cannot_be_measured_is_refused(lab, own, message):
    lab.write("v.json", '{"p": 0.01}')
    project(lab, own=own)
    lab.edit("findings/f.md", ", holds_if: min(own.tests.q) < 0.05", "")
    printed = lab.cli("run", code=2)
    assert "findings/f.md:4" in printed
    assert message in printed
