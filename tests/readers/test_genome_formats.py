import gzip
import io

import numpy as np
import pandas as pd
import pytest
from skbio import TreeNode

from reaudit.errors import InputError
from reaudit.readers.genomes.annotations import read_annotation
from reaudit.readers.genomes.distances import read_distances
from reaudit.readers.genomes.newick import read_newick
from reaudit.readers.genomes.pangenomes import is_pangenome, read_pangenome
from reaudit.readers.long import read_long

ROARY_COLUMNS = "No. isolates,No. sequences,Avg sequences per isolate,Genome Fragment,Order within Fragment,Accessory Fragment,Accessory Order with Fragment,QC,Min group size nuc,Max group size nuc,Avg group size nuc"
GENE_TABLES = {
    "roary.csv": f'"Gene","Non-unique Gene name","Annotation",{ROARY_COLUMNS},"a","007"\n'
    + '"dnaA","","replication, initiator",2,2,1,1,1,,,,9,9,9,"A_1","B_1"\n'
    + '"group_1","","x",1,2,2,1,2,,,,9,9,9,"","B_2\tB_3"\n',
    "panaroo.csv": "Gene,Non-unique Gene name,Annotation,a,007\ndnaA,,x,A_1,B_1\ngroup_1,,y,,B_2;B_3\n",
    "excel.csv": "\ufeffGene;Non-unique Gene name;Annotation;a;007\r\ndnaA;;x;A_1;B_1\r\ngroup_1;;y;;B_2\r\n;;;;\r\n",
    "genes.Rtab": "Gene\ta\t007\ndnaA\t1\t1\ngroup_1\t0\t1\n",
    "copies.Rtab.gz": "Gene\ta\t007\r\ndnaA\t1\t12\r\n\r\ngroup_1\t0\t2",
}
SKANI = (
    "Ref_file\tQuery_file\tANI\tAlign_fraction_ref\tAlign_fraction_query\tRef_name\tQuery_name\n"
)
# a and b are 2% apart, b and c 4%, and a and c have no estimate.
DISTANCES = {
    "fastani": ("in/a.fna\tin/b.fna\t97.9\t9\t10\nin/b.fna\tin/a.fna\t98.1\t9\t10\n\nin/b.fna\tin/c.fa.gz\t96\t9\t10\n", None),
    "skani": (SKANI + "b.fa\ta.fa\t98.00\t90\t90\tx y\tz\nb.fa\tc.fa\t96.00\t90\t90\tx y\tz\n", None),
    "fastani matrix": ("3\na.fa\nb.fa\t98\nc.fa\tNA\t96\n", True),
    "skani triangle": ("3\na.fa\nb.fa\t98.00\nc.fa\t0.00\t96.00\n", True),
    "mash": ("a.fa\tb.fa\t0.02\t0\t456/1000\nb.fa\tc.fa\t0.04\t0\t300/1000\n", None),
    "pairs": ("first,second,distance\na,b,0.02\nc,b,0.04\n", None),
    "square": (",c,a,b\nb,0.04,0.02,0\na,,0,0.02\nc,0,NA,0.04\n", None),
    "one triangle": ("id\ta\tb\tc\na\t1\t\t\nb\t0.98\t1\t\nc\t\t0.96\t1\n", True),
}  # fmt: skip
LONG = "well,filter,genus,reads,site\nw1,fine,A,3,north\nw1,coarse,A,4,north\nw2,fine,B,5,south\n"
COLUMNS = {"sample": ["well"], "feature": "genus", "value": "reads"}


@pytest.fixture
def file(tmp_path):
    def write(text, name="f.txt"):
        (tmp_path / name).write_bytes(
            (gzip.compress if name.endswith(".gz") else bytes)(text.encode())
        )
        return tmp_path / name, name

    return write


@pytest.mark.parametrize("name", GENE_TABLES)
def test_gene_tables(file, name):
    assert is_pangenome(*file(GENE_TABLES[name], name))
    table = read_pangenome(*file(GENE_TABLES[name], name))
    assert table.to_dict("index") == {
        "a": {"dnaA": 1, "group_1": 0},
        "007": {"dnaA": 1, "group_1": 1},
    }


@pytest.mark.parametrize("name", DISTANCES)
def test_distances(file, name):
    text, similarity = DISTANCES[name]
    found = read_distances(*file(text), similarity)
    assert list(found.index) == list(found.columns) == list("abc")
    np.testing.assert_allclose(found, [[0, 0.02, np.nan], [0.02, 0, 0.04], [np.nan, 0.04, 0]])


