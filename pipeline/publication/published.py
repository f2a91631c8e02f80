"""The run behind the newest publication, for questions about it."""

from concurrent.futures import Executor
from contextlib import suppress

from nightcast.pipeline.errors import NightcastError
from nightcast.pipeline.project.file import ProjectFile
from nightcast.pipeline.publication.candidate import CANDIDATE
from nightcast.pipeline.run import Run
from nightcast.pipeline.store.records import list_records


def published_run(file: ProjectFile, executor: Executor) -> Run:
    newest = list_records(file.store, "forecasts")[-1]
    run, manifest = Run(file.project, file.store, newest.as_of, executor), newest.manifest
    if manifest.settings != file.project.digest():
        raise NightcastError("The settings have changed since the newest forecast. Run the project first.")
    with suppress(NightcastError, FileNotFoundError):
        if CANDIDATE.output(run) and run.plan.fingerprint == manifest.fingerprint:
            return run
    raise NightcastError(
        f"The models behind the forecast of {run.as_of} are no longer at hand: a later run of that date did not "
        "publish, or the cache is gone. Run the project first."
    )
