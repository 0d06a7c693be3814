"""Tables in the shapes that tools write, with invented names and numbers."""

import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reaudit.errors import InputError
from reaudit.readers.known import FORMATS, recognised
from reaudit.readers.ranks import at_rank

T = "table: data/t.tsv"
DESCRIBED = T + ", metadata: data/m.tsv"
META = "run | arm\nr1 | x\nr2 | y\n"
PLAIN = {"r1": {"u": 7, "v": 3}, "r2": {"u": 1, "v": 9}}
COVERM = " | ".join(f"r{i} {m}" for i in (1, 2) for m in ("Trimmed Mean", "Relative Abundance (%)"))
TOOLS = {
    "Bracken": "name | taxonomy_id | taxonomy_lvl | r1.bracken_num | r1.bracken_frac | r2.bracken_num | r2.bracken_frac\nu | 51 | G | 7 | .7 | 1 | .1\nv | 52 | G | 3 | .3 | 9 | .9\n",
    "CoverM": f"Genome | {COVERM}\nunmapped | NA | 90 | NA | 90\nu | 2 | 7 | 2 | 1\nv | 2 | 3 | 2 | 9\n",
    "HUMAnN": "# Gene Family HUMAnN v4 CPMs | r1-CPM | r2-CPM\nREADS_UNMAPPED | 5 | 5\nu | 7 | 1\nv | 3 | 9\n",
    "mOTUs": "# motus 2\n#consensus_taxonomy | r1 | r2\nu | 7 | 1\n-1 | 5 | 5\nv | 3 | 9\n",
    "taxpasta": "taxonomy_id | r1 | r2\n0 | 5 | 5\nu | 7 | 1\nv | 3 | 9\n",
    "featureCounts": "# Program\nGeneid | Chr | Start | End | Strand | Length | r1 | r2\nu | 1 | 1;80 | 50;99 | + | 70 | 7 | 1\nv | 1 | 200 | 300 | - | 101 | 3 | 9\n",
}


@pytest.mark.parametrize("entry", [T, DESCRIBED])
@pytest.mark.parametrize("tool", TOOLS)
def test_a_tools_table_gives_its_samples_and_features(load, tool, entry):
    data = load(entry, t_tsv=TOOLS[tool], m_tsv=META)
    assert data.table.to_dict("index") == PLAIN
    assert f"2 samples × 2 features (format: {tool}; samples: in columns" in data.reading[0]


def test_the_patterns_of_every_format_compile():
    for known in FORMATS:
        for pattern in (known.header, known.about, known.unassigned):
            re.compile(pattern)
        assert all(re.compile(pattern).groups == 1 for pattern in known.sample_columns)
    assert not recognised(["sample", "u", "v"]).name


def test_an_unknown_tools_columns_are_picked_and_renamed(load):
    table = "bin | size | cov.1 | pct.1 | cov.2 | pct.2\nu | 900 | 7 | 70% | 1 | 10%\nv | 800 | 3 | 30% | 9 | 90%\n"
    with pytest.raises(InputError, match="sample_columns"):
        load(DESCRIBED, t_tsv=table.replace("%", ""), m_tsv=META)
    for names in ("r*", "{cov.1: r1, cov.2: r2}"):
        data = load(f"{DESCRIBED}, sample_columns: cov.*, sample_names: {names}", t_tsv=table)
        assert data.table.to_dict("index") == PLAIN
    with pytest.raises(InputError, match='would all be the sample "1"'):
        load(f"{T}, sample_columns: [cov.*, pct.*]", t_tsv=table.replace("%", ""))


def test_what_was_set_aside_is_told_in_full_only_to_the_terminal(load, caplog):
    data = load(DESCRIBED, t_tsv=TOOLS["CoverM"], m_tsv=META)
    assert '"r1 Trimmed Mean"' in caplog.text
    assert data.reading[1:] == (
        "Set aside 2 columns not picked as a sample.",
        'Set aside 1 feature of unassigned reads: "unmapped".',
    )


def test_a_long_table_loses_its_unassigned_reads(load):
    rows = [f"{s} | {f} | {v}\n" for s in PLAIN for f, v in (PLAIN[s] | {"unmapped": 5}).items()]
    entry = T + ", long: {sample: s, feature: f, value: n}"
    assert load(entry, t_tsv="s | f | n\n" + "".join(rows)).table.to_dict("index") == PLAIN


