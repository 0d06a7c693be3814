import pytest

from tests.lab import Lab

OPTIONS = {"--table": "data/demo.tsv", "--metadata": "data/demo.meta.tsv", "--outcome": "diagnosis"}
OPTIONS |= {
    "--case": "case",
    "--control": "control",
    "--subject": "subject",
    "--study": "study",
    "--k": "2",
}


def init(lab, code=0, **changes):
    lab.cohort_files(samples_per_subject=2, subjects=12, studies=2)
    options = OPTIONS | {f"--{name}": value for name, value in changes.items()}
    return lab.cli(
        "init", "wiki", *(word for pair in options.items() if pair[1] for word in pair), code=code
    )


def test_two_files_become_an_audited_site(lab):
    init(
        lab, outcome=None, case="diagnosis=case", control="diagnosis=control", where="study=study_1"
    )
    wiki = Lab.at(lab.root / "wiki")
    assert "../data/demo.tsv" in wiki.read("findings/datasets.yml")
    assert wiki.results("first-audit")["claims"]["differences"]["status"] == "provisional"
    assert wiki.values("across", "first-audit")["n_cases"] == 12
    wiki.mkdocs("build", "--strict")
    assert "features differ" in wiki.read("site/findings/first-audit/index.html")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"outcome": "Diagnosis"}, 'did you mean "diagnosis"'),
        ({"control": "controls"}, '--control: no value "controls"'),
        ({"subject": "subjects"}, '--subject: no column "subjects"'),
        ({"table": "data/none.tsv"}, "none.tsv"),
        ({"where": "study=study_9"}, '--where: no value "study_9"'),
        ({"outcome": None}, "--outcome COLUMN"),
        ({"metadata": None}, "needs --table, --metadata"),
    ],
)
def test_a_mistake_leaves_no_folder(lab, changes, message):
    assert message in init(lab, code=2, **changes)
    assert not (lab.root / "wiki").exists()
