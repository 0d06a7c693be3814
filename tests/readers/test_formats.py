"""Each format gives the same table, and each profiler's conventions are honoured."""

import datetime
import sys

import biom
import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest

from reaudit.errors import InputError
from reaudit.readers.ranks import at_rank
from reaudit.readers.tables import read_lineages, read_metadata, read_table
from tests.formats import WRITERS, anndata
from tests.lab import ACROSS

TABLE = pd.DataFrame(
    [[1.5, 0, 2], [0, 3, 0.125], [4, 0, 5]], ["007", "NA", "1e5"], ["a", "b", "01"], float
)


def read(path, rank=None, **options):
    return read_table(path, path.name, rank=rank, **options)[0]


@pytest.fixture
def saved(tmp_path):
    def save(text, name="t.tsv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_table(tmp_path, name):
    WRITERS[name](TABLE, path := tmp_path / name)
    pd.testing.assert_frame_equal(read(path), TABLE, check_exact=True)
    pd.testing.assert_frame_equal(read(path, known_ids=TABLE.index), TABLE)


@pytest.mark.parametrize(
    "name", [n for n in WRITERS if not n.endswith((".tsv", ".csv", ".shared"))]
)
def test_a_file_cut_short_is_an_input_error(tmp_path, name):
    WRITERS[name](TABLE, path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=f"{name}: cannot be read"):
        read(path)


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("t.qza", "biom", "biom"),
        ("t.h5ad", "h5py", "anndata"),
        ("t.parquet", "pyarrow.parquet", "parquet"),
        ("t.xlsx", "openpyxl", "excel"),
    ],
)
def test_a_missing_extra_is_named(tmp_path, monkeypatch, name, module, extra):
    WRITERS[name](TABLE, tmp_path / name)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf'pip install "\.\[{extra}\]"'):
        read(tmp_path / name)


def test_a_format_that_is_not_read_says_so(saved):
    with pytest.raises(InputError, match=r"\.rds files are not read"):
        read(saved("", "t.rds"))


CLADES = {
    "k__B": (90, 80),
    "k__B|g__G": (60, 80),
    "k__B|g__G|s__G_x": (40, 80),
    "k__B|g__G|s__G_x|t__SGB1": (30, 0),
    "k__B|g__G|s__G_x|t__SGB2": (10, 80),
    "k__B|g__G|s__G_y": (20, 0),
    "k__B|g__H": (30, 0),
    "k__B|g__H|s__H_z": (30, 0),
}
SPECIES = {"s__G_x": [40, 80], "s__G_y": [20, 0], "s__H_z": [30, 0]}


@pytest.mark.parametrize(
    ("header", "unassigned", "taxid"),
    [
        ("#mpa_v30_CHOCOPhlAn_201901\nclade_name\tNCBI_tax_id", "UNKNOWN", "\t2"),
        ("#mpa_v30_CHOCOPhlAn_201901\nclade_name\tNCBI_tax_id", "UNKNOWN", "\t2|816"),
        ("#mpa_vJun23_CHOCOPhlAnSGB_202403\nclade_name", "UNCLASSIFIED", ""),
        ("clade_name\tclade_taxid", "unclassified", "\t-1"),
    ],
)
def test_metaphlan(saved, header, unassigned, taxid):
    rows = "".join(
        f"{c}{taxid}\t{a}\t{b}\n" for c, (a, b) in ({unassigned: (10, 20)} | CLADES).items()
    )
    path = saved(f"{header}\ts1\ts2\n{rows}")
    assert read(path).to_dict("list") == SPECIES
    assert read(path, "genus").to_dict("list") == {"g__G": [60, 80], "g__H": [30, 0]}
    assert list(read(path, "strain")) == ["t__SGB1", "t__SGB2"]


def test_ranks_stay_apart_after_grep_or_cut():
    table = pd.DataFrame(CLADES, dtype=float)
    assert at_rank(table.filter(like="s__"), None).to_dict("list") == SPECIES
    assert at_rank(table.filter(like="s__"), "genus")["g__G"].tolist() == [60, 80]
    assert (
        at_rank(table.rename(columns=lambda c: c.split("|")[-1]), None).to_dict("list") == SPECIES
    )
    assert (
        at_rank(table.rename(columns=lambda c: c.replace("|", ";")), None).to_dict("list")
        == SPECIES
    )


