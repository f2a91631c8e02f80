"""Compute correlations and least squares for many series at once.

Both work from each series' centred cross-products, with the target as the last column.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.history import Flags, Floats, Integers

ALIASED = 1e-8  # A column with less than this share of its variance left by earlier ones adds nothing.
JITTER = 1e-12
FEWEST_RESIDUAL_DEGREES = 2


@dataclass(frozen=True)
class Moments:
    correlation: Floats  # It is shaped (series, columns, columns), and zero where either column is constant.
    norm: Floats  # It is the root of the centred sum of squares, shaped (series, columns).
    rows: Integers  # Each series has this many observations.

    @property
    def varies(self) -> Flags:
        return self.norm > 0


def centred(columns: Floats) -> Floats:
    """Subtract each column's mean over the steps with an observation. Gaps become zero, which is that mean."""
    values, missing = columns.astype(np.float64), np.isnan(columns)
    # Subtracting a value of the column first makes a constant column exactly zero.
    if not missing.any():
        values -= columns[:, :1]
        values -= values.mean(axis=1, keepdims=True)
        return values
    missing |= missing[..., -1:]
    values -= np.take_along_axis(columns, missing.argmin(axis=1, keepdims=True), axis=1)
    np.copyto(values, 0, where=missing)
    values -= values.sum(axis=1, keepdims=True) / np.maximum((~missing).sum(axis=1, keepdims=True), 1)
    np.copyto(values, 0, where=missing)
    return values


def moments(columns: Floats) -> Moments:
    """Compute each series' correlations and norms from `columns`, shaped (series, steps, columns)."""
    values = centred(columns)
    products = values.transpose(0, 2, 1) @ values
    norm = np.sqrt(np.diagonal(products, axis1=1, axis2=2))
    divisor = np.where(norm > 0, norm, np.inf)
    return Moments(
        products / divisor[:, :, None] / divisor[:, None, :], norm, (~np.isnan(columns[..., -1])).sum(axis=1)
    )


def regress(data: Moments, groups: Sequence[Sequence[int]]) -> tuple[Floats, Floats]:
    """Regress the target on an intercept and the columns of all `groups`.

    Returns, for each series and group, the coefficient of its first column and the p-value of the
    F-test of the whole group. Both are NaN where the series cannot tell.
    """
    columns = [column for group in groups for column in group]
    identity = np.eye(len(columns))
    inner = data.correlation[:, columns][:, :, columns]
    left_over = np.diagonal(np.linalg.cholesky(inner + JITTER * identity), axis1=1, axis2=2) ** 2
    degrees = data.rows - 1 - (left_over > ALIASED).sum(axis=1)
    usable = (left_over > ALIASED) & ((degrees >= FEWEST_RESIDUAL_DEGREES) & data.varies[:, -1])[:, None]
    inverse = np.linalg.inv(np.where(usable[:, :, None] & usable[:, None, :], inner, identity))
    with_target = data.correlation[:, columns, -1] * usable
    beta = (inverse @ with_target[..., None])[..., 0]
    degrees = np.maximum(degrees, 1)
    variance = np.maximum(1 - (beta * with_target).sum(axis=1), JITTER) / degrees

    coefficients, p_values = np.full((2, len(beta), len(groups)), np.nan)
    start = 0
    for index, group in enumerate(groups):
        part = slice(start, start + len(group))
        start = part.stop
        from scipy.special import fdtrc  # It is slow to import, and data without covariates never needs it.

        tested = usable[:, part].sum(axis=1)
        explained = (beta[:, part] * _solve(inverse[:, part, part], beta[:, part, None])[..., 0]).sum(axis=1)
        votes = tested > 0
        p_values[votes, index] = fdtrc(tested[votes], degrees[votes], (explained / variance)[votes] / tested[votes])
        votes = usable[:, part.start]
        coefficients[votes, index] = beta[votes, part.start] * data.norm[votes, -1] / data.norm[votes, group[0]]
    return coefficients, p_values


def _solve(matrices: Floats, vectors: Floats) -> Floats:
    """Solve a stack of linear systems. Most covariates have one column, for which a division is far quicker."""
    return vectors / matrices if matrices.shape[-1] == 1 else np.linalg.solve(matrices, vectors)
