import json
import shutil

from tests.lab import rules
from tests.public_data import ROOT


def test_the_committed_crohns_finding_is_reproduced(lab, data):
    for name in ("datasets.yml", "crohns-targets.md"):
        shutil.copy(next((ROOT / "findings").rglob(name)), lab.root / "findings")
    lab.cli("fetch", "--from", data)
    claims = lab.claims("crohns-targets")
    committed = json.loads((ROOT / "build/crohns-targets/results.json").read_text("utf-8"))
    assert {name: c["text"] for name, c in claims.items()} == {
        n: c["text"] for n, c in committed["claims"].items()
    }
    assert claims["tier-a"]["verdict"] == "compromised"
    assert rules(claims["tier-a"]) >= {
        "same-axis",
        "study-confounded",
        "repeated-subjects",
        "naive-evidence",
    }


def test_cases_against_other_studies_controls_get_no_estimate(lab, data):
    entries = {
        name: {"table": f"{data}/{name}/*.abd.tsv", "metadata": f"{data}/{name}/*.metadata.tsv"}
        | {"subject": "subject_id", "study": "study_name"}
        for name in ("ibd", "healthy")
    }
    entries["ibd"]["where"] = {"disease_subtype": "CD"}
    entries["both"] = {"from": ["ibd", "healthy"], "min_prevalence": 0.05}
    lab.write("findings/datasets.yml", json.dumps(entries))
    lab.finding("""
        analyses:
          a: {kind: differential_abundance, data: both, case: {disease_subtype: CD}, control: {disease: Health}}
        claims:
          c: {text: t, holds_if: a.n_significant > 0}
    """)
    claim, values = lab.claims()["c"], lab.values("a")
    assert claim["status"] == "unverified"
    assert "No study holds both cases and controls" in claim["reasons"][0]
    assert values["n_significant"] is None
    assert values["naive"]["n_significant"] > 100
    assert str(data) not in b"".join(lab.built().values()).decode()
