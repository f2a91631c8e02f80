"""Build one series' design matrix, in groups of columns that share a penalty."""

import math
from collections.abc import Container

import numpy as np

from ....core.history import Covariate, Floats, Layout

TREND = "trend"
HARMONICS = 12, 8  # The shortest cycle has up to the first number, and the others up to the second.
FEWEST_CYCLES = 1.9
MODULATING_HARMONICS = 2
FEWEST_MODULATED_CYCLES = 40
KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)  # A response may bend at these quantiles of its covariate.
HALF_LIVES_REMEMBERED = 16
MOST_CATEGORIES = 12
MOST_CURVES = 4  # Further numeric covariates get only a straight line.

Design = dict[str, Floats]


def build_design(layout: Layout, phases: Floats, known: Floats, steps: int, wanted: Container[str] | None) -> Design:
    """Return the `wanted` groups of columns, or all, through the horizon. The first `steps` are the history."""
    time = np.arange(-steps, len(phases) - steps, dtype=np.float32)[:, None] / max(4 * layout.horizon, steps / 8)
    design: Design = {TREND: time}
    for index, cycle in enumerate(layout.cycles):
        if steps >= FEWEST_CYCLES * cycle:
            design[f"cycle {index}"] = _waves(phases[:, index], min(int(cycle / 2), HARMONICS[index > 0]))

    lines, lags, curves = list[Floats](), list[Floats](), list[Floats]()
    for covariate, values in zip(layout.known, known.T, strict=True):
        columns = _columns(covariate, values, steps)
        if not columns.size:
            continue
        lines.append(columns)
        if covariate.categories or len(np.unique(columns[:steps])) <= len(KNOTS):
            # Demand moves to the periods beside a holiday or a promotion.
            padded = np.pad(columns, [(1, 1), (0, 0)], mode="edge")
            lags += [padded[:-2], padded[2:]]
        else:
            # A building answers to the last hours' and days' temperature, as well as to the present one.
            memories = [moving_average(columns[:, 0], half_life)[:, None] for half_life in _half_lives(layout)]
            lags += memories
            if len(curves) < MOST_CURVES:
                curves.append(np.hstack([_hinges(each, steps) for each in (columns, *memories)]))
    design |= {
        name: np.hstack(parts) for name, parts in (("lines", lines), ("lags", lags), ("curves", curves)) if parts
    }

    def is_wanted(name: str) -> bool:
        return wanted is None or name in wanted

    if _has_times_of_day(layout) and steps >= FEWEST_MODULATED_CYCLES * layout.cycles[0]:
        waves = _waves(phases[:, 0], MODULATING_HARMONICS)
        for name in design.keys() - {"cycle 0", TREND}:
            if is_wanted(modulated := f"{name} by time of day"):
                design[modulated] = (design[name][:, :, None] * waves[:, None]).reshape(len(waves), -1)
    return {name: design[name] for name in sorted(design) if is_wanted(name)}


def moving_average(values: Floats, half_life: float) -> Floats:
    """Return the exponentially weighted mean up to each step."""
    weights = 0.5 ** (np.arange(math.ceil(HALF_LIVES_REMEMBERED * half_life)) / half_life)
    sums, totals = (np.convolve(part, weights)[: len(values)] for part in (values, np.ones_like(values)))
    return (sums / totals).astype(values.dtype)


def _has_times_of_day(layout: Layout) -> bool:
    """Whether the two shortest cycles are a day and a week."""
    return len(layout.cycles) > 1 and math.isclose(layout.cycles[1], 7 * layout.cycles[0])


def _half_lives(layout: Layout) -> tuple[float, ...]:
    return (layout.cycles[0] / 12, layout.cycles[0] / 2) if _has_times_of_day(layout) else (2,)


def _waves(phases: Floats, harmonics: int) -> Floats:
    """Return sines and cosines. Higher ones are smaller, so that a penalty favours a smooth shape."""
    orders = np.arange(1, harmonics + 1, dtype=np.float32)
    angles = np.float32(2 * np.pi) * phases[:, None] * orders
    return np.hstack([np.sin(angles), np.cos(angles)]) / np.tile(np.sqrt(orders), 2)


def _columns(covariate: Covariate, values: Floats, steps: int) -> Floats:
    """Return flags for the categories next to the commonest, or the standardised number with zero in its gaps."""
    seen = values[:steps][~np.isnan(values[:steps])]
    if covariate.categories:
        codes, counts = np.unique(seen, return_counts=True)
        return (values[:, None] == codes[np.argsort(-counts, kind="stable")[1:MOST_CATEGORIES]]).astype(np.float32)
    if not len(seen) or seen.min() == seen.max():
        return np.zeros((len(values), 1), np.float32)
    # A line is followed only a little way past the values that it was fitted on.
    margin = (seen.max() - seen.min()) / 4
    limited = values.clip(seen.min() - margin, seen.max() + margin)
    return np.nan_to_num((limited - seen.mean()) / max(seen.std(), margin))[:, None]


def _hinges(column: Floats, steps: int) -> Floats:
    """Each hinge points away from the middle, so that it is zero for most values."""
    distances = column - np.quantile(column[:steps], KNOTS).astype(np.float32)
    return np.maximum(distances * np.where(np.array(KNOTS) < 0.5, np.float32(-1), np.float32(1)), 0)
