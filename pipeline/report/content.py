"""What the report says, as data for its page."""

from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl

from nightcast.pipeline.backtest.metrics import leaderboard, metrics
from nightcast.pipeline.backtest.stage import BACKTEST, scan_scores, tested_points
from nightcast.pipeline.history import Floats
from nightcast.pipeline.models.lineup import REFERENCE
from nightcast.pipeline.panel.labels import key_columns
from nightcast.pipeline.panel.stage import PANEL
from nightcast.pipeline.prediction import DECILES, quantile_name
from nightcast.pipeline.publication.candidate import CANDIDATE, STATUS_PARTS, published_predictor
from nightcast.pipeline.publication.fans import shown_steps
from nightcast.pipeline.publication.totals import totals
from nightcast.pipeline.questions.explanations import EFFECT_PARTS, EXPLANATIONS, verdicts
from nightcast.pipeline.report.series import BANDS, histories, times, title, with_forecasts
from nightcast.pipeline.run import Run
from nightcast.pipeline.screening.stage import SCREENING
from nightcast.pipeline.store.catalog import open_catalog
from nightcast.pipeline.store.records import scan_parts

MOST_NUMBERS = 600_000  # in the series' charts; about 4 MB
MOST_SERIES, MOST_UNUSUAL = 2000, 200
WORST_SHARE = 0.25
Content = dict[str, Any]


def content(run: Run, attention: list[str]) -> Content:
    """`attention` is what the project's status has to say."""
    panel, (past, future), sums = PANEL.output(run).summary, times(run), defaultdict[str, list[Floats]](list)
    series = _series(run, sums)
    return {
        "name": run.project.name,
        "as_of": str(run.as_of),
        "numbered": run.plan.calendar.numbered,
        "past": past,
        "future": future,
        "totals": _totals(run, sums),
        "attention": attention,
        "notes": run.plan.notes,
        "series": series,
        "series_count": panel.rows,
        "live": _live_accuracy(run),
        "covariates": verdicts(run).to_dicts(),
        "explained": EXPLANATIONS.is_built(run),
        "unusual": _unusual(run),
        "backtest": _backtest(run) if panel.windows else None,
    }


