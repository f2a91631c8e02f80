"""The joint distribution over all series and steps. Any chunk can draw its own part of the same sample paths."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from ...core.fingerprint import derive_seed
from ...core.history import Floats, Integers
from ...core.prediction import Status
from ...evaluation.dependence import Errors, fit_shares, kernels, normal_scores, usual_shares
from ...evaluation.margins import Margins
from ..backtest.scorer import load_predictions
from ..blend.stage import Blending
from ..cleaning.output import CleanPanel
from ..panel.labels import label, labelled

Level = tuple[str, ...]
MOST_PATHS, FEWEST_PATHS = 1000, 100
DRAWS = 100_000_000  # A run has fewer paths rather than draw more values than this.
DRAWS_AT_ONCE = 1_000_000
MOST_POINTS, MOST_CHUNKS = 300_000, 10  # The dependence is learnt from this much of the backtest.


def group_keys(labels: pl.DataFrame, level: Level) -> tuple[pl.DataFrame, Integers]:
    """Return the groups of a level in order, and the number of each row's group. Variables are never added up."""
    keys = labels.select(*map(label, level), "variable")
    groups = keys.unique().sort(pl.all())
    numbered = keys.join(groups.with_row_index(), on=keys.columns, nulls_equal=True, maintain_order="left")
    return groups, numbered["index"].to_numpy().astype(int)


@dataclass(frozen=True)
class Joint:
    groupings: tuple[Level, ...]  # The series of each group of these share a shock.
    shares: Floats
    paths: int
    top_level: float
    seed: int

    @classmethod
    def fit(
        cls, panel: CleanPanel, blending: Blending, levels: Sequence[Level], top_level: float, sampled: int, seed: int
    ) -> Self:
        """Learn from the backtest, which was run on `sampled` series."""
        groupings = tuple(level for level in dict.fromkeys([(), *levels]) if not set(panel.ids) <= set(level))
        shares = usual_shares(len(groupings))
        if panel.windows:
            labels, errors = _backtest_errors(panel, blending, top_level, sampled)
            shares = fit_shares(errors, [group_keys(labels, level)[1] for level in groupings])
        paths = min(max(DRAWS // (panel.rows * panel.layout.horizon), FEWEST_PATHS), MOST_PATHS)
        return cls(groupings, shares, paths, top_level, seed)

    def rankings(self, labels: pl.DataFrame, steps: int, chunk: int) -> Iterator[tuple[slice, Integers]]:
        """Yield a chunk's rows in batches, each with the paths of every point in rising order of their value."""
        correlations = np.tensordot(self.shares + 1e-7, kernels(steps), 1)
        *shared, own = np.linalg.cholesky(correlations).astype(np.float32)
        evenly = np.tile(normal_scores(self.paths).astype(np.float32), (steps, 1))
        random, size = np.random.default_rng(derive_seed(self.seed, chunk)), math.ceil(DRAWS_AT_ONCE / evenly.size)
        for start in range(0, len(labels), size):
            batch = labels[start : start + size]
            scores = own @ random.standard_normal((len(batch), *evenly.shape), np.float32)
            for level, root in zip(self.groupings, shared, strict=True):
                groups, numbers = group_keys(batch, level)
                # A group's shocks depend on its name alone, so every chunk draws the same.
                seeds = (derive_seed(self.seed, level, name) for name in groups.iter_rows())
                shocks = np.stack([np.random.default_rng(seed).permuted(evenly, axis=1) for seed in seeds])
                scores += (root @ shocks)[numbers]
            yield slice(start, start + size), np.argsort(scores, axis=2)

    def sample(self, margins: Margins, order: Integers) -> Floats:
        """Deal each point's values to the paths, shaped (rows, steps, paths)."""
        values = margins.values(self.paths, self.top_level)
        paths = np.empty_like(values)
        np.put_along_axis(paths, order, values, axis=2)
        return paths


def _backtest_errors(
    panel: CleanPanel, blending: Blending, top_level: float, sampled: int
) -> tuple[pl.DataFrame, Errors]:
    files, random = panel.chunk_files(kept=(), most=sampled), np.random.default_rng(0)
    files, steps = files[:: math.ceil(len(files) / MOST_CHUNKS)], panel.windows[0].steps
    most = math.ceil(MOST_POINTS / (len(files) * len(panel.windows) * panel.layout.horizon))
    labels, parts = [], []
    for file in files:
        chunk, windows = file.load(), []
        rows = np.sort(random.permutation(len(chunk.keys))[:most])
        chunk = chunk.take(rows)
        for window, prediction in zip(panel.windows, load_predictions(blending.tested_in, file.name), strict=True):
            origin, actual = chunk.origin(window.back), np.full((len(rows), panel.layout.horizon), np.nan)
            actual[:, :steps] = chunk.actuals(window.back, steps)
            prediction = origin.constrained(prediction.take(rows.tolist()))
            present = ~np.isnan(actual) & (prediction.finite & (prediction.status < Status.COLD_START))[:, None]
            windows.append(Errors.of(Margins.of(prediction, present, origin.history.target), actual, top_level, random))
        labels.append(labelled(chunk))
        parts.append(Errors.concatenate(windows, axis=1))
    return pl.concat(labels), Errors.concatenate(parts, axis=0)
