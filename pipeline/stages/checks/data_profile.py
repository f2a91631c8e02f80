"""What one chunk of series contributes to the checks of the data."""

from dataclasses import dataclass, fields

import numpy as np

from ...core.history import Floats, Integers
from ..panel.chunk import ChunkFile

FEWEST_EARLIER_VALUES = 12
BEYOND_EXTREME = 3
ABOVE_MEAN, BELOW_MEAN = 8, 20
STEADY_RANGE = 10  # a covariate that has varied by more than this factor could take any value


@dataclass(frozen=True)
class DataProfile:
    rows: Integers  # steps: how many have a target
    nonzero: Integers  # steps
    size: Floats  # steps: the sum of the absolute targets
    active: Integers  # 1: the rows with a target in the last `span` steps
    started: Integers  # 1: the rows with any target
    # For the target and each known and past covariate, at each step: the rows whose value is far above
    # or far below all their earlier ones, and the rows that could tell.
    extremes: Integers  # columns, 3, the examined steps and the horizon
    planned: Integers  # known covariates: their values in the steps to publish

    def __add__(self, other: "DataProfile") -> "DataProfile":
        return DataProfile(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))


def profile_chunk(file: ChunkFile, examined: int, span: int) -> DataProfile:
    chunk = file.load()
    observed, layout = chunk.given, chunk.layout
    start = observed.shape[1] - examined
    extremes = np.zeros((1 + len(layout.known + layout.past), 3, examined + layout.horizon), np.int64)
    extremes[0, :, :examined] = _extremes(chunk.target, start, widest=np.inf)
    columns = [*np.moveaxis(chunk.known, 2, 0), *np.moveaxis(chunk.past, 2, 0)]
    for index, (covariate, values) in enumerate(zip(layout.known + layout.past, columns, strict=True), 1):
        if not covariate.categories:
            extremes[index, :, : values.shape[1] - start] = _extremes(values, start, STEADY_RANGE)
    return DataProfile(
        rows=observed.sum(axis=0),
        nonzero=(observed & (chunk.target != 0)).sum(axis=0),
        size=np.sum(np.abs(chunk.target), axis=0, dtype=np.float64, where=observed),
        active=observed[:, -span:].any(axis=1).sum(keepdims=True),
        started=observed.any(axis=1).sum(keepdims=True),
        extremes=extremes,
        planned=(~np.isnan(chunk.horizon_known()[:, layout.gap :])).sum(axis=(0, 1)),
    )


def _extremes(values: Floats, start: int, widest: float) -> Integers:
    """Each value from `start` on, against all before it. Zero is the same in any unit, so it is left out."""
    sizes = np.where(values == 0, np.nan, np.abs(values))
    earlier, new = np.pad(sizes[:, :-1], [(0, 0), (1, 0)], constant_values=np.nan), sizes[:, start:]
    lowest, highest = (pick.accumulate(earlier, axis=1)[:, start:] for pick in (np.fmin, np.fmax))
    count = (~np.isnan(earlier)).cumsum(axis=1, dtype=np.int32)[:, start:]
    mean = np.nancumsum(earlier, axis=1)[:, start:] / np.maximum(count, 1)
    tells = (count >= FEWEST_EARLIER_VALUES) & (highest / lowest <= widest)
    above = (new > BEYOND_EXTREME * highest) & (new > ABOVE_MEAN * mean)
    below = (new < lowest / BEYOND_EXTREME) & (new < mean / BELOW_MEAN)
    return np.sum(np.array([above, below, ~np.isnan(new)]) & tells, axis=1)
