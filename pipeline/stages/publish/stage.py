"""The publish stage, which adds a checked candidate and all that goes with it to the views."""

import logging
from collections.abc import Iterator

import polars as pl

from ...core.errors import BlockedError, counted
from ...evaluation.metrics import metric_table
from ...store.catalog import rebuild_catalog
from ...store.records import RecordManifest, add_record, shown_records, standing_publications
from ...store.run import Run
from ...store.scoring import SCORING_BASELINES, UNSCORED_PERIODS
from ...store.warm_start import WarmStartState
from ..blend.stage import Blending
from ..candidate.stage import BASELINE_PARTS, PATH_PARTS, STATUS_PARTS, Candidate
from ..checks.stage import Checks
from ..cleaning.output import CleanPanel
from ..ensemble.stage import Ensemble
from ..plan import Plan
from ..screening.stage import CORRELATION_FILE, REGRESSION_PARTS, Screening
from ..training.stage import Training
from ..warm_start import WarmStart
from ..windows import GRID, Windows
from .backtest_scores import with_backtest_scores
from .finished_dates import confirm
from .publication import Publication
from .totals import totals

logger = logging.getLogger(__name__)


def publish(
    run: Run,
    plan: Plan,
    panel: CleanPanel,
    windows: Windows,
    warm_start: WarmStart,
    screening: Screening,
    training: Training,
    blending: Blending,
    ensemble: Ensemble,
    candidate: Candidate,
    checks: Checks,
) -> Publication:
    """Publish the candidate, or return the standing publication if the run has nothing new."""
    report, store = checks.report, run.store
    if report.refusal and not run.publish_anyway:
        raise BlockedError(report.refusal)
    for record in standing_publications(store, run.as_of, plan.kind):
        # The publish stage can be run again alone, so the checks may predate the publication.
        is_repeat = checks.unchanged_since or record.manifest.outputs.get(Checks.name) == checks.key
        if is_repeat and record.manifest.fingerprint == report.fingerprint:
            logger.info("Nothing new since %s, so nothing is published", record.as_of)
            rebuild_catalog(store)  # An earlier run may have been killed between a record and its view.
            confirm(run, plan.point, record)
            return Publication.of(record)

    outputs = (plan, panel, warm_start, screening, training, blending, ensemble, candidate, checks)
    manifest = RecordManifest(
        fingerprint=report.fingerprint,
        seed=run.project.seed,
        moment=plan.point.moment,
        snapshot=plan.snapshot,
        settings=run.project.digest(),
        reconstructed=plan.point.reconstructed,
        outputs={output.name: output.key for output in outputs},
    )
    # Where this run has nothing for a view, an earlier run's rows must not pass for its own.
    views: dict[str, pl.LazyFrame | None] = {
        view: None for view in store.record_views if view != "forecasts" and run.as_of in shown_records(store, view)
    }
    views.update(_views(run, panel, windows, screening, blending, candidate))
    for view, rows in views.items():
        add_record(store, view, run.as_of, plan.kind, manifest, rows)
    WarmStartState(
        as_of=run.as_of,
        afresh_on=warm_start.afresh_on,
        structure=warm_start.structure,
        snapshot=plan.snapshot,
        cutoff=plan.cutoff,
        trained_through=plan.cutoff - panel.held_out,
        screening=screening.key,
        weights=training.done,
        volume=report.volume,
    ).save(store)
    record = add_record(store, "forecasts", run.as_of, plan.kind, manifest, candidate.as_published(candidate.rows()))
    if report.refusal:
        report.model_copy(update={"overridden": True}).save(store)
    rebuild_catalog(store)
    size = counted(record.scan().select(pl.len()).collect().item(), "row")
    logger.info("Published %s as of %s (%s, version %d)", size, run.as_of, record.kind, record.version)
    return Publication.of(record, is_new=True)


def _views(
    run: Run, panel: CleanPanel, windows: Windows, screening: Screening, blending: Blending, candidate: Candidate
) -> Iterator[tuple[str, pl.LazyFrame]]:
    """Yield the rows of each view that goes with the forecast."""
    yield "cleaned_periods", panel.cleaned_periods()
    yield UNSCORED_PERIODS, panel.unscored_periods()
    yield "windows", windows.scan(GRID)
    yield "screening_correlations", screening.scan(CORRELATION_FILE)
    yield "screening_regressions", screening.scan(REGRESSION_PARTS)
    yield "screening_decisions", screening.table().lazy()
    if panel.windows:
        yield "backtest_forecasts", blending.rows()
        yield "backtest_metrics", metric_table(blending.sums())
    yield SCORING_BASELINES, with_backtest_scores(run, panel, blending, candidate.scan(BASELINE_PARTS))
    yield "series_status", candidate.scan(STATUS_PARTS)
    if candidate.has(PATH_PARTS):
        yield "forecast_paths", candidate.scan(PATH_PARTS)
    if run.project.totals:
        sums = totals(panel, blending, candidate, run.project.totals, with_series=True)
        yield "total_forecasts", candidate.as_published(sums.by_step)
        yield "horizon_totals", candidate.as_published(sums.over_horizon)
