"""The checks stage, which judges a run's data, models and candidate."""

import logging
from datetime import date

from ...core.fingerprint import fingerprint
from ...evaluation.metrics import leaderboard
from ...store.cache import Output
from ...store.check_report import BLOCKING, CheckReport, CheckResults
from ...store.manifest import library_versions
from ...store.records import has_outputs, list_records, standing_publications
from ...store.run import Run
from ..blend.stage import Blending
from ..candidate.stage import STATUS_PARTS, Candidate
from ..candidate.validation import find_problems, implausibilities
from ..panel.output import Panel
from ..plan import Plan
from ..screening.stage import Screening
from ..training.selection import REFERENCE
from .data_checks import DataChecks

CLEARLY_WORSE = 1.1

logger = logging.getLogger(__name__)


class Checks(Output):
    """What the checks found, and whether the candidate has anything new."""

    name = "checks"
    is_data = False

    report: CheckReport
    unchanged_since: date | None  # The publication of this date has the same rows, settings and models.

    @property
    def is_reusable(self) -> bool:
        return False


def check_candidate(
    run: Run, plan: Plan, panel: Panel, screening: Screening, blending: Blending, candidate: Candidate
) -> Checks:
    failed = blending.failed | candidate.failed
    digest = fingerprint(panel.digest, run.project.digest(), library_versions()["nightcast"], sorted(failed))
    unchanged_since = _published_on(run, plan, digest)

    data = DataChecks(run, plan, panel, screening.kept)
    results = data.results() | _candidate_results(panel, candidate) | _model_results(panel, blending, failed)
    if unchanged_since:  # What would be blocked is published already.
        results = {name: why for name, why in results.items() if name not in BLOCKING}
    for name, why in results.items():
        if name not in BLOCKING:
            logger.warning("Warning: %s", why)
    report = CheckReport(
        as_of=run.as_of,
        kind=plan.kind,
        moment=plan.point.moment,
        fingerprint=digest,
        volume=data.volume(plan.cutoff),
        results=results,
    )
    report.save(run.store)
    return Checks(report=report, unchanged_since=unchanged_since)


def _published_on(run: Run, plan: Plan, digest: str) -> date | None:
    for record in standing_publications(run.store, run.as_of, plan.kind):
        # The report and what-ifs need the newest publication's models, so it is made again if they are gone.
        is_whole = record != list_records(run.store, "forecasts")[-1] or has_outputs(run.store, record.manifest)
        if record.manifest.fingerprint == digest and is_whole:
            return record.as_of
    return None


def _candidate_results(panel: Panel, candidate: Candidate) -> CheckResults:
    steps, results = panel.layout.horizon - panel.layout.gap, {}
    if problems := find_problems(
        candidate.rows(), candidate.scan(STATUS_PARTS), panel.rows, steps, candidate.quantiles
    ):
        results["candidate_is_sound"] = f"The candidate is not sound: {'; '.join(problems)}."
    if implausible := " ".join(implausibilities(candidate.plausibility)):
        results["candidate_is_plausible"] = implausible
    return results


def _model_results(panel: Panel, blending: Blending, failed: dict[str, str]) -> CheckResults:
    results = {}
    if failed:
        results["models_ran"] = " ".join(f"The forecast is made without {name}: {why}." for name, why in failed.items())
    if panel.windows:
        losses = dict(leaderboard(blending.sums()).select("model", "sql").iter_rows())
        own, naive = losses.get(blending.tested_as), losses.get(REFERENCE)
        if own and naive and own > CLEARLY_WORSE * naive:
            results["beats_seasonal_naive"] = (
                f"The backtest's loss is {own:.3g}, against {naive:.3g} for seasonal naive."
            )
    return results
