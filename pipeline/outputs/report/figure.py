"""A fan chart for notebooks."""

import html

import plotly.graph_objects as go
import polars as pl

from ...core.errors import NightcastError, suggestion
from ...stages.publish.publication import PublishedRun
from ..what_if.edits import Where, selection
from .series import histories, times, with_forecasts

BLUE, BAND = "#2563c9", "rgba(37, 99, 201, 0.18)"


def fan_figure(published: PublishedRun, where: Where, variable: str | None) -> go.Figure:
    """Draw a fan chart of the largest series that matches."""
    targets = published.panel.layout.variables
    if variable and variable not in targets:
        raise NightcastError(f"'{variable}' is not a target. {suggestion(variable, targets)}")
    wanted = selection(published, where).with_columns(variable=pl.lit(variable or targets[0])).drop("step").unique()
    found = histories(published, lambda rows: rows.join(wanted, on=wanted.columns).top_k(1, by="size")).top_k(
        1, by="size"
    )
    if found.is_empty():
        raise NightcastError(f"No series matches {dict(where)}.")
    series, (past, future) = with_forecasts(published, found).row(0, named=True), times(published)
    traces = [
        go.Scatter(x=past, y=series["actual"], name="actual", line_color="#222222"),
        go.Scatter(x=future, y=series["p10"], name="p10", mode="lines", line_width=0, showlegend=False),
        go.Scatter(x=future, y=series["p90"], name="80%", mode="lines", line_width=0, fill="tonexty", fillcolor=BAND),
        go.Scatter(x=future, y=series["p50"], name="median", line_color=BLUE),
    ]
    # Plotly reads some tags in a title.
    return go.Figure(traces, {"title": html.escape(series["title"], quote=False), "template": "plotly_white"})
