import pytest

from reaudit.findings.project import read_project
from reaudit.loading.datasets import Loader
from reaudit.loading.files import Files


@pytest.fixture
def load(lab):
    """Write files under data/, with `|` between cells given as ` | `, and load the dataset `d`."""

    def loaded(entry, **files):
        for name, text in files.items():
            lab.write("data/" + ".".join(name.rsplit("_", 1)), text.replace(" | ", "\t"))
        lab.write("findings/datasets.yml", f"d: {{{entry}}}\n")
        return Loader(read_project(lab.root), Files(lab.root, {})).load("d")

    return loaded
