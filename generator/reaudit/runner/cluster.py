"""Run the methods' repeats on a Dask cluster."""

import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any
from uuid import uuid4

from reaudit.errors import InputError, MachineError, note, require_extra
from reaudit.methods import repeats
from reaudit.runner.cache import code_hash, software

# The scheduler spends about a millisecond on a task, so many small repeats travel together.
_MOST_TASKS = 1000


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Send every `repeat` in the block to the scheduler at `address`."""
    distributed = require_extra("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(address, set_as_default=False)
    except ValueError as error:
        raise InputError(f"--scheduler takes an address such as tcp://HOST:8786: {error}") from None
    except OSError as error:
        raise MachineError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        if not client.nthreads():
            note(f"{address} has no workers yet; waiting for one")
        token = repeats.cluster.set(partial(_spread, client))
        try:
            yield
        finally:
            repeats.cluster.reset(token)


def _spread(client: Any, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    import cloudpickle
    from distributed import KilledWorker
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    size, key, futures = len(items) // _MOST_TASKS + 1, uuid4().hex, []
    try:
        # Scattered data dies with its worker. As a task's argument, the scheduler keeps a copy.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            shared = client.submit(bytes, cloudpickle.dumps(function), key=f"function-{key}")
            batches = [cloudpickle.dumps(items[i : i + size]) for i in range(0, len(items), size)]
            keys = [f"repeat-{key}-{i}" for i in range(len(batches))]
            futures = client.map(_batch, batches, key=keys, function=shared, code=code_hash())
        for future in futures:
            yield from future.result()
    except KilledWorker:
        raise repeats.WorkersDied from None
    except (CancelledError, ClosedClientError, CommClosedError):
        raise MachineError(
            "the Dask scheduler was lost. Finished analyses are cached; run again to go on"
        ) from None
    finally:
        for future in futures:
            future.release()


def _batch(items: bytes, function: bytes, code: str) -> list[Any]:
    """Runs on a worker."""
    if code != code_hash():
        versions = ", ".join(f"{library} {version}" for library, version in software().items())
        raise MachineError(
            f"a Dask worker has other software than this machine ({versions}), so its values could "
            "differ; start the workers from this environment"
        )
    # Never restored: a task in another thread of this worker may still be running.
    repeats.thread_pools().limit(limits=1)
    return [_loaded(function)(item) for item in pickle.loads(items)]


_loaded = lru_cache(maxsize=1)(pickle.loads)
