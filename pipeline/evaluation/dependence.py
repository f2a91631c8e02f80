"""Learn how errors move together, between series and along the horizon, as a Gaussian copula.

The normal score of each forecast is a sum of independent shocks: one for each group that its series is in, and one
of its own. Each shock runs through the horizon by a mix of a few kernels. The shares of all these are chosen so that
the backtest's sums, over every grouping and over short and long spans, lie in their 80% intervals 80% of the time.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from ..core.history import Floats, Integers
from ..core.prediction import LEVELS, NORMAL_SCORES, interpolate_quantiles
from .margins import Margins

COVERED = 0.8
REACH = NORMAL_SCORES[LEVELS.index(0.9)]
DECAY = 0.7
USUAL_OWN = np.array([0.55, 0.2, 0.15, 0.1])  # These are the shares of the kernels, before any backtest.
USUAL_SHARED = 0.1 * np.array([0.3, 0.3, 0.25, 0.15])
PRIOR_SPREAD = 1.5  # The logarithm of a share is expected to be this far from the usual.
MOST_SUMS = 2000
MOST_EFFECTIVE_SUMS = 200  # The sums of one kind count for no more than this many, since they share their windows.
SMOOTHING = 0.1
VALUES = 50


def kernels(steps: int) -> Floats:
    """Return the correlations between steps of a shock that passes, fades, stays, or builds up as a random walk."""
    step = np.arange(1, steps + 1)
    early, late = np.minimum.outer(step, step), np.maximum.outer(step, step)
    return np.stack([early == late, DECAY ** (late - early), np.ones((steps, steps)), np.sqrt(early / late)])


def normal_scores(count: int) -> Floats:
    """Return as many equally likely values of a standard normal distribution."""
    return interpolate_quantiles(NORMAL_SCORES, LEVELS, ((np.arange(count) + 0.5) / count).tolist())


def group_sums(values: Floats, groups: Integers) -> Floats:
    """Add up the rows of each group. The groups are numbered from zero, with none left out."""
    order = np.argsort(groups, kind="stable")
    return np.add.reduceat(values[order], np.flatnonzero(np.diff(groups[order], prepend=-1)), dtype=float)


@dataclass(frozen=True)
class Errors:
    """The backtest's errors, shaped (rows, windows, steps). All are zero at a point that was not scored."""

    error: Floats  # This is the actual less the mean.
    score: Floats  # This is the normal score of the actual's rank in its forecast.
    slope: Floats  # The forecast rises by this much for each unit of normal score.
    rest: Floats  # This is the variance that the slope leaves unexplained, as for lumpy demand.

    @classmethod
    def of(cls, margins: Margins, actual: Floats, top_level: float, random: np.random.Generator) -> Self:
        """Measure one window. An actual that ties with some values, as zero does, gets any of their ranks."""
        values, scores = margins.values(VALUES, top_level), normal_scores(VALUES)
        below, ties = ((compare(values, actual[..., None])).sum(axis=2) for compare in (np.less, np.equal))
        deviations = values - margins.mean[..., None]
        slope, variance = deviations @ scores / (scores @ scores), (deviations**2).mean(axis=2)
        score = normal_scores(VALUES + 1)[below + random.integers(ties + 1)]
        parts = actual - margins.mean, score, slope, np.maximum(variance - slope**2, 0)
        return cls(*(np.where(margins.present & ~np.isnan(actual), part, 0)[:, None] for part in parts))

    @classmethod
    def concatenate(cls, parts: Sequence[Self], axis: int) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts], axis) for field in fields(cls)))


def usual_shares(groupings: int) -> Floats:
    shares = np.array([*[USUAL_SHARED] * groupings, USUAL_OWN])
    return shares / shares.sum()


def fit_shares(errors: Errors, groupings: Sequence[Integers]) -> Floats:
    """Return the share of variance of each kernel, in a row for each grouping and a last one for the series itself."""
    from scipy.optimize import minimize  # It is slow to import.
    from scipy.special import expit, softmax

    usual = usual_shares(len(groupings))
    sizes, terms, weights = map(np.concatenate, zip(*_sums(errors, groupings), strict=True))

    def loss(moves: Floats) -> tuple[float, Floats]:
        """Return the smoothed quantile loss of the sums' absolute errors on a log scale, and its gradient."""
        shares = softmax(np.log(usual.ravel()) + moves)
        variance = terms @ np.append(shares, 1)
        excess = np.log(sizes / (REACH * np.sqrt(variance)))
        value = weights @ (SMOOTHING * np.logaddexp(0, excess / SMOOTHING) - (1 - COVERED) * excess)
        slopes = (weights * (1 - COVERED - expit(excess / SMOOTHING)) / (2 * variance)) @ terms[:, :-1]
        prior = moves / PRIOR_SPREAD**2
        return value + prior @ moves / 2, shares * (slopes - slopes @ shares) + prior

    moves = minimize(loss, np.zeros(usual.size), jac=True, method="L-BFGS-B").x
    # Rounded, since the order of a parallel sum would otherwise show in the last digit.
    return softmax(np.log(usual.ravel()) + moves).reshape(usual.shape).round(6)


def _sums(errors: Errors, groupings: Sequence[Integers]) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Yield, for each kind of sum, the absolute errors, the terms of their variances, and their weights."""
    rows, _, steps = errors.error.shape
    shocks, correlations, random = [*groupings, np.arange(rows)], kernels(steps), np.random.default_rng(0)
    for groups in shocks:
        # A sum of a few lumpy steps is far from normal, so a single series is judged by its scores.
        is_alone = (np.bincount(groups) == 1)[groups, None, None]
        error = group_sums(np.where(is_alone, errors.score * errors.slope, errors.error), groups)
        rest = group_sums(np.where(is_alone, 0, errors.rest), groups)
        parts = []
        for shared in shocks:
            pairs, cells = np.unique(groups * rows + shared, return_inverse=True)
            parts.append((group_sums(errors.slope, cells), pairs // rows))
        for signs in _spans(steps):
            spans = np.arange(steps - steps % len(signs)).reshape(-1, len(signs))
            within = correlations[:, spans[:, :, None], spans[:, None]] * np.outer(signs, signs)
            terms = [
                group_sums(
                    np.einsum("cwsi,sij,cwsj->cws", slope[..., spans], kernel, slope[..., spans], optimize=True), owner
                )
                for slope, owner in parts
                for kernel in within
            ]
            table = np.stack([*terms, rest[..., spans].sum(axis=3)], axis=3).reshape(-1, len(terms) + 1).clip(min=0)
            sizes, scale = np.abs(error[..., spans] @ signs).ravel(), np.sqrt(table.sum(axis=1))
            chosen = random.permutation(np.flatnonzero(scale > 0))[:MOST_SUMS]
            weights = np.full(len(chosen), MOST_EFFECTIVE_SUMS / (len(chosen) + MOST_EFFECTIVE_SUMS))
            yield np.maximum(sizes, 1e-6 * scale)[chosen], table[chosen], weights


def _spans(steps: int) -> list[Floats]:
    """Return the signs with which neighbouring steps are added up. A difference shows how smooth the errors are."""
    lengths = sorted({steps, *(length for length in (1, 4, 16, 64) if length < steps)})
    return [*map(np.ones, lengths), *[np.array([1.0, -1.0])] * (steps > 1)]
