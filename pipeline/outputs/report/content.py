"""What the report says, as data for its page."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ...core.calendar import Calendar
from ...core.frequency import DAY, WEEK
from ...core.history import Floats
from ...core.prediction import DECILES, quantile_name
from ...evaluation.metrics import leaderboard, metrics
from ...stages.candidate.fans import shown_steps
from ...stages.candidate.stage import STATUS_PARTS
from ...stages.explanations import EFFECT_PARTS, Explanations
from ...stages.publish.publication import PublishedRun
from ...stages.sums.stage import grand_totals
from ...stages.training.selection import REFERENCE
from ...store.catalog import open_catalog
from .series import BANDS, histories, times, title, with_forecasts

MOST_NUMBERS = 600_000  # in the series' charts; about 4 MB
MOST_SERIES, MOST_UNUSUAL = 2000, 200
WORST_SHARE = 0.25
UNITS = {
    "second": {60: "minute", 3600: "hour", DAY: "day", WEEK: "week"},
    "business_day": {1: "business day"},
    "month": {1: "month", 3: "quarter", 12: "year"},
}
Content = dict[str, Any]


@dataclass(frozen=True)
class _Recent:
    """One chunk's history of one variable."""

    total: Floats
    with_gaps: int  # series that lack a value in the stretch that the forecast is compared with


def content(published: PublishedRun, explanations: Explanations | None, attention: list[str]) -> Content:
    """Gather the page's data. `attention` is what the project's status has to say."""
    panel, (past, future), sums = published.panel, times(published), defaultdict[str, list[_Recent]](list)
    series = _series(published, explanations, sums)
    return {
        "name": published.run.project.name,
        "as_of": str(published.publication.as_of),
        "numbered": published.panel.calendar.numbered,
        "unit": _unit(published.panel.calendar),
        "past": past,
        "future": future,
        "totals": _totals(published, sums),
        "attention": attention,
        "notes": published.panel.notes,
        "series": series,
        "series_count": panel.rows,
        "live": _live_accuracy(published),
        "covariates": (explanations or Explanations()).verdicts(published.screening).to_dicts(),
        "explained": explanations is not None,
        "unusual": _unusual(published),
        "backtest": _backtest(published) if panel.windows else None,
    }


def _unit(calendar: Calendar) -> str:
    return UNITS[calendar.unit].get(calendar.step, "period")


