"""Under `mkdocs serve`: show what is stored at once, and keep a run going until it is current."""

import logging
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from reaudit.disk import digest
from reaudit.errors import InputError
from reaudit.findings.datasets import Pattern, Pin
from reaudit.findings.project import Project, read_project
from reaudit.kinds.base.parameters import references
from reaudit.loading.files import matches, stamp
from reaudit.loading.pins import pinned_path
from reaudit.report.wiki import Wiki
from reaudit.runner.cache import local_folder
from reaudit.runner.revisions import commit_of
from reaudit.runner.session import Session, open_session
from reaudit.site.background import BackgroundRun
from reaudit.site.pages import Kept

_SECONDS_BETWEEN_LOOKS = 0.5
_BUILD = Pattern(path="build/*/*.json")
# By what is watched, something that changes with it.
Stamps = dict[Pin | Pattern | str, object]


@dataclass(frozen=True)
class Shown:
    """`recorded` and `waiting` name analyses. `missing` has a sentence for each absent source."""

    wiki: Wiki
    recorded: list[str]
    waiting: list[str]
    missing: list[str]
    error: str | None


@dataclass(frozen=True)
class _Inputs:
    """What a run depends on: the analyses' keys, which of them can run here, and the rest."""

    keys: frozenset[str]
    runnable: frozenset[str]
    rest: str


@dataclass
class Preview:
    """Writes to `signal` when the site has something new to show.

    MkDocs watches the findings. The data, `build/` and git are watched here, since MkDocs can
    watch neither a glob nor a file that is absent, and would rebuild after every run.
    """

    root: Path
    log: logging.LoggerAdapter
    kept: Kept = field(default_factory=Kept)
    _wanted: _Inputs | None = None
    _finished: _Inputs | None = None
    _error: str | None = None
    _shown_waiting: bool = False
    _running: tuple[BackgroundRun, _Inputs] | None = None
    _sources: set[Pin | Pattern] = field(default_factory=set)
    _seen: Stamps = field(default_factory=dict)
    _outside_changes: int = 0
    _stopped: threading.Event = field(default_factory=threading.Event)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def signal(self) -> Path:
        folder = local_folder(self.root) / "finished"
        folder.mkdir(exist_ok=True)
        return folder

    def read(self) -> Shown:
        with self._lock:
            self._wanted = None
            session = self._open()
            session.require_claims_kept(())
            wiki = Wiki(session.audited(), session.provenance())
            wanted = self._wanted = self._inputs(session)
            if self._running and not self._running[1].keys <= wanted.keys:
                self.log.info("Cancelled a run that an edit made obsolete")
                self._cancel()
            last, is_done = self._finished, wanted == self._finished
            tried = last and (last.keys, last.runnable) == (wanted.keys, wanted.runnable)
            unready = [name for name, record in session.records.items() if record.problem]
            waiting = [] if is_done or (tried and not self._error) else unready
            self._shown_waiting = bool(waiting)
            error = self._error if is_done else None
        steps = session.steps
        recorded = [name for name, step in steps.items() if step.absent and name not in unready]
        return Shown(wiki, recorded, waiting, session.files.missing, error)

    def catch_up(self, progress: Path) -> None:
        """Start a run, unless one is going or the last saw the project as it now is."""
        with self._lock:
            if self._wanted and self._wanted != self._finished and not self._running:
                progress.write_text("Starting.", "utf-8")
                self._running = BackgroundRun(self.root, progress), self._wanted
                arguments = (self._running, progress)
                threading.Thread(target=self._await, args=arguments, daemon=True).start()

    def watch(self) -> None:
        threading.Thread(target=self._watch, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        with self._lock:
            self._wanted = None
            self._cancel()

    def _open(self) -> Session:
        try:
            session = open_session(self.root)
        except InputError:
            # The mistake may be a file that is absent, which is then watched for.
            with suppress(InputError):
                self._follow(_sources(read_project(self.root)))
            raise
        self._follow({*_sources(session.project), *session.files.sources})
        return session

    def _follow(self, sources: set[Pin | Pattern]) -> None:
        new = {*sources, _BUILD} - self._seen.keys()
        self._seen = _stamps(self.root, new) | self._seen
        self._sources = sources

    def _inputs(self, session: Session) -> _Inputs:
        project, steps = session.project, session.steps.values()
        words = [
            [f.source.name, f.source.data, f.title, f.prose] for f in project.findings.values()
        ]
        return _Inputs(
            frozenset(step.key for step in steps),
            frozenset(step.key for step in steps if not step.absent),
            digest([project.datasets_file.data, words, self._outside_changes]),
        )

    def _cancel(self) -> None:
        if self._running:
            self._running[0].cancel()
            self._running = None

    def _await(self, running: tuple[BackgroundRun, _Inputs], progress: Path) -> None:
        report = running[0].wait()
        with self._lock:
            if self._running is not running:
                return
            for line in report.lines:
                self.log.info(line)
            news = self._shown_waiting or report.lines or report.error or self._error
            self._running, self._finished, self._error = None, running[1], report.error
            self._seen |= _stamps(self.root, [_BUILD], with_commit=False)
            if news or not self._wanted:
                self._rebuild()
        self.catch_up(progress)

    def _watch(self) -> None:
        pause, before = _SECONDS_BETWEEN_LOOKS, None
        while not self._stopped.wait(pause):
            with self._lock:
                start = time.monotonic()
                # What this preview's own run writes to build/ is no news.
                now = _stamps(self.root, self._sources | (set() if self._running else {_BUILD}))
                # A file that is still being copied is left until it stands still.
                if now == before and not now.items() <= self._seen.items():
                    self._seen |= now
                    self._outside_changes += 1
                    self._rebuild()
                before = now
                pause = max(_SECONDS_BETWEEN_LOOKS, 20 * (time.monotonic() - start))

    def _rebuild(self) -> None:
        (self.signal / "time").write_text(str(time.time_ns()))


def _sources(project: Project) -> set[Pin | Pattern]:
    own = (path for analysis in project.analyses.values() for path in analysis.params.files())
    return {
        *(pin for _, pin in references(project.datasets, Pin)),
        *(pattern for _, pattern in references(project.datasets, Pattern)),
        *(Pattern(path=path) for path in own),
    }


def _stamps(root: Path, sources: Iterable[Pin | Pattern], *, with_commit: bool = True) -> Stamps:
    stamps: Stamps = {"commit": commit_of(root, "HEAD")} if with_commit else {}
    for source in sources:
        # A file may go between being listed and being looked at.
        with suppress(OSError, ValueError):
            if isinstance(source, Pin):
                stamps[source] = pinned_path(source).is_file()
            else:
                stamps[source] = tuple(map(stamp, matches(root, source)))
    return stamps