def taxa(rows, rank=None, **options):
    table = pd.DataFrame([rows.values()], columns=list(rows), dtype=float)
    return at_rank(table, rank, **options).loc[0].to_dict()


@pytest.mark.parametrize("top", ["k__K", "sk__K", "r__R|k__K", "d__D|k__K", "d__D|x__X"])
@pytest.mark.parametrize("between", ["|", ";", "; ", "."])
def test_ranks_are_never_mixed_and_unnamed_species_stay(top, between):
    rows = {top: 50, f"{top}|g__G": 50, f"{top}|g__G|s__G_a": 35, f"{top}|g__G|s__": 15}
    rows = {name.replace("|", between): n for name, n in ({top.split("|")[0]: 50} | rows).items()}
    assert taxa(rows) == {"s__G_a": 35, "g__G_unclassified": 15}
    assert taxa(rows, "genus") == {"g__G": 50}
    assert sum(taxa(rows, "kingdom" if "x__" not in top else "domain").values()) == 50


def test_short_names_of_several_ranks_whose_totals_fall_are_one_rank():
    assert taxa({"p__P": 90, "g__G": 70, "s__a": 30, "s__b": 10}) == {"s__a": 30, "s__b": 10}
    assert len(taxa({"f__F_unclassified": 5, "g__G": 70, "g__H": 25})) == 3
    assert len(taxa({"g__G": 70, "s__a": 20, "s__b": 10})) == 3
    assert len(taxa({"g__G_unclassified": 700, "s__a": 20})) == 2


def test_reads_that_would_count_twice_stop_the_run():
    rows = {"k__K": 60, "k__K|g__G": 30, "k__K|g__G|s__a": 30, "k__K|g__H": 30}
    with pytest.raises(InputError, match=r'under "k__K\|g__H" add up to 45, but it has 30'):
        taxa(rows | {"k__K|g__H|s__b": 45})
    with pytest.raises(InputError, match="add up to 75, but the file holds 60"):
        taxa(rows | {"k__K|g__H|s__b": 45}, cumulative=True)


def test_lineages_with_no_prefixes_need_their_ranks():
    rows = {"Top": 9, "Top|Mid": 9, "Top|Mid|One": 5, "Top|Mid|Two": 4}
    with pytest.raises(InputError, match="List all 3 in order under `ranks`"):
        taxa(rows)
    assert taxa(rows, "genus", ranks=["domain", "division", "genus"]) == {"g__One": 5, "g__Two": 4}


ASVS = "#OTU ID | r1 | r2\nq1 | 4 | 1\nq2 | 3 | 0\nq3 | 3 | 9\n"
GENERA = {"r1": {"g__U": 7, "g__V": 3}, "r2": {"g__U": 1, "g__V": 9}}


@pytest.mark.parametrize(
    ("header", "lineage", "keys"),
    [
        ("user_genome | classification", "d__D;p__P;g__{};s__", ""),
        ("id | taxonomy", "sk__D;k__;p__P;c__C;o__O;f__F;g__{}", ""),
        ("id | taxonomy", "d:D(1.00),p:P(0.9),g:{}(0.8)", ""),
        ("id | Taxon", "D_0__D;D_1__P;D_2__C;D_3__O;D_4__F;D_5__{}", ""),
        ("OTU | Size | Taxonomy", "9 | D;P;C;O;F;{};", ""),
        ("id | Domain | Kingdom | Supergroup | Genus", "D | K | S | {}", ""),
        ("id | Taxon", "E;S;D;{};sp", ", ranks: [domain, supergroup, division, genus, species]"),
        ("id | best_hit", "k__K;g__{}", ", taxonomy_column: best_hit"),
    ],
)
def test_where_a_rank_comes_from(load, header, lineage, keys):
    rows = "".join(f"q{i} | {lineage.format(g)}\n" for i, g in enumerate("UUV", start=1))
    entry = f"{T}, taxonomy: data/x.tsv{keys}"
    assert list(load(entry, t_tsv=ASVS, x_tsv=f"{header}\n{rows}").table) == ["q1", "q2", "q3"]
    assert load(entry + ", rank: genus").table.to_dict("index") == GENERA
    if keys:
        with pytest.raises(InputError, match=keys[2:].partition(":")[0]):
            load(f"{T}, taxonomy: data/x.tsv, rank: genus")


