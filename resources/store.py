"""The store, as a resource that is locked for the length of a run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import dagster as dg

from ..pipeline.store.activity import Reservation, reserve, running
from ..pipeline.store.store import Store

STORE_TAG = "nightcast/store"  # It ties a run to its project, also when the job is the user's own.


class StoreResource(dg.ConfigurableResource["StoreResource"]):
    """An OS lock, unlike a Dagster pool slot, is freed when its holder is killed."""

    root: str
    asset_prefix: str = ""

    @property
    def store(self) -> Store:
        return Store(Path(self.root))

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        if context.instance and context.run:
            context.instance.add_run_tags(context.run.run_id, {STORE_TAG: self.root})
        with running(self.store, context.run.run_id if context.run else None):
            yield self
            if context.instance and context.run:
                self._reserve_for_next_step(context.instance, context.run.run_id)

    def _reserve_for_next_step(self, instance: dg.DagsterInstance, run_id: str) -> None:
        """The last step reserves nothing, or two runs of the same two projects could wait for each other."""

        def own_steps(kind: dg.DagsterEventType) -> set[str]:
            steps = (entry.step_key or "" for entry in instance.all_logs(run_id, kind))
            return {step for step in steps if step.startswith(f"{self.asset_prefix}_")}

        kinds = dg.DagsterEventType
        left = own_steps(kinds.ASSET_MATERIALIZATION_PLANNED) - own_steps(kinds.STEP_SUCCESS)
        for start in instance.all_logs(run_id, kinds.RUN_START)[-1:]:
            pid = start.get_dagster_event().pid
            if pid and pid != os.getpid() and left and not own_steps(kinds.STEP_FAILURE):
                reserve(self.store, Reservation(run_id=run_id, pid=pid, seen_at=start.timestamp))
