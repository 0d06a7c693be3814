"""A lab's script is run, keyed, limited in time, and kept from publishing what it prints."""

import json
import os
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest

from reaudit.methods import simulate_cohorts
from tests.lab import ARMS, CLEAN

COUNT = """
import csv, json, pathlib, sys
table, metadata, out, *rest = sys.argv[1:]
header, *rows = csv.reader(open(table), delimiter="\\t")
out = pathlib.Path(out)
(out / "values.json").write_text(json.dumps({"n": len(rows), "rest": rest + ["", ""]}))
(out / "first hits.csv").write_text(f"feature,padj\\n{header[1]},0.01\\n{header[2]},NA\\n")
"""
# Starts a child in a session of its own and another in its group, and notes their ids.
HANG = """
import pathlib, subprocess, sys, time
sleep = [sys.executable, "-c", "import time; time.sleep(60)"]
children = [subprocess.Popen(sleep, start_new_session=alone).pid for alone in (False, True)]
pathlib.Path("pids").write_text(" ".join(map(str, children)))
time.sleep(60)
"""


def script(lab, code, extra=(), more="", program=sys.executable):
    lab.write("count.py", code)
    words = json.dumps([program, "count.py", "{table}", "{metadata}", "{out}", *extra])
    lab.finding(f"""
        analyses:
          own: {{kind: command, data: demo, run: {words}, lineage: {{{ARMS}, {CLEAN}}}, {more}}}
        claims:
          c: {{text: t, holds_if: own.first_hits.species_01.padj < 0.05}}
    """)


def ends(pid):
    for _ in range(100):
        if not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
            return True
        time.sleep(0.05)
    return False


def test_it_reads_what_the_script_writes_and_reruns_when_a_named_file_changes(lab):
    for name in ("settings.txt", "helper.txt", "other.txt"):
        lab.write(name, "1")
    script(lab, COUNT, ["--config=settings.txt"], "reads: helper.txt")
    assert lab.claims()["c"]["status"] == "supported"
    assert lab.values("own")["n"] == 120
    assert lab.values("own")["first_hits"]["species_02"] == {"padj": None}
    lab.write("other.txt", "2")
    lab.edit("findings/f.md", "reads:", "timeout: 90, reads:")
    assert "computed" not in lab.cli("run")
    for name, text in (("settings.txt", "2"), ("helper.txt", "2"), ("count.py", COUNT + "#")):
        lab.write(name, text)
        assert "out of date" in lab.cli("check", code=1)
        assert "computed" in lab.cli("run")


def test_arguments_reach_the_script_as_written(lab):
    words = ["$(touch made); *", "a b", "function(x) {x + 1}", "k={k}", "x" * 5000]
    script(lab, COUNT, words, "params: {k: 3}")
    lab.cli("run")
    assert lab.values("own")["rest"][:5] == [*words[:3], "k=3", words[4]]
    assert not (lab.root / "made").exists()


def test_the_script_gets_every_digit_and_every_name(lab):
    data = simulate_cohorts(subjects=5, features=6)
    table = (data.table / 7).rename(columns={data.table.columns[-1]: 'z "b", c'})
    lab.write("t.tsv", table.to_csv(sep="\t", index_label="id"))
    lab.write("m.tsv", data.metadata.to_csv(sep="\t", index_label="id"))
    lab.write("findings/datasets.yml", "demo: {table: t.tsv, metadata: m.tsv}")
    copy = "import shutil\nshutil.copy(table, 'got.tsv')\nshutil.copy(metadata, 'meta.tsv')\n"
    script(lab, COUNT + copy)
    lab.edit("findings/f.md", "own.first_hits.species_01.padj < 0.05", "own.n > 0")
    lab.cli("run")
    got = pd.read_csv(lab.root / "got.tsv", sep="\t", index_col=0, dtype=str).astype(float)
    pd.testing.assert_frame_equal(got, table, check_exact=True, check_names=False, check_like=True)
    metadata = pd.read_csv(lab.root / "meta.tsv", sep="\t", index_col=0)
    assert list(metadata.index) == list(got.index)
    assert metadata["diagnosis"].to_dict() == data.metadata["diagnosis"].to_dict()


@pytest.mark.parametrize(
    ("code", "message", "private"),
    [
        ("raise SystemExit('no row for Jane')", "exited with status 1", "Jane"),
        ("import os; os.abort()", "killed by signal", None),
        ("print('saved to Desktop')", "wrote no .tsv file", "Desktop"),
        (
            COUNT + "(out / 'x.tsv').write_text('id\\tp\\nJane\\t1\\nJane\\t1\\n')",
            "x.tsv:3",
            "Jane",
        ),
        (COUNT + "(out / 'values.json').write_text('{')", "values.json:1: invalid JSON", None),
        (COUNT + "(out / 'x.tsv').write_text(open(table).read())", 'named "samples"', None),
    ],
)
def test_a_failure_is_explained_in_the_terminal_only(lab, code, message, private):
    script(lab, code)
    printed = lab.cli("run", code=1)
    assert message in printed
    assert lab.results()["claims"]["c"]["status"] == "unverified"
    published = b"".join(lab.built().values()).decode()
    assert "sample_0" not in published
    if private:
        assert private in printed
        assert private not in published
        assert private in lab.cli("run", code=1)


def test_a_script_that_hangs_is_stopped_with_its_children(lab):
    script(lab, HANG, more="timeout: 2")
    assert "time limit of 2 seconds" in lab.cli("run", code=1)
    assert all(ends(int(pid)) for pid in lab.read("pids").split())


def test_a_script_does_not_outlive_a_killed_run(lab):
    script(lab, HANG.replace("(False, True)", "(False,)"))
    command = [sys.executable, "-c", "from reaudit.cli import app; app()", "run", "-C", lab.root]
    with subprocess.Popen(command) as run:
        while not (lab.root / "pids").exists() or not lab.read("pids"):
            assert run.poll() is None
            time.sleep(0.1)
        run.kill()
    assert ends(int(lab.read("pids")))


def test_without_the_program_the_stored_result_stands(lab, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (program := tmp_path / "bin" / "labtool").symlink_to(sys.executable)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    script(lab, COUNT, program="labtool")
    lab.cli("run")
    before = lab.built()
    program.unlink()
    for cached in (lab.root / ".reaudit/cache").iterdir():
        cached.unlink()
    assert "not recomputed here: labtool is not installed" in lab.cli("run", "--force")
    assert lab.built() == before
    lab.write("count.py", COUNT + "#")
    assert "labtool is not installed" in lab.cli("run", code=1)
    assert lab.results()["claims"]["c"]["status"] == "unverified"


@pytest.mark.parametrize(
    ("run", "message"),
    [
        ("'Rscript a.R {out}'", "write a list"),
        ('[Rscript, a.R, "{tabel}", "{out}"]', 'did you mean "table"'),
        ("[Rscript, a.R, {table}]", 'no argument holds "{out}"'),
    ],
)
def test_mistakes_in_run(lab, run, message):
    lab.finding(f"analyses:\n  own: {{kind: command, data: demo, run: {run}}}")
    printed = lab.cli("run", code=2)
    assert "findings/f.md:3" in printed
    assert message in printed
