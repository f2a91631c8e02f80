"""A project's windows as arrays."""

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import TYPE_CHECKING

from nightcast.api.running import ProjectPath
from nightcast.pipeline.errors import NightcastError
from nightcast.pipeline.project.file import ProjectFile

if TYPE_CHECKING:
    from nightcast.pipeline.embedding import Embedding


def windows(
    project: ProjectPath, variables: str | Sequence[str] = (), lags: int | None = None, horizon: int | None = None
) -> "Embedding":
    """The windows of the newest published date. By default: all targets, and the project's lags and horizon."""
    from nightcast.pipeline.embedding import embed
    from nightcast.pipeline.run import Run
    from nightcast.pipeline.store.records import list_records

    file = ProjectFile(project)
    settings, names = file.project, [variables] if isinstance(variables, str) else variables
    if not (published := list_records(file.store, "forecasts")) or published[-1].manifest.settings != settings.digest():
        raise NightcastError("Windows come from the newest run. Run the project first, with its present settings.")
    run = Run(settings, file.store, published[-1].as_of, Executor())
    lags, horizon = settings.lags if lags is None else lags, settings.horizon if horizon is None else horizon
    return embed(run, names or settings.columns("target"), lags, horizon)
