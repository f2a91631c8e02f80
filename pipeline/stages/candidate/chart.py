"""The charts that the Dagster UI shows."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from ...core.calendar import Calendar
from ...core.history import Floats
from ...core.zones import wall_clock
from .fans import Fan

BLUE = "#2563c9"
MOST_BARS = 40


def draw_fan_chart(fans: Sequence[Fan], calendar: Calendar, cutoff: int, path: Path) -> None:
    """Draw recent actuals, then the median in its 50% and 95% bands."""
    labels = calendar.labels(np.arange(cutoff - len(fans[0].actual), cutoff + len(fans[0].bands)) + 1)
    times = wall_clock(labels).to_numpy()
    figure = Figure(figsize=(9, 0.8 + 1.7 * len(fans)), layout="constrained")
    panels = figure.subplots(len(fans), sharex=True, squeeze=False)[:, 0]
    for axes, fan in zip(panels, fans, strict=True):
        axes.set_title(fan.title[:110], loc="left", fontsize=10, parse_math=False)
        _draw_fan(axes, times, fan.actual, fan.bands)
    if not calendar.numbered:
        panels[-1].xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=4, frameon=False)
    figure.savefig(path, dpi=90)


def _draw_fan(axes: Axes, times: Floats, actual: Floats, bands: Floats) -> None:
    before, after = times[: len(actual)], times[len(actual) :]
    if len(after) == 1:  # a band needs some width
        half_step = (after[0] - before[-1]) / 2
        after, bands = np.array([after[0] - half_step, after[0] + half_step]), bands.repeat(2, axis=0)
    axes.plot(before, actual, ".-", color="#222222", linewidth=1, markersize=2, label="actual")
    axes.plot(after, bands[:, 2], color=BLUE, linewidth=1.4, label="median")
    axes.fill_between(after, bands[:, 1], bands[:, 3], color=BLUE, alpha=0.35, linewidth=0, label="50%")
    axes.fill_between(after, bands[:, 0], bands[:, 4], color=BLUE, alpha=0.15, linewidth=0, label="95%")
    if np.nanmax(np.abs(axes.get_ylim())) > 1e4:
        axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)


def importance_chart(verdicts: pl.DataFrame) -> bytes:
    """Draw a bar for each covariate, and a word for each that screening dropped."""
    rows, png = verdicts.head(MOST_BARS), BytesIO()
    figure = Figure(figsize=(7, 0.9 + 0.3 * len(rows)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(range(len(rows)), rows["improvement"].fill_null(0), color=BLUE)
    axes.bar_label(bars, ["" if kept else " dropped by screening" for kept in rows["kept"]], color="#666666")
    axes.set_yticks(range(len(rows)), [name[:40] for name in rows["covariate"]], parse_math=False)
    axes.set_xlabel("share of the backtest's loss that it removes")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(png, dpi=90)
    return png.getvalue()
