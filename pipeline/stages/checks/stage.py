"""Gathering the checks of a run's data, models and candidate."""

import logging

from ...evaluation.metrics import leaderboard
from ...store.check_report import BLOCKING, CheckReport, CheckResults
from ...store.run import Run
from ..backtest.stage import BACKTEST, scan_scores
from ..candidate.stage import CANDIDATE
from ..panel.stage import PANEL
from ..training.selection import REFERENCE
from .data_checks import DataChecks

CLEARLY_WORSE = 1.1
logger = logging.getLogger(__name__)


def review_candidate(run: Run) -> CheckReport:
    data = DataChecks(run)
    findings = data.findings() | CANDIDATE.output(run).summary.findings | _model_findings(run)
    if run.plan.unchanged_since:  # what would be blocked is published already
        findings = {name: why for name, why in findings.items() if name not in BLOCKING}
    for name, why in findings.items():
        if name not in BLOCKING:
            logger.warning("Warning: %s", why)
    review = CheckReport(
        as_of=run.as_of,
        volume=data.volume(run.plan.cutoff),
        findings=findings,
        **run.plan.model_dump(include={"kind", "moment", "fingerprint"}),
    )
    review.save(run.store)
    return review


def stored_review(run: Run) -> CheckReport:
    """Assets can be materialized without their checks, so one that is missing or stale is made here."""
    path = CheckReport.path(run.store, run.as_of, run.plan.kind)
    review = CheckReport.model_validate_json(path.read_bytes()) if path.exists() else None
    return review if review and review.fingerprint == run.plan.fingerprint else review_candidate(run)


def _model_findings(run: Run) -> CheckResults:
    backtest, findings = BACKTEST.output(run).summary, {}
    if failed := backtest.failed | CANDIDATE.output(run).summary.failed:
        findings["models_ran"] = " ".join(
            f"The forecast is made without {name}: {why}." for name, why in failed.items()
        )
    if PANEL.output(run).summary.windows:
        losses = dict(leaderboard(scan_scores(run, "sums")).select("model", "sql").iter_rows())
        own, naive = losses.get(backtest.tested_as), losses.get(REFERENCE)
        if own and naive and own > CLEARLY_WORSE * naive:
            findings["beats_seasonal_naive"] = (
                f"The backtest's loss is {own:.3g}, against {naive:.3g} for seasonal naive."
            )
    return findings
