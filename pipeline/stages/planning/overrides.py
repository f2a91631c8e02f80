"""The overrides stage, which lays the planners' changes over the candidate."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...core.date_limits import between
from ...core.errors import NightcastError, counted
from ...core.forecast_rows import forecast_rows
from ...core.history import Flags, Floats, Integers
from ...evaluation.margins import Margins
from ...ingestion.delivery import Delivery
from ...store.cache import scan_parts
from ...store.run import Run
from ...store.scoring import scoring_key
from ..candidate.stage import Candidate
from ..cleaning.chunk import CleanFile
from ..cleaning.output import CleanPanel
from ..panel.labels import label
from ..plan import Plan
from .override_file import load_overrides, override_rows
from .tables import PlanningOutput, all_series, opened

FINAL_FORECAST = "final_forecast"
CHANGES, FINAL_PARTS = "changes.parquet", "final-*.parquet"
CHANGE_TYPES = {"index": pl.Int64, "step": pl.Int64, "before": pl.Float64, "after": pl.Float64}
CHANGE_TYPES |= {"override": pl.Int64}
logger = logging.getLogger(__name__)


class Overrides(PlanningOutput):
    """The folder holds the final forecast, and the mean `before` and `after` each override at each point."""

    name = "overrides"

    def applied(self, margins: Margins, chunk: int) -> Margins:
        return _applied(margins, _changes_in(self.folder, chunk)) if self.digest else margins

    def scored_changes(self) -> pl.LazyFrame:
        return self.scan(CHANGES).select("override", "reason", "key", "period", "before", "after")


def apply_overrides(run: Run, folder: Path, plan: Plan, panel: CleanPanel, candidate: Candidate) -> Overrides:
    if not run.project.overrides:
        return Overrides()
    series = all_series(panel).with_row_index().with_columns(pl.col("variable").alias(label("variable")))
    with opened(run, plan, run.project.overrides) as (load, digest):
        delivery = load_overrides(load, panel)
        rules = override_rows(delivery, run.project, panel).with_row_index("override", 1)
        changes = pl.concat([pl.DataFrame(schema=CHANGE_TYPES), *_changes(delivery, rules, series, panel, candidate)])
    changes = changes.join(rules.select("override", "reason"), on="override", maintain_order="left")
    places = series.select("index", "chunk", "row", scoring_key(panel.ids))
    changes = changes.join(places, on="index", maintain_order="left")
    changes.with_columns(period=panel.cutoff + 1 + pl.col("step")).write_parquet(folder / CHANGES)
    list(run.executor.map(partial(_write_final, panel, candidate, folder), panel.chunk_files(kept=())))
    return Overrides(digest=digest)


def _changes(
    delivery: Delivery, rules: pl.DataFrame, series: pl.DataFrame, panel: CleanPanel, candidate: Candidate
) -> Iterator[pl.DataFrame]:
    """Apply the rows in the file's order, each to what those above it have left."""
    parts = [(each.mean.astype(float), each.present) for each in map(candidate.margins, range(panel.chunks))]
    means, present = map(np.concatenate, zip(*parts, strict=True))
    steps, matches, idle = np.arange(panel.layout.gap, panel.layout.horizon), _matches(rules, series), []
    for rule in rules.iter_rows(named=True):
        place = partial(delivery.place, rule["position"])
        chosen = steps[_within(panel, steps, rule, place)]
        if not len(chosen):  # A row that has passed or is yet to come must not stop the nightly run.
            idle.append(place)
            continue
        rows = np.array(matches.get(rule["override"], []), int)
        cells = np.ix_(rows, chosen)
        if not present[cells].any():
            raise NightcastError(f"{place()} matches {_nothing(rule, len(rows))}. Correct the row, or remove it.")
        if rule["set"] and len(targets := series["variable"].gather(rows).unique().sort()) > 1:
            raise NightcastError(f"{place()} sets one total for {' and '.join(targets)}. Name its `variable`.")
        before = means[cells]
        means[cells] = before * rule["scale"] if rule["set"] is None else _spread(rule["set"], before, present[cells])
        row, step = np.nonzero(present[cells])
        columns = (
            rows[row],
            chosen[step],
            before[row, step],
            means[cells][row, step],
            np.full(len(row), rule["override"]),
        )
        yield pl.DataFrame(dict(zip(CHANGE_TYPES, columns, strict=True)), CHANGE_TYPES)
    if idle:
        logger.warning(
            "Passed over %s with dates outside the horizon, such as %s", counted(len(idle), "override"), idle[0]()
        )


