"""Tables as tools and people lay them out: each gives the clean result, or names the cause."""

import contextlib
import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reaudit.errors import InputError
from reaudit.methods.design.alignment import align
from reaudit.readers.delimited import read_sheet
from reaudit.readers.ranks import at_rank
from reaudit.readers.tables import read_metadata, read_table

ROWS = "x\t1\t2\ny\t3\t4.5\nz\t5\t6\n"
VALUES = {"x": {"a": 1, "b": 2}, "y": {"a": 3, "b": 4.5}, "z": {"a": 5, "b": 6}}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("layouts") / "t"

    def save(text):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path, "t"

    return save


def values(file, **options):
    return read_table(*file, **{"samples": "rows"} | options)[0].to_dict("index")


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize(
    "corner", ["id\t", "#OTU ID\t", "# Pathway\t", "#name\t", "name\t", "\t", ""]
)
@pytest.mark.parametrize("count", [0, 1, 4, 300])
@pytest.mark.parametrize("comment", ["# v3", '## run "it', "# by me, today; ok", "#v3\t\t"])
def test_comments_before_any_header(saved, separator, corner, count, comment):
    text = f"{comment}\n" * count + f"{corner}a\tb\n{ROWS}"
    assert values(saved(text.replace("\t", separator))) == VALUES


@pytest.mark.parametrize(
    "text",
    [
        "id\ta\tb\n" + ROWS + "## 3 queries scanned\n",
        "id\ta\tb\n# a remark\n" + ROWS,
        "id\ta\tb\n" + ROWS + "\nExported by the lab\n",
        "id\ta\tb\n" + ROWS + "\t\t\nExported by the lab\t\t\n",
        "id\ta\tb\n" + ROWS + "Total\t9\t12.5\n",
        "id\ta\tb\ttotal\nx\t1\t2\t3\ny\t3\t4.5\t7.5\nz\t5\t6\t11\n",
        "id\ta\tb\n" + ROWS.replace("\n", "\t\n"),
        "id\ta\tb\t\n" + ROWS,
        "id\ta\tb\n" + ROWS.replace("4.5", "4.5\t\t"),
        "Exported\ttoday\nid\ta\tb\n" + ROWS,
        "\tid\ta\tb\n0\tx\t1\t2\n1\ty\t3\t4.5\n2\tz\t5\t6\n",
        '"id" "a" "b"\n"1" "x" 1 2\n"2" "y" 3 4.5\n"7" "z" 5 6\n',
        '"a" "b"\n"x" 1 2\n"y" 3 4.5\n"z" 5 6\n',
        'id, "a", "b"\n"x", "1", 2\n"y", 3, 4.5\n"z", 5, 6\n',
        ("id\ta\tb\n" + ROWS).replace("\n", "\r"),
    ],
)
def test_what_surrounds_a_table(saved, text):
    assert values(saved(text)) == VALUES


def test_an_r_header_over_a_single_column(saved):
    assert values(saved("a\nx\t1\ny\t2\n")) == {"x": {"a": 1}, "y": {"a": 2}}


def test_lineages_with_semicolons_in_a_csv(saved):
    table, _ = read_table(*saved("taxon,s1\nk__B;p__F;c__X,1\nk__B;p__G;c__Y,2\n"))
    assert at_rank(table, None).to_dict("index") == {"s1": {"c__X": 1, "c__Y": 2}}


@pytest.mark.parametrize("corner", ["sample-id", "#SampleID"])
def test_qiime_metadata(saved, corner):
    metadata = read_metadata(
        *saved(
            f"# a study\n{corner}\tdx\tage\n#q2:types\tcategorical\tnumeric\n"
            "#q2:missing\tINSDC:missing\t\n#s0\tCD\t1\ns1\tCD\t30\ns2\tnot collected\n"
        )
    )
    assert metadata.iloc[:, 1:].fillna("?").to_dict("index") == {
        "s1": {"dx": "CD", "age": "30"},
        "s2": {"dx": "?", "age": "?"},
    }


def test_labels_and_numbers_as_a_european_spreadsheet_saves_them(saved):
    text = "id;dx;age\na;tre\u0300s\xa0bien;1,5\nb;\u200btrès bien ;2\n"
    assert read_metadata(*saved(text))[["dx", "age"]].to_dict("list") == {
        "dx": ["très bien"] * 2,
        "age": ["1.5", "2"],
    }


