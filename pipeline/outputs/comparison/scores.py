"""Scoring two forecasts of the same rows."""

from collections.abc import Sequence

import polars as pl

from ...core.prediction import quantile_name
from ...evaluation.metrics import metrics, quantile_loss
from .uncertainty import ratio_interval

OTHER = "other_"  # The other side's columns have this prefix.
METRICS = ("loss", "wape", "bias", "coverage")


def interval_level(levels: Sequence[float]) -> float | None:
    """Return the lower level of the central interval that is nearest to 80%, if the levels give one."""
    lower = [level for level in levels if level < 0.5 and round(1 - level, 8) in levels]
    return min(lower, key=lambda level: abs(level - 0.1), default=None)


def with_errors(rows: pl.DataFrame, levels: Sequence[float], lower: float) -> pl.DataFrame:
    """Add each side's errors. `lower` is the level at which the interval starts, which a side may lack."""
    actual = pl.col("actual")
    for side in ("", OTHER):
        quantiles = rows.select(side + quantile_name(level) for level in levels).to_numpy()
        low, high = (side + quantile_name(level) for level in (lower, 1 - lower))
        has_interval = {low, high} <= set(rows.columns)
        errors = {
            "pinball": pl.lit(pl.Series(quantile_loss(rows["actual"].to_numpy(), quantiles, levels))),
            "absolute": (actual - pl.col(f"{side}p50")).abs(),
            "excess": pl.col(f"{side}mean") - actual,
            "inside": actual.is_between(low, high) if has_interval else pl.lit(None, pl.Boolean),
        }
        rows = rows.with_columns(error.alias(side + name) for name, error in errors.items())
    return rows


def score(rows: pl.DataFrame, by: Sequence[str] = ()) -> pl.DataFrame:
    """Return each side's metrics for each group, and the relative `difference` in loss from `low` to `high`."""
    keys = [*by, "all"]  # The constant makes the whole a group like any other.
    rows = rows.with_columns(all=True, points=1, size=pl.col("actual").abs())
    table = rows.group_by(keys).agg(rows=pl.len())
    for part in (_metrics(rows, keys, ""), _metrics(rows, keys, OTHER), _intervals(rows, keys)):
        table = table.join(part, on=keys, nulls_equal=True)
    difference = pl.when(pl.col(f"{OTHER}loss") > 0).then(pl.col("loss") / pl.col(f"{OTHER}loss") - 1)
    paired = [side + name for name in METRICS for side in ("", OTHER)]
    table = table.with_columns(difference=difference).sort(keys, nulls_last=True)
    return table.select(*by, "rows", *paired[:2], "difference", "low", "high", *paired[2:])


def _metrics(rows: pl.DataFrame, keys: list[str], side: str) -> pl.DataFrame:
    standard = {formula.meta.output_name(): formula for formula in metrics()}
    size = pl.col("size").sum()
    formulas = {
        "loss": standard["sql"],
        "wape": standard["wape"],
        "bias": pl.when(size > 0).then(pl.col(f"{side}excess").sum() / size),
        "coverage": pl.col(f"{side}inside").mean(),
    }
    rows = rows.with_columns(pinball=f"{side}pinball", absolute=f"{side}absolute")
    return rows.group_by(keys).agg(formula.alias(side + name) for name, formula in formulas.items())


def _intervals(rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    losses = ("pinball", f"{OTHER}pinball")
    blocks = rows.group_by(*keys, "block").agg((pl.col(losses) / pl.col("scale")).sum()).group_by(keys).agg(losses)
    ends = [ratio_interval(*(blocks[name][row].to_numpy() for name in losses)) for row in range(len(blocks))]
    intervals = pl.DataFrame(ends, {"low": pl.Float64, "high": pl.Float64}, orient="row")
    return blocks.select(keys).hstack(intervals.select(pl.all() - 1))
