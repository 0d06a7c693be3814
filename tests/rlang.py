"""Run R, the independent reference, on DataFrames."""

import os
import subprocess
import tempfile
from pathlib import Path

import pandas as pd

from tests.public_data import ROOT

RSCRIPT = ROOT / ".tools" / "r" / "bin" / "Rscript"


def run(code, **frames):
    """Each frame becomes a variable. The code's last value comes back as a DataFrame."""
    with tempfile.TemporaryDirectory() as folder:
        for name, frame in frames.items():
            frame.to_csv(Path(folder, f"{name}.csv"))
        reads = [f'{n} <- read.csv("{n}.csv", row.names=1, check.names=FALSE)' for n in frames]
        script = "\n".join([*reads, f"result <- {{\n{code}\n}}", 'write.csv(result, "result.csv")'])
        Path(folder, "script.R").write_text(script)
        one_core = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        done = subprocess.run(
            [RSCRIPT, "script.R"], cwd=folder, env=one_core, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return pd.read_csv(Path(folder, "result.csv"), index_col=0)