def test_eggnog_mapper(file):
    text = "## emapper-2.1.12\n##\n#query\tscore\tCOG_category\tDescription\ng1\t9\tKT\t5' \"end\ng2\t9\t-\t-\ng3\t9\tS\t#1\n## 3 queries scanned\n"
    assert list(read_annotation(*file(text)).items()) == [("g1", "K"), ("g1", "T"), ("g3", "S")]
    kegg = read_annotation(*file("gene\tko\ng1\tK1, K2\ng2\t\n"), split=",")
    assert list(kegg.items()) == [("g1", "K1"), ("g1", "K2")]


def test_newick_against_scikit_bio(file):
    text = "[a note](('it''s, a':0.1,b_1:2e-1)95/100:0.3,\n(c:0.4,(d:0.5,e:0,f:1)x:0.6):0.7,g:1)root:0.0;\n"
    theirs = TreeNode.read(io.StringIO(text), convert_underscores=False).cophenet().to_data_frame()
    ours = read_newick(*file(text)).distances
    assert ours.to_numpy() == pytest.approx(theirs.loc[ours.index, ours.columns].to_numpy())


def test_a_ladder_deeper_than_the_recursion_limit(file):
    text = "(" * 1500 + "t0:1" + "".join(f",t{i}:1):1" for i in range(1, 1501)) + ";"
    assert read_newick(*file(text)).distances.loc["t0", "t1500"] == 1501


def test_long_tables(file):
    table, about, _ = read_long(*file(LONG), **COLUMNS, duplicates="sum")
    assert table.to_numpy().tolist() == [[7, 0], [0, 5]]
    assert about["site"].tolist() == ["north", "south"]
    assert read_long(*file(LONG), **COLUMNS, where={"filter": "fine"})[0].loc["w1", "A"] == 3
    measured = read_long(*file(LONG.replace(",5,", ",5.5,")), **COLUMNS, duplicates="mean")[0]
    np.testing.assert_array_equal(measured, [[3.5, np.nan], [np.nan, 5.5]])
    assert pd.isna(
        read_long(*file(LONG.replace(",4,", ",,")), **COLUMNS, duplicates="sum")[0].loc["w1", "A"]
    )


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_pangenome, "Gene\ta\tb\nx\t1\t\n", 'f.txt:2: "" in column "b" is not 0 or 1'),
        (read_pangenome, "Gene\ta\tb\nx\t1\t0\ny\t1\n", "f.txt:3: this row has 2 cells"),
        (read_pangenome, "Gene\ta\tb\nx\t1\t0\nx\t1\t1\n", 'f.txt:3: the gene "x" is also on line 2'),
        (read_distances, DISTANCES["one triangle"][0], 'f.txt: this is a similarity, not a distance: "a" has 1'),
        (read_distances, DISTANCES["fastani matrix"][0], "from 96 to 98 may be a similarity"),
        (lambda *f: read_distances(*f, True), DISTANCES["square"][0], "a distance, not a similarity"),
        (read_distances, ",a,b,x\na,0,1,1\nb,1,0,1\nc,1,1,0\n", 'Only rows: "c". Only columns: "x"'),
        (read_distances, "a\tb\t0.1\na\tc\tfar\n", 'f.txt:2: "far" is not a number'),
        (read_distances, "a\tb\t0.1\na\tb\t0.2\n", 'f.txt:1: the pair "a", "b" has another value'),
        (read_distances, "3\na\nb\t0.1\n", "3 genomes are announced, but 2 follow"),
        (lambda *f: read_newick(*f).distances, "((a:1,\nb):1,c:1);", 'f.txt: a branch has no length \\(at "b"'),
        (read_newick, "((a:1,b:1):1,c:1", "not a whole Newick tree"),
        (read_newick, "(a:1,a:1);", 'tips appear twice: "a"'),
        (read_newick, "(a:1,b:1);\n(a:2,b:2);", "f.txt:2: there is more than one tree"),
        (lambda *f: read_long(*f, **COLUMNS), LONG, 'f.txt:3: "A" in "w1" is also on line 2'),
        (lambda *f: read_long(*f, **COLUMNS), LONG.replace("5", "<5"), 'f.txt:4: .*"<5"'),
    ],
)  # fmt: skip
def test_a_fault_is_named(file, read, text, message):
    with pytest.raises(InputError, match=message):
        read(*file(text))
