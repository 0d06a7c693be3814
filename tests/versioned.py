"""A lab's project in git, and the short findings that tests of its routine share."""

import subprocess

from tests.lab import ACROSS

HOLDS = "text: t, holds_if: across.n_significant > 0"


def git(lab, *arguments):
    done = subprocess.run(["git", *arguments], cwd=lab.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def commit(lab, *, run=True):
    """Run, and commit everything, in a new repository if there is none."""
    if not (lab.root / ".git").exists():
        git(lab, "init", "--initial-branch=main")
        for key, value in {
            "user.name": "Lab",
            "user.email": "lab@example.org",
            "commit.gpgsign": "false",
        }.items():
            git(lab, "config", key, value)
    if run:
        lab.cli("run")
    git(lab, "add", "--all")
    git(lab, "commit", "--message", "Update")


def declare(lab, claims, more="", prose="", name="f"):
    listed = "".join(f"  {claim}: {{{body}}}\n" for claim, body in claims.items())
    lab.finding(f"analyses:\n  {ACROSS}\nclaims:\n{listed}{more}", prose, name)
