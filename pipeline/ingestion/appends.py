"""This module decides which files an append source has yet to add, and adds their rows to the stored ones."""

import logging
from dataclasses import dataclass

from ..config.source import Source
from ..core.sql import Database
from ..store.columns import key_columns, value_columns
from ..store.snapshots import AppendedFile, ManifestEntry, Table
from .copies import content_key, note_copy
from .files import DataFile

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class AppendPlan:
    files: list[DataFile]  # These are to be read.
    keeps_stored: bool  # Otherwise the files take the place of the stored rows.
    inherited: dict[str, ManifestEntry]  # These files were read under another mode.
    appended: tuple[AppendedFile, ...]  # These have been added once the plan is carried out.


def plan_append(files: list[DataFile], source: Source, before: Table | None, read_alike: bool) -> AppendPlan:
    """Choose the files to read, given the table `before` whose rows they would join.

    Stored totals do not say which file each row came from. So new reading settings reach them only
    if they can be built afresh, from the very files that were added.
    """
    present = {content_key(file.name, file.digest, source): file for file in files}
    afresh = AppendPlan(files, False, {}, _entries(files))
    if before is None:
        return afresh
    earlier = [(name, entry.digest) for name, entry in before.files.items()]
    earlier += [(entry.name, entry.digest) for entry in before.appended]
    counted = {content_key(name, digest, source): name for name, digest in earlier}
    if not read_alike:
        if not before.files and counted.keys() <= present.keys():
            return afresh
        logger.warning(
            "The new settings of %s apply only to new files, since its totals cannot be built again from those "
            "that are there.",
            source.label,
        )
    for key, file in present.items():
        if counted.get(key, file.name) != file.name:
            note_copy(file.name, counted[key])
    new = [file for key, file in present.items() if key not in counted]
    return AppendPlan(new, True, before.files, before.appended + _entries(new))


def add_stored_rows(database: Database, source: Source, stored: str) -> None:
    """Put the `stored` values of each key in `delivered` before the delivered ones."""
    lists = (f"nullif(list_concat(stored.{name}, delivered.{name}), []) AS {name}" for name in value_columns(source))
    # The empty part supplies any column that the project has only now begun to read.
    database.execute(f"""
        CREATE OR REPLACE TABLE delivered AS SELECT delivered.* REPLACE ({", ".join(lists)}) FROM delivered
        LEFT JOIN ((FROM delivered LIMIT 0) UNION ALL BY NAME FROM {stored}) AS stored
        USING ({", ".join(key_columns(source))})
    """)


def _entries(files: list[DataFile]) -> tuple[AppendedFile, ...]:
    return tuple(AppendedFile(name=file.name, digest=file.digest) for file in files)
