"""Forecasts of sums: over groups of series, and over the horizon.

Means add up. Quantiles do not: their sum is what would happen if all errors moved together. So the spread of a sum
is worked out from its parts' spreads and one correlation between them, at which the backtest's sums were covered.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import polars as pl

from ...core.prediction import quantile_name
from ..blend.stage import Blending
from ..candidate.stage import Candidate
from ..cleaning.output import CleanPanel
from ..panel.labels import label, labelled

Level = tuple[str, ...]
COVERED = 0.8
REACH = NormalDist().inv_cdf((1 + COVERED) / 2)
USUAL_BETWEEN_SERIES, USUAL_BETWEEN_STEPS = 0.2, 0.4
PRIOR_SUMS = 3  # A usual correlation counts for this many of the backtest's own sums.
STEPS_FOR_A_SUM = 4  # Neighbouring steps repeat each other.
# A slow seller's interval may be 0 to 0, and then only its mean shows that it varies.
SPREAD = pl.max_horizontal((pl.col("p90") - pl.col("p10")) / (2 * REACH), 2 * (pl.col("mean") - pl.col("p50")).abs())
SPREADS = {"together": SPREAD.sum(), "apart": SPREAD.pow(2).sum()}


@dataclass(frozen=True)
class Totals:
    by_step: pl.LazyFrame
    over_horizon: pl.LazyFrame


def totals(
    panel: CleanPanel, blending: Blending, candidate: Candidate, levels: Sequence[Level], with_series: bool
) -> Totals:
    """Forecast the sums at each level. `with_series` adds each series' own sum over the horizon."""
    ids, columns = panel.ids, list(dict.fromkeys(name for level in levels for name in level))
    columns += [name for name in ids if with_series and name not in columns]
    forecast, backtest = candidate.rows(), blending.tested_points(panel) if panel.windows else None
    if columns:
        keys = panel.key_columns
        labels = pl.concat(
            labelled(file.load()).select(*keys, *map(label, columns)) for file in panel.chunk_files(kept=())
        )
        forecast = forecast.join(labels.lazy(), on=keys)
        backtest = None if backtest is None else backtest.join(labels.lazy(), on=keys)

    def summed(level: Level, name: str, times: list[str], correlation: float) -> pl.LazyFrame:
        groups, values = [*map(label, level), "variable"], ["mean", *map(quantile_name, candidate.levels)]
        span = {} if times else {"first": pl.col("timestamp").min(), "last": pl.col("timestamp").max()}
        sums = forecast.group_by(*groups, "cutoff", *times).agg(pl.col(values).sum(), **SPREADS, **span)
        fields = [(pl.col(label(n)) if n in level else pl.lit(None, pl.String)).alias(n) for n in columns]
        return sums.sort(*groups, *times).select(
            *([pl.struct(fields).alias("series")] if fields else []),
            pl.lit(name).alias("level"),
            *("variable", "cutoff", *times, *span, "mean"),
            *_quantiles(candidate.levels, correlation),
        )

    by_step, over_horizon = [], []
    between_steps = _correlation(backtest, [*panel.key_columns, "backtest_window"], USUAL_BETWEEN_STEPS)
    for level in levels:
        groups, name = [*map(label, level), "variable", "backtest_window"], ", ".join(level) or "all"
        between_series = _correlation(backtest, [*groups, "step"], USUAL_BETWEEN_SERIES, 1 / STEPS_FOR_A_SUM)
        by_step.append(summed(level, name, ["timestamp"], between_series))
        # A sum over the horizon moves together at least through the steps of each of its series.
        parts = panel.rows / forecast.select(pl.struct(groups[:-1]).n_unique()).collect().item()
        usual = between_steps * (between_series + (1 - between_series) / parts)
        over_horizon.append(summed(level, name, [], _correlation(backtest, groups, usual)))
    if with_series and ids:
        over_horizon.append(summed(ids, "series", [], between_steps))
    return Totals(pl.concat(by_step), pl.concat(over_horizon))


def _correlation(backtest: pl.LazyFrame | None, groups: list[str], usual: float, worth: float = 1) -> float:
    """Find the correlation at which 80% of the backtest's sums lie in their 80% interval, drawn towards `usual`."""
    if backtest is None:
        return usual
    sums = backtest.group_by(groups).agg(error=(pl.col("actual") - pl.col("mean")).sum(), **SPREADS)
    room = pl.col("together").pow(2) - pl.col("apart")
    needed = (((pl.col("error") / REACH).pow(2) - pl.col("apart")) / room).filter(room > 1e-6 * pl.col("apart"))
    found, count = sums.select(needed.quantile(COVERED, "linear").clip(0, 1), count=needed.len()).collect().row(0)
    # Rounded, since the order of a parallel sum would otherwise show in the last digit.
    return round(((found or 0) * count * worth + usual * PRIOR_SUMS) / (count * worth + PRIOR_SUMS), 6)


def _quantiles(levels: Sequence[float], correlation: float) -> list[pl.Expr]:
    """Give the quantiles of a sum.

    As errors cancel, a sum loses the shape of its parts and becomes normal. One part keeps its own quantiles.
    """
    together, mean = pl.col("together"), pl.col("mean")
    spread = (correlation * together.pow(2) + (1 - correlation) * pl.col("apart")).sqrt()
    share = pl.when(together > 0).then(spread / together).otherwise(1).clip(0, 1)
    floor = pl.when(pl.col(quantile_name(levels[0])) >= 0).then(0)
    quantiles = []
    for level in levels:
        own, normal = pl.col(quantile_name(level)) - mean, together * NormalDist().inv_cdf(level)
        value = mean + share * (share * own + (1 - share) * normal)
        quantiles.append(pl.max_horizontal(value, floor).alias(quantile_name(level)))
    return quantiles
