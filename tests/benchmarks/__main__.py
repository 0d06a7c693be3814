"""Run the named benchmarks, or all, and write each table where the manual marks its place."""

import importlib
import pkgutil
import re
import sys
from pathlib import Path

from reaudit.report.markdown import table
from reaudit.report.wiki import Grid
from tests.public_data import ROOT


def main(names):
    for name in names or [m.name for m in pkgutil.iter_modules([str(Path(__file__).parent)])]:
        module = importlib.import_module(f"tests.benchmarks.{name}")
        if not hasattr(module, "measure"):
            continue
        measured = module.measure()
        for marker, rows in (measured if isinstance(measured, dict) else {name: measured}).items():
            cells = [[str(value) for value in row.values()] for row in rows]
            numeric = [
                all(re.match(r"[-<\d]|$", cell) for cell in column)
                for column in zip(*cells, strict=True)
            ]
            text = table(Grid(list(rows[0]), cells, numeric, len(cells)))
            print(f"\n{marker}\n\n{text}", flush=True)
            publish(marker, text)


def publish(marker, text):
    start, end = f"<!-- measured: {marker} -->", "<!-- end -->"
    for page in (ROOT / "docs").rglob("*.md"):
        before, found, rest = page.read_text("utf-8").partition(start)
        if found:
            page.write_text(f"{before}{start}\n\n{text}\n\n{end}{rest.partition(end)[2]}", "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
