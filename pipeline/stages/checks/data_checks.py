"""The checks of the data that a run sees, against its own past and the last publication before it."""

from collections.abc import Iterator
from functools import partial, reduce
from itertools import pairwise
from operator import add
from statistics import median

import numpy as np

from ...store.check_report import CheckResults, Volume
from ...store.run import Run
from ...store.scoring import grid_name
from ...store.snapshots import read_snapshot
from ...store.warm_start import earlier_states
from ..panel.output import Panel
from ..plan import Plan
from .data_profile import DataProfile, profile_chunk
from .feasts import is_feast

WEEKS_COMPARED = 5
THIN_SHARE, BLANK_SHARE = 0.75, 0.25  # of the usual targets, and of those that are usually not zero
THIN_DEVIATIONS = 3.5
FEWEST_SERIES_TO_GO_BLANK = 5  # fewer may just have closed
MOST_LOST = 0.1  # of the rows or series that the last publication saw
MOST_RESCALED = 5
STOPPED_AFTER = 2.5  # usual intervals


class DataChecks:
    def __init__(self, run: Run, plan: Plan, panel: Panel, kept: tuple[str, ...]) -> None:
        self._run, self._plan, self._panel = run, plan, panel
        self._layout, self._name = self._panel.layout.keeping(kept), plan.calendar.name
        self._subject = grid_name(plan.calendar, run.project.ids + self._layout.variables)
        earlier = next(earlier_states(run.store, run.as_of, plan.snapshot), None)
        self._previous = earlier if earlier and earlier.volume.subject == self._subject else None
        self._since = max(plan.cutoff - self._previous.cutoff, 0) if self._previous else 0
        self._week = round(plan.calendar.cycles.get("week", 1))
        self._span = WEEKS_COMPARED * self._week  # a delivery may also restate these periods
        self._examined = min(self._since + self._span, self._panel.steps)
        count = partial(profile_chunk, examined=self._examined, span=self._span)
        self._profile: DataProfile = reduce(add, run.executor.map(count, panel.chunk_files(kept)))

    def results(self) -> CheckResults:
        found = {
            "rows_have_not_fallen": self._falls(),
            "units_are_unchanged": self._changed_units(),
            "future_covariates_are_given": self._missing_plans(),
            "sources_advance": self._stopped_sources(),
            "new_periods_are_whole": self._thin_periods(),
        }
        return {name: message for name, sentences in found.items() if (message := " ".join(sentences))}

    def volume(self, cutoff: int) -> Volume:
        profile, steps = self._profile, max(cutoff + 1 - self._panel.first_period, 0)
        targets = int(profile.rows[:steps].sum())
        size = profile.size[:steps].sum() / max(targets, 1)
        anomalies = [(name, period) for name, period, _ in self._anomalies()]
        return Volume(subject=self._subject, series=profile.started[0], targets=targets, size=size, anomalies=anomalies)

    def _thin(self, back: int, zeros_too: bool = False) -> str | None:
        """What is amiss with the period that lies `back` before the cutoff, going by the weeks before it."""
        profile, period = self._profile, self._plan.cutoff - back
        if is_feast(self._run.project, self._plan.calendar, period):
            return None
        tests = [("a target", profile.rows, THIN_SHARE, 1)]
        tests += [("a target other than zero", profile.nonzero, BLANK_SHARE, FEWEST_SERIES_TO_GO_BLANK)] * zeros_too
        for what, counts, share, fewest in tests:
            if len(earlier := counts[::-1][back + self._week :: self._week][:WEEKS_COMPARED]) >= 3:
                found, usual = counts[-1 - back], np.median(earlier)
                chance = np.sqrt(usual * max(1 - usual / max(profile.active[0], 1), 0))  # sparse series come and go
                if usual >= fewest and found < min(share * usual, usual - THIN_DEVIATIONS * chance):
                    return f"{self._name(period)} has {what} in {found:,} series, where {usual:,.0f} are usual"
        return None

    def _thin_periods(self) -> Iterator[str]:
        backs = range(min(max(self._since, 1), self._span))
        if thin := next(filter(None, map(self._thin, backs)), None):
            others = "count as zero" if self._run.project.absent_means_zero else "are masked"
            yield f"A period may be half loaded: {thin}. The others {others}."

    def _falls(self) -> Iterator[str]:
        if not (previous := self._previous):
            return
        snapshots = (read_snapshot(self._run.store, n + 1) for n in range(previous.snapshot, self._plan.snapshot))
        if any(snapshot.removal_allowed for snapshot in snapshots):
            return
        then, now = previous.volume, self.volume(previous.cutoff)
        for what, before, left in (("series", then.series, now.series), ("targets", then.targets, now.targets)):
            if left < (1 - MOST_LOST) * before:
                yield f"Of the {before:,} {what} that the run of {previous.as_of} saw, {left:,} are left."
        # One thin period may be a late file. A fall that has already been published has been accepted.
        last, published = ([self._thin(back + step, zeros_too=True) for step in (0, 1)] for back in (0, self._since))
        if all(last) and not all(published):
            yield f"The rows have fallen for more than one period: {last[0]}."

    def _anomalies(self) -> Iterator[tuple[str, int, str]]:
        """Each column and period in which half of the series lie far outside all their earlier values."""
        layout, first = self._layout, self._plan.cutoff + 1 - self._examined
        names = [", ".join(layout.variables), *(covariate.name for covariate in layout.known + layout.past)]
        for index, (name, (above, below, voters)) in enumerate(zip(names, self._profile.extremes, strict=True)):
            series = voters.max() / (1 if index else len(layout.variables))  # just one target may have changed
            for step in np.flatnonzero(np.maximum(above, below) >= max(series / 2, min(series, 2), 1)).tolist():
                if above[step] > below[step]:
                    yield name, first + step, f"larger than ever before in {above[step]:,} series"
                elif not is_feast(self._run.project, self._plan.calendar, first + step):
                    yield name, first + step, f"smaller than ever before in {below[step]:,} series"

    def _changed_units(self) -> Iterator[str]:
        previous = self._previous
        accepted, reported = previous.volume.anomalies if previous else [], set()
        for name, period, how in self._anomalies():
            if (name, period) not in accepted and name not in reported:
                reported.add(name)
                yield f"On {self._name(period)}, {name} is many times {how}. Has its unit changed?"
        if previous and previous.volume.size and (size := self.volume(previous.cutoff).size):
            factor = size / previous.volume.size
            if not 1 / MOST_RESCALED < factor < MOST_RESCALED:
                yield f"The history is {factor:.3g} times what the run of {previous.as_of} saw. Has its unit changed?"

    def _missing_plans(self) -> Iterator[str]:
        for covariate, values in zip(self._layout.known, self._profile.planned, strict=True):
            if not values and covariate.fill is None:
                yield (
                    f"The models use {covariate.name}, but no series has a value of it after "
                    f"{self._name(self._plan.cutoff + self._layout.gap)}. "
                    "Supply them, give it a `fill`, or list it under `past`."
                )

    def _stopped_sources(self) -> Iterator[str]:
        plan = self._plan
        for label, table in read_snapshot(self._run.store, plan.snapshot).tables.items():
            if len(table.advances) < 3 or table.last_period is None:
                continue
            intervals = [(later - earlier).total_seconds() for earlier, later in pairwise(table.advances)]
            usual, idle = max(median(intervals), plan.calendar.period_seconds), plan.point.moment - table.advances[-1]
            if idle.total_seconds() > max(STOPPED_AFTER * usual, max(intervals) + usual / 2):
                day = table.advances[-1].astimezone(self._run.project.zone).date()
                yield f"{label} last advanced on {day}, and still ends with {self._name(table.last_period)}."
