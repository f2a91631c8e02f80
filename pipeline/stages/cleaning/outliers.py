"""Is a value believable? It is, unless it lies far from its expectation, and neither lasts, recurs nor is common."""

import math

import numpy as np

from ...core.history import Flags, Floats, Integers
from .arrays import Runs, flags_at, row_quantiles, within
from .expectation import Expectation
from .timeline import Timeline

FAR, GROSS, ABSURD = math.log(4), math.log(25), math.log(1000)
SPREADS, SPREAD_LEVEL = 4, 0.85  # This is about six standard deviations.
COMMON_EVENTS, COMMON_SHARE = 4, 0.01  # A deviation that a series has had this often is ordinary for it.
FEWEST_VALUES, FEWEST_LASTING = 6, 3
RECURRING_DAYS = 3
UNEVENNESS = 1.25
FEWEST_PEERS = 3


def find_outliers(expectation: Expectation, timeline: Timeline) -> Flags:
    deviations, outliers = expectation.deviations, find_placeholders(expectation)
    deviations = np.where(outliers, np.nan, deviations)
    for sign in (1, -1):
        rows = np.flatnonzero((sign * deviations > FAR).any(axis=1))
        outliers[rows] |= _one_side(sign * deviations[rows], expectation, rows, timeline, is_rise=sign > 0)
    return outliers


def find_placeholders(expectation: Expectation) -> Flags:
    """Mark a code such as -999: a series' lowest value, far below its others, however often it comes."""
    values = expectation.values
    is_lowest = (values < 0) & (values == np.fmin.reduce(values, axis=1, keepdims=True))
    rows = np.flatnonzero(is_lowest.any(axis=1))
    others = np.where(is_lowest[rows], np.nan, values[rows])
    low, middle = row_quantiles(others, 0, 0.5)
    lowest = -np.fmin.reduce(values[rows], axis=1, keepdims=True)
    is_repeated = is_lowest[rows].sum(axis=1, keepdims=True) >= FEWEST_LASTING
    is_large = lowest > 4 * (np.abs(middle) + expectation.allowance[rows])
    stands_apart = (lowest > 4 * -low) & (is_large | (is_repeated & (low > 0))) & ~_is_regular(is_lowest[rows])
    is_lowest[rows] &= stands_apart & ((~np.isnan(others)).sum(axis=1, keepdims=True) >= FEWEST_VALUES)
    return is_lowest


def _is_regular(flags: Flags) -> Flags:
    """Whether each row's flags come at even intervals, as a fixed payment does."""
    runs = Runs(breaks=flags)
    gaps = np.where((runs.previous >= 0) & ~runs.is_last & ~flags, runs.durations, np.nan)
    shortest, longest = row_quantiles(gaps, 0, 1)
    is_apart = ~np.any(flags[:, 1:] & flags[:, :-1], axis=1, keepdims=True)
    return is_apart & (flags.sum(axis=1, keepdims=True) >= FEWEST_LASTING) & (longest <= UNEVENNESS * shortest)


def find_absurd_starts(expectation: Expectation, variables: int) -> Flags:
    """Mark the values of a series with too few sales to judge by, which dwarf those of all the established ones."""
    sizes = np.abs(expectation.values)
    is_young = (sizes > 0).sum(axis=1, keepdims=True) < FEWEST_VALUES
    largest = np.fmax.reduce(np.where(is_young, np.nan, expectation.typical).reshape(-1, variables), axis=0)
    return is_young & (sizes > math.exp(ABSURD) * np.resize(largest, len(sizes))[:, None])


def threshold(deviations: Floats, tells: Flags, least: float) -> Floats:
    """Return for each row the deviation beyond which it is rare: far past its spread and its recurring extremes."""
    (spread,) = row_quantiles(np.where(tells, np.abs(deviations), np.nan), SPREAD_LEVEL)
    floor = np.fmax(SPREADS * spread, least)
    # A run of odd values is one event, so only its first counts.
    before = np.pad(deviations[:, :-1], [(0, 0), (1, 0)])
    events = -np.sort(-np.where(tells & ~(before > least / 2), deviations, 0), axis=1)
    rank = np.maximum(COMMON_SHARE * tells.sum(axis=1, keepdims=True), COMMON_EVENTS).astype(np.intp) - 1
    common = np.take_along_axis(events, np.minimum(rank, events.shape[1] - 1), axis=1)
    return np.maximum(floor, common + least / 2)


def _one_side(deviations: Floats, expectation: Expectation, rows: Integers, timeline: Timeline, is_rise: bool) -> Flags:
    values = expectation.values[rows]
    tells = ~np.isnan(deviations) & ((values != 0) if is_rise else (expectation.before[rows] != 0))
    limit = threshold(deviations, tells, FAR)
    limit = np.where(tells.sum(axis=1, keepdims=True) < FEWEST_VALUES, ABSURD, np.minimum(limit, ABSURD))
    # A series that wanders close to zero has huge ratios, so the distance must be rare in its own units too.
    distances = np.abs(values - expectation.before[rows])
    (spread,) = row_quantiles(distances, SPREAD_LEVEL)
    is_far, is_raised = (deviations > limit) & ~(distances < SPREADS * spread), deviations > FAR / 2
    # A fall to zero is as large as can be, and yet says nothing of a wrong unit.
    is_gross = (deviations > GROSS) & (values != 0)

    runs = Runs(breaks=tells & ~is_raised)
    lasted = runs.count(tells) >= FEWEST_LASTING
    lasted &= runs.durations >= np.where(is_gross, timeline.ending, timeline.lasting)
    # A single period that stands out in just one of several series is no feast.
    has_peers = (~np.isnan(expectation.values)).sum(axis=0) >= FEWEST_PEERS
    is_lone = (runs.durations == 1) & (is_raised.sum(axis=0) == 1) & has_peers
    return is_far & ((deviations > ABSURD) | ~(lasted | _may_recur(is_raised, is_gross | is_lone, values, timeline)))


def _may_recur(is_raised: Flags, is_suspect: Flags, values: Floats, timeline: Timeline) -> Flags:
    """Mark the steps that were odd in another year too, or whose date has yet to come round again."""
    steps = np.arange(values.shape[1])
    near, is_present = within(is_raised, max(RECURRING_DAYS * timeline.week // 7, 1)), ~np.isnan(values)
    years = timeline.year_before[: len(steps)], steps + round(timeline.year)
    recurs, was_seen = (flags_at(flags, years[0]) | flags_at(flags, years[1]) for flags in (near, is_present))
    # A young series' only Christmas must be there to learn from when the next one is forecast.
    is_untested = ~was_seen & (len(steps) - steps > timeline.year / 2) & ~is_suspect
    return (recurs | is_untested) & (timeline.year >= 4)
