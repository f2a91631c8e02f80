"""The fan chart of a forecast."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from nightcast.pipeline.calendar import Calendar
from nightcast.pipeline.history import Floats
from nightcast.pipeline.panel.chunk import Chunk
from nightcast.pipeline.prediction import Prediction

MOST_SERIES = 4
BLUE = "#2563c9"
BANDS = (0.025, 0.25, 0.5, 0.75, 0.975)


def draw_fan_chart(chunk: Chunk, prediction: Prediction, calendar: Calendar, cutoff: int, path: Path) -> None:
    """The chunk's largest series: recent actuals, then the median in its 50% and 95% bands."""
    horizon = chunk.layout.horizon
    recent = chunk.target[:, -max(2 * horizon, min(2 * chunk.layout.season, 120), 30) :]
    rows = np.argsort(-np.nansum(np.abs(recent), axis=1), kind="stable")[:MOST_SERIES]
    labels = calendar.labels(np.arange(cutoff - recent.shape[1], cutoff + horizon) + 1)
    times = (labels.dt.replace_time_zone(None) if calendar.zone else labels).to_numpy()
    figure = Figure(figsize=(9, 0.8 + 1.7 * len(rows)), layout="constrained")
    panels = figure.subplots(len(rows), sharex=True, squeeze=False)[:, 0]
    for axes, row in zip(panels, rows, strict=True):
        key = chunk.keys.row(int(row), named=True)
        title = ", ".join([key["variable"], *(f"{name} {value}" for name, value in key.get("series", {}).items())])
        axes.set_title(title[:110], loc="left", fontsize=10, parse_math=False)
        _draw_fan(axes, times, recent[row], prediction.take([row]).at(BANDS)[0])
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