@pytest.mark.parametrize("above", ["# by me, today\n", "Mice\nby a, b\n\n"])
@pytest.mark.parametrize("columns", [2, 4])
def test_prose_above_a_table_of_words(saved, above, columns):
    text = "".join(",".join(row[:columns]) + "\n" for row in ("mxyz", "abcd", "efgh"))
    if columns == 2 and "#" not in above:
        text = text.replace("m", "id")  # nothing else tells two words of prose from a header
    assert list(read_metadata(*saved(above + text)).index) == ["a", "e"]


def test_elsewhere_an_id_may_start_with_a_hash(saved):
    assert list(read_metadata(*saved("mouse,dx\n#1,CD\n#2,UC\n")).index) == ["#1", "#2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id\ta\tb\n" + ROWS.replace("\n", "\tq\n"), "t:2: this row has 4 cells"),
        ("name\ta\tb\n" + ROWS.replace("2\n", "2\t7\n"), "t:2: this row has 4 cells"),
        ("name\ta\tb\n" + ROWS.replace("6\n", "6\t7\n"), "t:4: this row has 4 cells"),
        ("name\ta\tb\n" + ROWS + "w", "t:5: this row has 1 cells"),
        ("name\ta\tb\n" + ROWS.replace("y", '"y'), "t:3: a quote opens"),
        ('id\tnote\nx\t"about\ny\tfine\nz\t5"\n', "t:2: a stray quote joins this row to line 4"),
        ('id\tnote\ta\nx\t"two\nlines"\t1\ny\tn\t1x\n', 't:4: "1x"'),
        ("id\ta\nx\t1,234\ny\t2,345\n", 't:2: "1,234" in column "a" is not a number'),
        ("id\ta\nx\t12%\ny\t88%\n", 't:2: "12%"'),
        ("id\ta\nx\tND\ny\t<LOD\nz\t3\n", 't:2: "ND"'),
        ("id;a;b\nx;1,5;1.23\ny;2;3\n", 't:2: column "b" has a point'),
        ("id\ta\nx\t1\ny\tinf\n", 't:3: column "a" is infinite'),
        ("id\ta\nx\t1\n".encode("utf-16"), "t: this is not UTF-8"),
        ("id\ta\nx\t1\n".encode("utf-16-le"), "t: this is not UTF-8"),
        ("", "t:1: found no table"),
        ("s1,s2,taxon,note\n0.5,1,x,p\n2,3,y,q\n", 't:1: the first column, "s1", holds numbers'),
        ("id\ta\n", "t:1: there are no rows"),
    ],
)
def test_faults(saved, text, message):
    with pytest.raises(InputError) as error:
        values(saved(text))
    assert str(error.value).startswith(message)


@pytest.mark.parametrize("blank", ["", "-", "NA", " - ", "#N/A"])
@pytest.mark.parametrize("cell", ["1", "4.5"])
def test_missing_cells(saved, blank, cell):
    file = saved("id\ta\tb\n" + ROWS.replace(cell, blank))
    assert read_table(*file)[0].isna().sum().sum() == read_metadata(*file).isna().sum().sum() == 1


IDS = ["007", "7", "1e5", "100000", "NA", "nan", "1.10", "1.1", "TRUE", "-"]


def test_ids_are_never_parsed(saved):
    rows = "id,a\n" + "".join(f"{i},1\n" for i in IDS)
    assert list(read_table(*saved(rows))[0].index) == list(read_metadata(*saved(rows)).index) == IDS
    columns = f"#OTU ID,{','.join(IDS)}\nf{',1' * len(IDS)}\n"
    assert list(read_table(*saved(columns))[0].index) == IDS


@pytest.mark.parametrize(
    ("written", "known"),
    [
        (["X007", "X1e5", "a.b", "X2.x", "Xenia"], ["007", "1e5", "a-b", "2 x", "Xenia"]),
        (["007", "a-b"], ["X007", "a.b"]),
        (["s1_Abundance-RPKs", "X2_Abundance.RPKs", "s3_profile"], ["s1", "2", "s3"]),
        (["X1", "1"], ["X1", "1"]),
    ],
)
def test_ids_that_r_or_a_profiler_changed(saved, caplog, written, known):
    file = saved(f"taxon,{','.join(written)}\nf{',1' * len(known)}\n")
    assert list(read_table(*file, known_ids=pd.Index(known))[0].index) == known
    assert ("respelled" in caplog.text) == (written != known)


