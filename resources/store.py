"""The store, as a resource that is locked for the length of a run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import dagster as dg

from ..pipeline.store.store import Store


class StoreResource(dg.ConfigurableResource["StoreResource"]):
    """An OS lock, unlike a Dagster pool slot, is freed when its holder is killed."""

    root: str

    @property
    def store(self) -> Store:
        return Store(Path(self.root))

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        with self.store.locked():
            holder = self.store.root / ".running"
            if holder.exists() and context.instance:
                _mark_failed(context.instance, holder.read_text())
            holder.write_text(context.run.run_id if context.run else "")
            try:
                yield self
            finally:
                holder.unlink()


def _mark_failed(instance: dg.DagsterInstance, run_id: str) -> None:
    """A run that was killed would otherwise show as started for ever."""
    if (run := instance.get_run_by_id(run_id)) and not run.is_finished:
        instance.report_run_failed(run, "The run's process ended before the run did.")
