"""One run of the stages for one date, and its pointers to what they have made."""

from concurrent.futures import Executor
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from pydantic import BaseModel

from ..config.project import Project
from .store import Store


class Pointer(BaseModel):
    """Names the output that a stage last gave for a date."""

    key: str
    made_from: str  # This fingerprints the stage's inputs and settings, and so shows when the output is stale.


@dataclass(frozen=True)
class Run:
    """Where and for which date a stage works. What earlier stages made is passed to it separately."""

    project: Project
    store: Store
    as_of: date
    executor: Executor
    publish_anyway: bool = False

    def read_pointer(self, name: str) -> Pointer | None:
        return _read_pointer(self._pointer_path(name))

    def write_pointer(self, name: str, pointer: Pointer) -> None:
        self.store.write_text(self._pointer_path(name), pointer.model_dump_json())

    def _pointer_path(self, name: str) -> Path:
        return self.store.date_folder(self.as_of) / "run" / f"{name}.output"


def run_folders(store: Store) -> dict[date, Path]:
    """Return the folder of pointers of each date that has one, in the order in which they were last run."""
    folders = sorted(store.dates.glob("*/run"), key=lambda folder: folder.stat().st_mtime_ns)
    return {date.fromisoformat(folder.parent.name): folder for folder in folders}


def keys_in(run_folder: Path) -> set[str]:
    return {pointer.key for path in run_folder.glob("*.output") if (pointer := _read_pointer(path))}


def _read_pointer(path: Path) -> Pointer | None:
    """A damaged pointer counts as missing, since the stage writes it again."""
    try:
        return Pointer.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
