"""The checks of the data that a run sees, against its own past and the last publication before it."""

from collections.abc import Iterator
from functools import partial, reduce
from itertools import pairwise
from operator import add
from statistics import median

import numpy as np

from nightcast.pipeline.heritage import Heritage, ancestors
from nightcast.pipeline.monitoring.census import Census, take_census
from nightcast.pipeline.monitoring.feasts import is_feast
from nightcast.pipeline.monitoring.findings import Findings, Volume
from nightcast.pipeline.panel.stage import PANEL, chunk_files
from nightcast.pipeline.run import Run
from nightcast.pipeline.screening.stage import SCREENING
from nightcast.pipeline.store.snapshots import read_snapshot

WEEKS_COMPARED = 5
THIN_SHARE = 0.75  # of the usual rows
THIN_DEVIATIONS = 3.5
MOST_LOST = 0.1  # of the rows or series that the last publication saw
MOST_RESCALED = 5
SNAPSHOTS_COMPARED = 30
STOPPED_AFTER = 2.5  # usual intervals


class DataChecks:
    def __init__(self, run: Run) -> None:
        self._run, self._plan, panel = run, run.plan, PANEL.output(run)
        self._panel, kept = panel.summary, SCREENING.output(run).summary.kept
        self._layout = self._panel.layout.keeping(kept)
        self._previous = self._comparable(next(ancestors(run.store, run.as_of, run.plan.snapshot), None))
        since = run.plan.cutoff - self._previous.cutoff if self._previous else 1
        self._new_steps = max(min(since, self._panel.steps // 2), 1)
        self._week = round(run.plan.calendar.cycles.get("week", 1))
        count = partial(take_census, new_steps=self._new_steps, span=WEEKS_COMPARED * self._week)
        self._census: Census = reduce(add, run.executor.map(count, chunk_files(panel, kept)))

    def findings(self) -> Findings:
        found = {
            "rows_have_not_fallen": self._falls(),
            "units_are_unchanged": self._changed_units(),
            "future_covariates_are_given": self._missing_plans(),
            "sources_advance": self._stopped_sources(),
            "last_period_is_whole": self._thin_end(),
        }
        return {name: message for name, sentences in found.items() if (message := " ".join(sentences))}

    def volume(self, cutoff: int) -> Volume:
        steps = max(cutoff + 1 - self._panel.first_period, 0)
        targets = int(self._census.rows[:steps].sum())
        size = self._census.size[:steps].sum() / max(targets, 1)
        return Volume(series=self._census.started[0], targets=targets, size=size)

    def _comparable(self, previous: Heritage | None) -> Heritage | None:
        """Other settings, or a removal that the owner asked for, may rightly change the data."""
        run = self._run
        if not previous or previous.structure != run.plan.structure:
            return None
        snapshots = range(previous.snapshot + 1, run.plan.snapshot + 1)
        return None if any(read_snapshot(run.store, number).removal_allowed for number in snapshots) else previous

    def _thin(self, back: int) -> str | None:
        """What is amiss with the period that lies `back` before the cutoff, going by the weeks before it."""
        rows, period = self._census.rows[::-1], self._plan.cutoff - back
        earlier = rows[back + self._week :: self._week][:WEEKS_COMPARED]
        if len(earlier) < 3 or is_feast(self._run.project, self._plan.calendar, period):
            return None
        usual = np.median(earlier)
        chance = np.sqrt(usual * max(1 - usual / self._census.active[0], 0))  # sparse series come and go
        if rows[back] >= min(THIN_SHARE * usual, usual - THIN_DEVIATIONS * chance):
            return None
        return f"{self._plan.calendar.name(period)} has a target in {rows[back]:,} series, where {usual:,.0f} are usual"

    def _thin_end(self) -> Iterator[str]:
        if thin := self._thin(0):
            yield f"The last period may be half loaded: {thin}. The others are masked."

    def _falls(self) -> Iterator[str]:
        if not (previous := self._previous):
            return
        now = self.volume(previous.cutoff)
        for what, then, left in (
            ("series", previous.volume.series, now.series),
            ("targets", previous.volume.targets, now.targets),
        ):
            if left < (1 - MOST_LOST) * then:
                yield f"Of the {then:,} {what} that the run of {previous.as_of} saw, {left:,} are left."
        # One thin period may be a late file. A fall that has already been published has been accepted.
        since = self._plan.cutoff - previous.cutoff
        if since > 0 and self._thin(0) and self._thin(1) and not (self._thin(since) and self._thin(since + 1)):
            yield f"The rows have fallen for more than one period: {self._thin(0)}."

    def _changed_units(self) -> Iterator[str]:
        calendar, first = self._plan.calendar, self._plan.cutoff + 1 - self._new_steps
        names = [", ".join(self._layout.variables), *(c.name for c in self._layout.known + self._layout.past)]
        voters = len(self._layout.variables) * 2  # a change of units may touch just one of several targets
        for index, (name, (above, below, all_)) in enumerate(zip(names, self._census.extremes, strict=True)):
            for step in np.flatnonzero(np.maximum(above, below) * (2 if index else voters) > all_).tolist():
                rose = above[step] > below[step]
                if rose or not is_feast(self._run.project, calendar, first + step):
                    yield (
                        f"On {calendar.name(first + step)}, {name} is many times {'larger' if rose else 'smaller'} "
                        f"than ever before in {max(above[step], below[step]):,} of {all_[step]:,} series. "
                        "Has its unit changed?"
                    )
                    break
        if (previous := self._previous) and (size := self.volume(previous.cutoff).size) and previous.volume.size:
            factor = size / previous.volume.size
            if not 1 / MOST_RESCALED < factor < MOST_RESCALED:
                yield f"The history is {factor:.3g} times what the run of {previous.as_of} saw. Has its unit changed?"

    def _missing_plans(self) -> Iterator[str]:
        for covariate, values in zip(self._layout.known, self._census.planned, strict=True):
            if not values and covariate.fill is None:
                yield (
                    f"The models use {covariate.name}, but no series has a value of it after "
                    f"{self._plan.calendar.name(self._plan.cutoff)}. "
                    "Supply them, give it a `fill`, or list it under `past`."
                )

    def _stopped_sources(self) -> Iterator[str]:
        plan, calendar = self._plan, self._plan.calendar
        numbers = range(max(plan.snapshot - SNAPSHOTS_COMPARED, 1), plan.snapshot + 1)
        snapshots = [read_snapshot(self._run.store, number) for number in numbers if not plan.reconstructed]
        for label in (source.label for source in self._run.project.sources if source.time):
            ends = [(s.committed_at, s.tables[label].last_period or 0) for s in snapshots if label in s.tables]
            advances = [time for index, (time, end) in enumerate(ends) if not index or end > ends[index - 1][1]]
            if len(advances) < 3:
                continue
            intervals = [(later - earlier).total_seconds() for earlier, later in pairwise(advances)]
            usual = max(median(intervals), calendar.period_seconds)
            if (plan.moment - advances[-1]).total_seconds() > max(STOPPED_AFTER * usual, max(intervals) + usual / 2):
                day = advances[-1].astimezone(self._run.project.zone).date()
                yield f"{label} last advanced on {day}, and still ends with {calendar.name(ends[-1][1])}."
