"""Find a lab's program, and run it within a time limit so that nothing of it is left running."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from reaudit.errors import AnalysisError

_TAIL_BYTES, _TAIL_LINES = 4000, 20
# Repeats run side by side, and the order of a threaded sum varies with the cores.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def find_program(name: str, root: Path) -> str | None:
    """A path from the project's root, or a program on PATH or beside this Python."""
    if "/" in name:
        path = root / Path(name).expanduser()
        return str(path) if path.is_file() else None
    return shutil.which(name) or shutil.which(name, path=Path(sys.executable).parent)


def run_program(arguments: Sequence[str], root: Path, timeout: float) -> str:
    """Run in the project's root. Returns the end of what it printed, which is never published."""
    name, late = Path(arguments[0]).name, threading.Event()
    with tempfile.TemporaryFile() as printed, tempfile.TemporaryFile() as complaints:
        try:
            process = subprocess.Popen(
                [find_program(arguments[0], root) or arguments[0], *arguments[1:]],
                cwd=root,
                env=_ONE_THREAD | {"PYTHONDONTWRITEBYTECODE": "1", **os.environ},
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=complaints,
                start_new_session=True,
            )
        except OSError as error:
            raise AnalysisError(
                f"{name} could not be started ({error.strerror})",
                details="For a script, put its interpreter first, as in [Rscript, analysis.R].",
            ) from None

        def expire() -> None:
            late.set()
            _stop(process)

        # A wait with a timeout polls, which would add to the time of every repeat.
        timer = threading.Timer(timeout, expire)
        with _watchdog(process.pid):
            try:
                timer.start()
                status = process.wait()
            finally:
                timer.cancel()
                _stop(process)
                process.wait()
        tail = ""
        for stream in (printed, complaints):
            stream.seek(max(0, stream.seek(0, os.SEEK_END) - _TAIL_BYTES))
            lines = stream.read().decode(errors="replace").strip().splitlines()
            tail = "\n".join(lines[-_TAIL_LINES:]) or tail
    if late.is_set():
        raise AnalysisError(
            f"{name} was stopped at its time limit of {timeout:g} seconds; "
            "if it needs longer, raise `timeout`",
            details=tail,
        )
    if status:
        ending = f"exited with status {status}" if status > 0 else f"was killed by signal {-status}"
        raise AnalysisError(f"{name} {ending}; `reaudit run` prints its last output", details=tail)
    return tail


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Kill its descendants, which may have left its group, and the group, which holds orphans."""
    import psutil

    if process.returncode is None:
        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
        process.kill()
    if os.name == "posix":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def _watchdog(group: int) -> Iterator[None]:
    """If this process is killed, the watchdog's input closes, and it kills the program's group."""
    if os.name != "posix":
        yield
        return
    command = ["/bin/sh", "-c", f"read _; kill -s KILL -- -{group}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as watchdog:
        try:
            yield
        finally:
            watchdog.kill()
