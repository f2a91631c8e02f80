"""The screening stage: test for redundancy and relevance before the backtest, and confirm what they flag."""

import logging
from collections.abc import Sequence
from functools import partial, reduce
from itertools import combinations
from operator import add
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from ...core.history import Covariate
from ...store.cache import Output, Stage
from ...store.records import add_record, scan_parts
from ...store.run import Run
from ..panel.stage import PANEL, Panel, chunk_files
from .decisions import Decision, find_redundant, judge_relevance
from .per_series_tests import tally_correlations, width, write_regressions
from .pooled_test import FEWEST_STEPS, confirmed, tally_spectra
from .statistics import FEWEST_RESIDUAL_DEGREES

CORRELATIONS = {"covariate_a": pl.String, "covariate_b": pl.String, "share": pl.Float64, "flagged": pl.Boolean}
DECISIONS = {"covariate": pl.String, "kept": pl.Boolean, "flagged": pl.Boolean, "twin": pl.String, "reason": pl.String}
WIDEST_CATEGORY = 200
logger = logging.getLogger(__name__)


class Screening(BaseModel):
    decisions: tuple[Decision, ...]

    @property
    def kept(self) -> tuple[str, ...]:
        return tuple(decision.covariate for decision in self.decisions if decision.kept)

    def table(self) -> pl.DataFrame:
        return pl.DataFrame([decision.model_dump() for decision in self.decisions], DECISIONS)


SCREENING = Stage("screening", 1, Screening)


def screen(run: Run) -> Output[Screening]:
    panel = PANEL.output(run)
    if run.plan.parent:  # inherited weights need the covariates that they were trained on
        screening = SCREENING.adopt(run, SCREENING.open(run.store, run.plan.parent.screening))
    else:
        screening = SCREENING.build(run, (panel.summary.digest, run.project.screening), partial(_write, run, panel))
    add_record(run, "screening_correlations", scan_parts(screening.folder, "correlations.parquet"))
    add_record(run, "screening_regressions", scan_parts(screening.folder, "regressions-*.parquet"))
    add_record(run, "screening_decisions", screening.summary.table().lazy())
    for decision in screening.summary.decisions:
        if not decision.kept:
            logger.info("Dropped %s. %s", decision.covariate, decision.reason)
    return screening


def _write(run: Run, panel: Output[Panel], folder: Path) -> Screening:
    layout, settings = panel.summary.layout, run.project.screening
    covariates = layout.known + layout.past
    candidates = covariates if settings.enabled else ()
    decisions = _test_redundancy(run, panel, [c for c in candidates if width(c) == 1], folder)
    decisions |= _test_relevance(run, panel, [c for c in candidates if c.name not in decisions], folder)
    decisions |= _second_hearing(run, panel, decisions)
    untested = (Decision(covariate=c.name, kept=True, flagged=False, reason="Screening is off.") for c in covariates)
    return Screening(decisions=tuple(decisions.get(default.covariate, default) for default in untested))


def _test_redundancy(
    run: Run, panel: Output[Panel], covariates: Sequence[Covariate], folder: Path
) -> dict[str, Decision]:
    settings, names = run.project.screening, [covariate.name for covariate in covariates]
    count = partial(
        tally_correlations, back=panel.summary.held_out, covariates=covariates, threshold=settings.correlation
    )
    tally = reduce(add, run.executor.map(count, chunk_files(panel)))
    shares = tally.share
    pairs = [
        (names[a], names[b], shares[a, b], bool(0 < shares[a, b] >= settings.correlated_share))
        for a, b in combinations(range(len(names)), 2)
    ]
    pl.DataFrame(pairs, CORRELATIONS, orient="row").write_parquet(folder / "correlations.parquet")
    return find_redundant(names, [covariate.name for covariate in panel.summary.layout.known], tally, settings)


def _test_relevance(
    run: Run, panel: Output[Panel], covariates: Sequence[Covariate], folder: Path
) -> dict[str, Decision]:
    settings, summary = run.project.screening, panel.summary
    rows = max(summary.typical_length - summary.held_out, 0)
    blocks = fit_into_blocks(covariates, rows)
    write = partial(write_regressions, back=summary.held_out, blocks=blocks, folder=folder)
    list(run.executor.map(write, chunk_files(panel)))
    significant = (pl.col("p_value") < settings.significance).sum()
    votes = scan_parts(folder, "regressions-*.parquet").group_by("covariate").agg(significant, pl.len()).collect()
    counts = {name: (yes, voters) for name, yes, voters in votes.iter_rows()}
    tested = {covariate.name for block in blocks for covariate in block}
    return {
        covariate.name: judge_relevance(
            covariate.name, *counts.get(covariate.name, (0, 0)), covariate.name in tested, settings
        )
        for covariate in covariates
    }


def _second_hearing(run: Run, panel: Output[Panel], decisions: dict[str, Decision]) -> dict[str, Decision]:
    summary = panel.summary
    by_name = {covariate.name: covariate for covariate in summary.layout.known + summary.layout.past}
    suspects = [by_name[name] for name, decision in decisions.items() if decision.flagged]
    steps = summary.steps - summary.held_out
    if not suspects or steps < FEWEST_STEPS:
        return {}
    kept = [by_name[name] for name, decision in decisions.items() if decision.kept]
    controls = next(iter(fit_into_blocks(kept, summary.typical_length - summary.held_out - 2)), [])
    twins = {name: by_name[decision.twin] for name, decision in decisions.items() if decision.twin}
    tally = partial(tally_spectra, back=summary.held_out, suspects=suspects, controls=controls, twins=twins)
    scores = confirmed(reduce(add, run.executor.map(tally, chunk_files(panel))), suspects, steps)
    reasons = {twins[name].name: f"it matters together with {name}" for name in scores if name in twins}
    reasons |= {
        name: f"pooled over all series, it has an effect of its own (t = {t:.1f})" for name, t in scores.items()
    }
    return {name: decisions[name].overruled(why) for name, why in reasons.items() if not decisions[name].kept}


def fit_into_blocks(covariates: Sequence[Covariate], rows: int) -> list[list[Covariate]]:
    """All covariates in one regression if a series of `rows` can carry them, or else a few in each."""
    room = rows - 1 - FEWEST_RESIDUAL_DEGREES
    covariates = [covariate for covariate in covariates if width(covariate) <= min(room, WIDEST_CATEGORY)]
    if sum(map(width, covariates)) > room:
        room = max(rows // 3, 1)  # the rest of the rows give the test its power
    blocks: list[list[Covariate]] = []
    for covariate in covariates:
        if not blocks or sum(map(width, blocks[-1])) + width(covariate) > room:
            blocks.append([])
        blocks[-1].append(covariate)
    return blocks
