"""What the planners' overrides do to the published forecast."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from ...stages.cleaning.output import CleanPanel
from ...stages.planning.overrides import FINAL_FORECAST
from ...store.scoring import OVERRIDE_CHANGES
from .periods import as_text
from .series import at_every_step

OVERRIDE_MARKS = ("final", "override")


@dataclass(frozen=True)
class AppliedOverrides:
    panel: CleanPanel
    final: pl.LazyFrame
    changes: pl.LazyFrame

    @classmethod
    def of(cls, panel: CleanPanel, views: Mapping[str, pl.LazyFrame]) -> Self | None:
        return cls(panel, views[FINAL_FORECAST], views[OVERRIDE_CHANGES]) if FINAL_FORECAST in views else None

    def summary(self, variable: str) -> dict[str, Any]:
        """Return a target's `total` with the overrides, and for each override its `rows`, in the file's order."""
        calendar, period = self.panel.calendar, pl.col("period")
        each = self.changes.filter(pl.col("key").list.last() == variable).group_by("override", "reason")
        sums = each.agg(
            pl.col("before", "after").sum(), series=pl.col("key").n_unique(), first=period.min(), last=period.max()
        )
        rows = sums.sort("override").collect()
        limits = {name: as_text(calendar, calendar.labels(rows[name])) for name in ("first", "last")}
        total = self.final.filter(variable=variable).select(pl.col("mean").cast(pl.Float64).sum())
        return {"total": total.collect().item(), "rows": rows.with_columns(**limits).to_dicts()}

    def overridden_keys(self) -> pl.DataFrame:
        return self.changes.select("key").unique().collect()

    def marks(self, series: pl.DataFrame) -> pl.DataFrame:
        """Return lists over the steps of these series' `final` mean and `override` reason, where they have one."""
        keys = self.panel.key_columns
        rows = self.final.drop_nulls("reason").join(series.lazy().select(keys), on=keys, how="semi")
        return at_every_step(self.panel, rows.rename({"mean": "final", "reason": "override"}), keys, OVERRIDE_MARKS)
