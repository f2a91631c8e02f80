"""The backtest's scores at each step, which live accuracy is later compared with."""

import polars as pl

from ...core.sql import connect, literal
from ...store.run import Run
from ...store.scoring import COVERAGE, SCORED_LEVELS, grid_name, scaled_loss
from ..blend.stage import Blending
from ..cleaning.output import CleanPanel
from ..training.selection import REFERENCE

COLUMNS = ("promised_loss", "promised_naive_loss", "promised_coverage80")


def with_backtest_scores(run: Run, panel: CleanPanel, blending: Blending, rows: pl.LazyFrame) -> pl.LazyFrame:
    """Add the backtest's accuracy at each step. It is null for the steps that no window reached."""
    rows = rows.with_columns(grid=pl.lit(grid_name(panel.calendar, panel.ids)))
    if not panel.windows:
        return rows.with_columns(pl.lit(None, pl.Float64).alias(name) for name in COLUMNS)
    own, points = blending.tested_as, blending.tested_points(panel, REFERENCE)
    with run.store.scratch() as scratch, connect(scratch, run.project.budget) as database:
        database.register("points", points.select("model", "step", "scale", "actual", *SCORED_LEVELS).collect())
        is_own, is_naive = (f"FILTER (model = {literal(name)})" for name in (own, REFERENCE))
        measures = (f"{scaled_loss()} {is_own}", f"{scaled_loss()} {is_naive}", f"{COVERAGE} {is_own}")
        named = ", ".join(f"{measure} AS {name}" for measure, name in zip(measures, COLUMNS, strict=True))
        scores = database.sql(f"SELECT step, {named} FROM points GROUP BY step").pl()
    return rows.join(scores.lazy(), on="step", how="left", maintain_order="left")
