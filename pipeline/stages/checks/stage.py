"""The checks stage, which judges a run's data, models and candidate."""

import logging
from collections.abc import Iterator
from datetime import date
from itertools import chain

from ...core.fingerprint import fingerprint
from ...evaluation.metrics import leaderboard
from ...store.cache import Output
from ...store.check_report import CheckReport
from ...store.manifest import library_versions
from ...store.overrides import with_overrides
from ...store.records import has_outputs, list_records, standing_publications
from ...store.run import Run
from ...store.versions import FORECASTS
from ..blend.stage import Blending
from ..candidate.stage import STATUS_PARTS, Candidate
from ..candidate.validation import find_problems, implausibilities
from ..cleaning.output import CleanPanel
from ..panel.output import Panel
from ..plan import Plan
from ..planning.overrides import Overrides
from ..planning.stock import Stock
from ..screening.stage import Screening
from ..training.selection import REFERENCE
from .covariate_checks import CovariateChecks
from .data_checks import DataChecks
from .source_checks import respelt_ids, stopped_sources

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
    run: Run,
    plan: Plan,
    delivered: Panel,
    panel: CleanPanel,
    screening: Screening,
    blending: Blending,
    candidate: Candidate,
    overrides: Overrides,
    stock: Stock,
) -> Checks:
    project, failed = run.project, blending.failed | candidate.failed
    planned = filter(None, [overrides.digest, stock.digest])
    digest = fingerprint(panel.digest, project.digest(), library_versions()["nightcast"], sorted(failed), *planned)
    unchanged_since = _published_on(run, plan, digest)

    data = DataChecks(run, plan, panel)
    covariates = CovariateChecks(run, panel, screening.kept, data.new)
    accepted = data.last.volume.anomalies if data.last else []
    sentences = {
        "rows_have_not_fallen": data.falls(),
        "cutoff_has_not_receded": data.receded_cutoff(),
        "units_are_unchanged": chain(data.changed_units(), covariates.changed_units(accepted)),
        "future_covariates_are_given": covariates.missing_plans(),
        "candidate_is_sound": _unsoundness(panel, candidate),
        "candidate_is_plausible": implausibilities(candidate.plausibility),
        "sources_advance": stopped_sources(project, plan),
        "new_periods_are_whole": data.incomplete_periods(),
        "new_values_are_believable": data.outliers(),
        "ids_are_consistent": respelt_ids(delivered, data.last_before_today),
        "plans_cover_the_horizon": covariates.short_plans(),
        "models_ran": (f"The forecast is made without {name}: {why}." for name, why in failed.items()),
        "beats_seasonal_naive": _defeat(panel, blending),
    }
    # If nothing has changed, then what would be blocked is published already.
    severities = ("warn",) if unchanged_since else ("warn", "block")
    results = {
        name: why
        for name, found in sentences.items()
        if project.severity(name) in severities and (why := " ".join(found))
    }
    for name, why in results.items():
        if project.severity(name) == "warn":
            logger.warning("Warning: %s", why)
    report = CheckReport(
        as_of=run.as_of,
        kind=plan.kind,
        moment=plan.point.moment,
        fingerprint=digest,
        volume=data.volume(covariates.anomalies()),
        results=results,
        severities=project.checks,
        cleaned=panel.summary,
    )
    report = with_overrides(run.store, report)
    report.save(run.store)
    return Checks(report=report, unchanged_since=unchanged_since)


def _published_on(run: Run, plan: Plan, digest: str) -> date | None:
    for record in standing_publications(run.store, run.as_of, plan.kind):
        manifest, is_newest = record.manifest, record == list_records(run.store, FORECASTS)[-1]
        if digest in manifest.taken_back:
            return record.as_of
        # The report and what-ifs need the newest publication's models, so it is made again if they are gone.
        if manifest.fingerprint == digest and (not is_newest or has_outputs(run.store, manifest)):
            return record.as_of
    return None


def _unsoundness(panel: CleanPanel, candidate: Candidate) -> Iterator[str]:
    statuses = candidate.scan(STATUS_PARTS)
    if problems := find_problems(candidate.rows(), statuses, panel.rows, candidate.points, candidate.quantiles):
        yield f"The candidate is not sound: {'; '.join(problems)}."


def _defeat(panel: CleanPanel, blending: Blending) -> Iterator[str]:
    losses = dict(leaderboard(blending.sums()).select("model", "sql").iter_rows()) if panel.windows else {}
    own, naive = losses.get(blending.tested_as), losses.get(REFERENCE)
    if own and naive and own > CLEARLY_WORSE * naive:
        yield f"The backtest's loss is {own:.3g}, against {naive:.3g} for seasonal naive."
