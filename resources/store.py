"""The store, as a resource that is locked for the length of a run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import dagster as dg

from ..pipeline.store.activity import running
from ..pipeline.store.store import Store

STORE_TAG = "nightcast/store"  # It ties a run to its project, also when the job is the user's own.


class StoreResource(dg.ConfigurableResource["StoreResource"]):
    """An OS lock, unlike a Dagster pool slot, is freed when its holder is killed."""

    root: str

    @property
    def store(self) -> Store:
        return Store(Path(self.root))

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        if context.instance and context.run:
            context.instance.add_run_tags(context.run.run_id, {STORE_TAG: self.root})
        with running(self.store):
            yield self
