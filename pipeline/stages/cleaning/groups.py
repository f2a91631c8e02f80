"""Judge the sums of each shop, product and source. A slow seller's own silence says nothing, but its shop's does."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...config.cleaning import Span
from ...core.history import Flags, Floats, Integers
from ..panel.chunk import Chunk, ChunkFile
from ..panel.gaps import has_begun
from ..panel.output import Panel
from .arrays import Runs
from .calendar_events import calendar_factors
from .expectation import Expectation
from .outliers import threshold
from .reasons import Reason
from .rulings import ruled_cells
from .timeline import Timeline
from .trading import Trading

FEWEST_MEMBERS = 3
MOST_CELLS = 10_000_000  # Past this, only whole sources are judged.
THIN = math.log(1.6)
MOST_ELAPSED = 0.9


@dataclass(frozen=True)
class Grouping:
    """Numbers the groups: first each target's whole source, and then each value of each part of a compound id."""

    positions: tuple[int, ...]  # These are the id parts' places among the static covariates.
    sizes: tuple[int, ...]
    variables: int

    @classmethod
    def of(cls, panel: Panel) -> Self:
        parts = {i: len(c.categories or ()) for i, c in enumerate(panel.layout.static) if c.name in panel.ids}
        parts = {position: size for position, size in parts.items() if size * FEWEST_MEMBERS <= panel.series}
        if sum(parts.values()) * len(panel.layout.variables) * panel.steps > MOST_CELLS:
            parts = {}
        return cls(tuple(parts), tuple(parts.values()), len(panel.layout.variables))

    @property
    def count(self) -> int:
        return (1 + sum(self.sizes)) * self.variables

    def memberships(self, chunk: Chunk) -> Integers:
        """Return the groups of each row, with its source's first."""
        starts = np.cumsum([1, *self.sizes])[:-1]
        groups = [np.zeros(len(chunk.keys)), *(chunk.static[:, self.positions].T + starts[:, None])]
        return np.array(groups, np.intp) * self.variables + np.arange(len(chunk.keys)) % self.variables


@dataclass(frozen=True)
class GroupSums:
    """The sufficient statistics of the groups, by group and step."""

    sizes: Floats  # These are the sums of the absolute values.
    rows: Floats  # This many members have a value of their own.
    silent: Floats  # This counts the members with a zero or no value, less those excluded, kept or unavailable.

    def __add__(self, other: "GroupSums") -> "GroupSums":
        return GroupSums(self.sizes + other.sizes, self.rows + other.rows, self.silent + other.silent)


def sum_groups(grouping: Grouping, panel: Panel, spans: Sequence[Span], file: ChunkFile[Chunk]) -> GroupSums:
    chunk = file.load()
    groups = grouping.memberships(chunk)
    is_unavailable = np.isnan(chunk.target) & ~chunk.missing & has_begun(chunk.given)
    is_quiet = (chunk.target == 0) | chunk.missing
    silent = np.where(ruled_cells(panel, chunk, spans) | is_unavailable, np.float32(-1), is_quiet)
    terms = np.abs(np.nan_to_num(chunk.own)), chunk.given, silent
    return GroupSums(*(_add_up(term, groups, grouping.count) for term in terms))


def _add_up(values: Floats | Flags, groups: Integers, count: int) -> Floats:
    """Add each row to each of its groups."""
    steps, weights = values.shape[1], values.ravel().astype(float)
    cells = ((own[:, None] * steps + np.arange(steps)).ravel() for own in groups)
    return np.sum([np.bincount(own, weights, count * steps) for own in cells], axis=0).reshape(count, steps)


@dataclass(frozen=True)
class GroupVerdict:
    """What holds for the groups at one origin."""

    reasons: Integers  # These are by group and step, through the horizon.
    delivered: Flags  # These are by target and step, as is the next.
    unfinished: Flags


def judge_groups(sums: GroupSums, panel: Panel, timeline: Timeline, back: int) -> GroupVerdict:
    steps, variables = panel.steps - back, len(panel.layout.variables)
    sizes, rows = sums.sizes[:, :steps].astype(np.float32), sums.rows[:, :steps]
    sold, no_covariates = sizes > 0, np.empty((len(sizes), steps + panel.layout.horizon, 0), np.float32)
    delivered = rows[:variables] > 0
    if not back:  # Zeros that run on into periods that are still to come were filled in ahead.
        prefilled = np.isin(panel.layout.variables, panel.deliveries.prefilled)[:, None]
        delivered &= ~(Runs(breaks=sold[:variables]).is_last & prefilled)
    is_telling = sums.silent[:, :steps] >= 0
    sources = np.arange(len(sizes)) % variables
    trading = Trading(sold, ~sold & is_telling, no_covariates, delivered[sources], timeline)
    out_of_season, open_shares = trading.off_season

    reasons = np.zeros(no_covariates.shape[:2], np.uint8)
    past, future = reasons[:, :steps], reasons[:, steps:]
    values = np.where(out_of_season | ~is_telling | ~has_begun(sold), np.nan, sizes)
    expectation = Expectation(values, no_covariates[:, :steps], timeline)
    is_ordinary = calendar_factors(expectation, timeline, 0) >= 1
    has_members = np.maximum.accumulate(rows, axis=1) >= FEWEST_MEMBERS
    past[_thin(expectation, timeline) & is_ordinary & has_members] = Reason.INCOMPLETE
    # Zeros that a source wrote out long ago are believed, unlike rows that it never sent.
    overdue = trading.silence & (trading.is_overdue | (~delivered[sources] & (rows > 0)))
    past[((trading.improbable_pauses & (rows == 0) & has_members) | overdue) & is_ordinary] = Reason.LATE
    past[out_of_season] = Reason.OUT_OF_SEASON
    past[trading.silence & trading.has_ended] = Reason.ENDED
    future[trading.closed_by_habit[:, steps:]] = Reason.CLOSED
    future[open_shares == 0] = Reason.OUT_OF_SEASON
    future[trading.has_ended[:, 0]] = Reason.ENDED
    return GroupVerdict(reasons, delivered, _unfinished(expectation, panel, steps))


def _thin(expectation: Expectation, timeline: Timeline) -> Flags:
    """Mark a fall that has only just begun, and is far beyond the group's usual ones."""
    falls = -expectation.deviations
    tells = ~np.isnan(falls) & (expectation.before != 0)
    is_thin = falls > threshold(falls, tells, THIN)
    runs = Runs(breaks=tells & ~(falls > THIN / 2))
    return is_thin & runs.is_last & (runs.durations < timeline.lasting)


def _unfinished(expectation: Expectation, panel: Panel, steps: int) -> Flags:
    """Mark the periods that were last delivered before they ended, and are about as low as that would make them."""
    unfinished = np.zeros((len(panel.layout.variables), steps), bool)
    for row, variable in enumerate(panel.layout.variables):
        for period, elapsed in panel.deliveries.stored_early.get(variable, {}).items():
            if 0 <= (step := period - panel.first_period) < steps and elapsed < MOST_ELAPSED:
                value, expected = expectation.values[row, step], expectation.before[row, step]
                unfinished[row, step] = value <= expected * (1 + elapsed) / 2
    return unfinished
