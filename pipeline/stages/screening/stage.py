"""The screening stage: test for redundancy and relevance before the backtest, then retest what is flagged."""

import logging
import shutil
from collections.abc import Collection, Sequence
from functools import partial, reduce
from itertools import combinations
from operator import add
from pathlib import Path

import polars as pl

from ...core.history import Covariate
from ...store.cache import Output, scan_parts
from ...store.run import Run
from ..cleaning.output import CleanPanel
from ..warm_start import WarmStart
from .decisions import Decision, find_redundant, judge_relevance
from .per_series_tests import Correlations, sum_correlations, width, write_regressions
from .pooled_test import FEWEST_STEPS, confirmed, sum_spectra
from .statistics import FEWEST_RESIDUAL_DEGREES

CORRELATIONS = {"covariate_a": pl.String, "covariate_b": pl.String, "share": pl.Float64, "flagged": pl.Boolean}
DECISIONS = {"covariate": pl.String, "kept": pl.Boolean, "flagged": pl.Boolean, "twin": pl.String, "reason": pl.String}
CORRELATION_FILE, REGRESSION_PARTS = "correlations.parquet", "regressions-*.parquet"
WIDEST_CATEGORY = 200
logger = logging.getLogger(__name__)


class Screening(Output):
    """The decision on each covariate. The folder holds the results of the tests."""

    name = "screening"
    version = 2

    decisions: tuple[Decision, ...]

    @property
    def kept(self) -> tuple[str, ...]:
        return tuple(decision.covariate for decision in self.decisions if decision.kept)

    def table(self) -> pl.DataFrame:
        return pl.DataFrame([decision.model_dump(by_alias=True) for decision in self.decisions], DECISIONS)


def screen(run: Run, folder: Path, panel: CleanPanel, warm_start: WarmStart) -> Screening:
    if warm_start.parent:  # Its weights need the covariates that they were trained on.
        screening = Screening.open(run.store.cache, warm_start.parent.screening)
        shutil.copytree(screening.folder, folder, dirs_exist_ok=True)
    else:
        screening = _test(run, panel, folder)
    for decision in screening.decisions:
        if not decision.kept:
            logger.info("Dropped %s. %s", decision.covariate, decision.reason)
    return screening


def _test(run: Run, panel: CleanPanel, folder: Path) -> Screening:
    layout, settings = panel.layout, run.project.screening
    covariates = layout.known + layout.past
    candidates = covariates if settings.enabled else ()
    numbers = [covariate for covariate in candidates if width(covariate) == 1]
    names, known = [covariate.name for covariate in numbers], [covariate.name for covariate in layout.known]
    correlations = _correlate(run, panel, numbers, folder)
    decisions: dict[str, Decision] = {}
    pending, attempt = {covariate.name for covariate in candidates}, 0
    while True:
        dropped = {name for name, decision in decisions.items() if not decision.kept} - pending
        redundant = find_redundant(names, known, dropped, correlations, settings)
        redundant = {name: decision for name, decision in redundant.items() if name in pending}
        regressors = [c for c in candidates if c.name not in dropped and c.name not in redundant]
        decisions |= redundant | _test_relevance(run, panel, regressors, pending, folder, attempt)
        decisions |= _test_pooled(run, panel, decisions, pending)
        # To repeat a covariate that was then dropped itself is no reason to be dropped.
        pending = {name for name, each in redundant.items() if not decisions[each.collinear_with or name].kept}
        if not pending:
            break
        attempt += 1
    untested = (Decision(covariate=c.name, kept=True, flagged=False, reason="Screening is off.") for c in covariates)
    return Screening(decisions=tuple(decisions.get(default.covariate, default) for default in untested))


def _correlate(run: Run, panel: CleanPanel, covariates: Sequence[Covariate], folder: Path) -> Correlations:
    settings, names = run.project.screening, [covariate.name for covariate in covariates]
    count = partial(sum_correlations, back=panel.held_out, covariates=covariates, threshold=settings.correlation)
    statistics = reduce(add, run.executor.map(count, panel.chunk_files()))
    shares = statistics.share
    pairs = [
        (names[a], names[b], shares[a, b], bool(0 < shares[a, b] >= settings.correlated_share))
        for a, b in combinations(range(len(names)), 2)
    ]
    pl.DataFrame(pairs, CORRELATIONS, orient="row").write_parquet(folder / CORRELATION_FILE)
    return statistics


def _test_relevance(
    run: Run, panel: CleanPanel, covariates: Sequence[Covariate], judged: Collection[str], folder: Path, attempt: int
) -> dict[str, Decision]:
    """Regress on all the covariates, and decide on those that are `judged`."""
    settings = run.project.screening
    rows = max(panel.typical_length - panel.held_out, 0)
    blocks, stem = fit_into_blocks(covariates, rows), folder / f"regressions-{attempt}"
    write = partial(write_regressions, back=panel.held_out, blocks=blocks, judged=judged, stem=stem)
    list(run.executor.map(write, panel.chunk_files()))
    significant = (pl.col("p_value") < settings.significance).sum()
    votes = scan_parts(folder, REGRESSION_PARTS).group_by("covariate").agg(significant, pl.len()).collect()
    counts = {name: (yes, voters) for name, yes, voters in votes.iter_rows()}
    tested = {covariate.name for block in blocks for covariate in block}
    return {
        covariate.name: judge_relevance(
            covariate.name, *counts.get(covariate.name, (0, 0)), covariate.name in tested, settings
        )
        for covariate in covariates
        if covariate.name in judged
    }


def _test_pooled(
    run: Run, panel: CleanPanel, decisions: dict[str, Decision], judged: Collection[str]
) -> dict[str, Decision]:
    by_name = {covariate.name: covariate for covariate in panel.layout.known + panel.layout.past}
    flagged = [by_name[name] for name, decision in decisions.items() if decision.flagged and name in judged]
    steps = panel.steps - panel.held_out
    if not flagged or steps < FEWEST_STEPS:
        return {}
    kept = [by_name[name] for name, decision in decisions.items() if decision.kept]
    controls = next(iter(fit_into_blocks(kept, panel.typical_length - panel.held_out - 2)), [])
    collinear = {c.name: by_name[other] for c in flagged if (other := decisions[c.name].collinear_with)}
    spectra = partial(sum_spectra, back=panel.held_out, flagged=flagged, controls=controls, collinear=collinear)
    scores = confirmed(reduce(add, run.executor.map(spectra, panel.chunk_files())), flagged, steps)
    reasons = {collinear[name].name: f"it matters together with {name}" for name in scores if name in collinear}
    reasons |= {
        name: f"pooled over all series, it has an effect of its own (t = {t:.1f})" for name, t in scores.items()
    }
    return {name: decisions[name].overruled(why) for name, why in reasons.items() if not decisions[name].kept}


def fit_into_blocks(covariates: Sequence[Covariate], rows: int) -> list[list[Covariate]]:
    """Put all covariates in one regression if a series of `rows` can carry them, or else a few in each."""
    room = rows - 1 - FEWEST_RESIDUAL_DEGREES
    covariates = [covariate for covariate in covariates if width(covariate) <= min(room, WIDEST_CATEGORY)]
    if sum(map(width, covariates)) > room:
        room = max(rows // 3, 1)  # The rest of the rows give the test its power.
    blocks: list[list[Covariate]] = []
    for covariate in covariates:
        if not blocks or sum(map(width, blocks[-1])) + width(covariate) > room:
            blocks.append([])
        blocks[-1].append(covariate)
    return blocks