def test_one_samples_profile_is_refused(saved):
    with pytest.raises(InputError, match="merge_metaphlan_tables"):
        read(saved("#mpa_v30\n#clade_name\tNCBI_tax_id\trelative_abundance\nk__B\t2\t100\n"))


def test_collapsed_lineages_are_summed_and_never_dropped():
    names = ["d__B;f__F;g__G", "d__B;f__F;__", "d__B;f__F;g__uncultured", "d__B;f__E;g__H"]
    table = pd.DataFrame([[1.0, 20, 4, 8]], columns=names)
    assert at_rank(table, None).loc[0].to_dict() == {"g__G": 1, "f__F_unclassified": 24, "g__H": 8}
    assert at_rank(table, "family").loc[0].to_dict() == {"f__F": 25, "f__E": 8}


@pytest.mark.parametrize(
    "taxonomy",
    [
        "Feature ID\tTaxon\tConfidence\n1\tk__B; p__F\t0.9\n2\tk__B; p__F; c__C\t1\n3\tk__B; p__G\t1\n",
        "OTU\tSize\tTaxonomy\n1\t9\tB(100);F(99);\n2\t9\tB(100);F(99);C(80);\n3\t9\tB(100);G(100);\n",
        '"Kingdom"\t"Phylum"\t"Class"\n"1"\t"B"\t"F"\tNA\n"2"\t"B"\t"F"\t"C"\n"3"\t"B"\t"G"\tNA\n',
    ],
)
def test_features_are_summed_by_a_taxonomy_file(saved, taxonomy):
    lineages = read_lineages(saved(taxonomy, "taxonomy.tsv"), "taxonomy.tsv")
    path = saved("#OTU ID\ts\n1\t4\n2\t2\n3\t1\n")
    assert read(path, "phylum", lineages=lineages).loc["s"].to_dict() == {"p__F": 6, "p__G": 1}
    with pytest.raises(InputError, match='the taxonomy lacks 1 features: "3"'):
        read(path, "phylum", lineages=lineages[:2])


def test_a_taxonomy_column_is_no_sample(saved):
    path = saved("#OTU ID\ts\ttaxonomy\n1\t4\tk__B; p__F\n2\t2\tk__B; p__F\n")
    assert read(path).to_dict("index") == {"s": {"1": 4, "2": 2}}
    assert read(path, "phylum").to_dict("index") == {"s": {"p__F": 6}}


@pytest.mark.parametrize("corner", ["# Pathway", "# Gene Family"])
@pytest.mark.parametrize("unassigned", ["UNMAPPED", "UNINTEGRATED", "UNGROUPED", "READS_UNMAPPED"])
def test_humann(saved, corner, unassigned):
    header = f"{corner}\ts_Abundance-RPKs\n{unassigned}\t50\n{unassigned}|g__G.s__G_x\t9\n"
    strata = "P1: a, b|g__G.s__G_x\t2\nP1: a, b|unclassified\t1\n"
    assert read(saved(f"{header}P1: a, b\t4\n{strata}P2\t5\n")).to_dict("index") == {
        "s": {"P1: a, b": 4, "P2": 5}
    }
    assert read(saved(header + strata)).loc["s"].tolist() == [2, 1]


def test_mothur(saved):
    path = saved("label\tGroup\tnumOtus\tOtu1\n0.03\t007\t1\t5\t\n0.10\t007\t1\t6\t\n")
    with pytest.raises(InputError, match=r'labels "0\.03", "0\.10"'):
        read(path)
    assert read(path, sheet="0.10").to_dict("index") == {"007": {"Otu1": 6}}
    counts = saved("Representative_Sequence\ttotal\ts1\ts2\nq\t3\t1\t2\n")
    assert list(read(counts).index) == ["s1", "s2"]