def _series(run: Run, sums: dict[str, list[Floats]]) -> list[Content]:
    """The largest and the worst. On the way, `sums` gets each chunk's history of each variable."""
    layout, keys = (
        PANEL.output(run).summary.layout.keeping(SCREENING.output(run).summary.kept),
        key_columns(run.project),
    )
    numbers = shown_steps(layout) + layout.horizon * (len(BANDS) + len(layout.known))
    most, errors = min(max(MOST_NUMBERS // numbers, 4), MOST_SERIES), _errors(run)
    worst = errors.drop_nulls("loss").top_k(int(WORST_SHARE * most), by="loss").select(*keys, worst=pl.lit(True))

    def narrow(rows: pl.DataFrame) -> pl.DataFrame:
        for (variable,), own in rows.group_by("variable"):
            actual = own["actual"].to_numpy()
            sums[str(variable)].append(np.where(np.isnan(actual).all(axis=0), np.nan, np.nansum(actual, axis=0)))
        return rows.join(worst, on=keys, how="left").top_k(most, by=["worst", "size"])

    chosen = histories(run, narrow).top_k(most, by=["worst", "size"]).sort("size", descending=True)
    chosen = with_forecasts(run, chosen).join(errors, on=keys, how="left", maintain_order="left")
    effects = pl.lit(None).alias("effects")
    if EXPLANATIONS.is_built(run) and any((folder := EXPLANATIONS.output(run).folder).glob(EFFECT_PARTS)):
        rows = scan_parts(folder, EFFECT_PARTS).join(chosen.lazy().select(keys), on=keys, how="semi")
        lists = rows.group_by(*keys, "covariate").agg(pl.col("effect").sort_by("timestamp").round_sig_figs(3))
        each = lists.sort("covariate").group_by(keys).agg(effects=pl.struct("covariate", "effect")).collect()
        chosen, effects = chosen.join(each, on=keys, how="left", maintain_order="left"), pl.col("effects")
    values = (pl.col(name).cast(pl.List(pl.Float64)).list.eval(_rounded(pl.element())) for name in ("actual", *BANDS))
    return chosen.select("title", *values, _rounded(pl.col("loss", "wape")), effects).to_dicts()


def _rounded(values: pl.Expr) -> pl.Expr:
    return values.fill_nan(None).round_sig_figs(5)


def _errors(run: Run) -> pl.DataFrame:
    """Each series' scaled loss and relative error in the backtest."""
    keys, errors = key_columns(run.project), {"loss": pl.lit(None, pl.Float64), "wape": pl.lit(None, pl.Float64)}
    if not PANEL.output(run).summary.windows:
        return scan_parts(CANDIDATE.output(run).folder, STATUS_PARTS).select(*keys, **errors).clear().collect()
    sums = scan_scores(run, "sums").filter(model=BACKTEST.output(run).summary.tested_as)
    return sums.group_by(keys).agg(metrics()).select(*keys, "wape", loss="sql").collect()


def _totals(run: Run, sums: dict[str, list[Floats]]) -> list[Content]:
    found, result = totals(run, [()], with_series=False), []
    by_step, over_horizon = pl.collect_all([found.by_step, found.over_horizon])
    for whole in over_horizon.select("variable", "mean", *BANDS).to_dicts():
        parts = np.array(sums[whole["variable"]])
        actual = pl.Series(np.where(np.isnan(parts).all(axis=0), np.nan, np.nansum(parts, axis=0)), nan_to_null=True)
        bands = by_step.filter(variable=whole["variable"]).select(BANDS).to_dict(as_series=False)
        result.append({"title": whole["variable"], "sum": whole, "actual": actual.to_list(), **bands})
    return result


def _backtest(run: Run) -> Content:
    ranking, weights = leaderboard(scan_scores(run, "sums")), published_predictor(run).ensemble.blend.weights
    # An actual that equals a quantile, as a zero often does, lies on neither side of it.
    actual, quantiles = pl.col("actual"), [pl.col(quantile_name(level)) for level in DECILES]
    below, up_to = (
        tested_points(run)
        .select(compare(quantile).mean().alias(str(i)) for i, quantile in enumerate(quantiles))
        .collect()
        .row(0)
        for compare in (actual.lt, actual.le)
    )
    return {
        "own": BACKTEST.output(run).summary.tested_as,
        "reference": REFERENCE,
        "windows": len(PANEL.output(run).summary.windows),
        "models": [row | {"weight": weights.get(row["model"])} for row in ranking.fill_nan(None).to_dicts()],
        "levels": DECILES,
        "shares": [
            min(max(level, low or 0), high or 0) for level, low, high in zip(DECILES, below, up_to, strict=True)
        ],
    }


def _live_accuracy(run: Run) -> list[Content]:
    means = (f"sum({name} * points) / sum(points) AS {name}" for name in ("loss", "naive_loss", "promised_loss"))
    with open_catalog(run.store) as database:
        return (
            database.sql(f"""
            SELECT as_of::VARCHAR AS as_of, {", ".join(means)} FROM live_accuracy
            GROUP BY as_of, kind QUALIFY kind = max(kind) OVER (PARTITION BY live_accuracy.as_of) ORDER BY 1
        """)
            .pl()
            .fill_nan(None)
            .to_dicts()
        )


def _unusual(run: Run) -> Content:
    rows = scan_parts(CANDIDATE.output(run).folder, STATUS_PARTS).filter(pl.col("status") != "forecast")
    counts = {name: count for name, count in CANDIDATE.output(run).summary.statuses.items() if name != "forecast"}
    some = rows.group_by("status", maintain_order=True).head(MOST_UNUSUAL // max(len(counts), 1))
    return {"counts": counts, "rows": some.select(title(run.project), "status", "detail").collect().to_dicts()}
