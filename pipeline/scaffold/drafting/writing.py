"""This module goes from data to a project file that is known to load."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from ...config.file import DEFAULT_NAME, ProjectFile
from ...config.project import DEFAULT_STORE
from ...core.errors import NightcastError, counted
from ...core.sql import connect, count
from ...ingestion.ingest import ingest
from ...ingestion.survey import survey
from ...store.columns import id_column
from ...store.store import Store
from ..amazon.translation import translate
from .calendars import with_calendars
from .compose import compose
from .conventions import conventional_hints
from .draft import Draft
from .frames import saving_frames
from .hints import OF_EVERY_TABLE, Hints
from .profile import profiles_of

MOST_LEVELS_UP = 2  # Beyond this, a relative path is harder to read than an absolute one.


@dataclass(frozen=True)
class Drafted:
    path: Path
    text: str
    found: str
    remarks: tuple[str, ...]  # These say what was left out, and why.

    def __fspath__(self) -> str:
        return str(self.path)


def write_project(
    data: Sequence[str | pl.DataFrame], output: Path, hints: Hints, force: bool, try_out: bool = True
) -> Drafted:
    """Write a project file. A caller that ingests the data at once need not have it tried out."""
    path = output / DEFAULT_NAME if output.is_dir() or output.suffix not in (".yaml", ".yml") else output
    if path.exists() and not force:
        raise NightcastError(f"{path} exists. Choose another with -o, or replace it with --force.")
    with saving_frames(data, path.resolve().parent, force) as paths:
        return _write_draft(paths, path, hints, try_out)


def _write_draft(data: Sequence[str], path: Path, hints: Hints, try_out: bool) -> Drafted:
    folder = path.resolve().parent
    with tempfile.TemporaryDirectory() as temporary, _with_flags():
        scratch, documents = Path(temporary), [Path(name) for name in data if name.lower().endswith(".json")]
        tables = [name for name in data if not name.lower().endswith(".json")]
        with ExitStack() as stack:
            if documents:
                draft = translate(tables, documents, hints, stack, scratch)
            else:
                find = partial(survey, tables, folder / DEFAULT_STORE, scratch, hints.given(*OF_EVERY_TABLE))
                detected = find(hints.time, hints.table)
                hints = conventional_hints(hints, detected)
                if hints.time and any(
                    hints.time in t.layout.names and hints.time not in t.layout.time for t in detected
                ):
                    detected = find(hints.time, hints.table)
                found, remarks = profiles_of(with_calendars(detected), hints, stack, scratch)
                draft = compose(found, hints)
                draft.remarks += remarks
        named_after = tables[0] if len(tables) == 1 else draft.sources[0].values["path"]
        name = hints.name or re.sub(r"\..*|[*?\[\]]", "", Path(named_after).absolute().name) or "forecast"
        draft.project.values = {"name": name} | draft.project.values
        draft.project.put("quantiles", hints.quantiles or draft.project.values.get("quantiles"))
        summary = _try_out(draft, scratch) if try_out else ""
    for source in draft.sources:
        source.values["path"] = _nearby(source.values["path"], folder)
        if calendar := source.values.get("calendar"):
            source.values["calendar"] = calendar | {"path": _nearby(calendar["path"], folder)}
    if _is_taken(folder / DEFAULT_STORE, name):
        draft.project.put("store", f"{re.sub(r'[^A-Za-z0-9]+', '-', name)}-store", "another project has the usual one")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(draft.text(), "utf-8")
    except OSError as error:
        raise NightcastError(f"Cannot write {path}: {error.strerror}.") from None
    return Drafted(path, draft.text(), summary, tuple(draft.remarks))


@contextmanager
def _with_flags() -> Iterator[None]:
    """Add the flag to any message that names a setting, since there is no project file to edit yet."""
    try:
        yield
    except NightcastError as error:
        settings = [name for name in re.findall(r"`(\w+)", str(error)) if name in Hints.model_fields]
        flags = ", ".join(dict.fromkeys(f"--{name.replace('_', '-')}" for name in settings))
        if not flags:
            raise
        raise NightcastError(f"{error} For `init`, that is {flags}.") from None


def _try_out(draft: Draft, scratch: Path) -> str:
    """Ingest into a store that is thrown away, and say what is in it."""
    (folder := scratch / "trial").mkdir()
    (folder / DEFAULT_NAME).write_text(draft.text(), "utf-8")
    try:
        file = ProjectFile(folder)
    except NightcastError as error:
        raise NightcastError(str(error).removeprefix(f"{folder / DEFAULT_NAME}: ")) from None
    snapshot, project = ingest(file, store=Store.of(file, is_temporary=True)).snapshot, file.project
    sources = [source for source in project.sources if source.target]
    ids = ", ".join([*map(id_column, project.ids), "true"])
    with connect(scratch, project.budget) as database:
        every = " UNION ".join(
            f"SELECT DISTINCT {ids} FROM {snapshot.rows(Store.of(file), source)}" for source in sources
        )
        series = count(database, f"({every})")
    tables = [snapshot.tables[source.label] for source in sources]
    periods = [period for table in tables for period in (table.first_period, table.last_period) if period is not None]
    first, last = (snapshot.calendar.name(period) for period in (min(periods), max(periods)))
    return f"{series:,} series in {counted(sum(table.rows for table in tables), 'row')}, from {first} to {last}"


def _nearby(path: str, folder: Path) -> str:
    relative = path if "://" in path else os.path.relpath(path, folder)
    return relative if Path(relative).parts.count("..") <= MOST_LEVELS_UP else path


def _is_taken(root: Path, name: str) -> bool:
    try:
        Store(root, name)
    except NightcastError:
        return True
    return False
