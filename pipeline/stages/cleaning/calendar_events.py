"""Peaks and dips that recur on the calendar, such as on a date, a day of the month or at Easter.

Models see a history with these divided out, and their forecasts are multiplied back on the right days.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...core.history import Floats, Integers, mean_of_present
from .arrays import at_steps, median_of, row_quantiles, window_sums
from .expectation import Expectation
from .outliers import ABSURD
from .timeline import NO_KEY, Alignment, Timeline

OCCURRENCES = 4  # An event is judged by its last few occurrences.
AGREEING_SHARE = 0.75
MOST_VARIATION = 0.3  # This is a share of the usual deviation.
SIZES = (math.log(1.3), math.log(2), math.log(6))  # Large events are sought apart, so that small ones do not hide them.
SPREADS = 5  # These are median deviations, and so over three standard ones.
FALSE_DISCOVERIES = 0.1
LARGE_SEASON = 4


@dataclass(frozen=True)
class _Events:
    """The events under one alignment."""

    groups: Integers  # Each step belongs to this group of occurrences, or to none if it is negative.
    cells: Integers  # These are the last occurrences of each group.
    signs: Floats  # Each row and group has 1 for a peak, -1 for a dip, and otherwise 0.


def calendar_factors(expectation: Expectation, timeline: Timeline, horizon: int) -> Floats:
    """Return the factor of each step of the history and the horizon. It is 1 where there is no event."""
    values, allowance = expectation.values, expectation.allowance
    factors = np.ones((len(values), values.shape[1] + horizon), np.float32)
    if not timeline.alignments:
        return factors
    usual = expectation.around
    raw = np.log((np.maximum(values, 0) + allowance) / (np.maximum(usual, 0) + allowance))
    raw[expectation.is_signed[:, 0]] = np.nan
    deviations = expectation.unexplained(np.where(raw < ABSURD, raw, np.nan), tells=(usual != 0) | (values != 0))
    deviations[np.abs(values - usual) <= allowance] = 0
    least = np.fmax(SPREADS * row_quantiles(np.abs(raw), 0.5)[0], SIZES[0])
    rows = np.flatnonzero((np.abs(deviations) > least).sum(axis=1) >= 2)

    # The median of a slow seller is too coarse to divide by, so the mean of its ordinary steps stands in.
    values, usual, deviations, least = values[rows], usual[rows], deviations[rows], least[rows]
    mean = mean_of_present(np.where(np.abs(deviations) > least, np.nan, values))[:, None].astype(np.float32)
    usual = np.where(usual < allowance[rows], np.maximum(usual, np.minimum(mean, allowance[rows])), usual)
    ratios = np.maximum(values, 0) / np.where(usual > 0, usual, np.nan) / np.exp(np.nan_to_num(raw[rows] - deviations))
    factors[rows] = _factors(deviations, ratios, least, timeline, factors.shape[1])
    return factors


def _factors(deviations: Floats, ratios: Floats, least: Floats, timeline: Timeline, length: int) -> Floats:
    steps = deviations.shape[1]
    found = [_find(deviations, least, alignment, length) for alignment in timeline.alignments]
    # Several alignments can fit part of one event. Each step goes to the one that fits most of the days around it.
    supported = [_by_step(events.signs, events.groups[:steps]) * deviations > least for events in found]
    fits = [own * window_sums(np.where(own, np.abs(deviations), 0), timeline.week).round(2) for own in supported]
    # Between equals, the one that fits more of the whole history wins, as a month's last day does over the 31st.
    owners = np.argmax(np.array(fits) + np.mean(supported, axis=2, keepdims=True) / 1000, axis=0)

    factors = np.ones((len(deviations), length), np.float32)
    for number, (alignment, events) in enumerate(zip(timeline.alignments, found, strict=True)):
        if not events.signs.any():
            continue
        is_owned = np.where(supported[number], owners == number, np.nan).astype(np.float32)
        owns = median_of([at_steps(is_owned, cells) for cells in events.cells]) >= 0.5
        sizes = median_of([at_steps(np.where(supported[number], ratios, np.nan), cells) for cells in events.cells])
        if alignment.is_season:
            owns &= (sizes > LARGE_SEASON) | (sizes < 1 / LARGE_SEASON)
        own = _by_step(np.where(owns & (events.signs != 0), sizes, np.nan), events.groups, np.nan)
        applies = ~np.isnan(own) & (factors == 1)
        applies[:, :steps] &= supported[number] | np.isnan(deviations)  # An occurrence that was ordinary stays so.
        np.copyto(factors, own, where=applies)
    return factors


def _find(deviations: Floats, least: Floats, alignment: Alignment, length: int) -> _Events:
    groups, cells = _occurrences(alignment.keys[:length], deviations.shape[1])
    occurrences = np.stack([at_steps(deviations, steps) for steps in cells])
    seen = (~np.isnan(occurrences)).sum(axis=0)
    counts = np.arange(len(cells) + 1)
    needed_of = np.maximum(np.ceil(AGREEING_SHARE * counts), 2)
    ways_of = np.array([math.comb(*pair) for pair in zip(counts, needed_of.astype(int), strict=True)], float)
    needed, ways, present = (
        needed_of[seen],
        ways_of[seen],
        np.maximum((~np.isnan(deviations)).sum(axis=1, keepdims=True), 1),
    )
    # An event has about the same size each time, unlike the shocks of a volatile series.
    middle = median_of(list(occurrences))
    is_alike = np.abs(occurrences - middle) <= MOST_VARIATION * np.abs(middle)
    signs = np.zeros(seen.shape, np.float32)
    for sign in (1, -1):
        for size in (np.maximum(least, size) for size in SIZES):
            is_event = ((sign * occurrences > size) & is_alike).sum(axis=0) >= needed
            rows = np.flatnonzero(is_event.any(axis=1))
            # Lumpy demand has its lumps on the same date twice by chance, so far more must be found than chance gives.
            rate = (sign * deviations[rows] > size[rows]).sum(axis=1, keepdims=True) / present[rows]
            by_chance = (ways[rows] * rate ** needed[rows]).sum(axis=1)
            rows = rows[by_chance <= FALSE_DISCOVERIES * is_event[rows].sum(axis=1)]
            signs[rows] = np.where(is_event[rows], sign, signs[rows])
    return _Events(groups, cells, signs)


def _occurrences(keys: Integers, steps: int) -> tuple[Integers, Integers]:
    """Number the groups of equal keys, and list the last steps of each within the history, or -1."""
    distinct, groups = np.unique(keys, return_inverse=True)
    order = np.argsort(groups[:steps], kind="stable")
    ordered, numbers = groups[order], np.arange(len(distinct))
    positions = np.searchsorted(ordered, numbers, "right") - 1 - np.arange(OCCURRENCES)[:, None]
    exists = (positions >= np.searchsorted(ordered, numbers)) & (distinct != NO_KEY)
    return np.where(keys == NO_KEY, -1, groups), np.where(exists, order.take(positions, mode="clip"), -1)


def _by_step(by_group: Floats, groups: Integers, otherwise: float = 0) -> Floats:
    return np.where(groups < 0, np.float32(otherwise), by_group[:, groups])
