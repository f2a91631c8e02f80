"""Fit each series' own regression when it is forecast, with penalties and smoothing weights that all series share."""

from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel, Field

from ...core.errors import NightcastError
from ...core.history import Floats, Future, History, Integers
from ...core.prediction import LEVEL_WEIGHTS, Prediction
from ...core.progress import with_progress
from ...core.settings import Settings
from ..protocol import Model
from .design import Design, build_design
from .smoothing import SHORTEST_HISTORY, Smoother
from .solving import Moments, Penalties, choose_penalties

MOST_FITTED_SERIES, MOST_FITTED_VALUES = 60, 60_000
POWER = 0.5  # Effects on a root lie between those that add and those that multiply.
LEARNT = "learnt.json"


class RegressionSettings(Settings):
    context: int = Field(20_000, ge=10)


class Learnt(BaseModel):
    penalties: Penalties
    smoother: Smoother
    widening: float  # Errors out of sample are this many times those in it.


@dataclass(frozen=True)
class _Series:
    """One series from its first value on, as roots unless it is signed, and standardised."""

    values: Floats
    design: Design
    moments: Moments
    power: float
    centre: float
    scale: float

    @classmethod
    def of(cls, history: History, future: Future, row: int, context: int, groups: Container[str] | None) -> Self:
        layout = history.layout
        start = max(int(np.isnan(history.target[row]).argmin()), history.target.shape[1] - context)
        values = history.target[row, start:].astype(np.float64)
        power = POWER if np.nanmin(values) >= 0 else 1
        values = values**power
        centre, scale = float(np.nanmean(values)), float(np.nanstd(values)) or 1.0
        values = (values - centre) / scale
        phases = np.concatenate([history.phases[start:], future.phases])
        known = np.concatenate([history.known[row, start:], future.known[row]])
        design = build_design(layout, phases, known, len(values), groups)
        block = min(max(2 * layout.horizon, 4 * min(layout.season, 48), 12), max(len(values) // 5, 4))
        return cls(values, design, Moments.of(design, values, block), power, centre, scale)

    def explained(self, penalties: Penalties, steps: int) -> Floats:
        """Return the regression's part of the first `steps`, from the series' start."""
        if not self.design:
            return np.zeros(steps)
        return np.hstack(list(self.design.values()))[:steps] @ self.moments.coefficients(penalties).astype(np.float32)

    def in_data_units(self, values: Floats) -> Floats:
        values = values * self.scale + self.centre
        return np.sign(values) * np.abs(values) ** (1 / self.power)


class Regression(Model[RegressionSettings]):
    settings_type = RegressionSettings
    uses_covariates = True
    learnt: Learnt

    def fit(self, history: History, parent: Self | None, seed: int, brief: bool = False) -> None:
        rows, no_future = self._rows(history), Future(history.known[:, :0], history.phases[:0])
        if not len(rows):
            raise NightcastError("there are too few observations before the backtest to learn from")
        most = min(max(MOST_FITTED_VALUES // int(history.counts[rows].mean()), 4), MOST_FITTED_SERIES)
        chosen = np.random.default_rng(seed).permutation(rows)[:most]
        inherited = parent.learnt.penalties if parent and brief else None
        series = [_Series.of(history, no_future, row, self.settings.context, inherited) for row in chosen]
        penalties = choose_penalties([one.moments for one in series]) if inherited is None else inherited
        residuals = _aligned([one.values - one.explained(penalties, len(one.values)) for one in series])
        widening = float(np.median([one.moments.optimism(penalties) for one in series]))
        self.learnt = Learnt(
            penalties=penalties, smoother=Smoother.fit(residuals, history.layout, seed), widening=widening
        )

    def predict(self, history: History, future: Future, seed: int) -> Prediction:
        layout = history.layout
        prediction = Prediction.blank(len(history.target), layout.horizon)
        for row in with_progress(self._rows(history), "series"):
            series = _Series.of(history, future, row, self.settings.context, self.learnt.penalties)
            steps = len(series.values)
            past, ahead = np.split(series.explained(self.learnt.penalties, steps + layout.horizon), [steps])
            residuals = self.learnt.smoother.quantiles((series.values - past)[None], layout, self.learnt.widening)[0]
            prediction.quantiles[row] = series.in_data_units(ahead[:, None] + residuals)
        prediction.mean[:] = prediction.quantiles @ LEVEL_WEIGHTS
        return prediction

    def _rows(self, history: History) -> Integers:
        return np.flatnonzero(history.observed[:, -self.settings.context :].sum(axis=1) >= SHORTEST_HISTORY)

    def save(self, folder: Path) -> None:
        (folder / LEARNT).write_text(self.learnt.model_dump_json(), "utf-8")

    def load(self, folder: Path) -> None:
        self.learnt = Learnt.model_validate_json((folder / LEARNT).read_bytes())


def _aligned(series: list[Floats]) -> Floats:
    """Stack series that end together."""
    longest = max(map(len, series))
    return np.array([np.pad(values, (longest - len(values), 0), constant_values=np.nan) for values in series])
