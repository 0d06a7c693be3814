"""Under `mkdocs serve`: show what is stored at once, and run the analyses in another process.

Run as a module, this is that process.
"""

import json
import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reaudit.disk import digest
from reaudit.errors import InputError
from reaudit.report.wiki import Wiki
from reaudit.runner.cache import local_folder
from reaudit.runner.run import run
from reaudit.runner.session import Session, open_session
from reaudit.site.figures import Figures


@dataclass(frozen=True)
class _Inputs:
    """Digests of what a run depends on: its analyses, and the words around them."""

    analyses: str
    words: str


@dataclass
class Preview:
    """Writes to `signal` when a finished run gives the site something new to show."""

    root: Path
    log: logging.LoggerAdapter
    session: Session | None = None
    figures: dict[str, Figures] = field(default_factory=dict)
    _wanted: _Inputs | None = None
    _finished: _Inputs | None = None
    _error: str | None = None
    _shown_waiting: bool = False
    _process: subprocess.Popen[bytes] | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def signal(self) -> Path:
        return local_folder(self.root) / "finished"

    def read(self) -> tuple[Wiki, list[str], list[str], str | None]:
        """The wiki, the analyses that are only recorded, those awaited, and the last run's error."""
        with self._lock:
            self._wanted = None
            self.session = session = open_session(self.root)
            session.require_claims_kept(())
            wiki = Wiki(session.audited(), session.stored.provenance)
            findings = session.project.findings.values()
            wanted = self._wanted = _Inputs(
                digest(
                    {name: [step.key, len(step.absent)] for name, step in session.steps.items()}
                ),
                digest(
                    [
                        session.project.datasets_file.data,
                        *([f.source.name, f.source.data, f.title, f.prose] for f in findings),
                    ]
                ),
            )
            done = wanted == self._finished
            tried = self._finished is not None and self._finished.analyses == wanted.analyses
            unready = [name for name, record in session.records.items() if record.problem]
            waiting = [] if done or (tried and not self._error) else unready
            self._shown_waiting = bool(waiting)
        recorded = [
            name for name, step in session.steps.items() if step.absent and name not in unready
        ]
        return wiki, recorded, waiting, self._error if done else None

    def catch_up(self) -> None:
        """Start a run, unless one is going or the last saw the project as it now is."""
        with self._lock:
            if self._process is None and self._wanted not in (None, self._finished):
                report = local_folder(self.root) / "outcome.json"
                report.unlink(missing_ok=True)
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__, self.root, report]
                )
                threading.Thread(
                    target=self._await, args=(self._process, self._wanted, report), daemon=True
                ).start()

    def stop(self) -> None:
        self._wanted = None
        if process := self._process:
            process.terminate()
            process.wait()

    def watched(self) -> Iterator[Path]:
        """The data. A glob's folder is watched, for files to come."""
        for step in self.session.steps.values() if self.session else ():
            for source, files in step.files.items():
                for path in (file.path for file in files if file.path and "://" not in source):
                    yield path.parent if "*" in source and path.parent != self.root else path

    def _await(self, process: subprocess.Popen[bytes], inputs: _Inputs, report: Path) -> None:
        code = process.wait()
        crashed: dict[str, Any] = {
            "error": f"The run ended with status {code}; see the terminal.",
            "lines": [],
        }
        outcome = json.loads(report.read_bytes()) if code == 0 else crashed
        for line in outcome["lines"]:
            self.log.info(line)
        with self._lock:
            news = self._shown_waiting or outcome["lines"] or outcome["error"] or self._error
            self._process, self._finished, self._error = None, inputs, outcome["error"]
            if news and self._wanted:
                self.signal.mkdir(exist_ok=True)
                (self.signal / "time").write_text(str(time.time_ns()))
        self.catch_up()


def _main(root: Path, report: Path) -> None:
    if hasattr(os, "nice"):
        os.nice(5)  # The server comes first.
    error, lines = None, []
    try:
        outcome = run(root)
        lines = [
            f"{name}: {outcome.details.get(name, state)}"
            for name, state in outcome.states.items()
            if state in ("computed", "failed")
        ]
    except InputError as mistake:
        error = str(mistake)
    report.write_text(json.dumps({"error": error, "lines": lines}))


if __name__ == "__main__":
    _main(*map(Path, sys.argv[1:]))