def test_a_column_of_ranks(load):
    header = "taxonomy_id | name | rank | lineage | rank_lineage | r1 | r2\n"
    rows = "5 | U a | species | D;U;U a | superkingdom;genus;species | 5 | 0\n6 | U | genus | D;U | superkingdom;genus | 2 | 1\n7 | V | genus | D;V | superkingdom;genus | 3 | 9\n"
    assert load(T + ", rank: genus", t_tsv=header + rows).table.to_dict("index") == GENERA
    report = "taxon | level | r1 | r2\nD | domain | 10 | 10\nU | genus | 7 | 1\nV | genus | 3 | 9\n"
    assert (
        load(DESCRIBED + ", rank: genus", t_tsv=report, m_tsv=META).table.to_dict("index") == GENERA
    )
    with pytest.raises(InputError, match="no species; set `rank`"):
        load(DESCRIBED)


def test_files_that_end_at_different_ranks_are_not_joined(load):
    files = {
        "a_tsv": "clade_name | r1\nk__K;g__U | 1\n",
        "b_tsv": "clade_name | r2\nk__K;g__U;s__U a | 1\n",
    }
    with pytest.raises(InputError, match='different ranks, "genus", "species"'):
        load("table: data/?.tsv", **files)


@given(st.integers(0, 10_000), st.booleans(), st.sampled_from(["phylum", "genus", "species"]))
def test_every_read_is_counted_once(seed, cumulative, rank):
    rng = np.random.default_rng(seed)
    leaves = {("k__K", "p__A", "g__AA", "s__AAA")}
    for p, g, s in rng.choice([*"ABC"], (rng.integers(1, 15), 3)):
        leaves.add(("k__K", f"p__{p}", f"g__{p}{g}", "s__" if s == "C" else f"s__{p}{g}{s}"))
    reads = {leaf: rng.integers(1, 500, 3) for leaf in sorted(leaves)}
    rows = {}
    for leaf, counts in reads.items():
        for depth in range(1 if cumulative else 4, 5):
            rows["|".join(leaf[:depth])] = rows.get("|".join(leaf[:depth]), 0) + counts
    kept = at_rank(pd.DataFrame(rows, dtype=float), rank)
    assert kept.sum(axis=1).tolist() == sum(reads.values()).tolist()


ROARY = "Gene,Non-unique Gene name,Annotation,GENOME FRAGMENT,{}r1,r2\nu,,x,1,{}r1_1,\nv,,y,2,{}r1_2,r2_1\n"
GENES = {"r1": {"u": 1, "v": 1}, "r2": {"u": 0, "v": 1}}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g_csv", ROARY.format("", "", "")),
        ("g_Rtab", "Gene | r1 | r2 | \nu | 1 | 0\nv | 1 | 1 | \n"),
        ("g_tsv", "allele_name | gene_family | threshold | cluster | r1 | r2\nu | f | 50 | 1 | r1_1 | \nv | g | 50 | 1 | r1_2 | r2_1\n"),
    ],
)  # fmt: skip
def test_columns_about_genes_are_no_genomes(load, name, text):
    assert load("table: data/g.*", **{name: text}).table.to_dict("index") == GENES


def test_an_unknown_column_among_genomes_stops_the_run(load):
    with pytest.raises(InputError, match='"Mean length" hold no locus tags'):
        load("table: data/g.csv", g_csv=ROARY.format("Mean length,", "300,", "420,"))
    assert load("table: data/g.csv, drop: Mean length").table.to_dict("index") == GENES


@pytest.mark.parametrize(
    ("text", "categories"),
    [
        ("#query_name | best_og_cat\ng1 | EG\n", ["E", "G"]),
        ("#query | x | COG_category\ng1 | - | COG0042\ng2 | - | S\n", ["COG0042", "S"]),
        ("#query_name | BiGG_Reaction\ng1 |  | Bacteria | COG1@1 | NA | LV | words\n", ["L", "V"]),
    ],
)
def test_eggnog_releases(load, text, categories):
    (part,) = load("annotation: data/a.annotations", a_annotations=text).parts.values()
    assert part["category"].tolist() == categories


