"""The run behind the newest publication, for questions about it."""

from concurrent.futures import Executor
from contextlib import suppress

from ..config.file import ProjectFile
from ..core.errors import NightcastError
from ..stages.candidate.stage import CANDIDATE
from ..store.records import list_records
from ..store.run import Run
from ..store.store import Store


def published_run(file: ProjectFile, executor: Executor) -> Run:
    newest = list_records(Store.of(file), "forecasts")[-1]
    run, manifest = Run(file.project, Store.of(file), newest.as_of, executor), newest.manifest
    if manifest.settings != file.project.digest():
        raise NightcastError("The settings have changed since the newest forecast. Run the project first.")
    with suppress(NightcastError, FileNotFoundError):
        if CANDIDATE.output(run) and run.plan.fingerprint == manifest.fingerprint:
            return run
    raise NightcastError(
        f"The models behind the forecast of {run.as_of} are no longer at hand: a later run of that date did not "
        "publish, or the cache is gone. Run the project first."
    )