def _within(panel: CleanPanel, steps: Integers, rule: dict[str, Any], place: partial[str]) -> Flags:
    try:
        chosen = between(panel.calendar, panel.cutoff + 1 + steps, rule["from"], rule["to"])
    except NightcastError as error:
        raise NightcastError(f"{place()}: {error}") from None
    first, last = (int(limit) if panel.calendar.numbered else limit for limit in (rule["from"], rule["to"]))
    if first > last and not chosen.any():
        raise NightcastError(f"{place()}: `from` is after `to`.")
    return chosen


def _matches(rules: pl.DataFrame, series: pl.DataFrame) -> dict[int, list[int]]:
    """Find the series of each override. A blank stands for all, so the rows with the same blanks share a join."""
    labels, matches = [name for name in rules.columns if name.startswith(label(""))], dict[int, list[int]]()
    for (_, *filled), alike in rules.group_by(pl.lit(True), *(pl.col(name).is_not_null() for name in labels)):
        given = [name for name, is_filled in zip(labels, filled, strict=True) if is_filled]
        left, right = alike.select("override", *given), series.select("index", *given)
        pairs = left.join(right, on=given) if given else left.join(right, how="cross")
        matches |= dict(pairs.group_by("override").agg(pl.col("index").sort()).iter_rows())
    return matches


def _nothing(rule: dict[str, Any], series: int) -> str:
    prefix = label("")
    asked = [f"{name.removeprefix(prefix)} '{text}'" for name, text in rule.items() if name.startswith(prefix) and text]
    return "no series that has a forecast on its dates" if series else f"no series: none has {' and '.join(asked)}"


def _spread(total: float, means: Floats, present: Flags) -> Floats:
    """Make each step add up to `total`, in proportion to the forecasts, or evenly where they are all zero."""
    weights = np.where(means.any(axis=0), np.abs(means), present)
    shares = weights / np.where(present.any(axis=0), weights.sum(axis=0), 1)
    return np.where((means >= 0).all(axis=0), total * shares, means + (total - means.sum(axis=0)) * shares)


def _changes_in(folder: Path, chunk: int) -> pl.DataFrame:
    changes = scan_parts(folder, CHANGES).filter(chunk=chunk).group_by("row", "step")
    return changes.agg(pl.col("after").last(), pl.col("reason").str.join("; ")).collect()


def _applied(margins: Margins, changes: pl.DataFrame) -> Margins:
    if changes.is_empty():
        return margins
    mean = margins.mean.astype(float)
    mean[changes["row"], changes["step"]] = changes["after"]
    return margins.moved_to(mean)


def _write_final(panel: CleanPanel, candidate: Candidate, folder: Path, file: CleanFile) -> None:
    margins, changes = candidate.margins(file.index), _changes_in(folder, file.index)
    final, steps = _applied(margins, changes).prediction(), range(panel.layout.gap, panel.layout.horizon)
    reasons = pl.repeat(None, len(margins.mean) * len(steps), dtype=pl.String, eager=True)
    reasons.scatter(changes["row"] * len(steps) + changes["step"] - steps.start, changes["reason"])
    rows = forecast_rows(file.load().keys, final, panel.calendar, panel.cutoff, steps, candidate.quantiles)
    rows = rows.with_columns(model_mean=margins.mean[:, steps].ravel().astype(float), reason=reasons)
    rows.filter(margins.present[:, steps].ravel()).write_parquet(folder / FINAL_PARTS.replace("*", file.name))
