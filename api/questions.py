"""Asking about the newest published forecast. Each function imports what it needs, so that the others stay quick."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from ..pipeline.config.file import ProjectFile
from ..pipeline.core.errors import NightcastError
from ..pipeline.outputs.export import refuse_own_file, replacing
from .published import published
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
    changes: ProjectPath | pl.DataFrame | None = None,
    *,
    set: Mapping[str, object] | None = None,
    scale: Mapping[str, object] | None = None,
    where: Mapping[str, object] | None = None,
    start: object = None,
    end: object = None,
) -> "WhatIf":
    """The forecast with known covariates changed, beside the baseline. Nothing is retrained or published.

    `changes` is a table of ids, times and new values. `set` and `scale` apply after it.
    All are limited to the series whose ids or static columns match `where`, from `start` through `end`.
    """
    from ..pipeline.ingestion.cells import as_text
    from ..pipeline.outputs.what_if import edits
    from ..pipeline.outputs.what_if.forecast import what_if as answer

    with published(project) as run:
        chosen = edits.selection(run, where or {}, start, end)
        if isinstance(changes, pl.DataFrame):
            wanted = edits.frame_edits(run, changes, chosen)
        else:
            wanted = [] if changes is None else edits.read_edits(run, Path(changes), chosen)
        for values, scales in ((set, False), (scale, True)):
            for name, value in (values or {}).items():
                wanted.append(edits.edit(run, name, chosen.with_columns(value=pl.lit(as_text(value))), scales))
        result = answer(run, wanted or [edits.Edit(None, chosen)])
    for note in result.notes:
        logger.warning("%s", note)
    return result


def explain(project: ProjectPath) -> pl.DataFrame:
    """Fill the views `covariate_importance` and `covariate_effects`, and return the first."""
    from .execution import execute

    with published(project) as run:
        as_of = run.as_of
    execute(ProjectFile(project), as_of, only_explain=True)
    columns = "covariate, role, improvement, loss_with, loss_without"
    return query(project, f"SELECT {columns} FROM covariate_importance WHERE as_of = '{as_of}' ORDER BY 3 DESC")


def report(project: ProjectPath, file: ProjectPath | None = None) -> Path:
    """Write one HTML page, by default `report.html` beside the project file. It explains first, unless that is slow."""
    from ..pipeline.outputs.report.content import content
    from ..pipeline.outputs.report.html import render
    from ..pipeline.stages.explanations import EXPLANATIONS
    from ..pipeline.stages.panel.stage import PANEL

    path = Path(file or os.path.relpath(ProjectFile(project).folder / "report.html"))
    refuse_own_file(ProjectFile(project), path)
    if path.suffix.lower() not in (".html", ".htm"):
        raise NightcastError(f"End the name of {path} with .html.")
    with published(project) as run:
        panel = PANEL.output(run).summary
        has_covariates = panel.layout.known or panel.layout.past or panel.layout.static
        is_due = has_covariates and panel.series <= run.project.sampled_series and not EXPLANATIONS.is_built(run)
    if is_due:
        explain(project)
    with published(project) as run, replacing(path) as staged:
        staged.write_text(render(content(run, status(project).attention)), "utf-8")
    return path


def plot(project: ProjectPath, where: Mapping[str, object] | None = None, variable: str | None = None) -> "Figure":
    """A Plotly fan chart of the largest series whose ids or static columns match `where`."""
    from ..pipeline.outputs.report.figure import fan_figure

    with published(project) as run:
        return fan_figure(run, where or {}, variable)


def windows(
    project: ProjectPath, variables: str | Sequence[str] = (), lags: int | None = None, horizon: int | None = None
) -> "Embedding":
    """The windows of the newest published date. By default: all targets, and the project's lags and horizon."""
    from ..pipeline.outputs.embedding import embed

    with published(project) as run:
        settings, names = run.project, [variables] if isinstance(variables, str) else variables
        lags, horizon = settings.lags if lags is None else lags, settings.horizon if horizon is None else horizon
        return embed(run, names or settings.columns("target"), lags, horizon)
