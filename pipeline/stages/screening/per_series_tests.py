"""The sufficient statistics that one chunk of series gives the tests of redundancy and relevance."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from ...core.history import Covariate, Floats, History, Integers
from ..cleaning.chunk import CleanFile
from .statistics import moments, regress

BATCH_VALUES = 130_000  # This many stay in the processor's cache.
FEWEST_CORRELATED_ROWS = 4


def width(covariate: Covariate) -> int:
    """How many columns a covariate takes in a regression."""
    return max(len(covariate.categories or ()) - covariate.late - 1, 1)


def column_batches(history: History, covariates: Sequence[Covariate]) -> Iterator[Floats]:
    """Yield arrays of series, steps and columns: the covariates, one-hot if categories, and then the target."""
    columns = 1 + sum(map(width, covariates))
    size = max(BATCH_VALUES // (columns * max(history.target.shape[1], columns)), 1)
    positions = {covariate.name: i for i, covariate in enumerate(history.layout.known + history.layout.past)}
    for start in range(0, len(history.target), size):
        batch = history.take(slice(start, start + size))
        values = [*np.moveaxis(batch.known, 2, 0), *np.moveaxis(batch.past, 2, 0)]
        parts = [_expand(values[positions[covariate.name]][:, None], covariate) for covariate in covariates]
        # Each column's steps lie together in memory, which makes sums over them several times as fast.
        laid_out = np.empty((len(batch.target), columns, batch.target.shape[1]), np.float32)
        yield np.concatenate([*parts, batch.target[:, None]], axis=1, out=laid_out).mT


def _expand(values: Floats, covariate: Covariate) -> Floats:
    if covariate.categories is None:
        return values
    return np.where(np.isnan(values), values, values == np.arange(1, width(covariate) + 1)[:, None])


@dataclass(frozen=True)
class Correlations:
    strong: Integers  # Each pair of covariates is strongly correlated in this many series.
    voters: Integers  # Either of the pair varies in this many.
    with_target: Floats  # This is each covariate's absolute correlation, added up over the series.

    def __add__(self, other: "Correlations") -> "Correlations":
        return Correlations(
            self.strong + other.strong, self.voters + other.voters, self.with_target + other.with_target
        )

    @property
    def share(self) -> Floats:
        return self.strong / np.maximum(self.voters, 1)


def sum_correlations(file: CleanFile, back: int, covariates: Sequence[Covariate], threshold: float) -> Correlations:
    sums = []
    for batch in map(moments, column_batches(file.load().origin(back).model_history, covariates)):
        long_enough = batch.rows >= FEWEST_CORRELATED_ROWS
        strength, varies = np.abs(batch.correlation[long_enough]), batch.varies[long_enough, :-1]
        strong = (strength[:, :-1, :-1] > threshold).sum(axis=0)
        voters = (varies[:, :, None] | varies[:, None, :]).sum(axis=0)
        sums.append(Correlations(strong, voters, strength[:, :-1, -1].sum(axis=0)))
    return sum(sums[1:], sums[0])


def write_regressions(
    file: CleanFile, back: int, blocks: Sequence[Sequence[Covariate]], judged: Collection[str], stem: Path
) -> None:
    """Fit one regression for each series and block, and write the `judged` covariates' `screening_regressions`."""
    chunk = file.load()
    history, frames = chunk.origin(back).model_history, []
    for block in blocks:
        ends = np.cumsum([width(covariate) for covariate in block])
        groups = [range(end - width(covariate), end) for covariate, end in zip(block, ends, strict=True)]
        results = [regress(moments(batch), groups) for batch in column_batches(history, block)]
        coefficients, p_values = (np.concatenate(parts) for parts in zip(*results, strict=True))
        coefficients[:, [width(covariate) > 1 for covariate in block]] = np.nan  # A category has several.
        rows, columns = np.nonzero(~np.isnan(p_values) & [covariate.name in judged for covariate in block])
        frames.append(
            chunk.keys[rows].with_columns(
                covariate=pl.Series([covariate.name for covariate in block])[columns],
                coefficient=pl.Series(coefficients[rows, columns], nan_to_null=True),
                p_value=p_values[rows, columns],
            )
        )
    empty = chunk.keys.clear().with_columns(covariate=pl.lit(""), coefficient=0.0, p_value=0.0)
    pl.concat([empty, *frames]).write_parquet(f"{stem}-{file.name}.parquet")
