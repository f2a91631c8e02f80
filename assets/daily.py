"""The assets that are partitioned by as-of date. Each calls one stage and describes its result."""

import dagster as dg
import polars as pl

from ..pipeline.core.prediction import LEVELS
from ..pipeline.evaluation.metrics import leaderboard, metric_table
from ..pipeline.stages.backtest.stage import run_backtest, scan_scores
from ..pipeline.stages.candidate.stage import CANDIDATE, CHART, as_published, build_candidate, candidate_rows
from ..pipeline.stages.checks.stage import stored_review
from ..pipeline.stages.ensemble.stage import build_ensemble
from ..pipeline.stages.explanations import explain, verdicts
from ..pipeline.stages.live_accuracy import track_accuracy
from ..pipeline.stages.panel.stage import PANEL, build_panel
from ..pipeline.stages.publish.stage import publish
from ..pipeline.stages.screening.stage import screen
from ..pipeline.stages.training.stage import WEIGHTS, fit_models
from ..pipeline.stages.windows import build_windows
from ..pipeline.store.catalog import window_columns
from ..pipeline.store.run import Run
from .graph import Graph
from .metadata import Metadata, describe, picture, schema, table


def daily_assets(graph: Graph) -> list[dg.AssetsDefinition]:
    return [
        graph.daily_asset(panel, "data", after=["observations"]),
        graph.daily_asset(windows, "data", after=["panel"]),
        graph.daily_asset(screening, "data", after=["panel"]),
        graph.daily_asset(models, "training", after=["windows", "screening"]),
        graph.daily_asset(backtest, "training", after=["models"]),
        graph.daily_asset(ensemble, "training", after=["backtest"]),
        graph.daily_asset(candidate_forecast, "publication", after=["ensemble"]),
        graph.daily_asset(published_forecast, "publication", after=["candidate_forecast"]),
        graph.daily_asset(live_accuracy, "publication", after=["published_forecast"]),
    ]


def explanations_asset(graph: Graph) -> dg.AssetsDefinition:
    return graph.daily_asset(explanations, "publication", after=["published_forecast"])


def panel(run: Run) -> Metadata:
    """Each series on its calendar grid, with its covariates, as it could be known on the date."""
    summary = build_panel(run).summary
    layout, plan = summary.layout, run.plan
    columns = dict.fromkeys(layout.variables, "target")
    for role, covariates in {"known": layout.known, "past": layout.past, "static": layout.static}.items():
        columns |= {c.name: f"{role} {'category' if c.categories else 'number'}" for c in covariates}
    return schema(columns, summary.targets) | {
        "series": summary.series,
        "periods": summary.steps,
        "cutoff": plan.calendar.name(plan.cutoff),
        "snapshot": plan.snapshot,
        "reconstructed": plan.reconstructed,
        "notes": " ".join(plan.notes),
    }


def windows(run: Run) -> Metadata:
    """The tensors that models train on, with each series stored once, and the lag matrix over them."""
    summary = build_windows(run).summary
    columns = dict.fromkeys([*run.project.ids, "variable"], "String") | {"timestamp": "Datetime"}
    columns |= dict.fromkeys(
        window_columns(run.project.lags, PANEL.output(run).summary.layout.horizon).values(), "Float64"
    )
    return schema(columns, summary.complete) | {"series": summary.series}


def screening(run: Run) -> Metadata:
    """Which time-varying covariates the models get, after tests of redundancy and relevance."""
    summary = screen(run).summary
    return describe(summary.table().lazy()) | {"decisions": table(summary.table()), "kept": len(summary.kept)}


def models(run: Run) -> Metadata:
    """Each chosen model, fitted on the data before the backtest. It fails only if all of them do."""
    outcomes = fit_models(run).summary
    fitted = {name: WEIGHTS.open(run.store, key).summary for name, key in outcomes.done.items()}
    rows = [(name, "fitted", weights.seconds, str(weights.spec.settings)) for name, weights in fitted.items()]
    rows += [(name, f"failed: {reason}", 0.0, "") for name, reason in outcomes.failed.items()]
    listing = pl.DataFrame(rows, ["model", "outcome", "seconds", "settings"], orient="row")
    return describe(listing.lazy()) | {
        "models": table(listing),
        "failed": len(outcomes.failed),
        "continued from": str(run.plan.parent.as_of) if run.plan.parent else "a fresh start",
    }


def backtest(run: Run) -> Metadata:
    """How each model did on rolling windows of the recent past, beside seasonal naive."""
    failed = run_backtest(run).summary.failed
    metadata = {"windows": len(PANEL.output(run).summary.windows), "failed models": ", ".join(failed)}
    if not metadata["windows"]:
        return metadata
    sums = scan_scores(run, "sums")
    ranking = leaderboard(sums)
    losses = {f"SQL of {name}": loss for name, loss in ranking.select("model", "sql").drop_nulls().iter_rows()}
    return describe(metric_table(sums)) | {"leaderboard": table(ranking)} | losses | metadata


def ensemble(run: Run) -> Metadata:
    """The predictor to publish: the models continued to the cutoff, weighted and calibrated by the backtest."""
    summary = build_ensemble(run).summary
    weights = pl.DataFrame(list(summary.blend.weights.items()), ["model", "weight"], orient="row")
    calibration_factors = pl.DataFrame({"quantile": LEVELS, "stretch": summary.blend.calibration_factors})
    return describe(weights.lazy()) | {"weights": table(weights), "calibration": table(calibration_factors)}


def candidate_forecast(run: Run) -> Metadata:
    """The forecast from the cutoff, before its checks."""
    build_candidate(run)
    return _forecast(run)


def published_forecast(run: Run) -> Metadata:
    """The forecast that the views show. It appears whole, and only after the candidate has passed its checks."""
    publication = publish(run)
    outcome = f"version {publication.version}" if publication else f"nothing new since {run.plan.unchanged_since}"
    return _forecast(run) | {"published": outcome, "kind": run.plan.kind}


def live_accuracy(run: Run) -> Metadata:
    """How earlier forecasts did on the newest periods, against seasonal naive and what their backtests promised."""
    by_step = track_accuracy(run)
    return describe(by_step.lazy()) | {"by step": table(by_step)} | stored_review(run).accuracy


def explanations(run: Run) -> Metadata:
    """How much each covariate improves the backtest, and what each known one does to each step of each forecast."""
    from ..pipeline.stages.candidate.chart import importance_chart  # slow to import

    importance, rows = explain(run).summary.table(), verdicts(run)
    chart = {"chart": picture(importance_chart(rows), "Importance")} if len(rows) else {}
    return describe(importance.lazy()) | {"covariates": table(rows)} | chart


def _forecast(run: Run) -> Metadata:
    candidate = CANDIDATE.output(run)
    statuses = {f"series: {status}": count for status, count in candidate.summary.statuses.items()}
    chart = picture((candidate.folder / CHART).read_bytes(), "Fan chart")
    return describe(as_published(candidate_rows(run), run.project)) | {"chart": chart} | statuses
