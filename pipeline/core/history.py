"""All that a model is ever handed: a history that ends at a cutoff, and the known future.

A row is one target of one series; the targets of a series are adjacent. All rows share one time
axis. NaN marks what is missing, and a category is stored as its position in `Covariate.categories`.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]
Integers = NDArray[np.integer]


class Covariate(BaseModel, frozen=True):
    name: str
    categories: tuple[str, ...] | None = None
    late: int = 0  # how many of the categories, at the end, do not occur before the backtest
    fill: float | None = None


class Layout(BaseModel, frozen=True):
    """What the arrays' axes mean."""

    horizon: int
    gap: int = 0  # the first steps of the horizon, which are neither published nor scored
    variables: tuple[str, ...] = ("y",)
    known: tuple[Covariate, ...] = ()
    past: tuple[Covariate, ...] = ()
    static: tuple[Covariate, ...] = ()
    season: int = 1  # for seasonal naive, the statistical models and scaled metrics
    seasons: tuple[int, ...] = ()  # every lag at which patterns may repeat, shortest first
    cycles: tuple[float, ...] = ()  # the length in periods of the cycle behind each phase
    keep_paths: bool = False  # whether models that sample paths should return them

    def keeping(self, names: Collection[str]) -> Self:
        """The same layout with only the named time-varying covariates."""
        roles = {"known": self.known, "past": self.past}
        return self.model_copy(update={role: tuple(c for c in all_ if c.name in names) for role, all_ in roles.items()})


@dataclass(frozen=True)
class History:
    layout: Layout
    target: Floats  # rows, steps
    known: Floats  # rows, steps, covariates
    past: Floats  # rows, steps, covariates
    static: Floats  # rows, covariates
    phases: Floats  # steps, cycles

    @property
    def observed(self) -> Flags:
        return ~np.isnan(self.target)

    @property
    def counts(self) -> Integers:
        """How many targets each row has."""
        return self.observed.sum(axis=1)

    def take(self, rows: Flags | Integers | slice) -> Self:
        return replace(
            self, target=self.target[rows], known=self.known[rows], past=self.past[rows], static=self.static[rows]
        )


@dataclass(frozen=True)
class Future:
    known: Floats  # rows, horizon, covariates
    phases: Floats  # horizon, cycles

    def take(self, rows: Flags | Integers | slice) -> Self:
        return replace(self, known=self.known[rows])


def mean_of_present(values: Floats, axis: int | None = 1) -> Floats:
    """Like `np.nanmean`, without its warning for a series that has no values."""
    present = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.sum(values, axis, np.float64, where=present) / present.sum(axis)


def last_present(values: Floats) -> tuple[Floats, Integers]:
    """The last value along axis 1 that is not NaN, and how many positions lie after it."""
    age = (~np.isnan(values[:, ::-1])).argmax(axis=1)
    return np.take_along_axis(values[:, ::-1], age[:, None], axis=1)[:, 0], age


def by_season(values: Floats, season: int) -> Floats:
    """Fold axis 1 into (cycles, season), so that the next step falls on position 0 of the season."""
    padding = [(0, 0), (-values.shape[1] % season, 0), *[(0, 0)] * (values.ndim - 2)]
    padded = np.pad(values, padding, constant_values=np.nan)
    return padded.reshape(len(values), padded.shape[1] // season, season, *values.shape[2:])


def changes(values: Floats, lag: int) -> Floats:
    """Each value less the one `lag` steps before it."""
    return values[:, lag:] - values[:, :-lag]
