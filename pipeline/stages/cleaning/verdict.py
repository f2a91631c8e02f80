"""Ask of one chunk at one origin: was each series trading, is each value complete, and is it believable?"""

from dataclasses import dataclass

import numpy as np

from ...config.cleaning import CleaningSettings
from ...core.history import Flags, Floats, Integers
from ..panel.chunk import Chunk
from .arrays import Runs
from .calendar_events import calendar_factors
from .expectation import Expectation
from .groups import GroupVerdict
from .outliers import find_absurd_starts, find_outliers, find_placeholders
from .reasons import FIRST_MASKED, Reason
from .timeline import Timeline
from .trading import Trading

LOW = np.log(0.75)  # In a thin period, a value under this share of its expectation is taken to be cut short.


@dataclass(frozen=True)
class Judge:
    """Judges one chunk."""

    chunk: Chunk
    timeline: Timeline
    settings: CleaningSettings
    memberships: Integers
    excluded: Flags  # These are the steps that the user has ruled out, and the next are those ruled in.
    kept: Flags
    plans: list[int]  # These known covariates are given for each series on its own.

    def verdict(self, back: int, groups: GroupVerdict) -> tuple[Integers, Floats]:
        """Return the reason and the factor of each step of the history and the horizon."""
        chunk, steps = self.chunk, self.chunk.steps - back
        values = np.where(self.excluded[:, :steps], np.nan, chunk.target[:, :steps]).astype(np.float32)
        known = np.concatenate([chunk.history(back).known, chunk.future(back).known], axis=1)
        sold = ~np.isnan(values) & (values != 0)
        quiet = ~sold & ((values == 0) | chunk.missing[:, :steps]) & ~(self.excluded | self.kept)[:, :steps]
        trading = Trading(sold, quiet, known, groups.delivered[self.memberships[0]], self.timeline)
        shared = groups.reasons[self.memberships]

        reasons, factors = self._trading(trading, shared, back)
        past = reasons[:, :steps]
        past[self.excluded[:, :steps]] = Reason.EXCLUDED
        values[(past >= FIRST_MASKED) | trading.closed_by_plan[:, :steps]] = np.nan
        expectation = Expectation(values, known[:, :steps], self.timeline)

        if self.settings.calendar:
            events = calendar_factors(expectation, self.timeline, chunk.layout.horizon)
            events[:, :steps][find_placeholders(expectation)] = 1
            reasons[(events != 1) & (reasons == Reason.NONE)] = Reason.CALENDAR_EVENT
            factors *= events
        doubts = self._doubts(trading, expectation, shared[..., :steps], groups.unfinished[self.memberships[0]])
        np.copyto(past, doubts, where=past == Reason.NONE)
        past[self.kept[:, :steps]], factors[:, :steps][self.kept[:, :steps]] = Reason.KEPT, 1
        return reasons, factors

    def _trading(self, trading: Trading, shared: Integers, back: int) -> tuple[Integers, Floats]:
        chunk, steps = self.chunk, trading.steps
        reasons, factors = np.zeros(trading.known.shape[:2], np.uint8), np.ones(trading.known.shape[:2], np.float32)
        past, future = reasons[:, :steps], reasons[:, steps:]

        def in_group(reason: Reason) -> Flags:
            return (shared == reason).any(axis=0)

        if self.settings.trading:
            has_plan = trading.closed_by_plan.any(axis=1, keepdims=True)
            # Models learn a short planned closure from its zeros, and can then answer a what-if about it.
            # The zeros of a long one would pass for the series' level.
            was_closed = trading.closed_by_plan[:, :steps]
            is_long = Runs(breaks=~was_closed).durations >= self.timeline.lasting
            past[is_long] = Reason.CLOSED
            has_zeros = (was_closed & ~is_long & (chunk.target[:, :steps] == 0)).any(axis=1, keepdims=True)
            closed = trading.closed_by_habit | (trading.closed_by_plan & ~has_zeros)
            future[(closed | (in_group(Reason.CLOSED) & ~has_plan))[:, steps:]] = Reason.CLOSED

            out_of_season, factors[:, steps:] = trading.off_season
            off_season = in_group(Reason.OUT_OF_SEASON) & ~has_plan
            past[(out_of_season | off_season[:, :steps]) & trading.quiet] = Reason.OUT_OF_SEASON
            future[(factors[:, steps:] == 0) | off_season[:, steps:]] = Reason.OUT_OF_SEASON
            past[trading.not_launched] = Reason.NOT_LAUNCHED

            with_group = in_group(Reason.ENDED)[:, -1:] & trading.silence.any(axis=1, keepdims=True)
            stopped = trading.has_ended | with_group
            reopens = stopped & self._is_planned_anew(trading, back)
            past[trading.silence & stopped] = Reason.ENDED
            past[trading.silence & reopens] = Reason.CLOSED
            future[(stopped & ~reopens)[:, 0]] = Reason.ENDED

        # What the user has declared holds whatever the sales suggest.
        launch, end, replaced, _ = chunk.lifecycle.T[..., None]
        position = np.arange(trading.known.shape[1])
        future[(future == Reason.ENDED) & (launch >= steps)] = Reason.NONE
        # A successor's first sale is not known before it is made, unlike its launch after the cutoff.
        is_replaced = (position >= replaced) & ((replaced < steps) | (replaced >= chunk.steps))
        for reason, span in ((Reason.NOT_LAUNCHED, position < launch), (Reason.ENDED, (position > end) | is_replaced)):
            past[span[:, :steps] & trading.quiet & ~chunk.inherited[:, :steps]] = reason
            future[span[:, steps:]] = reason
        factors[:, steps:][future >= FIRST_MASKED] = 0
        return reasons, factors

    def _is_planned_anew(self, trading: Trading, back: int) -> Flags:
        """Whether a series has a plan for the horizon, after it had none while it was silent."""
        planned = ~np.isnan(self.chunk.horizon_known(back)[..., self.plans]).all(axis=(1, 2))
        had_plan = ~np.isnan(self.chunk.known[:, : trading.steps, self.plans]).all(axis=2) & trading.silence
        return (planned & (2 * had_plan.sum(axis=1) < trading.silence.sum(axis=1)))[:, None]

    def _doubts(self, trading: Trading, expectation: Expectation, shared: Integers, unfinished: Flags) -> Integers:
        """Say which values are outliers, incomplete or late. A later reason explains an earlier one."""
        doubts = np.zeros(trading.sold.shape, np.uint8)
        if self.settings.outliers:
            doubts[find_outliers(expectation, self.timeline)] = Reason.OUTLIER
            doubts[find_absurd_starts(expectation, len(self.chunk.layout.variables))] = Reason.OUTLIER
        if self.settings.incomplete:
            is_low = (trading.missed | (expectation.deviations < LOW)) & ~expectation.is_signed
            doubts[(shared == Reason.INCOMPLETE).any(axis=0) & is_low & (doubts == Reason.NONE)] = Reason.INCOMPLETE
            doubts[unfinished & ~np.isnan(expectation.values)] = Reason.INCOMPLETE
            # Zeros that were written out are believed once they have lasted, if the series' groups still sell.
            is_recent = trading.silence.sum(axis=1, keepdims=True) < self.timeline.lasting
            overdue = trading.silence & trading.is_overdue & (self.chunk.missing[:, : trading.steps] | is_recent)
            doubts[overdue | ((shared == Reason.LATE).any(axis=0) & trading.missed & trading.has_begun)] = Reason.LATE
        return doubts
