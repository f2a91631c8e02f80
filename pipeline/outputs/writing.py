"""Write a view or a query to a file, a folder, a bucket or a database."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from ..config.destination import Destination, OutputSpec
from ..config.file import ProjectFile
from ..core.errors import NightcastError
from ..core.executors import InlineExecutor
from ..core.read_only import require_read_only
from ..core.sql import Database
from ..ingestion.buckets import upload
from ..store.run import Run
from ..store.store import Store
from .export import write_table, writer_for
from .guards import refuse_own_file, refuse_own_source
from .queries import read_views, view_rows


def is_amazon_export(output: OutputSpec) -> bool:
    """These are read from the cache, so the caller must hold the store's lock."""
    return (output.view or "").startswith("amazon")


@contextmanager
def output_rows(file: ProjectFile, output: OutputSpec) -> Iterator[pl.LazyFrame]:
    """Give the rows from a temporary file, so that a query runs once, and has ended before any write begins."""
    with tempfile.TemporaryDirectory() as folder:
        staged = Path(folder, "rows.parquet")
        _stage(file, output, staged)
        yield pl.scan_parquet(staged, glob=False)


def _stage(file: ProjectFile, output: OutputSpec, staged: Path) -> None:
    if is_amazon_export(output):
        from ..stages.publish.publication import Publication, PublishedRun
        from .amazon_exports import amazon_table

        publication = Publication.shown(store := Store.of(file))
        published = PublishedRun.open(Run(file.project, store, publication.as_of, InlineExecutor()), publication)
        amazon_table(published, str(output.view)).sink_parquet(staged)
        return

    def write(database: Database) -> None:
        if output.query:
            require_read_only(database, output.query)
        rows = database.sql(output.query) if output.query else view_rows(database, str(output.view))
        if rows is None:
            raise NightcastError("The query gives no table. End it with a SELECT.")
        rows.pl(lazy=True).sink_parquet(staged)

    read_views(file, write)


def write_rows(file: ProjectFile, rows: pl.LazyFrame, destination: Destination, stem: str, base: Path) -> None:
    """Replace what the destination holds. A file in a folder is named `stem`, and a relative path starts at `base`."""
    path = destination.file(stem)
    refuse_own_source(file.project, destination, path)
    if destination.is_on_server:
        from .server_tables import write_server_table  # SQLAlchemy is slow to import.

        write_server_table(rows, destination)
    elif destination.is_in_bucket:
        with tempfile.TemporaryDirectory() as folder:
            writer_for(path)(rows, staged := Path(folder, "rows"))
            upload(staged, path)
    else:
        refuse_own_file(file, local := base / Path(path).expanduser())
        write_table(rows, local, make_folder=destination.is_folder)
