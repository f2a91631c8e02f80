"""Map tasks over a Dask cluster whose workers see the store at the same path."""

import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..pipeline.core.errors import NightcastError
from ..pipeline.core.executors import ClusterLostError, CrashError, Result, Task
from ..pipeline.core.extras import missing_extra
from ..pipeline.core.progress import with_progress
from ..pipeline.store.manifest import library_versions
from ..pipeline.store.store import Store

SECONDS_TO_CONNECT = 20
SECONDS_TO_RETURN = 120  # A cluster that has lost all its workers gets this long to find one.
NO_SCHEDULER = "The connection to the Dask scheduler was lost."


class ClusterExecutor(Executor):
    """This executor runs tasks on a Dask cluster.

    Tasks pass their results through the store, so Dask can repeat one whose worker has died.
    """

    def __init__(self, client: Any) -> None:
        self._client = client

    def map(self, fn: Callable[..., Result], *iterables: Iterable[Any], **_: Any) -> Iterator[Result]:
        from distributed import KilledWorker

        futures = self._client.map(Task(fn), *map(list, iterables), pure=False, key="nightcast")
        try:
            return iter([self._finished(future).result() for future in with_progress(futures, "parts")])
        except ClusterLostError:
            raise
        except Exception as error:
            for future in futures:  # The caller is about to remove the folder that the others write to.
                self._finished(future)
            if isinstance(error, KilledWorker):
                raise CrashError("Every Dask worker that took one task crashed or ran out of memory") from None
            raise

    def _finished(self, future: Any) -> Any:
        """Wait for a future, and fail if the cluster is lost.

        Dask itself would wait for ever for a worker, and the run would keep the store's lock.
        """
        while not future.done():
            with suppress(TimeoutError):
                future.exception(timeout=SECONDS_TO_CONNECT)
            if not future.done():
                _await_worker(self._client, SECONDS_TO_RETURN)
        if future.cancelled():
            raise ClusterLostError(NO_SCHEDULER)
        return future


@contextmanager
def cluster_executor(address: str, store: Store) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("The `dask` setting", "dask") from None
    try:
        client = Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError):
        raise NightcastError(f"No Dask scheduler answers at {address}. Start it, or remove `dask`.") from None
    with client:
        _check_workers(client, store)
        client.forward_logging("nightcast", logging.WARNING)
        yield ClusterExecutor(client)


def _await_worker(client: Any, seconds: float) -> None:
    try:
        client.wait_for_workers(1, timeout=seconds)
    except TimeoutError:
        raise ClusterLostError(f"The Dask scheduler at {client.scheduler.address} has no workers.") from None
    except OSError:
        raise ClusterLostError(NO_SCHEDULER) from None


def _check_workers(client: Any, store: Store) -> None:
    _await_worker(client, SECONDS_TO_CONNECT)
    with store.scratch() as probe:
        for worker, sees_it in client.run(Path.exists, probe, on_error="ignore").items():
            if not sees_it:
                raise NightcastError(f"The Dask worker {worker} does not see the store at {store.root}. Share it.")
    for worker, versions in client.run(library_versions, on_error="return").items():
        if not isinstance(versions, OSError) and _releases(versions) != _releases(library_versions()):
            raise NightcastError(f"The Dask worker {worker} needs {library_versions()}, but reports: {versions}")


def _releases(versions: Any) -> dict[str, str] | None:
    """Return the versions without their build tags, since a CPU and a CUDA build of torch work together."""
    if not isinstance(versions, dict):
        return None
    return {name: version.partition("+")[0] for name, version in versions.items()}
