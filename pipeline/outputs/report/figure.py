"""A fan chart for notebooks."""

import html
from collections.abc import Sequence

import plotly.graph_objects as go
import polars as pl

from ...core.errors import NightcastError, suggestion
from ...core.prediction import quantile_name
from ...stages.publish.publication import PublishedRun
from ..what_if.edits import Where, selection
from .periods import times
from .series import histories, with_forecasts

Values = Sequence[object]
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
    series, (past, future) = with_forecasts(published, found).row(0, named=True), times(published.panel)
    quantiles = {0.1: series["p10"], 0.9: series["p90"]}
    return draw_fan(series["title"], (past, series["actual"]), future, ("median", series["p50"]), quantiles)


def draw_fan(
    title: str,
    history: tuple[Values, Values],
    times: Values,
    centre: tuple[str, Values],
    quantiles: dict[float, Values],
) -> go.Figure:
    """Draw the history's times and values, and then the named centre in a band between the outermost quantiles."""
    traces = [go.Scatter(x=history[0], y=history[1], name="actual", line_color="#222222")]
    if len(quantiles) > 1:
        low, high, edge = min(quantiles), max(quantiles), {"x": times, "mode": "lines", "line_width": 0}
        traces.append(go.Scatter(y=quantiles[low], name=quantile_name(low), showlegend=False, **edge))
        traces.append(go.Scatter(y=quantiles[high], name=f"{high - low:.0%}", fill="tonexty", fillcolor=BAND, **edge))
    traces.append(go.Scatter(x=times, y=centre[1], name=centre[0], line_color=BLUE))
    # Plotly reads some tags in a title.
    return go.Figure(traces, {"title": html.escape(title, quote=False), "template": "plotly_white"})