def _series(
    published: PublishedRun, explanations: Explanations | None, sums: dict[str, list[_Recent]]
) -> list[Content]:
    """Choose the largest and the worst series. On the way, `sums` gets each chunk's history of each variable."""
    keys = published.panel.key_columns
    layout = published.panel.layout.keeping(published.screening.kept)
    numbers = shown_steps(layout) + layout.horizon * (len(BANDS) + len(layout.known))
    most, errors = min(max(MOST_NUMBERS // numbers, 4), MOST_SERIES), _errors(published)
    worst = errors.drop_nulls("loss").top_k(int(WORST_SHARE * most), by="loss").select(*keys, worst=pl.lit(True))

    def narrow(rows: pl.DataFrame) -> pl.DataFrame:
        for (variable,), own in rows.group_by("variable"):
            actual = own["actual"].to_numpy()
            with_gaps = np.isnan(actual[:, layout.gap - layout.horizon :]).any(axis=1).sum()
            sums[str(variable)].append(_Recent(_sum_of_present(actual), int(with_gaps)))
        return rows.join(worst, on=keys, how="left").top_k(most, by=["worst", "size"])

    chosen = histories(published, narrow).top_k(most, by=["worst", "size"]).sort("size", descending=True)
    chosen = with_forecasts(published, chosen).join(errors, on=keys, how="left", maintain_order="left")
    effects = pl.lit(None).alias("effects")
    if explanations and explanations.has(EFFECT_PARTS):
        rows = explanations.scan(EFFECT_PARTS).join(chosen.lazy().select(keys), on=keys, how="semi")
        lists = rows.group_by(*keys, "covariate").agg(pl.col("effect").sort_by("timestamp").round_sig_figs(3))
        each = lists.sort("covariate").group_by(keys).agg(effects=pl.struct("covariate", "effect")).collect()
        chosen, effects = chosen.join(each, on=keys, how="left", maintain_order="left"), pl.col("effects")
    values = (pl.col(name).cast(pl.List(pl.Float64)).list.eval(_rounded(pl.element())) for name in ("actual", *BANDS))
    return chosen.select("title", *values, _rounded(pl.col("loss", "wape")), effects).to_dicts()


def _sum_of_present(rows: Floats) -> Floats:
    """Add up each step, which is missing where every row is."""
    return np.where(np.isnan(rows).all(axis=0), np.nan, np.nansum(rows, axis=0))


def _rounded(values: pl.Expr) -> pl.Expr:
    return values.fill_nan(None).round_sig_figs(5)


def _errors(published: PublishedRun) -> pl.DataFrame:
    """Return each series' scaled loss and relative error in the backtest."""
    keys, errors = published.panel.key_columns, {"loss": pl.lit(None, pl.Float64), "wape": pl.lit(None, pl.Float64)}
    if not published.panel.windows:
        return published.candidate.scan(STATUS_PARTS).select(*keys, **errors).clear().collect()
    sums = published.blending.sums().filter(model=published.blending.tested_as)
    return sums.group_by(keys).agg(metrics()).select(*keys, "wape", loss="sql").collect()


def _totals(published: PublishedRun, sums: dict[str, list[_Recent]]) -> list[Content]:
    outputs, result = (published.panel, published.blending, published.candidate, published.sums), {}
    by_step, over_horizon = grand_totals(published.run, *outputs)
    for whole in over_horizon.select("variable", "mean", *BANDS).to_dicts():
        name, parts = whole["variable"], sums[whole["variable"]]
        result[name] = by_step.filter(variable=name).select(BANDS).to_dict(as_series=False) | {
            "title": name,
            "sum": whole,
            "actual": pl.Series(_sum_of_present(np.array([part.total for part in parts])), nan_to_null=True).to_list(),
            "with_gaps": sum(part.with_gaps for part in parts),
        }
    return [result[name] for name in published.panel.layout.variables if name in result]


def _backtest(published: PublishedRun) -> Content:
    ranking, weights = leaderboard(published.blending.sums()), published.predictor.blend.weights
    return {
        "own": published.blending.tested_as,
        "reference": REFERENCE,
        "models": [row | {"weight": weights.get(row["model"])} for row in ranking.fill_nan(None).to_dicts()],
        "levels": DECILES,
        "shares": _shares_below(published),
    }


def _shares_below(published: PublishedRun) -> list[float]:
    """Return the share of actuals below each decile, where the forecast had a range at all.

    An actual that equals the decile counts on the side that fits.
    """
    actual, shares = pl.col("actual"), []
    for level in DECILES:
        quantile = pl.col(quantile_name(level))
        below, up_to = (actual < quantile).mean(), (actual <= quantile).mean()
        shares.append(pl.max_horizontal(below, pl.min_horizontal(up_to, level)).alias(quantile_name(level)))
    return list(
        published.blending.tested_points(published.panel)
        .filter(pl.col("p90") > pl.col("p10"))
        .select(shares)
        .collect()
        .row(0)
    )


def _live_accuracy(published: PublishedRun) -> list[Content]:
    means = (f"sum({name} * points) / sum(points) AS {name}" for name in ("loss", "naive_loss", "promised_loss"))
    with open_catalog(published.run.store) as database:
        rows = database.sql(f"""
            SELECT as_of::VARCHAR AS as_of, {", ".join(means)} FROM live_accuracy
            SEMI JOIN (SELECT DISTINCT as_of, kind FROM forecasts) USING (as_of, kind) GROUP BY as_of ORDER BY 1
        """)
        return rows.pl().fill_nan(None).to_dicts()


def _unusual(published: PublishedRun) -> Content:
    rows = published.candidate.scan(STATUS_PARTS).filter(pl.col("status") != "forecast")
    counts = {name: count for name, count in published.candidate.statuses.items() if name != "forecast"}
    some = rows.group_by("status", maintain_order=True).head(MOST_UNUSUAL // max(len(counts), 1))
    return {"counts": counts, "rows": some.select(title(published.panel), "status", "detail").collect().to_dicts()}
