"""The live accuracy stage: how earlier forecasts did on the newest periods, and whether they drift."""

import logging
from pathlib import Path

from ..config.source import Source
from ..core.sql import connect, literal
from ..store.cache import Output
from ..store.check_report import CheckReport
from ..store.point_in_time import PointInTime
from ..store.record_index import RecordIndex
from ..store.run import Run
from ..store.scoring import ACCURACY, scored_points
from .cleaning.output import CleanPanel
from .plan import Plan
from .publish.publication import Publication

BY_STEP = "by-step.parquet"
FEWEST_PERIODS, FEWEST_POINTS = 4, 20
# Series share their shocks, so an ordinary week may have half the backtest's loss, or one and a half times it.
DRIFT = 2  # This many times the backtest's loss is drift, if the lead over seasonal naive has shrunk too.
LEAD_LOST = 1.3
SURE_DRIFT = 3  # This many times is drift in any case.
logger = logging.getLogger(__name__)


class LiveAccuracy(Output):
    """The scores of earlier forecasts over the newest periods. The folder holds them by step."""

    name = "live_accuracy"

    overall: dict[str, float]
    drift: str | None

    @property
    def is_reusable(self) -> bool:
        return False


def track_accuracy(run: Run, folder: Path, plan: Plan, panel: CleanPanel, _: Publication) -> LiveAccuracy:
    """Once the run has published, score the earlier forecasts, and add the result to the date's check report."""
    span = max(round(plan.calendar.cycles.get("week", 1)), FEWEST_PERIODS)
    recent = range(plan.cutoff + 1 - min(span, panel.steps), plan.cutoff + 1)
    point = PointInTime(moment=plan.point.moment, snapshot=plan.point.snapshot)

    def newest_rows(source: Source) -> str:
        return f"(FROM {point.rows(run.store, source)} WHERE period >= {recent[0]})"

    with run.store.scratch() as scratch, connect(scratch, run.project.budget) as database:
        index, _damaged = RecordIndex.read(run.store).updated(database, just_written=True)
        points = scored_points(index, plan.calendar, run.project.sources, newest_rows, plan.cutoff, recent[0])
        database.execute(f"""
            CREATE TABLE points AS FROM {points}
            WHERE period BETWEEN {recent[0]} AND {recent[-1]}
                AND kind = {literal(plan.kind)} AND as_of < {literal(run.as_of)}
        """)
        by_step = database.sql(f"SELECT step, {ACCURACY} FROM points GROUP BY step ORDER BY step").pl()
        by_step.write_parquet(folder / BY_STEP)
        overall = database.sql(f"SELECT {ACCURACY} FROM points").pl().row(0, named=True)
        judged = "FROM points WHERE promised_loss IS NOT NULL"
        drift = _drift(
            database.sql(f"SELECT count(DISTINCT period) AS periods, {ACCURACY} {judged}").pl().row(0, named=True)
        )
    accuracy = {name: value for name, value in overall.items() if value is not None and overall["points"]}
    report = CheckReport.read(run.store, run.as_of, plan.kind)
    report.accuracy = accuracy
    if drift and run.project.severity("has_not_drifted") != "off":
        logger.warning("Warning: %s", drift)
        report.results["has_not_drifted"] = drift
    report.save(run.store)
    return LiveAccuracy(overall=accuracy, drift=drift)


def _drift(recent: dict[str, float]) -> str | None:
    loss, promised = recent["loss"], recent["promised_loss"]
    if recent["periods"] < FEWEST_PERIODS or recent["points"] < FEWEST_POINTS or not loss:
        return None
    lead_lost = loss * recent["promised_naive_loss"] > LEAD_LOST * promised * recent["naive_loss"]
    if loss <= (DRIFT if lead_lost else SURE_DRIFT) * promised:
        return None
    return (
        f"Over the last {recent['periods']} periods, forecasts had a loss of {loss:.3g}, where their backtests "
        f"promised {promised:.3g}. Seasonal naive had {recent['naive_loss']:.3g}."
    )
