"""SQL that scores published forecasts against the actuals that came later.

Each publication stores scoring baselines beside it, in one layout whatever the project's ids and quantiles:
its own and seasonal naive's 10%, 50% and 90% quantiles, each series' scale, and the backtest's scores.
"""

from collections.abc import Callable, Sequence

import polars as pl

from ..config.source import Source
from ..core.calendar import Calendar
from ..core.fingerprint import fingerprint
from ..core.sql import literal
from .columns import id_column, number_column, period_columns
from .record_index import RecordIndex

SCORING_BASELINES = "yardsticks"  # This is their name in the store.
UNSCORED_PERIODS = "unscored_periods"
OVERRIDE_CHANGES = "override_changes"
WORST_SCALED_LOSS = 20  # One point counts for no more, so that a series with a tiny scale cannot ruin a mean.
SCORED_LEVELS = {"p10": 0.1, "p50": 0.5, "p90": 0.9}
COVERAGE = "avg((actual BETWEEN p10 AND p90)::INT)"


def scaled_loss(prefix: str = "") -> str:
    """Return SQL for the mean scaled quantile loss. Views run in any client, so they cannot call `pinball`."""
    terms = (
        f"greatest({level} * (actual - {prefix}{name}), {level - 1} * (actual - {prefix}{name}))"
        for name, level in SCORED_LEVELS.items()
    )
    loss = f"2 * ({' + '.join(terms)}) / {len(SCORED_LEVELS)}"
    return f"avg(least({loss}, {WORST_SCALED_LOSS} * scale) / scale)"


ACCURACY = f"""
    count(*) AS points, {scaled_loss()} AS loss, {scaled_loss("naive_")} AS naive_loss,
    avg(promised_loss) AS promised_loss, avg(promised_naive_loss) AS promised_naive_loss,
    sum(mean - actual) / nullif(sum(abs(actual)), 0) AS bias,
    {COVERAGE} AS coverage80, avg(promised_coverage80) AS promised_coverage80,
    sum(abs(p50 - actual)) / nullif(sum(abs(actual)), 0) AS wape
"""


def grid_name(calendar: Calendar, ids: Sequence[str]) -> str:
    """Name a calendar and its ids. Keys and periods mean the same only under the same name."""
    return fingerprint(calendar.grid, sorted(ids))


def scoring_key(ids: Sequence[str]) -> pl.Expr:
    """Return the `key` that names a series and its variable in one column, whatever the project's ids."""
    return pl.concat_list(*(pl.col("series").struct.field(name) for name in sorted(ids)), "variable").alias("key")


def scored_points(
    index: RecordIndex,
    calendar: Calendar,
    sources: Sequence[Source],
    rows: Callable[[Source], str],
    ended: int | str,
    first_period: int | None = None,
) -> str:
    """Return SQL for the baselines of each date's last live and last backfilled publication, with their `actual`.

    `ended` is the last period that is over. Publications that end before `first_period` may be left out.
    """
    ids = sorted(next(source.id for source in sources if source.target))
    keys = [*map(id_column, ids), "period"]
    targets = " UNION ALL ".join(
        f"SELECT {', '.join(keys)}, {literal(name)} AS variable, {number_column(name)} AS value, {rank} AS rank "
        f"FROM {rows(source)}"
        for rank, source in enumerate(sources)
        for name in source.target
    )
    in_stock = "".join(
        f" AND NOT EXISTS (FROM {rows(source)} AS stock WHERE {number_column(source.available)} = 0 AND "
        f"{' AND '.join(f'stock.{column} = targets.{column}' for column in period_columns(source))})"
        for source in sources
        if source.available
    )
    zeros = ", ".join(literal(name) for source in sources if source.absent == "zero" for name in source.target)
    if_absent = f"CASE WHEN key[-1] IN ({zeros}) THEN 0 END" if zeros else "NULL"
    key = ", ".join([*map(id_column, ids), "variable"])
    grid = literal(grid_name(calendar, ids))
    baselines = index.rows(SCORING_BASELINES, first_period)
    shown = index.shown_versions(SCORING_BASELINES, apart="as_of, kind")
    # The last period may be unfinished, unless a run has taken it for its cutoff.
    return f"""(
        WITH actuals AS (
                SELECT [{key}] AS key, period, arg_min(value, rank) FILTER (counts) AS given, true AS has_row
                FROM (SELECT *, true {in_stock} AS counts FROM ({targets}) AS targets) GROUP BY ALL),
            baselines AS (
                SELECT stored.* FROM {shown} JOIN {baselines} AS stored USING (as_of, kind, version)
                WHERE grid = {grid})
        SELECT *, CASE WHEN has_row THEN given ELSE {if_absent} END AS actual
        FROM baselines LEFT JOIN actuals USING (key, period) {_without_unscored(index, grid)}
        WHERE actual IS NOT NULL AND (
            (period <= {ended} AND period < (SELECT max(period) FROM actuals WHERE given IS NOT NULL))
            OR period <= (SELECT max(cutoff) FROM baselines))
    )"""


def override_accuracy(index: RecordIndex, points: str) -> str:
    """Return SQL that scores each override and target on the sum of its series in each period."""
    changes = index.rows(OVERRIDE_CHANGES)
    return f"""
        SELECT as_of, kind, override, reason, variable, count(*) AS periods, sum(actual) AS actual,
            sum(before) AS forecast_before, sum(after) AS forecast_after,
            avg(abs(before - actual)) AS error_before, avg(abs(after - actual)) AS error_after,
            error_after < error_before AS helped
        FROM (
            SELECT as_of, kind, override, reason, key[-1] AS variable, period,
                sum(actual) AS actual, sum(before) AS before, sum(after) AS after
            FROM (SELECT as_of, kind, version, key, period, actual FROM {points})
            JOIN {changes} USING (as_of, kind, version, key, period) GROUP BY ALL) AS sums
        GROUP BY as_of, kind, override, reason, variable
    """


def _without_unscored(index: RecordIndex, grid: str) -> str:
    """Return the SQL join that drops the points which the newest publication masked as doubtful or excluded."""
    if UNSCORED_PERIODS not in index.views:
        return ""
    files = index.rows(UNSCORED_PERIODS)
    return f"""ANTI JOIN (
        SELECT key AS masked, first, last FROM {index.shown_versions(UNSCORED_PERIODS, newest_only=True)}
        JOIN {files} USING (as_of, version) WHERE grid = {grid}) AS spans
        ON spans.masked = baselines.key AND baselines.period BETWEEN spans.first AND spans.last
    """
