"""Reading a planning table with the readers of the sources."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from ...config.planning import PlanningTable
from ...core.fingerprint import fingerprint
from ...core.sql import connect
from ...ingestion.copies import without_copies
from ...ingestion.delivery import Delivery
from ...ingestion.fetching import Fetcher
from ...ingestion.numbers import decimal_mark, text_as_number
from ...ingestion.usual_formats import usual_formats
from ...store.cache import Output
from ...store.run import Run
from ..cleaning.output import CleanPanel
from ..panel.labels import labelled
from ..plan import Plan


class PlanningOutput(Output):
    """What was made from files that may change at any time, so each run reads them again."""

    digest: str = ""  # It covers the files' content, and is empty if the project has none.

    @property
    def is_reusable(self) -> bool:
        return False

    @property
    def data_version(self) -> str:
        return self.digest


@contextmanager
def opened(run: Run, plan: Plan, table: PlanningTable) -> Iterator[tuple[Callable[..., Delivery], str]]:
    """Give a function that loads the table's columns in the roles that it is told, and the files' digest."""
    project = run.project
    assert project.folder
    with run.store.scratch() as scratch, connect(scratch, project.budget) as database:
        fetcher = Fetcher(project.folder, run.store.root, run.store, project.timezone)
        files, calendar_files = fetcher.fetch(table, scratch)

        def load(**roles: Any) -> Delivery:
            database.execute("DROP TABLE IF EXISTS raw")
            source = table.model_copy(update={"timezone": table.timezone or project.lead.timezone, **roles})
            formats = usual_formats(plan.point.snapshot, source.time)
            return Delivery(database, source, without_copies(files, source), formats, scratch, calendar_files)

        yield load, fingerprint([file.digest for file in files + calendar_files])


def number_in(delivery: Delivery, name: str) -> str:
    """Return SQL for a column's numbers, and refuse a cell that has anything else."""
    cell = f"{delivery.column(name)}::VARCHAR"
    number = text_as_number(
        cell, (delivery.source.decimal or decimal_mark(delivery)) if delivery.is_text(name) else "."
    )
    delivery.refuse_any(name, f"trim({cell}) <> '' AND NOT coalesce(isfinite({number}), false)", "{} is not a number.")
    return number


def all_series(panel: CleanPanel) -> pl.DataFrame:
    """Return the keys and labels of every row of the panel, with its `chunk` and its `row` in that."""
    return pl.concat(
        labelled(file.load()).with_row_index("row").with_columns(chunk=file.index)
        for file in panel.chunk_files(kept=())
    )
