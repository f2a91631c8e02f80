"""The checks of the targets. They judge what is new since the last publication, so an old event never blocks."""

from collections.abc import Iterator
from functools import cached_property, partial, reduce
from operator import add

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core.history import Floats
from ...store.check_report import Volume
from ...store.run import Run
from ...store.scoring import grid_name
from ...store.snapshots import read_snapshot
from ...store.warm_start import WarmStartState, published_states
from ..cleaning.output import CleanPanel
from ..cleaning.timeline import Timeline
from ..plan import Plan
from .period_sums import PeriodSums, sum_periods

MUCH = 0.5  # This share of the volume in doubt blocks, and the next is the least that warns.
NOTICEABLE = 0.02
NOTICEABLE_SIZE = 0.25  # Outliers also warn if they add this share to their period's total.
MOST_LOST = 0.1  # This is a share of the rows or series that the last publication saw.
MOST_RESCALED = 5
WEEKS_REMEMBERED = 5  # A delivery may restate the periods of these weeks.


class DataChecks:
    """Each public generator yields the sentences that say why its check fails."""

    def __init__(self, run: Run, plan: Plan, panel: CleanPanel) -> None:
        self._run, self._plan, self._panel = run, plan, panel
        self._subject = grid_name(plan.calendar, run.project.ids + panel.layout.variables)
        states = published_states(run.store, run.as_of, plan.snapshot)
        comparable = (state for state in states if state.volume.subject == self._subject)
        self.last = next(comparable, None)
        # A warning stays for the day, so that running again does not silence it.
        is_todays = self.last and self.last.as_of == run.as_of
        self.last_before_today = next(comparable, None) if is_todays else self.last

        self._periods = panel.first_period + np.arange(panel.steps)
        self._timeline = Timeline.of(plan.calendar, self._periods, countries=())
        self.new = self._new_steps(self.last_before_today)
        count = partial(sum_periods, timeline=self._timeline, new=self.new)
        self._sums: PeriodSums = reduce(add, run.executor.map(count, panel.chunk_files(kept=())))

    def volume(self, anomalies: list[tuple[str, int]]) -> Volume:
        """Record what the next run is compared with."""
        sums, remembered = self._sums, slice(-WEEKS_REMEMBERED * self._timeline.lasting, None)
        series, targets, size = self._amounts(self._plan.cutoff)
        doubts = {
            name: dict(zip(self._periods[remembered].tolist(), shares[remembered].round(3).tolist(), strict=True))
            for name, shares in self._doubts.items()
        }
        complete = self._periods[self._share(sums.lacking) < MUCH].max(initial=self._periods[0])
        amounts = {"series": series, "targets": targets, "size": size, "complete_through": int(complete)}
        return Volume(subject=self._subject, **amounts, anomalies=anomalies, doubts=doubts)

    def falls(self) -> Iterator[str]:
        if not (last := self.last) or self._removal_allowed(last):
            return
        then, (series, targets, _) = last.volume, self._amounts(last.cutoff)
        for what, before, left in (("series", then.series, series), ("targets", then.targets, targets)):
            if left < (1 - MOST_LOST) * before:
                yield f"Of the {before:,} {what} that the run of {last.as_of} saw, {left:,} are left."
        # A short gap may be a late file or a holiday. A fall that has been published has been accepted.
        shares = self._doubts["fallen"]
        if shares[-1] >= MUCH and then.doubts.get("fallen", {}).get(last.cutoff, 0) < MUCH:
            yield f"Series that make up {shares[-1]:.0%} of the volume have had next to no sales for some time."

    def receded_cutoff(self) -> Iterator[str]:
        if (last := self.last) and not self._removal_allowed(last):
            reached = last.cutoff if last.volume.complete_through is None else last.volume.complete_through
            if self._plan.cutoff < reached:
                now, then = map(self._plan.calendar.name, (self._plan.cutoff, reached))
                yield f"The data ends with {now}, but the run of {last.as_of} saw it reach {then}. Is it an old export?"

    def changed_units(self) -> Iterator[str]:
        last = self.last
        for how in ("larger", "smaller"):
            shares, rises = self._doubts[how], self._rises(how, last)
            has_begun = (rises >= MUCH) & (np.pad(shares[:-1], (1, 0)) < MUCH)
            # One that has passed and is masked does no harm.
            matters = (shares[-1] >= MUCH) | (self._doubts["outliers"] < MUCH)
            if (steps := np.flatnonzero(has_begun & matters)).size:
                yield (
                    f"On {self._name(steps[-1])}, series that make up {shares[steps[-1]]:.0%} of the volume are many "
                    f"times {how} than expected. Has the unit changed?"
                )
        if last and last.volume.size and (size := self._amounts(last.cutoff)[2]):
            factor = size / last.volume.size
            if not 1 / MOST_RESCALED < factor < MOST_RESCALED:
                yield f"The history is {factor:.3g} times what the run of {last.as_of} saw. Has its unit changed?"

    def incomplete_periods(self) -> Iterator[str]:
        rises = self._rises("lacking", self.last_before_today)
        rises[-1] = self._share(self._sums.lacking)[-1]  # What is still late is named every night.
        if (steps := np.flatnonzero(rises >= NOTICEABLE)).size:
            yield (
                f"On {self._name(steps[-1])}, series that make up {rises[steps[-1]]:.0%} of the volume are late, "
                "incomplete or newly silent. Those values are masked, and the view `cleaned_periods` lists them."
            )
        if self._panel.ended_rows == self._panel.rows:
            yield "Every series has ended."

    def outliers(self) -> Iterator[str]:
        shares, sizes = (self._rises(name, self.last_before_today) for name in ("outliers", "outlier_size"))
        if (steps := np.flatnonzero((shares >= NOTICEABLE) | (sizes >= NOTICEABLE_SIZE))).size:
            yield (
                f"On {self._name(steps[-1])}, some values are too far from what was expected to be believed. They are "
                "masked, and the view `cleaned_periods` lists them. If they are right, list them under `cleaning.keep`."
            )

    @cached_property
    def _doubts(self) -> dict[str, Floats]:
        sums, day = self._sums, self._timeline.day
        shares = {name: self._share(getattr(sums, name), day) for name in ("lacking", "outliers", "larger", "smaller")}
        # A fall has lasted if it holds over the whole span, and did on the span's first day.
        lasting = self._timeline.lasting
        at_first = np.pad(shares["lacking"], (lasting - day, 0))[: self._panel.steps]
        return shares | {
            "fallen": np.minimum(self._share(sums.lacking, lasting), at_first),
            "outlier_size": self._share(sums.outlier_size, day, whole=sums.size),
        }

    def _share(self, part: Floats, steps: int = 1, whole: Floats | None = None) -> Floats:
        """Return the share over the `steps` that end with each step, for the target in which it is largest."""
        parts, wholes = (_trailing_sums(values, steps) for values in (part, self._sums.due if whole is None else whole))
        return (parts / np.where(wholes > 0, wholes, np.inf)).max(axis=0)

    def _rises(self, doubt: str, state: WarmStartState | None) -> Floats:
        """Return how much each step's share in doubt has risen since a publication."""
        shares = self._doubts[doubt]
        accepted = np.where(self._periods > self._plan.cutoff - self._new_steps(state), 0, shares)
        for period, share in state.volume.doubts.get(doubt, {}).items() if state else ():
            accepted[self._periods == period] = share
        return shares - accepted

    def _new_steps(self, state: WarmStartState | None) -> int:
        """Count the steps since a publication. Before the first, those count that are too recent to have lasted."""
        return max(self._plan.cutoff - state.cutoff, 0) if state else self._timeline.lasting

    def _amounts(self, cutoff: int) -> tuple[int, int, float]:
        """Return the series, the targets and their mean size up to a cutoff."""
        sums, seen = self._sums, self._periods <= cutoff
        targets = int(sums.given[:, seen].sum())
        size = (sums.size - sums.outlier_size)[:, seen].sum() / max(targets, 1)
        return int(sums.started[:, seen].sum(axis=0).max(initial=0)), targets, float(size)

    def _removal_allowed(self, last: WarmStartState) -> bool:
        numbers = range(last.snapshot + 1, self._plan.snapshot + 1)
        return any(read_snapshot(self._run.store, number).removal_allowed for number in numbers)

    def _name(self, step: int) -> str:
        return self._plan.calendar.name(self._periods[step])


def _trailing_sums(values: Floats, steps: int) -> Floats:
    return sliding_window_view(np.pad(values, [(0, 0), (steps - 1, 0)]), steps, axis=1).sum(axis=2)