def test_an_id_that_could_be_either_of_two_is_not_matched(saved):
    table, _ = read_table(*saved("taxon,a.b,c\nf,1,2\n"), known_ids=pd.Index(["a-b", "a b", "c"]))
    assert list(table.index) == ["a.b", "c"]


@pytest.mark.parametrize("header", ["\ta\tb", "a\tb", "gene\ta\tb"])
def test_with_no_clue_the_orientation_is_asked_for(saved, header):
    with pytest.raises(InputError, match="samples: columns"):
        read_table(*saved(f"{header}\n{ROWS}"))


def test_a_sample_of_words_is_not_dropped(saved):
    with pytest.raises(InputError, match='t:2: "failed" in column "b"'):
        read_table(*saved("taxon,a,b\nf,1,failed\ng,2,failed\n"), known_ids=pd.Index(["a", "b"]))


def aligned(samples, described):
    return align(pd.DataFrame(1.0, samples, ["f"]), pd.DataFrame(index=described))


def test_a_partial_match_lists_both_sides(caplog):
    assert aligned([*"abcd"], [*"bcde"]).left_out == {"no metadata": 1}
    assert 'Only in the table: "a". Only in the metadata: "e"' in caplog.text
    with pytest.raises(InputError, match=r'only 1 samples.*table: "a", "b".*metadata: "d", "e"'):
        aligned([*"abc"], [*"cde"])


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("007", "7"),
        ("1e5", "100000"),
        ("1e5", "1.00E+05"),
        ("7", "7.0"),
        ("s_1", "S-01"),
        ("X7", "007"),
    ],
)
def test_ids_that_a_spreadsheet_changed_stop_the_run(ours, theirs):
    with pytest.raises(InputError) as error:
        aligned([ours, *"abcdef"], [theirs, *"abcdef"])
    assert f'has "{ours}" where the metadata has "{theirs}"' in str(error.value)


WORDS = st.text('ab1 \t,;"#-\n', max_size=6).map(lambda text: f"g{text}g")


@settings(max_examples=200)
@given(
    st.lists(st.lists(WORDS, min_size=2, max_size=2), min_size=1, max_size=5),
    st.sampled_from("\t,;"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_quoted_cells_keep_their_genes_tabs_and_line_breaks(saved, words, separator, quoting):
    rows = [[f"s{i}", *row, i / 8] for i, row in enumerate(words)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([["id", "a", "b", "n"], *rows])
    try:
        sheet = read_sheet(*saved(text.getvalue()), lambda header: header[:1])
    except InputError as error:
        assert "a stray quote" in str(error)  # each line of the cell is as wide as a row
    else:
        assert sheet.cells.to_numpy().tolist() == rows


PIECES = st.sampled_from(
    [
        *'\t\t,,;\n\n\n"# -|',
        "id",
        "a",
        "b",
        "1",
        "2.5",
        "NA",
        "Total",
        "#q2:missing",
        "k__B",
        "|s__x",
        "é",
    ]
)


@settings(max_examples=400)
@given(st.lists(PIECES, max_size=30).map("".join) | st.binary(max_size=30), st.booleans())
def test_any_text_gives_a_table_or_an_input_error(saved, text, headed):
    file = saved("id,a,b\n" + text if headed and isinstance(text, str) else text)
    with contextlib.suppress(InputError):
        assert read_metadata(*file).index.is_unique
    for options in ({}, {"samples": "columns"}, {"known_ids": pd.Index(["a", "1"])}):
        with contextlib.suppress(InputError):
            table = at_rank(read_table(*file, **options)[0], None)
            assert table.index.is_unique
            assert not np.isinf(table.to_numpy(dtype=float)).any()


def test_numeric_ids_after_an_empty_first_column_stay_as_written(saved):
    table = read_table(*saved(",id,a,b\n,001,1,2\n,002,3,4\n"), samples="rows")[0]
    assert table.index.tolist() == ["001", "002"]
