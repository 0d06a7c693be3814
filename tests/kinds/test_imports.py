"""An imported table goes out of date with the data that it was made from."""

import re
import shutil

import pytest

from tests.lab import ARMS, CLEAN


@pytest.fixture
def imported(lab):
    lab.write("findings/datasets.yml", lab.cohort_files(samples_per_subject=2))
    lab.write("hits.csv", "taxon,qval\nspecies_01,0.001\nspecies_02,0.4\n")
    lab.finding(f"""
        analyses:
          r:
            kind: imported
            tables: {{hits: hits.csv}}
            lineage: {{data: demo, {ARMS}, {CLEAN.replace("subject", "mixed_model")}}}
        claims:
          c: {{text: t, holds_if: r.hits.species_01.qval < 0.05}}
    """)
    assert lab.claims()["c"]["status"] == "supported"
    return lab


def relabel(lab):
    for _ in range(2):
        lab.edit("data/demo.meta.tsv", "\tcontrol", "\tcase")


def test_it_is_unverified_until_the_file_is_renewed(imported):
    relabel(imported)
    assert "demo has changed since hits.csv was made" in imported.cli("run", code=1)
    shutil.rmtree(imported.root / ".reaudit")
    (imported.root / "hits.csv").write_bytes(
        imported.read("hits.csv").replace("\n", "\r\n").encode()
    )
    imported.edit("findings/f.md", "studies: within", "studies: within, p_values: x")
    imported.cli("run", "--force", code=1)
    assert imported.results()["claims"]["c"]["status"] == "unverified"
    imported.edit("hits.csv", "0.001", "0.002")
    assert imported.claims()["c"]["status"] == "supported"


def test_a_confirmation_holds_for_one_state_of_the_data(imported):
    relabel(imported)
    line = re.search("`(confirmed: .*)`", imported.cli("run", code=1))[1]
    imported.edit("findings/f.md", "kind: imported", f"kind: imported\n    {line}")
    assert imported.claims()["c"]["status"] == "supported"
    relabel(imported)
    assert imported.claims(code=1)["c"]["status"] == "unverified"


def test_the_same_data_in_another_order_is_no_change(imported):
    header, *rows = imported.read("data/demo.meta.tsv").splitlines(keepends=True)
    imported.write("data/demo.meta.tsv", "".join([header, *rows[::-1]]))
    assert imported.claims()["c"]["status"] == "supported"


def test_a_result_that_notes_no_state_goes_stale_too(imported, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("reaudit.kinds.imported.Imported._dated", lambda *_: ())
        imported.cli("run", "--force")
    assert "ImportedBeside" not in imported.read("build/f/results.json")
    relabel(imported)
    assert imported.claims(code=1)["c"]["status"] == "unverified"
