"""What the report says, as data for its page. Nearly all of it is said for each target."""

from typing import Any

import polars as pl

from ...core.prediction import DECILES, quantile_name
from ...evaluation.metrics import leaderboard, metrics
from ...stages.candidate.stage import STATUS_PARTS
from ...stages.cleaning.reasons import FIRST_UNSCORED, Reason
from ...stages.explanations import EFFECT_PARTS, Explanations
from ...stages.panel.labels import label
from ...stages.publish.publication import PublishedRun
from ...stages.sums.stage import ORDERS, grand_totals
from ...stages.training.selection import REFERENCE
from ...store.records import records_of
from ...store.scoring import scoring_key
from .attention import old_data, with_stakes
from .orders import order_list
from .overrides import OVERRIDE_MARKS, AppliedOverrides
from .periods import shown_periods, times, unit_name
from .recent import read_recent
from .series import at_every_step, histories, title, with_forecasts
from .totals import total_tables
from .track_record import MOST_EARLIER, TrackRecord

MOST_NUMBERS = 600_000  # The series' charts hold this many, which is about 4 MB.
MOST_SERIES, MOST_UNUSUAL, MOST_URGENT = 2000, 200, 20
WORST_SHARE = 0.25
FAN = ("mean", "p10", "p90")  # The line is the mean, since only means add up to the total.
Content = dict[str, Any]


def content(published: PublishedRun, explanations: Explanations | None, attention: list[str]) -> Content:
    """Gather the page's data. `attention` is what the project's status has to say."""
    panel, (past, future), recent = published.panel, times(published.panel), read_recent(published.panel)
    store = published.run.store
    views = {view: each.rows() for view, each in records_of(store, published.publication.record(store)).items()}
    overrides = AppliedOverrides.of(panel, views)
    with TrackRecord.open(published) as record:
        series = with_stakes(_with_figures(published, recent.series), record)
        charts = _charts(published, explanations, record, overrides, _choose(published, series, overrides))
        results = {name: record.override_results(name) for name in panel.layout.variables}
        by_date, lately = record.by_date(), record.lately()
    by_step, over_horizon = _grand_totals(published)
    lines = recent.totals.join(at_every_step(panel, by_step.lazy(), ["variable"], FAN), on="variable", how="left")
    targets = [
        {
            "name": name,
            "total": _only(lines, name),
            "sum": _only(over_horizon.select("variable", *FAN), name),
            "comparison": _comparison(series.filter(variable=name)),
            "series": charts.filter(variable=name).drop("variable").to_dicts(),
            "concerned": (series.filter(variable=name)["stake"] > 0).sum(),
            "lately": _only(lately, name),
            "live": by_date.filter(variable=name).to_dicts(),
            "totals": total_tables(panel, views, name),
            "orders": order_list(panel, views[ORDERS], name) if ORDERS in views else None,
            "overrides": overrides.summary(name) if overrides else None,
            "override_results": results[name],
            "unusual": _unusual(published, name),
            "backtest": _backtest(published, name) if panel.windows else None,
        }
        for name in panel.layout.variables
    ]
    return {
        "name": published.run.project.name,
        "as_of": str(published.publication.as_of),
        "numbered": panel.calendar.numbered,
        "within_days": panel.calendar.within_days,
        "zone": panel.calendar.zone,
        "unit": unit_name(panel.calendar),
        "season": panel.layout.season,
        "past": past,
        "future": future,
        "reasons": {int(each): {"name": each.name.lower(), "masked": each >= FIRST_UNSCORED} for each in Reason},
        "targets": targets,
        "attention": attention + old_data(published),
        "notes": panel.notes,
        "series_count": panel.series,
        "covariates": (explanations or Explanations()).verdicts(published.screening).to_dicts(),
        "explained": explanations is not None,
    }


def _only(rows: pl.DataFrame, variable: str) -> Content | None:
    return next(rows.filter(variable=variable).iter_rows(named=True), None)


def _grand_totals(published: PublishedRun) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the total of all series by step, and over the horizon."""
    if not published.candidate.points:  # Every series has ended.
        return (nothing := published.candidate.rows().collect()), nothing
    return grand_totals(published.run, published.panel, published.blending, published.candidate, published.sums)


def _with_figures(published: PublishedRun, series: pl.DataFrame) -> pl.DataFrame:
    """Add each series' `key`, the sum of its forecast `ahead`, and its `wape` in the backtest."""
    panel, keys = published.panel, published.panel.key_columns
    ahead = published.candidate.rows().group_by(keys).agg(ahead=pl.col("mean").cast(pl.Float64).sum())
    series = series.join(ahead.collect(), on=keys, how="left").with_columns(scoring_key(panel.ids))
    if not panel.windows:
        return series.with_columns(wape=pl.lit(None, pl.Float64))
    errors = published.blending.sums().filter(model=published.blending.tested_as).group_by(keys).agg(metrics())
    return series.join(errors.select(*keys, "wape").collect(), on=keys, how="left")