def test_triangles(load):
    (part,) = load("distances: data/d.csv", d_csv="c\na,0.3\nb,0.2,0.1\n").parts.values()
    assert part.loc["c"].to_dict() == {"a": 0.3, "b": 0.2, "c": 0}
    for near, missing in (("4.25", True), ("4", False)):
        (part,) = load(
            "distances: data/d.txt", d_txt=f"3\na\nb | {near}\nc | 100 | 9\n"
        ).parts.values()
        assert np.isnan(part.at["a", "c"]) == missing


ROWS = "id | u | v\nr1 | 7 | 3\nr2 | 1 | 9\n"


def test_qiime_metadata_with_short_rows_and_literal_values(load):
    meta = "sample-id | land | note\n#q2:missing | no-missing\nr1 | NA\nr2 | SA | NA\n"
    data = load(DESCRIBED + ", study: land", t_tsv=ROWS, m_tsv=meta)
    assert data.studies.tolist() == ["NA", "SA"]
    assert data.metadata["note"].isna().all()
    assert len(load(DESCRIBED, m_tsv="sampleid | a | b\nr1 | x\nr2 | x | y\n").table) == 2


def test_merged_cells_hold_for_each_of_their_rows(lab, load):
    book = openpyxl.Workbook()
    for row in (["id", "site", "age"], [None, None, "years"], ["r1", "east", 4], ["r2", None, 5]):
        book.active.append(row)
    for cells in ("A1:A2", "B1:B2", "B3:B4"):
        book.active.merge_cells(cells)
    book.save(lab.write("data/m.xlsx", ""))
    assert (
        load(T + ", metadata: data/m.xlsx, study: site", t_tsv=ROWS).studies.tolist()
        == ["east"] * 2
    )


@pytest.mark.parametrize(
    "units", [" | mg/L | %", " | - | -", "Units | (g) | ", "#SampleID | Analysis | Analysis"]
)
def test_a_row_of_units(load, units):
    text = ROWS.replace("\n", f"\n{units}\n", 1)
    data = load(DESCRIBED, t_tsv=text, m_tsv=text)
    assert data.table.to_dict("index") == PLAIN
    assert data.metadata["u"].tolist() == ["7", "1"]


@pytest.mark.parametrize("cell", ["{} mg", "{}.5ng/mL", "${}", "{} °C"])
def test_a_feature_with_units_in_its_cells_stops_the_run(load, cell):
    text = f"id | u | v\nr1 | {cell.format(7)} | 3\nr2 | {cell.format(1)} | 9\n"
    with pytest.raises(InputError, match=r't\.tsv:2: .* in column "u" is not a number'):
        load(T, t_tsv=text)
    assert "u" in load(T + ", categorical: u").metadata


@pytest.mark.parametrize(
    ("column", "depths"),
    [("n_reads", [5, 6, 7]), ("Total", [90, 80, 70]), ("seen", [900, 800, 700])],
)
def test_read_depth_is_no_species(load, column, depths):
    rows = "".join(f"r{i} | {n} | .5 | .2 | .3\n" for i, n in enumerate(depths))
    data = load(T, t_tsv=f"id | {column} | u | v | w\n{rows}")
    assert list(data.table) == ["u", "v", "w"]
    assert data.metadata[column].tolist() == list(map(str, depths))
    assert column in load(f"{T}, numeric: {column}").table


@pytest.mark.parametrize(
    ("table", "metadata"),
    [
        (ROWS, "arm | run\nx | r1\nx | r2\n"),
        (ROWS, "barcode | run\nACG | r1\nTTA | r2\n"),
        ("u | v | run\n7 | 3 | r1\n1 | 9 | r2\n", META),
        ("u | sample_id | v\n7 | r1 | 3\n1 | r2 | 9\n", None),
        ("r1 | r2 | taxon\n7 | 1 | u\n3 | 9 | v\n", META),
    ],
)
def test_ids_need_not_come_first(load, table, metadata):
    data = load(DESCRIBED if metadata else T, t_tsv=table, m_tsv=metadata or "")
    assert data.table.to_dict("index") == PLAIN


