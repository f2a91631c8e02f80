"""Laying one chunk's values out on the calendar grid."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray

from ...config.project import Project
from ...core.calendar import Calendar
from ...core.history import Flags, Floats, Integers, Layout
from .chunk import LIFECYCLE, Chunk, ChunkFile
from .gaps import fill_by_rules, fill_horizon, has_begun
from .holidays import holiday_counts

VARIABLE = "(variable)"  # This static covariate tells several targets apart.


@dataclass(frozen=True)
class Assembly:
    """Reads what `PointInTimeQuery` wrote under `pieces`: `series`, then `<back>-<source>` for each vintage."""

    project: Project
    layout: Layout
    calendar: Calendar
    first_period: int
    cutoff: int
    backs: tuple[int, ...]  # Each backtest window starts this many periods before the cutoff.
    vintages: tuple[int, ...]  # These backs have pieces of their own.
    pieces: Path

    def __call__(self, file: ChunkFile[Chunk]) -> tuple[str, Counter[str]]:
        """Write the chunk. Return a digest of all that it holds, and counts of its gaps."""
        counts = Counter[str]()
        chunk = self._assemble(file.index, counts)
        chunk.save(file.folder / file.name)
        digest = hashlib.sha256(chunk.keys.write_json().encode())
        horizons = [chunk.horizon_known(back) for back in self.backs]
        for values in (*(getattr(chunk, name) for name in Chunk.ROW_ARRAYS), *horizons):
            digest.update(values.tobytes())
        counts["new"] = int(np.isnan(chunk.target).all(axis=1).sum())
        return digest.hexdigest(), counts

    def _assemble(self, index: int, counts: Counter[str]) -> Chunk:
        project, layout = self.project, self.layout
        series = self._piece("series", index).sort("row")
        values = {
            back: [self._piece(f"{back}-{number}", index) for number in range(len(project.sources))]
            for back in (0, *self.vintages)
        }

        def grid(names: Sequence[str], first: int, last: int, back: int = 0) -> Floats:
            return self._grid(series, values[back], names, first, last, np.float32)

        def for_each_variable(array: Floats) -> Floats:
            return np.repeat(array, len(layout.variables), axis=0)

        def with_rules(names: Sequence[str], values: Floats) -> Floats:
            for position, name in enumerate(names):
                if rules := project.fill_rules(name):
                    given = values[..., position].copy()
                    values[..., position] = fill_by_rules(given, rules, steps, early, project.fill_window(name))
                    counts[f"filled {name}"] += int((np.isnan(given) & ~np.isnan(values[..., position])).sum())
            return values

        def known(first: int, last: int, back: int = 0) -> Floats:
            names = [covariate.name for covariate in layout.known]
            values = grid(names, first, last, back)
            for position, name in enumerate(names) if back else ():
                if rules := project.fill_rules(name):
                    before = grid([name], self.first_period, first - 1)[..., 0]
                    own = values[..., position]
                    own[...] = fill_horizon(before, own, rules, early, project.fill_window(name))
            values = values if back else with_rules(names, values)
            if project.holidays:
                holidays = holiday_counts(project.holidays, self.calendar, np.arange(first, last + 1))
                values[..., -holidays.shape[1] :] = holidays
            return for_each_variable(values)

        first, cutoff = self.first_period, self.cutoff
        steps = cutoff + 1 - first
        early = steps - max(self.backs, default=0)
        target = self._grid(series, values[0], layout.variables, first, cutoff, np.float64)
        availability = grid([source.available for source in project.sources if source.available], first, cutoff)
        unavailable = (availability == 0).any(axis=2, keepdims=True)
        masked = np.where(unavailable, target, np.nan) if availability.size else np.empty_like(target[:, :0])
        missing, absent = np.isnan(target), self._absent(series, values[0], target)
        means_zero = np.isin(layout.variables, project.absent_means_zero)
        target = with_rules(layout.variables, np.where(absent & means_zero, 0, target))
        counts["zero"], counts["unknown"] = (
            int(cells.sum()) for cells in (absent & means_zero, absent & np.isnan(target))
        )
        # What an empty shelf sold says nothing about demand.
        target = np.where(unavailable, np.nan, target)
        keys = pl.DataFrame({"variable": layout.variables})
        if project.ids:
            ids = series.select(series=pl.struct(pl.nth(1 + i).alias(name) for i, name in enumerate(project.ids)))
            keys = ids.join(keys, how="cross", maintain_order="left_right")
        static = for_each_variable(self._static(series, values[0]))
        if len(layout.variables) > 1:
            static[:, -1] = np.arange(len(keys)) % len(layout.variables)
        return Chunk(
            layout,
            keys,
            target=_by_row(target),
            masked=_by_row(masked),
            filled=_by_row(missing & ~np.isnan(target)),
            missing=_by_row(missing & has_begun(~missing) & ~unavailable),
            lifecycle=for_each_variable(series.select(pl.col(LIFECYCLE).cast(pl.Float64)).to_numpy() - first),
            past=for_each_variable(with_rules(project.columns("past"), grid(project.columns("past"), first, cutoff))),
            known=known(first, cutoff + layout.horizon),
            static=static,
            phases=self.calendar.phases(np.arange(first, cutoff + layout.horizon + 1)),
            vintages={back: known(cutoff - back + 1, cutoff - back + layout.horizon, back) for back in self.vintages},
        )

    def _absent(self, series: pl.DataFrame, pieces: Sequence[pl.DataFrame], target: Floats) -> Flags:
        """Mark the periods after a series' first value for which no source has a row, even a blank one."""
        absent = has_begun(~np.isnan(target))
        for source, piece in zip(self.project.sources, pieces, strict=True):
            if source.target and not piece.is_empty():
                rows, steps, _ = self._cells(series, piece, self.first_period, self.cutoff)
                for name in source.target:
                    absent[rows, steps, self.layout.variables.index(name)] = False
        return absent

    def _cells(
        self, series: pl.DataFrame, piece: pl.DataFrame, first: int, last: int
    ) -> tuple[Integers, Integers, pl.DataFrame]:
        """Return the piece between two periods, and where each of its rows lies on their grid."""
        piece = piece.filter(pl.col("period").is_between(first, last))
        return piece["row"].to_numpy() - series["row"][0], piece["period"].to_numpy() - first, piece

    def _piece(self, name: str, index: int) -> pl.DataFrame:
        files = sorted((self.pieces / name / f"chunk={index}").glob("*.parquet"))
        return pl.read_parquet(files, glob=False, hive_partitioning=False) if files else pl.DataFrame()

    def _grid(
        self,
        series: pl.DataFrame,
        pieces: Sequence[pl.DataFrame],
        names: Sequence[str],
        first: int,
        last: int,
        kind: DTypeLike,
    ) -> Floats:
        grid = np.full((len(series), last - first + 1, len(names)), np.nan, kind)
        # The first source is written last, so it wins where sources overlap.
        for source, piece in reversed(list(zip(self.project.sources, pieces, strict=True))):
            if piece.is_empty():
                continue
            rows, steps, piece = self._cells(series, piece, first, last)
            for name in set(names) & set(source.values):
                values = piece[f"v{source.values.index(name)}"].to_numpy()
                given = ~np.isnan(values)
                grid[rows[given], steps[given], names.index(name)] = values[given]
        return grid

    def _static(self, series: pl.DataFrame, pieces: Sequence[pl.DataFrame]) -> Floats:
        static = np.full((len(series), len(self.layout.static)), np.nan, np.float32)
        for position, covariate in enumerate(self.layout.static):
            if covariate.name in self.project.ids and covariate.categories:
                ids = series.to_series(1 + self.project.ids.index(covariate.name))
                static[:, position] = ids.cast(pl.Enum(covariate.categories)).to_physical().to_numpy()
            for source, piece in reversed(list(zip(self.project.sources, pieces, strict=True))):
                if covariate.name in source.static and not piece.is_empty():
                    value = pl.col(f"v{source.values.index(covariate.name)}")
                    # In a table with times, take the value at the cutoff, or else the first after it.
                    nearest = value.sort_by(pl.col("period") > self.cutoff, (pl.col("period") - self.cutoff).abs())
                    latest = piece.filter(value.is_not_null()).group_by("row").agg(nearest.first())
                    static[latest["row"].to_numpy() - series["row"][0], position] = latest.to_series(1).to_numpy()
        return static


def _by_row(values: NDArray[Any]) -> NDArray[Any]:
    """Turn the axes series, steps and variables into rows and steps."""
    series, steps, variables = values.shape
    return values.transpose(0, 2, 1).reshape(series * variables, steps)
