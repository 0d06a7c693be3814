"""Time jobs on one core, and race them against their peers."""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

from threadpoolctl import threadpool_limits


def timed(job, *args, **kwargs):
    """The processor seconds that a call takes, which other work disturbs least, and its value."""
    with threadpool_limits(1):
        start = time.process_time()
        value = job(*args, **kwargs)
        return time.process_time() - start, value


def isolated(function, *args):
    """Call a module-level function in a new process. Returns its value and the peak bytes there."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_with_peak, function, args).result()


def _with_peak(function, args):
    return function(*args), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def race(job, size, ours, peak, peer=None, theirs=None):
    """One row of a speed table, from seconds and bytes."""
    return {
        "Job": job,
        "Size": size,
        "reaudit": f"{ours:.3g} s" if ours < 1000 else f"{ours:,.0f} s",
        "Peak memory": f"{peak / 1e6:,.0f} MB",
        "Peer": peer or "",
        "Peer's time": ""
        if not theirs
        else f"{theirs:.3g} s"
        if theirs < 1000
        else f"{theirs:,.0f} s",
        "Ratio": f"{theirs / ours:,.1f}×" if theirs else "",
    }
