import json
import shutil

import pandas as pd
import pytest

from tests.lab import rules
from tests.public_data import ROOT


def test_the_committed_crohns_finding_is_reproduced(lab, data):
    for pattern in ("datasets.yml", "crohns-*.md", "ibd-record.md", "conditioning.md"):
        for path in (ROOT / "findings").rglob(pattern):
            shutil.copy(path, lab.root / "findings")
    lab.cli("fetch", "--from", data)
    lab.cli("run", "crohns-targets")
    claims = lab.results("crohns-targets")["claims"]
    committed = json.loads((ROOT / "build/crohns-targets/results.json").read_text("utf-8"))
    # A superseded claim keeps the words of its last commit.
    standing = [name for name, c in committed["claims"].items() if c["status"] != "superseded"]
    assert [claims[name]["text"] for name in standing] == [
        committed["claims"][name]["text"] for name in standing
    ]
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


@pytest.mark.parametrize("renamed", [(), ("ID",), ("ID", "subject")])
def test_hmp2_overlaps_ibd_whatever_its_ids_until_those_subjects_are_excluded(lab, data, renamed):
    table, metadata = (
        pd.read_csv(data / f"hmp2/HMP2_{name}.tsv", sep="\t") for name in ("taxonomy", "metadata")
    )
    for frame in (table, metadata):
        for column in frame.columns.intersection(renamed):
            frame[column] = "new" + frame[column].str[::-1]
    lab.write("t.csv", table.to_csv(index=False))
    lab.write("m.csv", metadata.to_csv(index=False))
    lab.write(
        "findings/datasets.yml",
        f"""
        ibd: {{table: {data}/ibd/*.abd.tsv, metadata: {data}/ibd/*.metadata.tsv, subject: subject_id,
               study: [study_name, country], min_prevalence: 0.05}}
        hmp2: {{table: t.csv, metadata: m.csv, subject: subject}}
        new: {{from: hmp2, exclude_subjects_of: ibd}}
        """,
    )
    lab.finding("""
        contrasts:
          hmp2: {case: {diagnosis: CD}, control: {diagnosis: nonIBD}}
        analyses:
          found: {kind: differential_abundance, data: ibd, case: {disease_subtype: CD}, control: {disease: Health}}
          all_: {kind: replication, of: found, data: hmp2, contrast: hmp2}
          new: {kind: replication, of: found, data: new, contrast: hmp2}
        claims:
          all: {text: t, holds_if: all_.p <= 1}
          new: {text: t, holds_if: new.p <= 1}
    """)
    claims, overlap = lab.claims(), lab.values("all_")["overlap"]
    assert claims["all"]["status"] == "compromised"
    assert "validation-overlap" in rules(claims["all"])
    assert rules(claims["new"]) == {"untested"}  # its criterion is true of any data
    assert overlap["n_shared"] >= (44 if "subject" in renamed else 48)
    assert (overlap["by_id"] == 0) == ("subject" in renamed)


def test_groups_from_pathways_come_from_the_same_reads(lab, data):
    shutil.copy(ROOT / "findings/datasets.yml", lab.root / "findings")
    lab.cli("fetch", "--from", data)
    lab.finding("""
        analyses:
          groups: {kind: ecotypes, data: hmp2_pathways, method: kmeans, k: 2}
          a: {kind: differential_abundance, data: hmp2, case: {diagnosis: CD}, control: {diagnosis: nonIBD}, within: groups}
        claims:
          c: {text: t, holds_if: a.n_significant >= 0}
    """)
    claim = lab.claims()["c"]
    assert claim["status"] == "compromised"
    assert "built from the same measurements" in claim["reasons"][0]
