import pytest

from tests.lab import Lab, rules

# Calls the first sample's most abundant species, as MaAsLin 2 would write it.
SCRIPT = """
import csv, sys
table, metadata, out = sys.argv[1:]
header, first, *_ = csv.reader(open(table), delimiter="\\t")
best = header[max(range(1, len(header)), key=lambda i: float(first[i]))]
rows = [f"{best},diagnosis,case,1,0.001", *(f"{name},study,study_2,1,0.001" for name in header[1:])]
open(out + "/all_results.csv", "w").write("\\n".join(["feature,metadata,value,coef,qval", *rows]))
"""


def init(lab, script, code=0):
    lab.cohort_files(subjects=12, studies=2)
    return lab.cli(
        *("init", "wiki", "--script", script, "--table", "data/demo.tsv"),
        *("--metadata", "data/demo.meta.tsv", "--study", "study"),
        *("--outcome", "diagnosis", "--case", "case", "--control", "control"),
        code=code,
    )


def test_a_script_becomes_a_measured_claim(lab):
    lab.write("ours.py", SCRIPT)
    assert "false discovery rate of 100%" in init(lab, "ours.py")
    wiki = Lab.at(lab.root / "wiki")
    claim = wiki.results("first-audit")["claims"]["differences"]
    assert claim["text"].startswith("The script finds 1 ")
    assert (claim["status"], rules(claim)) == ("compromised", {"error-rate", "undeclared-design"})
    assert wiki.read("ours.py") == lab.read("ours.py")


def test_a_script_that_fails_can_be_mended_in_place(lab):
    lab.write("ours.py", "raise SystemExit('no such package')")
    assert "no such package" in init(lab, "ours.py", code=1)
    wiki = Lab.at(lab.root / "wiki")
    wiki.write("ours.py", SCRIPT)
    wiki.cli("run")
    assert wiki.values("errors", "first-audit")["fdr"] == 1


@pytest.mark.parametrize(("name", "message"), [("none.R", "no file"), ("a.txt", "must end in")])
def test_a_mistake_leaves_no_folder(lab, name, message):
    lab.write("a.txt", "")
    assert message in init(lab, name, code=2)
    assert not (lab.root / "wiki").exists()
