"""Solve a ridge regression within blocks of time, so that a drifting level does not pass for an effect."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ....core.history import Floats
from .design import Design

FOLDS = 5
LEFT_OUT = 1e7
PENALTIES = (0.3, 3.0, 30.0, 300.0, 3000.0, LEFT_OUT)
FIRST_PENALTY = 30.0
SWEEPS = 2
OLDEST_WEIGHT = 0.15

Penalties = dict[str, float]


@dataclass(frozen=True)
class Moments:
    """The products of one series' columns and its target, which comes last, for each fold of whole blocks."""

    groups: list[str]  # Each column belongs to this group.
    products: Floats

    @classmethod
    def of(cls, design: Design, target: Floats, block: int) -> Self:
        steps = np.flatnonzero(~np.isnan(target))
        table = np.hstack([*(columns[steps] for columns in design.values()), target[steps, None]], dtype=np.float32)
        blocks = (len(target) - 1 - steps) // block
        products = np.zeros((FOLDS, table.shape[1], table.shape[1]))
        for number, rows in zip(
            np.unique(blocks)[::-1], np.split(table, np.flatnonzero(np.diff(blocks)) + 1), strict=True
        ):
            centred = rows - rows.mean(axis=0)
            products[number % FOLDS] += OLDEST_WEIGHT ** (number / (blocks[0] + 1)) * (centred.T @ centred)
        return cls([name for name, columns in design.items() for _ in columns.T], products)

    def coefficients(self, penalties: Penalties) -> Floats:
        return self._solve(self.products.sum(axis=0), penalties)

    def unseen_error(self, penalties: Penalties) -> float:
        """Return the sum of the squared errors of each fold under the other folds' coefficients."""
        coefficients = self._solve(self.products.sum(axis=0) - self.products, penalties)
        weights = np.pad(coefficients, [(0, 0), (0, 1)], constant_values=-1)
        return float(np.einsum("fi,fij,fj->", weights, self.products, weights))

    def _solve(self, products: Floats, penalties: Penalties) -> Floats:
        ridge = np.diag([penalties.get(name, LEFT_OUT) for name in self.groups])
        return np.linalg.solve(products[..., :-1, :-1] + ridge, products[..., :-1, -1:])[..., 0]


def choose_penalties(series: Sequence[Moments]) -> Penalties:
    """Choose each group's penalty in turn by cross-validation, and leave out the groups that do not help."""
    penalties = {name: FIRST_PENALTY for moments in series for name in moments.groups}

    def loss(tried: Penalties) -> float:
        return sum(np.log(max(moments.unseen_error(tried), 1e-9)) for moments in series)

    for name in SWEEPS * list(penalties):
        penalties = min((penalties | {name: penalty} for penalty in PENALTIES), key=loss)
    return {name: penalty for name, penalty in penalties.items() if penalty < LEFT_OUT}
