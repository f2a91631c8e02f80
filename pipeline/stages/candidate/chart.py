"""The charts that the Dagster UI shows. They are written as SVG, since a plotting library takes a second to load."""

import math
from collections.abc import Iterator, Sequence
from html import escape

import numpy as np
import polars as pl

from ...core.calendar import Calendar
from ...core.history import Floats
from .fans import Fan

BLUE, BLACK, GREY, PALE = "#2563c9", "#222222", "#666666", "#e5e5e5"
WIDTH, LEFT, RIGHT = 810, 70, 750
PANEL, TITLE, AXIS = 150, 32, 30  # These are heights, and a panel's includes its title.
TIME_LABELS, VALUE_LABELS = 6, 4
MOST_BARS, BAR, NAMES = 40, 26, 270


def fan_chart(fans: Sequence[Fan], calendar: Calendar, cutoff: int) -> str:
    """Draw recent actuals, then the median in its 50% and 95% bands."""
    periods = np.arange(cutoff - len(fans[0].actual), cutoff + len(fans[0].bands)) + 1
    x, bottom = np.linspace(LEFT, RIGHT, len(periods) + 2)[1:-1], 16 + PANEL * len(fans)
    shapes = [_text(WIDTH - 10, 16, "Actuals, then the median in its 50% and 95% bands", "end", GREY)]
    for number, fan in enumerate(fans):
        shapes += _fan(fan, x, top=16 + PANEL * number)
    for step in np.unique(np.linspace(0, len(periods) - 1, TIME_LABELS).astype(int)):
        shapes.append(_text(float(x[step]), bottom + 18, calendar.name(int(periods[step])), "middle", GREY))
    return _svg(shapes, bottom + AXIS)


def _fan(fan: Fan, x: Floats, top: float) -> Iterator[str]:
    values = np.concatenate([fan.actual, fan.bands.ravel()])
    ticks = _ticks(values[np.isfinite(values)])

    def y(values: Floats) -> Floats:
        return top + PANEL - (values - ticks[0]) / (ticks[-1] - ticks[0]) * (PANEL - TITLE)

    yield _text(LEFT, top + TITLE - 10, fan.title[:110])
    for tick, height in zip(ticks, y(ticks), strict=True):
        yield f'<path d="M{LEFT},{height:.1f}H{RIGHT}" stroke="{PALE}"/>'
        yield _text(LEFT - 6, height + 4, f"{tick + 0:,.8g}", "end", GREY)
    before, after, bands = x[: len(fan.actual)], x[len(fan.actual) :], y(fan.bands)
    if len(after) == 1:  # A band needs some width.
        after, bands = after + np.array([-0.5, 0.5]) * (x[1] - x[0]), bands.repeat(2, axis=0)
    for low, high, opacity in ((0, 4, 0.15), (1, 3, 0.35)):
        outline = _path(np.r_[after, after[::-1]], np.r_[bands[:, low], bands[::-1, high]])
        yield f'<path d="{outline}" fill="{BLUE}" opacity="{opacity}"/>'
    for line, colour in ((_path(before, y(fan.actual)), BLACK), (_path(after, bands[:, 2]), BLUE)):
        yield f'<path d="{line}" fill="none" stroke="{colour}" stroke-width="1.5" stroke-linecap="round"/>'


def _ticks(values: Floats) -> Floats:
    """Return a few round numbers that enclose the values."""
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    least = ((high - low) or abs(high) or 1) / VALUE_LABELS
    power = 10 ** math.floor(math.log10(least))
    step = next(size * power for size in (1, 2, 5, 10, 20) if size * power >= least)
    first = math.floor(low / step)
    return step * np.arange(first, max(math.ceil(high / step), first + 1) + 1, dtype=float)


def _path(x: Floats, y: Floats) -> str:
    """Join the points, with a gap where one is missing. A point between two gaps shows as a dot."""
    present = np.isfinite(y)
    follows = np.r_[False, present[:-1]]
    points = zip(x[present], y[present], follows[present], strict=True)
    return "".join(f"L{x:.1f},{y:.1f}" if joined else f"M{x:.1f},{y:.1f}h0" for x, y, joined in points)


def importance_chart(verdicts: pl.DataFrame) -> str:
    """Draw a bar for each covariate, and a word for each that screening dropped."""
    rows = verdicts.head(MOST_BARS).select("covariate", pl.col("improvement").fill_nan(None), "kept")
    shares = rows["improvement"].fill_null(0).to_numpy()
    low, high = shares.min(initial=0), shares.max(initial=0)
    scale = (RIGHT - NAMES - 100) / ((high - low) or 1)
    zero, shapes = NAMES - low * scale, [_text(NAMES, 18, "Share of the backtest's loss that it removes", colour=GREY)]
    for number, (name, share, kept) in enumerate(rows.iter_rows()):
        middle, length = AXIS + BAR * (number + 0.5), (share or 0) * scale
        label = "dropped by screening" if not kept else "" if share is None else f"{share:.1%}"
        shapes += [
            _text(NAMES - 8, middle + 4, name[:40], "end"),
            f'<path d="M{zero:.1f},{middle}h{length:.1f}" stroke="{BLUE}" stroke-width="{BAR - 6}"/>',
            _text(zero + max(length, 0) + 6, middle + 4, label, colour=GREY),
        ]
    return _svg(shapes, AXIS + BAR * len(rows) + 10)


def _text(x: float, y: float, text: str, anchor: str = "start", colour: str = BLACK) -> str:
    printable = "".join(filter(str.isprintable, text))  # XML allows no control characters.
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{colour}">{escape(printable)}</text>'


def _svg(shapes: Sequence[str], height: float) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="sans-serif" '
        f'font-size="12"><rect width="100%" height="100%" fill="white"/>{"".join(shapes)}</svg>'
    )
