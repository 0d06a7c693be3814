import functools
import http.server
import shutil
import threading

import pandas as pd
import pytest

from reaudit.disk import file_hash
from reaudit.methods import simulate_cohorts
from tests.lab import ACROSS


def test_a_dataset_cut_from_another(lab):
    lab.write(
        "findings/datasets.yml",
        lab.cohort_files("raw", samples_per_subject=2)
        + """demo:
  from: raw
  where: {study: {not: study_3}}
  exclude: {subject_001: two diagnoses, sample_003: a swap}
  min_prevalence: 0.8
""",
    )
    rare = (simulate_cohorts(subjects=20, features=30).table > 0).mean().idxmin()
    lab.finding(
        f"analyses:\n  {ACROSS}\nclaims:\n  c: {{text: t, holds_if: across.features.{rare}.q < 2}}"
    )
    claim = lab.claims()["c"]
    assert lab.values("across")["left_out"] == {
        "listed in `exclude`": 3,
        "not selected by `where`": 80,
    }
    assert claim["status"] == "unverified"
    assert "present in under 80% of samples" in claim["reasons"][0]


@pytest.fixture
def pinned(lab):
    """A project whose table is pinned to a server on this machine."""
    entry = lab.cohort_files()
    public = shutil.move(lab.root / "data/demo.tsv", lab.write("public/demo.tsv", ""))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=public.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        pin = f"{{url: 'http://127.0.0.1:{server.server_port}/demo.tsv', sha256: {file_hash(public)}}}"
        lab.write("findings/datasets.yml", entry.replace("data/demo.tsv", pin))
        lab.finding(f"analyses:\n  {ACROSS}")
        yield lab
        server.shutdown()


@pytest.mark.parametrize("local", [False, True])
def test_only_fetch_gets_a_pinned_file_and_it_checks_the_hash(pinned, local):
    fetch = ["fetch", *["--from", pinned.root / "public"] * local]
    assert "run `reaudit fetch`" in pinned.cli("run", code=1)
    pinned.edit("public/demo.tsv", "id\t", "ID\t")
    assert "hash" in pinned.cli(*fetch, code=1)
    pinned.edit("public/demo.tsv", "ID\t", "id\t")
    pinned.cli(*fetch)
    assert "computed" in pinned.cli("run")


def test_a_join_through_a_numeric_key_makes_blocks_and_counts_the_unmatched(lab):
    lab.write("strains.csv", "id,plot,size\n" + "".join(f"s{i},{i // 2},{i}\n" for i in range(14)))
    lab.write("plots.csv", "plot,pH,clay\n" + "".join(f"{i},{i % 4},{i * i}\n" for i in range(6)))
    entries = (
        "strains: {table: strains.csv}\nsoil: {table: plots.csv, join: {to: strains, on: plot}}\n"
    )
    lab.write("findings/datasets.yml", entries)
    lab.finding("analyses:\n  a: {kind: partial_correlation, data: soil, x: pH, y: clay}")
    lab.cli("run")
    values = lab.values("a")
    assert (values["n"], values["df"], values["left_out"]) == (12, 5, {"no row to join": 2})
    lab.edit("findings/datasets.yml", ", on: plot", "")
    assert 'Their keys without one: "s0"' in " ".join(lab.cli("run", code=2).split())


def test_a_tree_and_a_long_table_of_genes(lab):
    lab.write("tree.nwk", "(((a:1,b:1):1,(c:1,d:1):1):1,(e:2,f:2):1);")
    clades = {"ab": 3, "cd": 3, "abcd": 2, "ef": 5, "abcdef": 9}
    rows = [
        f"{tip},{clade}{i},v1\n" for clade, n in clades.items() for i in range(n) for tip in clade
    ]
    lab.write("genes.csv", "genome,gene,run\n" + "".join(rows) + "a,stray,v0\n")
    lab.write(
        "findings/datasets.yml",
        "tree: {tree: tree.nwk}\ngenes: {table: genes.csv, long: {sample: genome, feature: gene}, where: {run: v1}}",
    )
    lab.finding("analyses:\n  a: {kind: partial_mantel, x: tree, y: genes}")
    lab.cli("run")
    assert lab.results()["analyses"]["a"]["lineage"]["n_features"] == 22
    assert lab.values("a")["r"] > 0.8


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{table: t.csv, similarity: true}", "needs `distances`"),
        ("{table: t.csv, duplicates: sum}", "needs `long`"),
        ("{table: t.csv, tree: t.csv}", "exactly one of"),
        ("{table: t.csv, predicted: [scores]}", 'did you mean "score"'),
        ("{table: t.csv, block: sites}", 'did you mean "site"'),
        ("{simulate: {model: pangenomes, part: trees}}", 'did you mean "tree"'),
    ],
)
def test_a_wrong_description_is_refused(lab, entry, message):
    lab.write("t.csv", "id,site,score\na,x,1\nb,y,2\n")
    lab.write("findings/datasets.yml", f"d: {entry}")
    lab.finding("analyses:\n  a: {kind: summary, data: d}")
    output = " ".join(lab.cli("run", code=2).split())
    assert "datasets.yml:1" in output
    assert message in output


def test_a_sheet_and_a_taxonomy(lab):
    counts = pd.DataFrame({"s1": [1, 2, 4], "s2": [8, 16, 32], "s3": [1, 1, 1]}, ["a", "b", "c"])
    with pd.ExcelWriter(lab.root / "book.xlsx") as book:
        (counts * 0).to_excel(book, sheet_name="blanks", index_label="otu")
        counts.to_excel(book, sheet_name="counts", index_label="otu")
    lab.write("taxa.tsv", "Feature ID\tTaxon\na\tk__B; g__One\nb\tk__B; g__One\nc\tk__B; g__Two\n")
    lab.write(
        "findings/datasets.yml",
        "d: {table: book.xlsx, sheet: counts, samples: columns, taxonomy: taxa.tsv, rank: genus, publish_samples: true}",
    )
    lab.finding("analyses:\n  a: {kind: summary, data: d}")
    lab.cli("run")
    medians = {name: row["median"] for name, row in lab.values("a")["columns"].items()}
    assert medians == {"g__One": 3, "g__Two": 4}