def test_row_numbers_that_match_numeric_ids_are_not_trusted(load):
    with pytest.raises(InputError, match='both "no" and "sample_id" match'):
        load(DESCRIBED, t_tsv=ROWS.replace("r", ""), m_tsv="no | sample_id\n1 | 2\n2 | 1\n")


@pytest.mark.parametrize(
    "pair", [("East", "east"), ("P01", "P1"), ("St Anne", "St. Anne"), ("a", "a.")]
)
@pytest.mark.parametrize("role", ["study", "subject"])
def test_two_spellings_of_a_study_or_subject_stop_the_run(load, role, pair):
    meta = "id | who\nr1 | {}\nr2 | {}\n".format(*pair)
    with pytest.raises(InputError, match="differ only in spelling"):
        load(f"{DESCRIBED}, {role}: who", t_tsv=ROWS, m_tsv=meta)
    assert len(load(f"{DESCRIBED}, {role}: who, distinct: who").table) == 2
    with pytest.raises(InputError, match="list every spelling"):
        load(f"{DESCRIBED}, where: {{who: {pair[0]}}}")


@pytest.mark.parametrize("pair", [("CD4+", "CD4-"), ("1-11", "11-1"), ("1.5", "15"), ("-1", "1")])
def test_signs_and_gaps_tell_labels_apart(load, pair):
    meta = "id | who\nr1 | {}\nr2 | {}\n".format(*pair)
    assert load(f"{DESCRIBED}, study: who", t_tsv=ROWS, m_tsv=meta).studies.nunique() == 2


def test_an_empty_description(load):
    assert len(load(T + ", description: , credit: ", t_tsv=ROWS).table) == 2


@pytest.mark.parametrize(
    ("table", "metadata", "message"),
    [
        ("id;u;v\nr1;1.204;3\nr2;980;12.500\n", META, 't.tsv:2: "1.204" could be 1204 or a decimal'),
        ("r1 | r2\n7 | 1\n3 | 9\n", META, 'the first column is the sample "r1"'),
        (ROWS, "run | arm\nr1 | \uff45ast\nr2 | east\n", "differ only in spelling"),
        (ROWS, "run | arm\nr1 | \nr2 | \n", "no sample is left"),
    ],
)  # fmt: skip
def test_what_could_be_misread_is_refused(load, table, metadata, message):
    with pytest.raises(InputError, match=message):
        load(DESCRIBED + ", study: arm", t_tsv=table, m_tsv=metadata)


def test_two_spellings_of_a_level_stop_the_analysis_that_names_its_column(lab):
    lab.write(
        "t.csv", "id,diet,w\n" + "".join(f"m{i},{'Oats' if i else 'oats.'},{i}\n" for i in range(9))
    )
    lab.write("findings/datasets.yml", "d: {table: t.csv}")
    lab.finding("analyses:\n  a: {kind: summary, data: d}")
    lab.cli("run")
    lab.edit("findings/f.md", "data: d", "data: d, by: diet")
    assert '"Oats", "oats."' in " ".join(lab.cli("run", code=2).split())


def test_ranks_that_nothing_names_are_found_by_their_total(load):
    text = "taxon | r1 | r2\nLife | 100 | 100\nu | 70 | 10\nv | 30 | 90\n"
    with pytest.raises(InputError, match=r't\.tsv: each sample adds up to 200%, and "Life"'):
        load(DESCRIBED, t_tsv=text, m_tsv=META)
    assert list(load(DESCRIBED + ", drop: Life").table) == ["u", "v"]


def test_the_depth_of_a_well_is_a_feature(load):
    rows = "".join(f"w{i} | {90 + i} | 7 | 3 | 1\n" for i in range(4))
    assert "depth" in load(T, t_tsv="well | depth | pH | Na | K\n" + rows).table


@pytest.mark.parametrize(
    "entry", [T + ", samples: rows", "distances: data/t.tsv, similarity: true"]
)
def test_similarities_are_no_ranks(load, entry):
    text = "id | a | b | c\na | 100 | 99.5 | 99\nb | 99.5 | 100 | 99\nc | 99 | 99 | 100\n"
    assert len(load(entry, t_tsv=text).table) == 3
