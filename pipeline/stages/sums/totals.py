"""Add sample paths up over spans of time and groups of series, and turn the sums into rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from ...core.history import Flags, Floats
from ...core.prediction import quantile_name
from ...evaluation.dependence import group_sums
from ...evaluation.margins import Margins
from ...store.cache import scan_parts
from ..cleaning.output import CleanPanel
from ..panel.labels import label
from .joint import DRAWS_AT_ONCE, Level, group_keys
from .spans import BY_PERIOD, BY_STEP, Spans

# A sum is an array whose last axis holds these, and then its value on each path. All of them add up.
POINTS, ACTUAL, MEAN, PATHS = 0, 1, 2, 3


def span_sums(spans: Spans, margins: Margins, paths: Floats, history: Floats) -> Floats:
    """Return each row's sum over each span, with its actuals so far."""
    actual = np.nan_to_num(history[:, history.shape[1] - spans.behind.shape[1] :]) @ spans.behind.T
    ahead = spans.ahead.astype(float)
    sums = np.empty((len(paths), len(ahead), PATHS + paths.shape[2]))
    sums[..., POINTS], sums[..., ACTUAL] = margins.present @ ahead.T + (actual != 0), 0
    sums[..., MEAN], sums[..., PATHS:] = margins.mean @ ahead.T, ahead @ paths
    sums[..., ACTUAL:] += actual[..., None]
    return sums


@dataclass(frozen=True)
class Totals:
    """The sums of one level over one view's spans. Each chunk leaves its part in `scratch`."""

    panel: CleanPanel
    spans: Spans
    level: Level
    name: str
    columns: Level  # These are the grouping columns of the whole view.
    quantiles: tuple[float, ...]
    scratch: Path

    @classmethod
    def at_levels(
        cls, panel: CleanPanel, spans: Spans, levels: Sequence[Level], quantiles: tuple[float, ...], scratch: Path
    ) -> list["Totals"]:
        named = [(level, ", ".join(level) or "all") for level in levels]
        if spans.view != BY_STEP and (panel.ids or not levels):
            named.append((panel.ids, "series"))
        columns = tuple(dict.fromkeys(name for level in (*levels, panel.ids) for name in level))
        folders = [scratch / f"{spans.view}-{number}" for number in range(len(named))]
        for folder in folders:
            folder.mkdir()
        return [cls(panel, spans, *each, columns, quantiles, f) for each, f in zip(named, folders, strict=True)]

    @property
    def is_of_series(self) -> bool:
        """Whether each group is one series, so that no chunk needs another's paths."""
        return set(self.panel.ids) <= set(self.level)

    def finished(self) -> Iterator[pl.DataFrame]:
        """Add up the chunks' parts, for as many groups at a time as memory allows."""
        keys = [scan_parts(self.scratch, path.name).collect() for path in sorted(self.scratch.glob("*.parquet"))]
        if self.is_of_series:
            yield from keys
            return
        groups, numbers = group_keys(pl.concat(keys), self.level)
        owners = np.split(numbers, np.cumsum([len(part) for part in keys])[:-1])
        parts = sorted(self.scratch.glob("*.npy"))
        shape = np.load(parts[0], "r").shape[1:]
        size = math.ceil(10 * DRAWS_AT_ONCE / math.prod(shape))
        for start in range(0, len(groups), size):
            sums = np.zeros((len(groups[start : start + size]), *shape))
            for path, owner in zip(parts, owners, strict=True):
                chosen: Flags = (owner >= start) & (owner < start + size)
                sums[owner[chosen] - start] += np.load(path, "r")[chosen]
            yield self.rows(groups[start : start + size], sums)

    def rows(self, groups: pl.DataFrame, sums: Floats) -> pl.DataFrame:
        fields = [(pl.col(label(n)) if n in self.level else pl.lit(None, pl.String)).alias(n) for n in self.columns]
        keys = groups.select(*([pl.struct(fields).alias("series")] if fields else []), "variable")
        keys = keys.select(
            pl.exclude("variable"),
            level=pl.lit(self.name),
            variable="variable",
            cutoff=self.panel.calendar.labels([self.panel.cutoff] * len(keys)),
        )
        found = np.quantile(np.sort(sums[..., PATHS:]), self.quantiles, axis=2, method="hazen")
        values = {"actual": sums[..., ACTUAL]} if self.spans.view == BY_PERIOD else {}
        values |= {"mean": sums[..., MEAN], **dict(zip(map(quantile_name, self.quantiles), found, strict=True))}
        rows = keys.join(self.spans.columns, how="cross", maintain_order="left_right")
        return rows.with_columns(**{n: v.ravel() for n, v in values.items()}).filter(sums[..., POINTS].ravel() > 0)


class ChunkTotals:
    """This gathers one chunk's part of some totals, batch by batch."""

    def __init__(self, totals: Totals, labels: pl.DataFrame, chunk: str, paths: int) -> None:
        self.totals, self._labels, self._stem = totals, labels, totals.scratch / chunk
        self._finished: list[pl.DataFrame] = []
        if not totals.is_of_series:
            self._groups, self._numbers = group_keys(labels, totals.level)
            shape = len(self._groups), len(totals.spans.ahead), PATHS + paths
            self._sums = np.lib.format.open_memmap(self._stem.with_suffix(".npy"), "w+", float, shape)

    def add(self, rows: slice, sums: Floats) -> None:
        if self.totals.is_of_series:
            self._finished.append(self.totals.rows(self._labels[rows], sums))
        else:
            groups, numbers = np.unique(self._numbers[rows], return_inverse=True)
            self._sums[groups] += group_sums(sums, numbers)

    def save(self) -> None:
        if not self.totals.is_of_series:
            self._sums.flush()
        rows = pl.concat(self._finished) if self.totals.is_of_series else self._groups
        rows.write_parquet(self._stem.with_suffix(".parquet"))
