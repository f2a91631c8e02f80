"""What needs attention: the series with the most volume at stake, and data that has grown old."""

import polars as pl

from ...stages.publish.publication import PublishedRun
from .periods import shown_periods
from .recent import DOUBTS
from .track_record import TrackRecord

LARGE_BIAS, LARGE_CHANGE = 0.2, 0.25
CONCERNS = (*(doubt.name.lower() for doubt in DOUBTS), "ended", "biased", "changed")


def with_stakes(series: pl.DataFrame, record: TrackRecord) -> pl.DataFrame:
    """Add the `concerns` of each series, and as its `stake` the largest volume that one of them puts in question."""
    steps, change = len(shown_periods(record.published.panel)[1]), pl.col("now") - pl.col("previous")
    series = series.join(record.biases(), on="key", how="left").join(record.revisions(), on="key", how="left")
    series = series.with_columns(
        biased=pl.when(pl.col("bias").abs() >= LARGE_BIAS).then(pl.col("excess").abs() * steps),
        changed=pl.when(change.abs() >= LARGE_CHANGE * pl.col("previous").abs()).then(change.abs()),
    )
    names = (pl.when(pl.col(name) > 0).then(pl.lit(name)) for name in CONCERNS)
    return series.with_columns(stake=pl.max_horizontal(CONCERNS), concerns=pl.concat_list(names).list.drop_nulls())


def old_data(published: PublishedRun) -> list[str]:
    """Say so if over half of the forecast lay in the past when it was made."""
    panel, project = published.panel, published.run.project
    ended = panel.calendar.last_ended(published.plan.point.moment - project.settles_after, project.zone)
    future = shown_periods(panel)[1]
    if panel.calendar.numbered or ended < future[len(future) // 2]:
        return []
    share = "all" if ended >= future[-1] else "most"
    return [
        f"The data ends with {panel.calendar.name(panel.cutoff)}, "
        f"so {share} of this forecast already lay in the past when it was made."
    ]
