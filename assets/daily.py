"""The assets that are partitioned by as-of date. Each function here describes what one asset's stages have made."""

import dagster as dg
import polars as pl

from ..pipeline.core.prediction import LEVELS
from ..pipeline.evaluation.metrics import leaderboard, metric_table
from ..pipeline.stages.backtest.scorer import SUMS
from ..pipeline.stages.backtest.stage import Backtest
from ..pipeline.stages.blend.stage import Blending
from ..pipeline.stages.candidate.chart import importance_chart
from ..pipeline.stages.candidate.stage import CHART, Candidate
from ..pipeline.stages.cleaning.output import CleanPanel
from ..pipeline.stages.ensemble.stage import Ensemble
from ..pipeline.stages.explanations import Explanations
from ..pipeline.stages.graph import Outputs
from ..pipeline.stages.live_accuracy import BY_STEP, LiveAccuracy
from ..pipeline.stages.panel.output import Panel
from ..pipeline.stages.plan import Plan
from ..pipeline.stages.publish.publication import Publication, PublishedRun
from ..pipeline.stages.screening.stage import Screening
from ..pipeline.stages.training.stage import Training
from ..pipeline.stages.warm_start import WarmStart
from ..pipeline.stages.windows import Windows
from ..pipeline.store.overrides import describe_overrides
from ..pipeline.store.records import has_outputs
from ..pipeline.store.views import window_columns
from .graph import Graph
from .metadata import Metadata, describe, picture, schema, table


def daily_assets(graph: Graph) -> list[dg.AssetsDefinition]:
    groups = {
        "data": (panel, cleaning, windows, screening),
        "training": (models, backtest, ensemble),
        "publication": (candidate_forecast, published_forecast, live_accuracy),
    }
    followers = {published_forecast: live_accuracy}
    return [
        graph.daily_asset(summary, group, followers.get(summary))
        for group, summaries in groups.items()
        for summary in summaries
    ]


def explanations_asset(graph: Graph) -> dg.AssetsDefinition:
    return graph.daily_asset(explanations, "publication")


def panel(outputs: Outputs) -> Metadata:
    """Each series on its calendar grid, with its covariates, as it could be known on the date."""
    plan, made = outputs[Plan], outputs[Panel]
    layout = made.layout
    columns = dict.fromkeys(layout.variables, "target")
    for role, covariates in {"known": layout.known, "past": layout.past, "static": layout.static}.items():
        columns |= {c.name: f"{role} {'category' if c.categories else 'number'}" for c in covariates}
    return schema(columns, made.observations) | {
        "series": made.series,
        "periods": made.steps,
        "cutoff": made.calendar.name(made.cutoff),
        "snapshot": plan.snapshot,
        "reconstructed": plan.point.reconstructed,
        "notes": " ".join(made.notes),
    }


def cleaning(outputs: Outputs) -> Metadata:
    """Whether each series was trading in each period, and whether its value is complete and believable."""
    made = outputs[CleanPanel]
    return describe(made.cleaned_periods()) | {"summary": " ".join(made.summary) or "Nothing needed cleaning."}


def windows(outputs: Outputs) -> Metadata:
    """The tensors that models train on, with each series stored once, and the lag matrix over them."""
    made, project = outputs[Windows], outputs.run.project
    columns = dict.fromkeys([*project.ids, "variable"], "String") | {"timestamp": "Datetime"}
    columns |= dict.fromkeys(window_columns(project.lags, made.layout.horizon).values(), "Float64")
    return schema(columns, made.complete) | {"series": made.series}


def screening(outputs: Outputs) -> Metadata:
    """Which time-varying covariates the models get, after tests of redundancy and relevance."""
    decisions = outputs[Screening].table()
    return describe(decisions.lazy()) | {"decisions": table(decisions), "kept": len(outputs[Screening].kept)}


def models(outputs: Outputs) -> Metadata:
    """Each chosen model, fitted on the data before the backtest. It fails only if all of them do."""
    training, parent = outputs[Training], outputs[WarmStart].parent
    fitted = {name: training.weights(name) for name in training.done}
    rows = [(name, "fitted", weights.seconds, str(weights.spec.settings)) for name, weights in fitted.items()]
    rows += [(name, f"failed: {reason}", 0.0, "") for name, reason in training.failed.items()]
    listing = pl.DataFrame(rows, ["model", "outcome", "seconds", "settings"], orient="row")
    return describe(listing.lazy()) | {
        "models": table(listing),
        "failed": len(training.failed),
        "continued from": str(parent.as_of) if parent else "a fresh start",
    }


