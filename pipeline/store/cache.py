"""The stages' outputs, kept by fingerprint so that no work is done twice."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel

from ..core.errors import NightcastError
from ..core.fingerprint import fingerprint
from .manifest import Manifest
from .run import PLAN, Run
from .store import Store

Summary = TypeVar("Summary", bound=BaseModel)


@dataclass(frozen=True)
class Output(Generic[Summary]):
    folder: Path
    summary: Summary

    @property
    def fingerprint(self) -> str:
        return self.folder.name


@dataclass(frozen=True)
class Stage(Generic[Summary]):
    """A kind of output. Raise `version` when the same inputs would give another result."""

    name: str
    version: int
    summary: type[Summary]

    def compute(self, run: Run, inputs: object, write: Callable[[Path], Summary]) -> Output[Summary]:
        """The output for `inputs`. Unless it exists, `write` fills its folder and returns its summary."""
        key = fingerprint(self.name, self.version, inputs)
        if not (folder := run.store.cache / self.name / key).exists():
            with run.store.committing(folder) as staged:
                staged.mkdir()
                (staged / "summary.json").write_text(write(staged).model_dump_json(indent=1), "utf-8")
                manifest = Manifest(fingerprint=key, seed=run.project.seed)
                (staged / "manifest.json").write_text(manifest.model_dump_json(indent=1), "utf-8")
        return self.open(run.store, key)

    def adopt(self, run: Run, output: Output[Summary], slot: str = "") -> Output[Summary]:
        """Make `output` the one that later stages of this date read, and that pruning spares."""
        run.store.write_text(self._pointer(run, slot), output.fingerprint)
        return output

    def build(self, run: Run, inputs: object, write: Callable[[Path], Summary], slot: str = "") -> Output[Summary]:
        return self.adopt(run, self.compute(run, inputs, write), slot)

    def is_built(self, run: Run) -> bool:
        return self._pointer(run, "").exists()

    def output(self, run: Run, slot: str = "") -> Output[Summary]:
        pointer = self._pointer(run, slot)
        if not (run.plan and pointer.exists()):
            raise NightcastError(f"Materialize `{self.name}` for {run.as_of} first.")
        return self.open(run.store, pointer.read_text())

    def open(self, store: Store, key: str) -> Output[Summary]:
        folder = store.cache / self.name / key
        return Output(folder, self.summary.model_validate_json((folder / "summary.json").read_bytes()))

    def _pointer(self, run: Run, slot: str) -> Path:
        return run.folder / f"{self.name}{'-' + fingerprint(slot) if slot else ''}.pointer"


def prune_cache(store: Store, keep_runs: int, also_keep: set[str]) -> set[str]:
    """Drop outputs that only older runs point to. Returns the dates that keep theirs."""
    plans = sorted(store.dates.glob(f"*/run/{PLAN}"), key=lambda path: path.stat().st_mtime_ns)
    # The newest date may hold a candidate that the owner has yet to publish.
    kept = also_keep | {plan.parent.parent.name for plan in [*plans[-keep_runs:], *sorted(plans)[-1:]]}
    for plan in plans:
        if plan.parent.parent.name not in kept:
            store.discard(plan.parent)
    used = {pointer.read_text() for pointer in store.dates.glob("*/run/*.pointer")}
    for folder in list(store.cache.glob("*/*")):
        if folder.name not in used:
            store.discard(folder)
    return kept
