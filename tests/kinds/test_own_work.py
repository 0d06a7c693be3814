"""A lab's own functions and files get the same audit."""

import pytest

from tests.lab import ARMS, rules

DATASETS = """
demo: {simulate: {model: cohorts, subjects: 12, features: 20, samples_per_subject: 2}}
pathways: {simulate: {model: cohorts, subjects: 12, features: 200, samples_per_subject: 2, seed: 5}, derived_from: demo}
"""
SOUND = {"groups": "none", "chosen_from": "none", "unit": "subject", "studies": "within"}
SOUND["discoveries"] = "n_hits"
CODE = """
from scale import FACTOR

def means(data, groups, top):
    table = data.table.groupby(groups["labels"]).mean().iloc[:, :top] * FACTOR
    data.table.iloc[:] = 0
    return {"k": groups["k"], "means": table}
"""


def imported(lab, lineage, criterion="r.n_hits > 0", datasets=DATASETS):
    lab.write("findings/datasets.yml", datasets)
    lab.write("out/values.json", '{"n_hits": [1], "n_zero": [0]}')
    lab.write(
        "out/deseq.csv",
        '"","log2FoldChange","padj","kept"\n"007",2.5,0.001,TRUE\n"b",0.1,0.9,FALSE\n"c",0,NA,FALSE\n',
    )
    declared = (
        ""
        if lineage is None
        else "\n    lineage: {" + ", ".join(f"{k}: {v}" for k, v in (SOUND | lineage).items()) + "}"
    )
    lab.finding(
        f"analyses:\n  r:\n    kind: imported\n    values: out/values.json\n    tables: {{features: out/deseq.csv}}{declared}\n"
        f"claims:\n  c:\n    text: t\n    holds_if: {criterion}"
    )
    return lab.claims()["c"]


CONTRAST = {"data": "demo", "case": "{diagnosis: case}", "control": "{diagnosis: control}"}


@pytest.mark.parametrize(
    ("lineage", "status", "fired"),
    [
        (None, "provisional", {"undeclared-design", "untested"}),
        ({}, "supported", set()),
        (CONTRAST, "supported", set()),
        (
            CONTRAST | {"groups": "external", "chosen_from": "external", "studies": "pooled"},
            "supported",
            set(),
        ),
        ({"unit": "sample"}, "provisional", {"undeclared-design"}),
        ({"groups": "tested"}, "compromised", {"same-axis"}),
        ({"chosen_from": "outcome"}, "compromised", {"outcome-selected"}),
        (CONTRAST | {"groups": "pathways"}, "compromised", {"same-axis"}),
        (CONTRAST | {"groups": "tested", "strata": "held_out"}, "provisional", {"uncalibrated"}),
        (CONTRAST | {"unit": "sample"}, "compromised", {"repeated-subjects"}),
        (CONTRAST | {"validates": "demo"}, "compromised", {"validation-overlap"}),
        (
            CONTRAST | {"case": "{diagnosis: case, study: study_1}", "studies": "pooled"},
            "compromised",
            {"study-confounded", "single-study"},
        ),
    ],
)
def test_the_declared_lineage_is_audited(lab, lineage, status, fired):
    claim = imported(lab, lineage)
    assert (claim["status"], rules(claim)) == (status, fired)


@pytest.mark.parametrize(("unit", "blocked"), [("subject", True), ("mixed_model", False)])
def test_subjects_that_share_a_cage_are_not_independent(lab, unit, blocked):
    lab.cohort_files(samples_per_subject=2)
    caged = (
        "demo: {table: data/demo.tsv, metadata: data/demo.meta.tsv, study: study, block: subject}"
    )
    assert (
        "repeated-subjects" in rules(imported(lab, CONTRAST | {"unit": unit}, datasets=caged))
    ) == blocked


@pytest.mark.parametrize("criterion", ["r.features.b.padj > 0.05", "r.n_zero == 0"])
def test_imported_p_values_and_counts_are_known_for_what_they_are(lab, criterion):
    assert rules(imported(lab, {"discoveries": "n_zero"}, criterion)) == {"absence-of-evidence"}
    assert lab.values("r")["features"]["007"] == {
        "kept": True,
        "log2FoldChange": 2.5,
        "padj": 0.001,
    }


@pytest.fixture
def coded(lab):
    lab.write("ours.py", CODE)
    lab.write("scale.py", "FACTOR = 1")
    lab.finding(f"""
        analyses:
          groups: {{kind: ecotypes, data: demo, method: kmeans, k: 2}}
          own: {{kind: python, call: "ours:means", inputs: {{data: demo, groups: groups}}, params: {{top: 1}}}}
          after: {{kind: differential_abundance, data: demo, {ARMS}, within: groups, min_subjects: 3}}
    """)
    return lab


def test_a_function_is_cached_on_its_source_and_what_it_imports(coded):
    coded.cli("run")
    before = coded.values("own")["means"]["E1"]["species_01"]
    assert coded.values("after")["n_tests"] > 0
    assert "computed" not in coded.cli("run")
    coded.edit("scale.py", "1", "2")
    assert coded.cli("run").count("computed") == 1
    assert coded.values("own")["means"]["E1"]["species_01"] == pytest.approx(2 * before, rel=1e-5)


def test_status_and_check_never_import_it(coded):
    coded.cli("run")
    coded.write("ours.py", "raise SystemExit('imported')")
    coded.cli("status")
    assert "out of date" in coded.cli("check", code=1)


@pytest.mark.parametrize(
    ("old", "new", "code", "message"),
    [
        ("def means", "def mean", 2, 'did you mean "mean"'),
        ("from scale", "from lib.scale", 2, "list it in `reads`"),
        ("* FACTOR", "* nothing", 1, "NameError"),
        ('"means": table', '"means": groups["labels"]', 1, "would be published"),
        ('"means": table', '"means": object()', 1, "cannot hold"),
    ],
)
def test_faults(coded, old, new, code, message):
    coded.write("lib/scale.py", "FACTOR = 1")
    coded.edit("ours.py", old, new)
    assert message in coded.cli("run", code=code)
    assert b"sample_0" not in b"".join(coded.built().values())