def test_excel_as_people_fill_it_in(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "m.xlsx"
    for row in (
        ["Our samples"],
        [],
        ["id", "day", "age\n(years)"],
        [7, datetime.date(2027, 1, 2), 3],
    ):
        book.active.append(row)
    book.active["A4"].number_format = "000"
    book.create_sheet("empty")
    book.save(path)
    expected = {"007": {"id": "007", "day": "2027-01-02", "age (years)": "3"}}
    assert read_metadata(path, "m").to_dict("index") == expected
    for row in (["id", "a"], ["x", 1], ["y", "#DIV/0!"]):
        book["empty"].append(row)
    book.save(path)
    with pytest.raises(InputError, match='sheets "Sheet", "empty"'):
        read_metadata(path, "m")
    with pytest.raises(InputError, match=r'm\.xlsx:3: "#DIV/0!"'):
        read(path, sheet="empty")


def test_parquet_metadata_keeps_whole_numbers_and_blanks(tmp_path):
    frame = pd.DataFrame(
        {"id": [1, 2], "visit": pd.array([3, None]), "dx": pd.Categorical(["CD", None])}
    )
    frame.to_parquet(tmp_path / "m.parquet")
    assert read_metadata(tmp_path / "m.parquet", "m").fillna("?").to_dict("list") == {
        "id": ["1", "2"],
        "visit": ["3", "?"],
        "dx": ["CD", "?"],
    }


def test_anndata_annotations_and_layers(tmp_path):
    anndata(TABLE, path := tmp_path / "t.h5ad")
    with h5py.File(path, "a") as file:
        file["obs/dx/codes"], file["obs/dx/categories"] = [1, -1, 0], ["CD", "UC"]
        file["obs/age/values"], file["obs/age/mask"] = [30, 0, 9], [False, True, False]
        file["obs/dx"].attrs["encoding-type"] = "categorical"
        file["obs/age"].attrs["encoding-type"] = "nullable-integer"
        file["obs"].attrs["column-order"] = ["dx", "age"]
        file["layers/counts"] = np.ones((3, 3))
    expected = {"dx": ["UC", "?", "CD"], "age": ["30", "?", "9"]}
    assert read_table(path, "t")[1].fillna("?").to_dict("list") == expected
    assert read_metadata(path, "t")[["dx", "age"]].fillna("?").to_dict("list") == expected
    assert (read(path, sheet="counts") == 1).all(axis=None)


@pytest.mark.parametrize("scale", [1, 100])
def test_percentages_are_not_taken_for_counts(lab, scale):
    lab.write("findings/datasets.yml", lab.cohort_files())
    lab.finding(f"analyses:\n  {ACROSS}\n  e: {{kind: ecotypes, data: demo, method: lda, k: 2}}")
    table, results = read(lab.root / "data/demo.tsv"), []
    for total in (scale, 12345.6):
        shares = table.div(table.sum(axis=1), axis=0) * total
        lab.write("data/demo.tsv", shares.to_csv(sep="\t", index_label="id"))
        lab.cli("run")
        effects = [row["effect"] for row in lab.values("across")["features"].values()]
        results.append([*effects, *lab.values("e")["sizes"].values()])
    assert results[0] == pytest.approx(results[1], rel=1e-4)


def test_real_qiime_files(data):
    folder = data / "formats"
    reference = biom.load_table(folder / "feature-table.biom").to_dataframe(dense=True).T
    pd.testing.assert_frame_equal(read(folder / "feature-table.biom"), reference)
    pd.testing.assert_frame_equal(read(folder / "table.qza"), reference)
    metadata = read_metadata(folder / "sample-metadata.tsv", "m")
    exported = biom.load_table(folder / "feature-table.tsv").to_dataframe(dense=True).T
    pd.testing.assert_frame_equal(
        read(folder / "feature-table.tsv", known_ids=metadata.index), exported
    )
    assert set(metadata.index) == set(reference.index)
    genera = read(
        folder / "table.qza", "genus", lineages=read_lineages(folder / "taxonomy.tsv", "t")
    )
    assert "g__Bacteroides" in genera
    assert genera.sum(axis=None) == pytest.approx(reference.sum(axis=None), rel=0.01)


def test_real_profiles(data):
    folder = data / "formats"
    species = read(folder / "metaphlan3_merged.txt")
    assert species.sum(axis=1).tolist() == pytest.approx([100] * 6, abs=1e-3)
    pathways = pd.read_csv(folder / "humann_pathabundance_merged.tsv", sep="\t", index_col=0)
    totals = pathways[~pathways.index.str.contains(r"\||^UNMAPPED|^UNINTEGRATED")]
    np.testing.assert_allclose(read(folder / "humann_pathabundance_merged.tsv"), totals.T)
    assert read(folder / "mothur_example.shared").shape == (100, 100)
    assert read(folder / "rich_sparse_otu_table.biom", "kingdom").sum(axis=None) == 27
    assert (
        read_metadata(folder / "r_style_metadata.tsv", "m").at["CSM5FZ3N_P", "participant_id"]
        == "C3001"
    )
