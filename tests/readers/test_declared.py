"""Column types, trees and source files, as a dataset holds them."""

import zipfile

import pytest

from reaudit.errors import InputError

TABLE = "id | plate | fa | fb\nm1 | 1 | 3 | 4\nm2 | 2 | 5 | 6\n"
QIIME = "sample-id | cage | day | note\n#q2:types | Categorical | numeric | \nm1 | 31 | 7 | a\nm2 | 35 | 9 | b\n"


def test_qiime_types_are_kept_and_the_users_lists_win(load):
    entry = "table: data/t.tsv, metadata: data/m.tsv"
    data = load(entry, t_tsv=TABLE, m_tsv=QIIME)
    assert (data.categorical, data.numeric) == ({"cage"}, {"day"})
    data = load(entry + ", categorical: day, numeric: cage")
    assert (data.categorical, data.numeric) == ({"day"}, {"cage"})


def test_a_categorical_column_of_the_table_is_metadata(load):
    data = load("table: data/t.tsv, categorical: plate", t_tsv=TABLE)
    assert list(data.table) == ["fa", "fb"]
    assert data.metadata["plate"].tolist() == ["1", "2"]


def test_the_file_can_be_the_study(load):
    files = {"east_tsv": TABLE, "west_tsv": TABLE.replace("m", "n")}
    data = load("table: data/*st.tsv", **files)
    assert data.source_files.tolist() == ["east.tsv"] * 2 + ["west.tsv"] * 2
    assert "file" not in data.metadata
    assert list(data.where({"file": "west.tsv"}).table.index) == ["n1", "n2"]
    assert load("table: data/*st.tsv, study: file").studies.equals(data.source_files)


def test_a_tree_in_an_artifact_needs_no_lengths_until_distances_are_asked_for(lab, load):
    with zipfile.ZipFile(lab.write("data/t.qza", ""), "w") as archive:
        archive.writestr("0a1b/data/tree.nwk", "(('x', 'y'), ('z', w));")
    data = load("tree: data/t.qza")
    assert [tip.name for tip in data.tree.to_skbio().tips()] == ["x", "y", "z", "w"]
    with pytest.raises(InputError, match="a branch has no length"):
        data.parts["data/t.qza"]


def test_a_tree_follows_the_samples_that_are_kept(load):
    tree = "((a:1,b:2):3,((c:4,d:5):6,e:7):8);"
    data = load(
        "tree: data/t.nwk, metadata: data/m.tsv", t_nwk=tree, m_tsv="id | g\na | x\nc | x\nd | y\n"
    )
    assert data.parts["data/t.nwk"].loc["a"].to_dict() == {"a": 0, "c": 22, "d": 23}
    cut = data.where({"g": "x"}).tree.to_skbio()
    assert {tip.name: cut.distance(tip) for tip in cut.tips()} == {"a": 4, "c": 18}


def test_a_tree_too_large_for_all_pairs(data, load):
    tree = load(f"tree: {data / 'mice/tree.qza'}").tree
    assert len(tree.names) == 203_739
    assert tree.sheared(tree.names[::1000]).distances.shape == (204, 204)
