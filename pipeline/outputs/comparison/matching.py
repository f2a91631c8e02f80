"""Finding out, before a long replay, whether the two sides can have rows in common."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from ...core.errors import NightcastError
from ...store.point_in_time import ingested_snapshot
from ...store.run import Run
from .forecasts import Forecasts
from .replay import listed


def refuse_other_subject(run: Run, other: Run) -> None:
    """Two projects must forecast the same target, for the same ids and periods."""
    ours, theirs = run.project, other.project
    if set(ours.ids) != set(theirs.ids):
        raise NightcastError(f"The projects have different ids: {list(ours.ids)} and {list(theirs.ids)}.")
    if set(targets := ours.columns("target")).isdisjoint(others := theirs.columns("target")):
        raise NightcastError(f"The projects have no target in common: {list(targets)} and {list(others)}.")
    if len({ingested_snapshot(each.project, each.store).calendar.grid for each in (run, other)}) > 1:
        raise NightcastError(
            f"The projects' periods do not line up. Their frequencies are {ours.frequency} and {theirs.frequency}, "
            "and both must also start their periods at the same time."
        )


def dates_in_common(dates: Sequence[date], file: Forecasts) -> tuple[list[date], Forecasts]:
    """Keep the dates on which the file has a forecast, if it says so, and add a note on the others to it."""
    if "as_of" not in file.rows.columns:
        return list(dates), file
    made = sorted(set(file.rows["as_of"]))
    if not (common := [day for day in dates if day in made]):
        raise NightcastError(
            f"{file.name} has no forecast that was made on {listed(dates)}. It has them for {listed(made)}. "
            "Set --from and --to around those, and leave out --every."
        )
    if len(common) < len(dates):
        note = f"Only the {len(common)} of {len(dates)} dates on which {file.name} has a forecast were replayed."
        file = replace(file, notes=(*file.notes, note))
    return common, file
