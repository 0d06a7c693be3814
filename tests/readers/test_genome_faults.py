"""Quoted cells, dashes and long rows, in the files of genome tools."""

import pytest

from reaudit.errors import InputError
from reaudit.readers.genomes.annotations import read_annotation
from reaudit.readers.genomes.distances import read_distances
from reaudit.readers.genomes.pangenomes import read_pangenome

ROARY = "Gene,Non-unique Gene name,Annotation,A,B\n"
EGGNOG = "## emapper\n#query\tDescription\tCOG_category\n"


@pytest.mark.parametrize("absent", ["", '""', "-", "NA", '" "'])
def test_roary_cells(lab, absent):
    path = lab.write("t.csv", f'{ROARY}g,,"x, y","a_1\ta_2",{absent}\n')
    assert read_pangenome(path, "t")["g"].to_dict() == {"A": 1, "B": 0}


@pytest.mark.parametrize("cells", ['"a\tb"\tK', '"a, b"\t"K"', '"5 end\tK'])
def test_eggnog_cells(lab, cells):
    path = lab.write("t.tsv", f"{EGGNOG}g\t{cells}\nh\t-\t-\n## 2 queries\n")
    assert read_annotation(path, "t").to_dict() == {"g": "K"}


@pytest.mark.parametrize("above", ["", "# a\n# b, c, d\n", "Distances\nby a, b, c\n\n"])
def test_distances_under_comments(lab, above):
    path = lab.write("t.csv", above + ",a,b,c,d\na,-,1,3,4\nb,1,-,2,4\nc,3,2,-,4\nd,4,4,4,-\n")
    assert read_distances(path, "t")["a"].tolist() == [0, 1, 3, 4]


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (read_pangenome, ROARY + "f,,x,a,b\ng,,x, y,a,b\n"),
        (read_annotation, EGGNOG + "g\ta\tK\tL\n"),
        (read_distances, ",a,b,c\na,0,1,3\nb,1,0,2,9\nc,3,2,0\n"),
    ],
)
def test_a_row_longer_than_its_header(lab, read, text):
    with pytest.raises(InputError, match=r"t:3: this row has \d cells"):
        read(lab.write("t.csv", text), "t")
