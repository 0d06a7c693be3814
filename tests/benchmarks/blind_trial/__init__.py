"""Seventy claims that a model wrote from the manual alone, and labelled before it saw a status.

`claims.tsv` keeps each one's status in that blind run. The audit has since been changed to catch them.
"""

import csv
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import yaml

from tests.benchmarks.blind_trial import studies

HERE = Path(__file__).parent


def write_project(root, claims):
    studies.write(root)
    shutil.copy(HERE / "lab.py", root)
    (root / "findings").mkdir()
    shutil.copy(HERE / "datasets.yml", root / "findings")
    for name, analyses in yaml.safe_load((HERE / "analyses.yml").read_text("utf-8")).items():
        own = claims.loc[claims.index.str.startswith(f"{name}/"), ["text", "holds_if"]]
        stated = own.rename(index=lambda id_: id_.partition("/")[2]).to_dict("index")
        front = {"title": f"{name} (simulated)", "analyses": analyses, "claims": stated}
        (root / f"findings/{name}.md").write_text(f"---\n{json.dumps(front)}\n---\n", "utf-8")


def statuses(root):
    program = Path(sys.executable).with_name("reaudit")
    subprocess.run([program, "run", "-C", root], check=True, capture_output=True)
    listing = subprocess.check_output([program, "status", "-C", root], text=True)
    return {id_: status for status, id_ in re.findall(r"^(\w+) +([\w-]+/[\w-]+)", listing, re.M)}


def measure():
    claims = pd.read_csv(HERE / "claims.tsv", sep="\t", index_col="id", quoting=csv.QUOTE_NONE)
    with tempfile.TemporaryDirectory() as folder:
        write_project(Path(folder), claims)
        claims["status"] = pd.Series(statuses(Path(folder)))
    invalid, sound = claims[claims["sort"] != "Sound"], claims[claims["sort"] == "Sound"]
    parts = [*invalid.groupby("sort", sort=False), ("All invalid", invalid), ("Sound", sound)]
    return [
        {
            "Model-written claims": name,
            "Number": len(part),
            "Criterion holds now": part["status"]
            .isin(["supported", "provisional", "compromised"])
            .sum(),
            "Supported, blind": (part["first_status"] == "supported").sum(),
            "Supported now": (part["status"] == "supported").sum(),
        }
        for name, part in parts
    ]
