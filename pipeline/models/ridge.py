"""Fit a ridge regression on the lag matrix, with coefficients for each target and step, over all series."""

from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from pydantic import Field
from safetensors.torch import load_file, save_file
from torch import Tensor

from ..core.history import History
from ..core.prediction import LEVELS
from ..core.progress import with_progress
from .features.sampler import Sampler
from .features.step_inputs import StepInputs
from .features.tensors import INPUT_LIMIT, Batch, Tensors
from .windowed import WindowedModel, WindowedSettings

PENALTIES = tuple(10 ** (exponent / 2) for exponent in range(-8, 3))  # Each is a penalty per window.
FOLDS = 4
VALIDATED_EVERY = 12
FEWEST_WINDOWS = 10
COVARIATE_LAGS = 3
MOST_LAG_COLUMNS = 400


class RidgeSettings(WindowedSettings):
    windows: int = Field(20_000, ge=10)
    penalty: float | None = Field(None, gt=0)
    window_only: bool = False


class Fit(NamedTuple):
    coefficients: Tensor
    errors: Tensor  # These are the quantiles of the errors out of sample.
    penalty: float


class Ridge(WindowedModel[RidgeSettings]):
    settings_type = RidgeSettings
    learnt: dict[str, Tensor]  # It holds `coefficients` and the quantiles of the `errors`, by variable and step.

    def defaults(self, history: History) -> dict[str, Any]:
        context = super().defaults(history)["context"]
        return {"context": min(context, max(MOST_LAG_COLUMNS // len(history.layout.variables), 1))}

    def learn(self, data: Tensors, parent: Self | None, brief: bool) -> None:
        """Solve for the coefficients afresh. That is quick, so a parent lends only its encoder and settings."""
        sampler = Sampler(data, self.shape, joint=True)
        batch = sampler.draw(min(self.settings.windows, 4 * sampler.windows) // data.variables + 1)
        base, shared, stepwise = self._design(batch)
        values, present = batch.target(batch.offsets(0, self.shape.horizon))
        values = ((values - base) / batch.noise(values)).clamp(-INPUT_LIMIT, INPUT_LIMIT)
        # Neighbouring windows overlap, so folds are blocks of time.
        folds = torch.bucketize(
            batch.origins, batch.origins.float().quantile(torch.arange(1, FOLDS) / FOLDS), right=True
        )
        penalties = torch.tensor([self.settings.penalty] if self.settings.penalty else PENALTIES, dtype=torch.float64)
        fits: list[Fit] = []
        for variable in range(data.variables):
            for step in with_progress(range(self.shape.horizon), "steps"):
                rows = (batch.rows % data.variables == variable) & (present[:, step] > 0)
                if step and rows.sum() < FEWEST_WINDOWS:  # The history hardly reaches this far.
                    fits.append(fits[-1])
                    continue
                design, target = torch.cat([shared[rows], stepwise[rows, step]], dim=1), values[rows, step]
                # Distant steps are much alike, so only some are cross-validated.
                if step < 2 * VALIDATED_EVERY or step % VALIDATED_EVERY == 0 or not len(target):
                    fits.append(cross_validated(design, target, folds[rows], penalties))
                else:
                    fits.append(fits[-1]._replace(coefficients=_solved(design, target, fits[-1].penalty)))
        self.learnt = {
            part: torch.stack([getattr(fit, part) for fit in fits]).unflatten(0, (data.variables, -1))
            for part in ("coefficients", "errors")
        }

    def forecast(self, batch: Batch) -> tuple[Tensor, Tensor]:
        base, shared, stepwise = self._design(batch)
        variables = batch.rows % self.shape.variables
        on_shared, on_steps = self.learnt["coefficients"][variables].split([shared.shape[1], stepwise.shape[2]], dim=2)
        point = (on_shared @ shared[..., None])[..., 0] + (on_steps * stepwise).sum(dim=2)
        quantiles = base[..., None] + batch.noise(stepwise) * (point[..., None] + self.learnt["errors"][variables])
        return batch.in_data_units(base + batch.noise(base) * point), batch.in_data_units(quantiles)

    def _design(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Return the baseline, the columns that all steps share (with every variable's lags), and each step's own."""
        base, stepwise = StepInputs(self.shape).table(batch)
        lags, _ = batch.target(batch.offsets(-self.shape.context, 0))
        lags = lags.view(-1, self.shape.variables * self.shape.context).repeat_interleave(self.shape.variables, dim=0)
        recent = batch.offsets(-min(COVARIATE_LAGS, self.shape.context), 0)
        covariates = torch.cat([batch.known(recent), batch.past(recent)], dim=2).flatten(1)
        intercept = torch.full((len(batch), 1), INPUT_LIMIT)  # It is large, so that the penalty hardly touches it.
        return base, torch.cat([lags, covariates, batch.summary, intercept], dim=1), stepwise

    def save(self, folder: Path) -> None:
        super().save(folder)
        save_file(self.learnt, folder / "weights.safetensors")

    def load(self, folder: Path) -> None:
        super().load(folder)
        self.learnt = load_file(folder / "weights.safetensors")


def cross_validated(design: Tensor, target: Tensor, folds: Tensor, penalties: Tensor) -> Fit:
    """Fit under the penalty that does best out of sample."""
    if not len(target):  # This variable has no history.
        return Fit(design.new_full(design.shape[1:], torch.nan), design.new_full((len(LEVELS),), torch.nan), 1.0)
    parts = [(design[folds == fold], target[folds == fold]) for fold in range(FOLDS)]
    grams = torch.stack([x.T @ x for x, _ in parts]).double() / len(target)
    moments = torch.stack([x.T @ y for x, y in parts]).double() / len(target)

    def solve(gram: Tensor, moment: Tensor) -> Tensor:
        """Return the coefficients under every penalty, shaped (columns, penalties)."""
        eigenvalues, basis = torch.linalg.eigh(gram)
        return (basis @ ((basis.T @ moment)[:, None] / (eigenvalues.clamp(min=0)[:, None] + penalties))).float()

    gram, moment = grams.sum(dim=0), moments.sum(dim=0)
    errors = torch.cat([y[:, None] - x @ solve(gram - grams[i], moment - moments[i]) for i, (x, y) in enumerate(parts)])
    best = errors.abs().mean(dim=0).argmin()
    return Fit(solve(gram, moment)[:, best], errors[:, best].quantile(torch.tensor(LEVELS)), float(penalties[best]))


def _solved(design: Tensor, target: Tensor, penalty: float) -> Tensor:
    gram = (design.T @ design).double() + penalty * len(target) * torch.eye(design.shape[1])
    return torch.linalg.solve(gram, (design.T @ target).double()).float()
