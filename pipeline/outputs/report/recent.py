"""One pass over the recent history of all series, for the totals and for a few figures about each series."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ...core.history import Floats, mean_of_present
from ...stages.cleaning.arrays import row_quantiles
from ...stages.cleaning.chunk import CleanChunk
from ...stages.cleaning.output import CleanPanel
from ...stages.cleaning.reasons import FIRST_MASKED, FIRST_UNSCORED, Reason
from ...stages.live_accuracy import FEWEST_PERIODS
from .periods import shown_periods

DOUBTS = (Reason.LATE, Reason.INCOMPLETE, Reason.OUTLIER)


@dataclass(frozen=True)
class Recent:
    series: pl.DataFrame  # It has a row for each series.
    totals: pl.DataFrame  # It has a row for each variable, with a list over the periods that are shown.


def read_recent(panel: CleanPanel) -> Recent:
    past, future = shown_periods(panel)
    parts = (_summarise(file.load(), len(past), len(future)) for file in panel.chunk_files(kept=()))
    series, steps = (pl.concat(frames) for frames in zip(*parts, strict=True))
    return Recent(series, _add_up(steps).sort("step").group_by("variable").agg(pl.exclude("step")))


def _summarise(chunk: CleanChunk, shown: int, span: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return figures for each series, most over the last `span` periods, and sums for each variable and step."""
    recorded, missing = chunk.own[:, -shown:], chunk.missing[:, -shown:]
    reasons = np.where(chunk.inherited, Reason.NONE, chunk.reasons_at()[:, : chunk.steps])[:, -shown:]
    is_masked, trading = reasons >= FIRST_UNSCORED, np.where(reasons < FIRST_MASKED, recorded, np.nan)
    seasonal = _seasonal_medians(trading, chunk.layout.season)
    usual = np.where(np.isnan(seasonal), row_quantiles(trading, 0.5)[0], seasonal)
    # A total would dip where a value is masked, unless something stood in for it.
    actual = np.where(is_masked, usual, recorded)
    off_by, newest = np.abs(np.nan_to_num(actual) - np.nan_to_num(recorded)), slice(-max(span, FEWEST_PERIODS), None)
    never_has_value = np.isnan(seasonal) & (shown >= 2 * chunk.layout.season)  # Such as a shop's Sundays.
    is_gap = is_masked | (missing & np.isnan(recorded) & (reasons == Reason.NONE) & ~never_has_value)
    series = chunk.keys.with_columns(
        size=np.nansum(np.abs(np.where(is_masked, np.nan, recorded)), axis=1),
        before=np.nansum(recorded[:, -span:], axis=1),
        has_gap=is_gap[:, -span:].any(axis=1),
        ended=np.nan_to_num(mean_of_present(np.abs(trading))) * span * chunk.has_ended,
        **{doubt.name.lower(): (off_by * (reasons == doubt))[:, newest].sum(axis=1) for doubt in DOUBTS},
    )
    cells = pl.DataFrame(
        {
            "variable": chunk.keys["variable"].gather(np.repeat(np.arange(len(actual)), shown)),
            "step": np.tile(np.arange(shown), len(actual)),
            "actual": actual.ravel(),
            "recorded": recorded.ravel(),
            "masked": is_masked.ravel().astype(np.int64),
        },
        nan_to_null=True,
    )
    return series, _add_up(cells)


def _seasonal_medians(values: Floats, season: int) -> Floats:
    """Return for each step its row's median at that point of the season."""
    medians = np.empty_like(values)
    for point in range(min(season, values.shape[1])):
        medians[:, point::season] = row_quantiles(values[:, point::season], 0.5)[0]
    return medians


def _add_up(cells: pl.DataFrame) -> pl.DataFrame:
    """A sum is null where every value is."""
    sums = (pl.when(pl.col(name).count() > 0).then(pl.col(name).sum()) for name in ("actual", "recorded", "masked"))
    return cells.group_by("variable", "step").agg(sums)
