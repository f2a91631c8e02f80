"""Was a series trading? Its sales show when it started, when it is closed, and whether it has stopped."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.history import Flags, Floats, Integers
from .arrays import Runs, flags_at
from .timeline import Timeline

IMPROBABLE = 1e-3  # A series is taken not to be trading if it would be this silent no more often by chance.
SUSPICIOUS = 0.05  # This is the same chance for a silence that may be a late delivery.
STEADY_RATE = 0.8
COMMON_PAUSES = 2
SLOT_WEEKS = 53
FEWEST_CLOSURES = 3


class OffSeason(NamedTuple):
    past: Flags
    open_shares: Floats  # Each step of the horizon was open in this share of the last two years.


@dataclass(frozen=True)
class Trading:
    """Flags are by row and step. Those of closures go on through the horizon."""

    sold: Flags
    quiet: Flags  # These have a zero or no value. An empty shelf or an excluded period is neither sold nor quiet.
    known: Floats  # These are the known covariates, through the horizon.
    delivered: Flags  # The source had some rows at these steps.
    timeline: Timeline

    @property
    def steps(self) -> int:
        return self.sold.shape[1]

    @cached_property
    def closed_by_plan(self) -> Flags:
        """Mark the steps at which a flag, such as `open`, has a value under which the series has never sold."""
        closed = np.zeros(self.known.shape[:2], bool)
        for covariate in np.moveaxis(self.known, 2, 0):
            is_flag = ~((covariate != 0) & (covariate != 1) & ~np.isnan(covariate)).any(axis=1, keepdims=True)
            if not is_flag.any():
                continue
            for value in (0, 1):
                state = covariate == value
                other = covariate[:, : self.steps] == 1 - value
                sales, misses = ((flags & state[:, : self.steps]).sum(1, keepdims=True) for flags in self._outcomes)
                rate = _rate(*((flags & other).sum(axis=1, keepdims=True) for flags in self._outcomes))
                closed |= state & is_flag & _never_sells(sales, misses, rate)
        return closed

    @cached_property
    def closed_by_habit(self) -> Flags:
        """Mark the hours and weekdays in which the series has not sold for a year."""
        closed, first = np.zeros(self.known.shape[:2], bool), max(self.steps - SLOT_WEEKS * self.timeline.week, 0)
        # A silence that goes on says nothing about any one weekday.
        misses = self._outcomes[1] & ~self.closed_by_plan[:, : self.steps] & ~self._pauses.is_last
        for slots in self.timeline.slots:
            sales, missed = (
                _by_slot(flags[:, first:], slots[first : self.steps], slots.max()) for flags in (self.sold, misses)
            )
            rate = _rate(sales.sum(axis=1, keepdims=True), (missed * (sales > 0)).sum(axis=1, keepdims=True))
            closed |= _never_sells(sales, missed, rate).take(slots[: self.known.shape[1]], axis=1)
        return closed

    @cached_property
    def missed(self) -> Flags:
        """Mark the quiet steps at which the series might have sold."""
        return self.quiet & ~(self.closed_by_plan | self.closed_by_habit)[:, : self.steps]

    @cached_property
    def rate(self) -> Floats:
        """The chance that a sale is followed by another, which a long pause does not lower."""
        return _rate(self.sold.sum(axis=1, keepdims=True) - self._pause_count, self._pause_count)

    @cached_property
    def long_pauses(self) -> Flags:
        """Mark the silences that are both long and improbable, before the first sale too."""
        return (self._pauses.durations >= self.timeline.ending) & (self._chance(self._missed_in_pause) < IMPROBABLE)

    @property
    def not_launched(self) -> Flags:
        return self.long_pauses & ~self.has_begun & self.quiet

    @cached_property
    def off_season(self) -> OffSeason:
        """Find the long pauses that come at the same time each year."""
        steps, pauses, year_before = self.steps, self._pauses, self.timeline.year_before
        paused = self.long_pauses & self.has_begun & (pauses.durations < self.timeline.year)
        masked, shares = np.zeros_like(paused), np.ones((len(paused), self.known.shape[1] - steps), np.float32)
        if not (finished := paused & ~pauses.is_last).any():
            return OffSeason(masked, shares)
        # A slow seller is quiet on most days, so only a pause that chance does not explain repeats last year's.
        is_unlikely = self._chance(self._missed_in_pause) < SUSPICIOUS
        again = flags_at(finished, year_before[:steps]) & ~self.sold & (paused | (pauses.is_last & is_unlikely))
        matched = again | flags_at(paused | again, np.arange(steps) + round(self.timeline.year))
        seasonal = finished & (2 * pauses.count(matched) >= pauses.durations)
        current = pauses.is_last & again
        is_pausing = current[:, -1:] & (pauses.durations[:, -1:] >= self.timeline.lasting)

        last_year = year_before[steps : self.known.shape[1]]
        while (last_year >= steps).any():
            last_year = np.where(last_year >= steps, year_before[last_year], last_year)
        two_years_ago = np.where(last_year < 0, -1, year_before[last_year])
        masked = seasonal | current
        shut_last_year = flags_at(masked, last_year)
        shut_before = np.where(two_years_ago < 0, shut_last_year, flags_at(masked, two_years_ago))
        shares -= np.mean([shut_last_year, shut_before], axis=0)
        shares[is_pausing & flags_at(finished | current, last_year)] = 0
        return OffSeason(masked & ~self.sold, shares)

    @cached_property
    def silence(self) -> Flags:
        """Mark the steps since the last sale at which one was to be expected."""
        return self._pauses.is_last & self.has_begun & self.missed & ~self.off_season.past

    @cached_property
    def has_ended(self) -> Flags:
        """Whether each series has been silent for long, while the source went on delivering."""
        silent = (self.silence & self.delivered).sum(axis=1, keepdims=True)
        open_share = 1 - self.closed_by_habit[:, : self.steps].mean(axis=1, keepdims=True)
        is_long = silent >= np.floor(self.timeline.ending * open_share)
        return is_long & (self._chance(silent) < IMPROBABLE) & ~self._is_common(silent)

    @cached_property
    def is_overdue(self) -> Flags:
        """Whether each series sells steadily, and has now been silent for longer than it usually is."""
        silent = self.silence.sum(axis=1, keepdims=True)
        return (self.rate >= STEADY_RATE) & (self._chance(silent) < SUSPICIOUS) & ~self._is_common(silent)

    @property
    def improbable_pauses(self) -> Flags:
        """Mark the silences of a steady seller that chance does not explain, whenever they were."""
        improbable = (self.rate >= STEADY_RATE) & (self._chance(self._missed_in_pause) < IMPROBABLE)
        return self.missed & self.has_begun & improbable & ~self.off_season.past

    @cached_property
    def _pauses(self) -> Runs:
        return Runs(breaks=self.sold)

    @cached_property
    def has_begun(self) -> Flags:
        return self._pauses.previous >= 0

    @cached_property
    def _outcomes(self) -> tuple[Flags, Flags]:
        return self.sold, self.quiet & self.has_begun

    @cached_property
    def _missed_in_pause(self) -> Integers:
        return self._pauses.count(self.missed)

    @cached_property
    def _earlier_pauses(self) -> Integers:
        """The missed steps of each pause between two sales, at its first step."""
        return self._missed_in_pause * (self._pauses.starts & self.has_begun & ~self._pauses.is_last)

    @cached_property
    def _pause_count(self) -> Integers:
        return (self._earlier_pauses > 0).sum(axis=1, keepdims=True)

    def _chance(self, missed: Integers) -> Floats:
        return np.exp(missed * np.log1p(-self.rate))

    def _is_common(self, missed: Integers) -> Flags:
        earlier = self._earlier_pauses * ~self.off_season.past
        return ((earlier > 0) & (2 * earlier >= missed)).sum(axis=1, keepdims=True) >= COMMON_PAUSES


def _rate(sales: Integers, misses: Integers) -> Floats:
    """One more miss keeps a short run of sales from passing for certainty."""
    return (sales / (sales + misses + 1)).astype(np.float32)


def _never_sells(sales: Integers, misses: Integers, rate: Floats) -> Flags:
    return (sales == 0) & (misses >= FEWEST_CLOSURES) & ((1 - rate) ** misses < IMPROBABLE)


def _by_slot(flags: Flags, slots: Integers, last_slot: int) -> Integers:
    counts = np.zeros((last_slot + 1, len(flags)), np.int32)
    order = np.argsort(slots, kind="stable")
    present, starts = np.unique(slots[order], return_index=True)
    counts[present] = np.add.reduceat(flags[:, order], starts, axis=1, dtype=np.int32).T
    return counts.T
