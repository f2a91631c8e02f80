"""Running a project for past dates in a scratch store, and reading what it forecast."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl

from ...core.errors import BlockedError, NightcastError, counted
from ...core.prediction import quantile_name
from ...core.sql import identifier
from ...stages.checks.stage import Checks
from ...stages.graph import Outputs, run_stages
from ...stages.panel.labels import label
from ...stages.plan import Plan
from ...stages.retention import Retention
from ...store.catalog import open_catalog
from ...store.run import Run
from ...store.views import view_column
from .forecasts import Forecasts

logger = logging.getLogger(__name__)


def replay(name: str, run: Run, dates: Sequence[date]) -> Forecasts:
    """Run the dates in order, so that each can start warm. A date without a forecast is left out, with a note."""
    # Today's stock and overrides say nothing about a past date, and only the models' forecast is compared.
    run = replace(run, project=run.project.model_copy(update={"overrides": None, "replenishment": None}))
    plans: dict[date, Plan] = {}
    problems: dict[str, list[date]] = {}
    failed_models: dict[str, list[date]] = {}
    for number, as_of in enumerate(dates, 1):
        logger.info("%s: %s (%d of %d)", name, as_of, number, len(dates))
        dated = replace(run, as_of=as_of)
        try:
            outputs = run_stages(dated, Retention)
        except NightcastError as error:
            problem = Outputs(dated)[Checks].report.why_blocked if isinstance(error, BlockedError) else str(error)
            logger.warning("%s is left out. %s", as_of, problem)
            problems.setdefault(problem, []).append(as_of)
            continue
        plans[as_of] = outputs[Plan]
        if failure := outputs[Checks].report.results.get("models_ran"):
            failed_models.setdefault(failure, []).append(as_of)
    notes = [f"{name} has no forecast for {listed(days)}. {problem}" for problem, days in problems.items()]
    if not plans:
        raise NightcastError(f"There is nothing to compare. {notes[-1]}")
    notes += [f"{name} lost a model on {listed(days)}. {failure}" for failure, days in failed_models.items()]
    if reconstructed := sum(plan.point.reconstructed for plan in plans.values()):
        notes.append(
            f"For {counted(reconstructed, 'date')}, {name} saw today's rows up to the cutoff, with any later "
            "corrections and plans, since no store held its sources then."
        )
    return Forecasts(name, _published_rows(run, plans), run.project.quantiles, tuple(notes))


def listed(dates: Sequence[date]) -> str:
    return ", ".join(map(str, dates)) if len(dates) <= 3 else f"{len(dates)} dates from {dates[0]} to {dates[-1]}"


def _published_rows(run: Run, plans: dict[date, Plan]) -> pl.DataFrame:
    """Read the view `forecasts`, with periods in place of timestamps, which two projects may label differently."""
    ids = run.project.ids
    columns = [f"{identifier(name)} AS {identifier(label(name))}" for name in ids]
    for name in ("variable", "as_of", "timestamp", "mean", *map(quantile_name, run.project.quantiles)):
        columns.append(f"{identifier(view_column(name, ids))} AS {identifier(name)}")
    with open_catalog(run.store) as database:
        rows = database.sql(f"SELECT {', '.join(columns)} FROM forecasts").pl()
    horizons = pl.concat(_horizon(as_of, plan) for as_of, plan in plans.items())
    rows = rows.cast({"timestamp": horizons["timestamp"].dtype})
    return rows.join(horizons, on=["as_of", "timestamp"]).drop("timestamp")


def _horizon(as_of: date, plan: Plan) -> pl.DataFrame:
    periods = plan.cutoff + 1 + np.arange(plan.horizon)
    rows = pl.DataFrame({"period": periods, "timestamp": plan.calendar.labels(periods)})
    return rows.with_columns(as_of=as_of, cutoff=pl.lit(plan.cutoff, pl.Int64))
