import json
import random
import shutil

import pytest

from reaudit.disk import file_hash
from reaudit.results.seal import seal
from tests.lab import ARMS
from tests.versioned import commit

FINDING = f"""
analyses:
  groups: {{kind: ecotypes, data: demo, k: 2, starts: 2}}
  across: {{kind: differential_abundance, data: demo, {ARMS}}}
  inside: {{kind: differential_abundance, data: demo, {ARMS}, within: groups, min_subjects: 5}}
  apart: {{kind: differential_abundance, data: other, {ARMS}}}
claims:
  c: {{text: "{{{{ across.n_significant }}}} differ.", holds_if: across.n_significant > 0}}
"""


@pytest.fixture
def ran(lab):
    lab.write("findings/datasets.yml", lab.cohort_files() + lab.cohort_files("other", seed=2))
    lab.finding(FINDING, "Prose.")
    lab.cli("run")
    return lab


def computed(output):
    return {
        line.split()[1].rstrip(":") for line in output.splitlines() if line.startswith("computed")
    }


def as_from_another_machine(lab, results):
    for analysis in results["analyses"].values():
        analysis["seal"] = seal(analysis)
    lab.write("build/f/results.json", json.dumps(results))


def test_nothing_changes_a_byte(ran):
    before = ran.built()
    assert computed(ran.cli("run")) == set()
    assert len(computed(ran.cli("run", "--force"))) == 4
    assert ran.built() == before
    shutil.rmtree(ran.root / "build")
    ran.cli("run", "--force", "--jobs", "2")
    assert ran.built() == before


def test_a_run_with_nothing_to_do_writes_nothing_out_but_sees_any_edit(ran, monkeypatch):
    before = ran.built()
    with monkeypatch.context() as patch:
        patch.setattr("reaudit.runner.run.write_build", None)
        assert "up to date" in ran.cli("run")
    for name in before:
        (ran.root / name).write_bytes(before[name] + b" ")
        assert "1 files changed" in ran.cli("run")
    assert ran.built() == before


def test_shuffled_rows_and_columns_give_the_same_tables(ran):
    before = ran.built()
    for name in ("data/demo.tsv", "data/demo.meta.tsv"):
        header, *rows = (line.split("\t") for line in ran.read(name).splitlines())
        random.Random(0).shuffle(rows)
        ran.write(name, "\n".join("\t".join([row[0], *row[:0:-1]]) for row in (header, *rows)))
    assert len(computed(ran.cli("run"))) == 3
    assert {name for name, content in ran.built().items() if content != before[name]} == {
        "build/f/results.json",
        "build/f/provenance.json",
    }


def test_an_edit_reruns_just_what_depends_on_it(ran):
    ran.edit("data/other.tsv", "\t0.0", "\t0.1")
    assert computed(ran.cli("run")) == {"f/apart"}
    ran.edit("findings/f.md", "starts: 2", "starts: 3")
    assert computed(ran.cli("run")) == {"f/groups", "f/inside"}
    ran.edit("findings/f.md", "n_significant > 0", "n_significant > 99")
    ran.edit("findings/f.md", "Prose.", "Other prose.")
    assert computed(ran.cli("run")) == set()
    assert ran.results()["claims"]["c"]["status"] == "unsupported"


def test_without_the_data_results_are_recorded_until_their_key_changes(ran):
    before = ran.built()
    shutil.rmtree(ran.root / "data")
    shutil.rmtree(ran.root / ".reaudit")
    assert "recorded, not recomputed here" in ran.cli("run")
    assert ran.built() == before

    values = ran.values("across")
    ran.edit("findings/f.md", "across: {", "across: {seed: 5, ")
    assert "data/demo.tsv is not on this machine" in ran.cli("run", code=1)
    assert ran.results()["claims"]["c"]["status"] == "unverified"
    assert ran.values("across") == values

    ran.edit("findings/f.md", "seed: 5, ", "")
    ran.cli("run")
    assert ran.built() == before


@pytest.mark.parametrize(("factor", "kept"), [(1.00001, True), (1.01, False)])
def test_a_recomputation_within_tolerance_keeps_the_stored_values(ran, factor, kept):
    results = ran.results()
    row = results["analyses"]["across"]["values"]["features"]["species_01"]
    row["effect"] *= factor
    as_from_another_machine(ran, results)
    assert ("differs from the result in build/" not in ran.cli("run", "--force")) == kept
    assert (ran.values("across")["features"]["species_01"]["effect"] == row["effect"]) == kept


def test_a_recomputation_that_flips_a_verdict_is_stored_however_close(ran):
    results = ran.results()
    row = results["analyses"]["across"]["values"]["features"]["species_01"]
    true = row["effect"]
    row["effect"] *= 1.00001
    as_from_another_machine(ran, results)
    ran.edit(
        "findings/f.md", "across.n_significant > 0", f"across.features.species_01.effect == {true}"
    )
    assert ran.claims()["c"]["status"] in ("supported", "provisional")


def test_one_failure_stops_only_what_needs_it(ran):
    ran.edit("findings/f.md", "k: 2,", "k: 50, where: {subject: subject_001},")
    output = ran.cli("run", code=1)
    assert "k is 50, but there are only 1 samples" in output
    assert "it needs f/groups, which failed" in output
    assert ran.results()["claims"]["c"]["status"] == "supported"


def test_a_published_claim_cannot_vanish_unasked(ran):
    commit(ran)
    before = ran.built()
    ran.edit("findings/f.md", "  c: {", "  d: {")
    assert "--forget f/c" in ran.cli("run", code=2)
    assert ran.built() == before
    ran.cli("run", "--forget", "f/c")
    commit(ran)
    assert list(ran.results()["claims"]) == ["d"]
    (ran.root / "findings/f.md").unlink()
    ran.cli("run", "--forget", "f")
    assert list(ran.built()) == ["build/index.md"]


def test_a_damaged_table_or_cache_is_repaired(ran):
    before = ran.built()
    ran.write("build/f/across.features.tsv", "half a fi")
    for entry in (ran.root / ".reaudit/cache").iterdir():
        entry.write_bytes(entry.read_bytes()[:-9])
    assert len(computed(ran.cli("run"))) == 4
    assert ran.built() == before


def test_build_holds_no_ids_or_paths_unless_asked(ran):
    everything = b"".join(ran.built().values()).decode()
    assert not any(secret in everything for secret in ("sample_0", "subject_0", str(ran.root)))
    ran.edit("findings/datasets.yml", "demo:\n", "demo:\n  publish_samples: true\n")
    ran.cli("run")
    assert "sample_001" in ran.read("build/f/groups.labels.tsv")


def test_status_computes_nothing_and_shows_what_is_stale(ran):
    before = ran.built()
    assert ran.cli("status").startswith("supported   f/c")
    assert file_hash(ran.root / "data/demo.tsv")[:12] in ran.cli("explain", "f/c")
    ran.edit("data/demo.tsv", "\t0.0", "\t0.1")
    assert ran.cli("status").startswith("unverified  f/c")
    assert ran.built() == before
