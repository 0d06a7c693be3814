"""A throwaway project, driven through the command line as a lab would."""

import json
import subprocess
import sys
from textwrap import dedent

from typer.testing import CliRunner

from reaudit.cli import app
from reaudit.methods import simulate_cohorts

SIMULATED = "demo: {simulate: {model: cohorts, subjects: 20, features: 30, effect: 3, seed: 1}}\n"
ARMS = "case: {diagnosis: case}, control: {diagnosis: control}"
CLEAN = "groups: none, chosen_from: none, unit: subject, studies: within"
ACROSS = f"across: {{kind: differential_abundance, data: demo, {ARMS}}}"


class Lab:
    def __init__(self, root):
        self.root = root
        self.write("findings/datasets.yml", SIMULATED)

    @classmethod
    def at(cls, root):
        """A project that already exists."""
        lab = object.__new__(cls)
        lab.root = root
        return lab

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def edit(self, name, old, new):
        text = self.read(name)
        assert old in text
        (self.root / name).write_text(text.replace(old, new, 1), encoding="utf-8")

    def finding(self, front, prose="", name="f"):
        self.write(f"findings/{name}.md", f"---\n{dedent(front).strip()}\n---\n{dedent(prose)}")

    def cohort_files(self, name="demo", **options):
        """Write a simulated cohort as a lab's two files. Returns its entry for datasets.yml."""
        data = simulate_cohorts(**{"subjects": 20, "features": 30, "effect": 3} | options)
        self.write(f"data/{name}.tsv", data.table.to_csv(sep="\t", index_label="id"))
        self.write(f"data/{name}.meta.tsv", data.metadata.to_csv(sep="\t", index_label="id"))
        return f"{name}:\n  table: data/{name}.tsv\n  metadata: data/{name}.meta.tsv\n  subject: subject\n  study: study\n"

    def cli(self, *arguments, code=0):
        """What a command printed. An exception that escapes it fails the test."""
        result = CliRunner().invoke(
            app, [*map(str, arguments), "-C", str(self.root)], catch_exceptions=False
        )
        assert result.exit_code == code, result.output
        return result.output

    def mkdocs(self, *arguments, code=0):
        command = [sys.executable, "-m", "mkdocs", *arguments]
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return done.stdout + done.stderr

    def results(self, name="f"):
        return json.loads(self.read(f"build/{name}/results.json"))

    def claims(self, name="f", code=0):
        """Run, and return a finding's claims."""
        self.cli("run", code=code)
        return self.results(name)["claims"]

    def values(self, analysis, name="f"):
        return self.results(name)["analyses"][analysis]["values"]

    def built(self):
        """Every file in build/, with its bytes."""
        paths = (path for path in (self.root / "build").rglob("*") if path.is_file())
        return {path.relative_to(self.root).as_posix(): path.read_bytes() for path in paths}


def rules(claim):
    return {flag["rule"] for flag in claim["flags"]}
