import pytest

from reaudit.errors import InputError
from reaudit.readers.feature_sets import read_sets


def read(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    return read_sets(tmp_path / name, name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.gmt", "A\tabout\t1\ty\nB\t\tz\n"),
        ("s.GMT", "\ufeffA\tabout\t1 \ty\t\t\r\n\r\nB\t\tz"),
        ("s.tsv", "set\tgene\nA\t1\nB\tz\nA\ty\n"),
        ("s.csv", "\ufeffset;gene\r\nA;1\r\nA;y\r\n\r\nB;z\r\n"),
    ],
)
def test_each_form_gives_the_same_sets(tmp_path, name, text):
    assert read(tmp_path, name, text) == {"A": ["1", "y"], "B": ["z"]}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("s.gmt", "A\t\tx\nA\t\ty\n", 's.gmt:2: the set "A" appears twice'),
        ("s.gmt", "A x y\n", "s.gmt:1: .* separated by tabs"),
        ("s.csv", "set,gene\nA,x\nB,\n", "s.csv:3: this row lacks"),
        ("s.csv", "set,gene,more\nA,x,y\n", "s.csv:1: sets need two columns"),
    ],
)
def test_a_fault_names_its_line(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, text)