def backtest(outputs: Outputs) -> Metadata:
    """How each model did on rolling windows of the recent past, beside seasonal naive."""
    tested = outputs[Backtest]
    metadata = {"windows": len(outputs[Panel].windows), "failed models": ", ".join(tested.failed)}
    if not metadata["windows"]:
        return metadata
    sums = pl.concat(tested.scores(name).scan(SUMS) for name in tested.done)
    return describe(metric_table(sums)) | _leaderboard(sums) | metadata


def ensemble(outputs: Outputs) -> Metadata:
    """The predictor to publish: the models continued to the cutoff, weighted and calibrated by the backtest."""
    blend = outputs[Ensemble].predictor(outputs.run.project).blend
    weights = pl.DataFrame(list(blend.weights.items()), ["model", "weight"], orient="row")
    factors = pl.DataFrame({"quantile": LEVELS, "factor": blend.calibration_factors})
    ranking = _leaderboard(outputs[Blending].sums()) if outputs[Panel].windows else {}
    return describe(weights.lazy()) | {"weights": table(weights), "calibration": table(factors)} | ranking


def candidate_forecast(outputs: Outputs) -> Metadata:
    """The forecast from the cutoff, before it is published."""
    return _forecast(outputs[Candidate])


def published_forecast(outputs: Outputs) -> Metadata:
    """The forecast that the views show. It appears whole, and only after the candidate has passed its checks."""
    publication, store = outputs[Publication], outputs.run.store
    outcome = f"version {publication.number}" if publication.is_new else f"nothing new since {publication.as_of}"
    metadata = {"published": outcome, "kind": publication.kind}
    if overrides := describe_overrides(publication.manifest):
        metadata["overrides"] = " ".join(overrides)
    if not has_outputs(store, publication.manifest):
        return describe(publication.record(store).rows()) | metadata
    return _forecast(Candidate.open(store.cache, publication.manifest.outputs[Candidate.name])) | metadata


def live_accuracy(outputs: Outputs) -> Metadata:
    """How earlier forecasts did on the newest periods, against seasonal naive and their own backtest scores."""
    made = outputs[LiveAccuracy]
    by_step = made.scan(BY_STEP)
    if made.overall:
        return describe(by_step) | {"by step": table(by_step.collect())} | made.overall
    as_of, kind = outputs.run.as_of, outputs[Plan].kind
    return describe(by_step) | {
        "why it is empty": f"It scores the {kind} forecasts of earlier dates on the newest periods known on {as_of}, "
        "and none of them covers those periods. This date's own forecast is scored in the view, as its actuals arrive.",
        "own scores": f"SELECT * FROM live_accuracy WHERE as_of = '{as_of}' AND kind = '{kind}' ORDER BY step",
    }


def explanations(outputs: Outputs) -> Metadata:
    """How much each covariate improves the backtest, and what each known one does to each step of each forecast."""
    made = outputs[Explanations]
    rows = made.verdicts(PublishedRun.open(outputs.run, outputs[Publication]).screening)
    chart = {"chart": picture(importance_chart(rows), "Importance")} if len(rows) else {}
    return describe(made.table().lazy()) | {"covariates": table(rows)} | chart


def _forecast(candidate: Candidate) -> Metadata:
    statuses = {f"series: {status}": count for status, count in candidate.statuses.items()}
    path = candidate.folder / CHART  # The candidate of an older release has none.
    chart = {"chart": picture(path.read_text("utf-8"), "Fan chart")} if path.exists() else {}
    return describe(candidate.as_published(candidate.rows())) | chart | statuses


def _leaderboard(sums: pl.LazyFrame) -> Metadata:
    ranking = leaderboard(sums)
    losses = {f"SQL of {name}": loss for name, loss in ranking.select("model", "sql").drop_nulls().iter_rows()}
    return {"leaderboard": table(ranking)} | losses
