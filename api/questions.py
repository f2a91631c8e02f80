"""Asking about the newest published forecast. Each function imports what it needs, so that the others stay quick."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from ..pipeline.config.file import ProjectFile
from ..pipeline.core.errors import NightcastError
from ..pipeline.outputs.export import replacing
from ..pipeline.outputs.guards import refuse_own_file
from .frames import Frame, to_polars
from .published import newest_publication
from .running import ProjectPath
from .status import status
from .views import query

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from ..pipeline.outputs.embedding import Embedding
    from ..pipeline.outputs.what_if.forecast import WhatIf

logger = logging.getLogger(__name__)


def what_if(
    project: ProjectPath,
    changes: ProjectPath | Frame | None = None,
    *,
    set: Mapping[str, object] | None = None,
    scale: Mapping[str, object] | None = None,
    where: Mapping[str, object] | None = None,
    start: object = None,
    end: object = None,
) -> "WhatIf":
    """Forecast with known covariates changed, beside the published forecast. Nothing is retrained or published.

    Args:
        project: The project file, or its folder.
        changes: A file or frame of ids, times and new values.
        set: A new value for each named covariate. It applies after `changes`.
        scale: A factor for each named covariate. It applies last.
        where: The value or values of ids and static columns to which all changes are limited.
        start: The first date to change.
        end: The last date to change.
    """
    from ..pipeline.ingestion.cells import as_text
    from ..pipeline.outputs.what_if import edits
    from ..pipeline.outputs.what_if.forecast import what_if as answer
    from ..resources.executors import executor_of

    with newest_publication(project) as published:
        chosen = edits.selection(published, where or {}, start, end)
        if isinstance(changes, str | os.PathLike):
            wanted = edits.read_edits(published, Path(changes), chosen)
        else:
            wanted = [] if changes is None else edits.frame_edits(published, to_polars(changes), chosen)
        for values, scales in ((set, False), (scale, True)):
            for name, value in (values or {}).items():
                wanted.append(edits.edit(published, name, chosen.with_columns(value=pl.lit(as_text(value))), scales))
        with executor_of(ProjectFile(project)) as executor:
            result = answer(published, wanted or [edits.Edit(None, chosen)], executor)
    for note in result.notes:
        logger.warning("%s", note)
    return result


def explain(project: ProjectPath) -> pl.DataFrame:
    """Fill the views `covariate_importance` and `covariate_effects`, and return the first.

    Args:
        project: The project file, or its folder.
    """
    from .execution import execute

    with newest_publication(project) as published:
        as_of = published.publication.as_of
    execute(ProjectFile(project), as_of, job="explain")
    columns = "covariate, role, improvement, loss_with, loss_without"
    return query(project, f"SELECT {columns} FROM covariate_importance WHERE as_of = '{as_of}' ORDER BY 3 DESC")


def report(project: ProjectPath, file: ProjectPath | None = None) -> Path:
    """Write one HTML page about the newest forecast, and return its path. It explains first, unless that is slow.

    Args:
        project: The project file, or its folder.
        file: Where to write it. The default is `report.html` beside the project file.
    """
    from ..pipeline.outputs.report.content import content
    from ..pipeline.outputs.report.html import render
    from ..pipeline.stages.explanations import Explanations
    from ..pipeline.stages.graph import cached_output

    path = Path(file or os.path.relpath(ProjectFile(project).folder / "report.html"))
    refuse_own_file(ProjectFile(project), path)
    if path.suffix.lower() not in (".html", ".htm"):
        raise NightcastError(f"End the name of {path} with .html.")
    with newest_publication(project) as published:
        panel, is_explained = published.panel, cached_output(published.run, Explanations, published.publication)
    has_covariates = panel.layout.known or panel.layout.past or panel.layout.static
    if has_covariates and panel.series <= published.run.project.sampled_series and not is_explained:
        explain(project)
    with newest_publication(project) as published, replacing(path) as staged:
        explanations = cached_output(published.run, Explanations, published.publication)
        health = status(project)
        staged.write_text(render(content(published, explanations, health.overrides + health.attention)), "utf-8")
    return path


def plot(project: ProjectPath, where: Mapping[str, object] | None = None, variable: str | None = None) -> "Figure":
    """Draw a Plotly fan chart of the largest series that matches.

    Args:
        project: The project file, or its folder.
        where: The value or values of ids and static columns that the series must have.
        variable: The target to draw. The default is the first.
    """
    from ..pipeline.outputs.report.figure import fan_figure

    with newest_publication(project) as published:
        return fan_figure(published, where or {}, variable)


def windows(
    project: ProjectPath, variables: str | Sequence[str] = (), lags: int | None = None, horizon: int | None = None
) -> "Embedding":
    """Return the complete windows of the newest published date as arrays.

    Args:
        project: The project file, or its folder.
        variables: The targets and time-varying covariates to include. The default is all targets.
        lags: The past steps in a window. The default is the project's.
        horizon: The future steps in a window. The default is the project's.
    """
    from ..pipeline.outputs.embedding import embed

    with newest_publication(project) as published:
        settings, names = published.run.project, [variables] if isinstance(variables, str) else variables
        lags, horizon = settings.lags if lags is None else lags, settings.horizon if horizon is None else horizon
        return embed(published, names or published.panel.layout.variables, lags, horizon)
