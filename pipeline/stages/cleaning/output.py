"""The cleaned panel as later stages get it."""

import math

import polars as pl

from ...store.scoring import grid_name, scoring_key
from ..panel.chunk import ChunkFile
from ..panel.output import PanelShape
from .chunk import CleanChunk, CleanFile
from .reasons import FIRST_UNSCORED, Reason

SPAN_PARTS = "spans-*.parquet"


class CleanPanel(PanelShape):
    """The panel, with a verdict on each period at the cutoff and at each backtest origin."""

    name = "cleaning"
    version = 2

    ended_rows: int
    summary: tuple[str, ...]

    def chunk_files(self, kept: tuple[str, ...] | None = None, most: float = math.inf) -> list[CleanFile]:
        """List the chunks, with only the `kept` covariates, and an even sample of about `most` series."""
        stride = max(int(self.chunks / most), 1)  # A chunk that is read gives at least one series.
        share = min(most * stride / self.series, 1)
        return [ChunkFile(CleanChunk, self.folder, i, self.layout, kept, share) for i in range(0, self.chunks, stride)]

    def cleaned_periods(self) -> pl.LazyFrame:
        """Return the rows of the view of that name."""
        spans = self.scan(SPAN_PARTS).collect()
        return spans.with_columns(self.calendar.labels(spans[end]).alias(end) for end in ("first", "last")).lazy()

    def unscored_periods(self) -> pl.LazyFrame:
        """Return the runs of periods that no forecast is scored on, keyed as the scoring baselines are."""
        names = [reason.name.lower() for reason in Reason if reason >= FIRST_UNSCORED]
        spans = self.scan(SPAN_PARTS).filter(pl.col("reason").is_in(names))
        return spans.select(scoring_key(self.ids), "first", "last", grid=pl.lit(grid_name(self.calendar, self.ids)))
