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
        starts = np.flatnonzero(np.diff(blocks, prepend=-1))
        sizes = np.diff(starts, append=len(steps))
        table -= (np.add.reduceat(table, starts) / sizes[:, None].astype(np.float32)).repeat(sizes, axis=0)
        table *= (OLDEST_WEIGHT ** (blocks / (blocks[0] + 1) / 2)).astype(np.float32)[:, None]
        folds = (table[blocks % FOLDS == fold] for fold in range(FOLDS))
        products = np.array([rows.T @ rows for rows in folds], np.float64)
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
