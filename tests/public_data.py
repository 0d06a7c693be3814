"""The public data that tests and benchmarks read in place."""

import os
from pathlib import Path

from reaudit.data.dataset import Dataset
from reaudit.readers.tables import read_metadata, read_table, stack

ROOT = Path(__file__).parent.parent
FOLDER = Path(os.environ.get("REAUDIT_DATA", ROOT.parent / "shared" / "data"))
CROHNS = {"case": {"disease_subtype": "CD"}, "control": {"disease": "Health"}}


def gut(*folders, min_prevalence=0.05):
    """The MetaPhlAn cohorts in `ibd`, `healthy`, or both."""

    def paths(suffix):
        return [
            path for folder in folders for path in sorted((FOLDER / folder).glob(f"*.{suffix}.tsv"))
        ]

    table = stack({p.name: read_table(p, p.name)[0] for p in paths("abd")}, absent=0)
    metadata = stack({p.name: read_metadata(p, p.name) for p in paths("metadata")})
    return Dataset(table, metadata, ("subject_id",), ("study_name", "country")).prevalent(
        min_prevalence
    )
