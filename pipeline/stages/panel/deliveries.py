"""What the way in which the targets were delivered says about whether they are complete."""

from datetime import datetime, tzinfo

from pydantic import BaseModel

from ...config.source import Source
from ...core.calendar import Calendar
from ...core.sql import Database
from ...store.columns import has_target, number_column
from ...store.run import Run
from ...store.snapshots import read_snapshot
from ..plan import Plan

PERIODS_COMPARED = 8


class Deliveries(BaseModel, frozen=True):
    # For each target, this share of each of its newest periods had elapsed when the period was last stored.
    stored_early: dict[str, dict[int, float]]
    prefilled: tuple[str, ...]  # These targets have zeros, and nothing else, for periods that are still to come.


def examine_deliveries(database: Database, run: Run, plan: Plan) -> Deliveries:
    stored_early, prefilled = dict[str, dict[int, float]](), []
    for source in run.project.sources:
        if source.target and not plan.calendar.numbered:
            if early := _stored_early(database, run, plan, source):
                stored_early |= dict.fromkeys(source.target, early)
            are_zero = ", ".join(f"bool_and({number_column(name)} = 0)" for name in source.target)
            ahead = f"{plan.point.rows(run.store, source)} WHERE period > {plan.cutoff}"
            (answers,) = database.execute(f"SELECT {are_zero} FROM {ahead}").fetchall()
            prefilled += [name for name, is_zero in zip(source.target, answers, strict=True) if is_zero]
    return Deliveries(stored_early=stored_early, prefilled=tuple(prefilled))


def _stored_early(database: Database, run: Run, plan: Plan, source: Source) -> dict[int, float]:
    """Find the last periods that were stored before they ended, unless the source always delivers like that."""
    snapshots = database.execute(f"""
        SELECT period, max(snapshot) FROM {plan.point.stored_rows(run.store, source)}
        WHERE period <= {plan.cutoff} AND {has_target(source.target)} GROUP BY period ORDER BY period DESC
    """).fetchall()

    def elapsed(period: int, snapshot: int) -> float:
        return _share_elapsed(plan.calendar, period, read_snapshot(run.store, snapshot).committed_at, run.project.zone)

    early = {}
    for period, snapshot in snapshots:
        if snapshot != snapshots[0][1] or (share := elapsed(period, snapshot)) >= 1:
            break
        early[period] = share
    before = snapshots[len(early) :][:PERIODS_COMPARED] if early else []
    is_habit = 2 * sum(elapsed(*stored) < 1 for stored in before) >= PERIODS_COMPARED
    return {} if is_habit else early


def _share_elapsed(calendar: Calendar, period: int, moment: datetime, zone: tzinfo) -> float:
    start, end = calendar.end(period - 1, zone), calendar.end(period, zone)
    return round(max((moment - start) / (end - start), 0), 2)
