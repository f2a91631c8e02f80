"""The published ensemble's forecast under changed covariates, beside its own."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from ...core.errors import NightcastError
from ...core.forecast_rows import forecast_rows
from ...core.history import Floats, Integers
from ...core.prediction import quantile_name
from ...core.zones import safe_for_polars
from ...stages.candidate.stage import FORECAST_PARTS, Candidate
from ...stages.cleaning.chunk import CleanFile
from ...stages.cleaning.output import CleanPanel
from ...stages.ensemble.predictor import Predictor
from ...stages.panel.labels import label, labelled
from ...stages.publish.publication import PublishedRun
from ...stages.training.placement import executor_for
from .edits import Edit

FAR_OUTSIDE = 0.25  # A value is unfamiliar if it lies outside the range seen by this share of it.


@dataclass(frozen=True)
class WhatIf:
    table: pl.DataFrame  # It has the new forecast and the `baseline_` of each changed series and step.
    by_step: pl.DataFrame  # It has the means, added up over those series.
    notes: tuple[str, ...]

    @property
    def overall(self) -> pl.DataFrame:
        return self.by_step.group_by("variable", maintain_order=True).agg(pl.col("baseline_mean", "mean").sum())


@dataclass(frozen=True)
class _Part:
    rows: pl.DataFrame | None
    labels: set[tuple[str, str]]  # These are the edits' labels that some series has.
    unfamiliar: dict[str, int]  # Each covariate is far outside its range in this many series.


def what_if(published: PublishedRun, edits: Sequence[Edit], executor: Executor) -> WhatIf:
    files, predictor = published.panel.chunk_files(published.screening.kept), published.predictor
    answer = partial(_answer, predictor, published.panel, published.candidate, edits)
    parts = list(executor_for(replace(published.run, executor=executor), predictor.types).map(answer, files))
    if unmatched := _labels(edits).difference(*(part.labels for part in parts)):
        column, value = min(unmatched)
        raise NightcastError(f"No series has {column.removeprefix(label(''))} '{value}'.")
    if not (found := [part.rows for part in parts if part.rows is not None and len(part.rows)]):
        raise NightcastError("No series with a forecast meets all these conditions.")
    table = safe_for_polars(pl.concat(found))
    ours = table.drop("series", strict=False)
    ids = table["series"].struct.unnest() if published.panel.ids else pl.DataFrame()
    sums = pl.col("baseline_mean", "mean", "change").sum()
    by_step = ours.group_by("variable", "timestamp", maintain_order=True).agg(sums)
    ours = ours.rename({name: f"{name}_1" for name in ours.columns if name in ids.columns})
    return WhatIf(pl.DataFrame([*ids, *ours]), by_step, tuple(_notes(published, predictor, edits, parts)))


def _labels(edits: Sequence[Edit]) -> set[tuple[str, str]]:
    """Return each column and value by which the edits choose series."""
    columns = (column for edit in edits for column in edit.rows if column.name.startswith(label("")))
    return {(column.name, value) for column in columns for value in column.unique()}


def _notes(
    published: PublishedRun, predictor: Predictor, edits: Sequence[Edit], parts: Sequence[_Part]
) -> Iterator[str]:
    dropped = {each.covariate: each.reason for each in published.screening.decisions if not each.kept}
    for name in dict.fromkeys(edit.covariate for edit in edits if edit.covariate):
        if name in dropped:
            yield f"No model uses {name}, so changing it does nothing. Screening dropped it. {dropped[name]}"
        elif not predictor.uses_covariates:
            yield f"No model uses {name}, so changing it does nothing: {predictor.label} reads no covariates."
        elif series := sum(part.unfamiliar.get(name, 0) for part in parts):
            yield f"In {series:,} series, {name} is far outside the range seen in training, so the answer is a guess."


def _answer(
    predictor: Predictor, panel: CleanPanel, candidate: Candidate, edits: Sequence[Edit], file: CleanFile
) -> _Part:
    chunk = file.load()
    origin, labels = chunk.origin(), labelled(chunk).with_row_index("row")
    known, chosen, names = origin.future.known.copy(), np.zeros(len(labels), bool), [c.name for c in chunk.layout.known]
    matched, unfamiliar = set[tuple[str, str]](), dict[str, int]()
    for edit in edits:
        keys = [column for column in edit.rows.columns if column in labels.columns]
        own = labels.select("row", *keys)
        cells = own.join(edit.rows, on=keys) if keys else own.join(edit.rows, how="cross")
        matched |= {(key, value) for key in keys for value in own[key].filter(own[key].is_in(edit.rows[key].implode()))}
        rows, steps = cells["row"].to_numpy(), cells["step"].to_numpy()
        chosen[rows] = True
        if edit.covariate in names and len(rows):
            index, values = names.index(edit.covariate), cells["value"].to_numpy()
            known[rows, steps, index] = values = values * known[rows, steps, index] if edit.scales else values
            is_category = bool(chunk.layout.known[index].categories)
            unfamiliar[edit.covariate] = _unfamiliar(origin.history.known[..., index], rows, values, is_category)
    if not chosen.any():
        return _Part(None, matched, unfamiliar)
    # The whole chunk is forecast, so that a model that samples makes the draws that it made for the baseline.
    prediction = predictor(origin.with_known(known), file.index)
    made, span = chunk.published_steps(prediction), range(chunk.layout.horizon)
    levels = candidate.quantiles
    changed = forecast_rows(chunk.keys, prediction, panel.calendar, panel.cutoff, span, levels).filter(made.ravel())
    baseline = candidate.scan(FORECAST_PARTS.replace("*", file.name)).collect()
    columns = ["mean", *map(quantile_name, levels)]
    table = changed.drop("cutoff", *columns).with_columns(
        baseline_mean=baseline["mean"], mean=changed["mean"], change=changed["mean"] - baseline["mean"]
    )
    table = table.hstack(baseline.select(pl.col(columns[1:]).name.prefix("baseline_"))).hstack(changed[columns[1:]])
    return _Part(table.filter(np.repeat(chosen, made.sum(axis=1))), matched, unfamiliar)


def _unfamiliar(seen: Floats, rows: Integers, values: Floats, is_category: bool) -> int:
    """Count the series that get a value far from any seen. One in which it never varied is judged by the others."""
    if is_category:
        return len(np.unique(rows[~np.isin(values, seen)]))
    low, high = np.fmin.reduce(seen, axis=1), np.fmax.reduce(seen, axis=1)
    low, high = (np.where(high > low, own, pick.reduce(own))[rows] for own, pick in ((low, np.fmin), (high, np.fmax)))
    margin = FAR_OUTSIDE * (high - low)
    return len(np.unique(rows[(values < low - margin) | (values > high + margin)]))