def _comparison(series: pl.DataFrame) -> Content:
    """Set the forecast beside as many periods before it, for the series that have them all."""
    whole = series.filter(~pl.col("has_gap"))
    return {"ahead": whole["ahead"].sum(), "before": whole["before"].sum(), "left_out": len(series) - len(whole)}


def _choose(published: PublishedRun, series: pl.DataFrame, overrides: AppliedOverrides | None) -> pl.DataFrame:
    """Fill each target's share of the page: those that need attention, the worst, the overridden, the largest."""
    layout, (past, future) = published.panel.layout.keeping(published.screening.kept), shown_periods(published.panel)
    numbers = len(past) + len(future) * (len(FAN) + len(layout.known) + MOST_EARLIER)
    most = max(min(MOST_NUMBERS // numbers, MOST_SERIES) // len(layout.variables), 4)

    def is_among_top(name: str, count: int) -> pl.Expr:
        rank = pl.col(name).rank("ordinal", descending=True).over("variable")
        return ((rank <= count) & (pl.col(name) > 0)).fill_null(False)

    urgent, worst = is_among_top("stake", min(MOST_URGENT, most // 2)), is_among_top("wape", int(WORST_SHARE * most))
    ranked = series.sort("key").with_columns(urgent=urgent, first=urgent | worst)
    overridden = overrides.overridden_keys() if overrides else series.select("key").clear()
    ranked = ranked.join(overridden.with_columns(second=True), on="key", how="left", maintain_order="left")
    return (
        ranked.sort("first", "second", "size", nulls_last=True, descending=True, maintain_order=True)
        .group_by("variable")
        .head(most)
    )


def _charts(
    published: PublishedRun,
    explanations: Explanations | None,
    record: TrackRecord,
    overrides: AppliedOverrides | None,
    chosen: pl.DataFrame,
) -> pl.DataFrame:
    panel, keys = published.panel, published.panel.key_columns
    chosen = with_forecasts(published, histories(published, lambda rows: rows.drop("size").join(chosen, on=keys)))
    chosen = chosen.join(record.earlier(chosen.select("key")), on="key", how="left")
    if overrides:
        chosen = chosen.join(overrides.marks(chosen), on=keys, how="left")
    effects = pl.lit(None).alias("effects")
    if explanations and explanations.has(EFFECT_PARTS):
        rows = explanations.scan(EFFECT_PARTS).join(chosen.lazy().select(keys), on=keys, how="semi")
        rounded = rows.with_columns(pl.col("effect").cast(pl.Float64).round_sig_figs(3))
        lists = at_every_step(panel, rounded, [*keys, "covariate"], ["effect"])
        each = lists.sort("covariate").group_by(keys).agg(effects=pl.struct("covariate", "effect"))
        chosen, effects = chosen.join(each, on=keys, how="left"), pl.col("effects")
    names = [name for name in published.run.project.columns("static") if label(name) in chosen.columns]
    categories = [pl.lit(f"{name} ") + pl.col(label(name)) for name in names]
    return chosen.sort("size", "title", descending=[True, False]).select(
        *("variable", "title", "recorded", "earlier", "wape", "urgent", "stake", "concerns", "bias", "now", "previous"),
        pl.col(FAN).cast(pl.List(pl.Float64)).list.eval(pl.element().round_sig_figs(7)),
        effects,
        *(OVERRIDE_MARKS if overrides else ()),
        reasons=pl.when(pl.col("reasons").arr.max() > 0).then(pl.col("reasons").arr.to_list()),
        categories=pl.concat_str(categories or pl.lit(""), separator=", ", ignore_nulls=True),
    )


def _backtest(published: PublishedRun, variable: str) -> Content:
    ranking = leaderboard(published.blending.sums().filter(variable=variable))
    weights = published.predictor.blend.weights
    return {
        "own": published.blending.tested_as,
        "reference": REFERENCE,
        "models": [row | {"weight": weights.get(row["model"])} for row in ranking.fill_nan(None).to_dicts()],
        "levels": DECILES,
        "shares": _shares_below(published.blending.tested_points(published.panel).filter(variable=variable)),
    }


def _shares_below(points: pl.LazyFrame) -> list[float]:
    """Return the share of actuals below each decile, where the forecast had a range at all.

    An actual that equals the decile counts on the side that fits.
    """
    actual, shares = pl.col("actual"), []
    for level in DECILES:
        quantile = pl.col(quantile_name(level))
        below, up_to = (actual < quantile).mean(), (actual <= quantile).mean()
        shares.append(pl.max_horizontal(below, pl.min_horizontal(up_to, level)).alias(quantile_name(level)))
    return list(points.filter(pl.col("p90") > pl.col("p10")).select(shares).collect().row(0))


def _unusual(published: PublishedRun, variable: str) -> Content:
    rows = published.candidate.scan(STATUS_PARTS).filter(pl.col("status") != "forecast", variable=variable)
    counts = dict(rows.group_by("status").len().sort("status").collect().iter_rows())
    some = rows.group_by("status", maintain_order=True).head(MOST_UNUSUAL // max(len(counts), 1))
    return {"counts": counts, "rows": some.select(title(published.panel), "status", "detail").collect().to_dicts()}
