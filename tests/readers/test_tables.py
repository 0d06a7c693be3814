import gzip

import numpy as np
import pandas as pd
import pytest

from reaudit.errors import InputError
from reaudit.readers.names import match_features
from reaudit.readers.ranks import at_rank
from reaudit.readers.tables import read_metadata, read_table, stack

CLEAN = "id\ta\tb\n007\t1.5\t0\nNA\t2\t3\n1e5\t4\t5\n"
EXPECTED = {"007": {"a": 1.5, "b": 0}, "NA": {"a": 2, "b": 3}, "1e5": {"a": 4, "b": 5}}


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "t").write_bytes(text.encode())
        return read_table(tmp_path / "t", "t.tsv", **options)[0]

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\t", ","),
        CLEAN.replace("\t", ";").replace("1.5", "1,5"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\t", " \t "),
        CLEAN.replace("\n", "\t\t\n"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("id\t", ""),
        "\ufeff" + CLEAN,
        "Species table\n\n" + CLEAN,
        "Species table\t\t\n\t\t\n" + CLEAN + "\t\t\n",
        "# made by a tool\n#" + CLEAN,
    ],
)
def test_a_table_as_people_save_it(read, text):
    assert read(text, samples="rows").to_dict("index") == EXPECTED


def test_compressed(tmp_path):
    (tmp_path / "t.tsv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert read_table(tmp_path / "t.tsv.gz", "t")[0].to_dict("index") == EXPECTED


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\t2\t", "\tx2\t", 't.tsv:3: "x2" in column "a" is not a number'),
        ("NA\t", "007\t", 't.tsv:3: the id "007" is also on line 2'),
        ("\t2\t3", "\t2\t3\t9", "t.tsv:3: this row has 4 cells, but the header has 3"),
        ("\t4\t5\n", "\t4", "t.tsv:4: this row has 2 cells"),
        ("\tb\n", "\ta\n", 't.tsv:1: the header repeats "a"'),
        ("NA\t", "\t", "t.tsv:3: this row has no id"),
    ],
)
def test_faults_name_their_line(read, old, new, message):
    with pytest.raises(InputError) as error:
        read(CLEAN.replace(old, new))
    assert str(error.value).startswith(message)


def test_a_blank_is_missing_and_not_zero(read):
    assert np.isnan(read(CLEAN.replace("\t2\t", "\t\t")).loc["NA", "a"])


def test_the_metadata_settles_the_orientation(read):
    assert list(read(CLEAN, known_ids=pd.Index(["a", "b"])).index) == ["a", "b"]
    with pytest.raises(InputError, match="samples: rows"):
        read(CLEAN, known_ids=pd.Index(["a", "007"]))
    with pytest.raises(InputError, match="no sample matches"):
        read(CLEAN, known_ids=pd.Index(["x"]))


def test_metadata_ids_may_span_columns(tmp_path):
    (tmp_path / "m").write_text("site,day,dx\nA,1,NA\nA,2,CD\n")
    metadata = read_metadata(tmp_path / "m", "m", ["site", "day"])
    assert metadata["dx"].isna().to_dict() == {"A / 1": True, "A / 2": False}


def test_a_feature_that_one_file_lacks_is_zero_there():
    one, two = pd.DataFrame({"a": [np.nan]}, ["s1"]), pd.DataFrame({"b": [2.0]}, ["s2"])
    np.testing.assert_equal(stack({"1": one, "2": two}, absent=0).to_numpy(), [[np.nan, 0], [0, 2]])
    with pytest.raises(InputError, match="more than one"):
        stack({"1": one, "2": one})


def test_ranks_are_never_mixed():
    table = pd.DataFrame(
        [[9, 5, 4, 4]], columns=["k__B", "k__B|g__G", "k__B|g__G|s__G_x", "k__B|g__G|s__G_x|t__1"]
    )
    assert list(at_rank(table, None)) == ["s__G_x"]
    assert list(at_rank(table, "genus")) == ["g__G"]


def test_names_match_across_spellings_and_aliases():
    matches = match_features(
        ["Escherichia coli", "Mediterraneibacter gnavus", "Other"],
        ["s__Escherichia_coli", "s__Ruminococcus_gnavus"],
        {"Mediterraneibacter gnavus": "Ruminococcus gnavus"},
    )
    assert list(matches.values()) == ["s__Escherichia_coli", "s__Ruminococcus_gnavus"]
