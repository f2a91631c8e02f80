"""The sums stage, which draws each chunk's sample paths once and reads all that is wanted from them."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from ...config.planning import Replenishment
from ...core.forecast_rows import path_rows
from ...store.cache import Output, scan_parts
from ...store.run import Run
from ..blend.stage import Blending
from ..candidate.stage import Candidate
from ..cleaning.chunk import CleanFile
from ..cleaning.output import CleanPanel
from ..panel.labels import labelled
from ..planning.overrides import Overrides
from ..planning.stock import Stock
from .joint import FEWEST_PATHS, Joint, Level
from .orders import ChunkOrders
from .spans import BY_PERIOD, BY_STEP, OVER_HORIZON, Spans
from .totals import ChunkTotals, Totals, span_sums

PATHS, ORDERS = "forecast_paths", "orders"
STORED_VALUES = 5_000_000  # Fewer paths are stored rather than more values than this.
logger = logging.getLogger(__name__)


class Sums(Output):
    """The folder holds the parts of each view. The fields are enough to draw the same paths again."""

    name = "sums"
    version = 2

    levels: tuple[Level, ...]
    sampled_series: int
    seed: int

    def views(self) -> dict[str, pl.LazyFrame]:
        parts = {view: f"{view}-*.parquet" for view in (BY_STEP, OVER_HORIZON, BY_PERIOD, PATHS, ORDERS)}
        return {view: self.scan(pattern) for view, pattern in parts.items() if self.has(pattern)}

    def joint(self, panel: CleanPanel, blending: Blending, candidate: Candidate) -> Joint:
        return Joint.fit(panel, blending, self.levels, max(candidate.levels), self.sampled_series, self.seed)


def build_sums(
    run: Run,
    folder: Path,
    panel: CleanPanel,
    blending: Blending,
    candidate: Candidate,
    overrides: Overrides,
    stock: Stock,
) -> Sums:
    project = run.project
    sums = Sums(levels=project.totals, sampled_series=project.sampled_series, seed=project.seed)
    spans = Spans.totals(panel) if project.totals else []
    spans += [Spans.rollups(panel, project.rollups)] if project.rollups else []
    if not (spans or project.store_paths or project.replenishment):
        return sums
    joint = sums.joint(panel, blending, candidate)
    logger.info("Drawing %s sample paths", f"{joint.paths:,}")
    stored = max(STORED_VALUES // max(candidate.points, 1), FEWEST_PATHS) if project.store_paths else 0
    with run.store.scratch() as scratch:
        totals = [t for each in spans for t in Totals.at_levels(panel, each, sums.levels, candidate.quantiles, scratch)]
        Sampling(panel, candidate, joint, totals, folder, overrides, stock, project.replenishment, stored).run(run)
    if project.replenishment:
        notes = scan_parts(folder, f"{ORDERS}-*.parquet").drop_nulls("note").group_by("note").len().sort("note")
        for note, count in notes.collect().iter_rows():
            logger.warning("Warning: no order is proposed for %s series. %s", f"{count:,}", note)
    return sums


def grand_totals(
    run: Run, panel: CleanPanel, blending: Blending, candidate: Candidate, sums: Sums
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the total of all series by step and over the horizon, whether or not the project publishes it."""
    with run.store.scratch() as scratch:
        levels, joint = tuple(candidate.levels), sums.joint(panel, blending, candidate)
        totals = [Totals.at_levels(panel, spans, [()], levels, scratch)[0] for spans in Spans.totals(panel)]
        Sampling(panel, candidate, joint, totals, scratch, Overrides(), Stock()).run(run)
        by_step, over_horizon = (scan_parts(scratch, f"{each.spans.view}-*.parquet").collect() for each in totals)
    return by_step, over_horizon


@dataclass(frozen=True)
class Sampling:
    """One pass over the paths. Roll-ups and orders follow the overrides, and the rest is the models' own."""

    panel: CleanPanel
    candidate: Candidate
    joint: Joint
    totals: list[Totals]
    folder: Path
    overrides: Overrides
    stock: Stock
    replenishment: Replenishment | None = None
    stored_paths: int = 0

    def run(self, run: Run) -> None:
        list(run.executor.map(self, self.panel.chunk_files(kept=())))
        for number, totals in enumerate(self.totals):
            for part, rows in enumerate(totals.finished()):
                self._write(rows, totals.spans.view, f"{number:03}-{part:05}")

    def __call__(self, file: CleanFile) -> None:
        panel, chunk, own = self.panel, file.load(), self.candidate.margins(file.index)
        labels, history, final = labelled(chunk), chunk.sold, self.overrides.applied(own, file.index)
        parts = [ChunkTotals(totals, labels, file.name, self.joint.paths) for totals in self.totals]
        views = {totals.spans.view: totals.spans for totals in self.totals}
        orders = self.replenishment and ChunkOrders(self.replenishment, self.stock, panel, self.candidate, file, chunk)
        steps, ordered = range(panel.layout.gap, panel.layout.horizon), []
        for rows, ranking in self.joint.rankings(labels, panel.layout.horizon, file.index):
            margins, final_margins = own.take(rows), final.take(rows)
            paths = final_paths = self.joint.sample(margins, ranking)
            if not np.array_equal(final_margins.mean, margins.mean):
                final_paths = self.joint.sample(final_margins, ranking)
            for view, spans in views.items():
                drawn = (final_margins, final_paths) if view == BY_PERIOD else (margins, paths)
                sums = span_sums(spans, *drawn, history[rows])
                for part in (part for part in parts if part.totals.spans.view == view):
                    part.add(rows, sums)
            if orders:
                ordered.append(orders.rows(rows, final_paths))
            if (kept := paths[..., : self.stored_paths]).size:
                table = path_rows(chunk.keys[rows], kept, panel.calendar, panel.cutoff, steps)
                published = np.repeat(margins.present[:, steps].ravel(), kept.shape[2])
                self._write(table.filter(published), PATHS, f"{file.name}-{rows.start:07}")
        for part in parts:
            part.save()
        if ordered:
            self._write(pl.concat(ordered), ORDERS, file.name)

    def _write(self, rows: pl.DataFrame, view: str, part: str) -> None:
        rows.write_parquet(self.folder / f"{view}-{part}.parquet")
