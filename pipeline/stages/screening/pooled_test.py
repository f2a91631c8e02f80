"""A second test of the flagged covariates, pooled over all series.

A rare holiday can be too faint in any one series, and two correlated covariates can matter through
their difference. So what is left of a flagged covariate, given the kept ones, is matched against what
is left of the target. Series share their shocks and drift together, so the match is judged not by a textbook
error but by the same match with the covariate shifted in time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.fft import irfft, rfft
from numpy.typing import NDArray

from ...core.history import Covariate, Floats
from ..cleaning.chunk import CleanFile
from .per_series_tests import column_batches, width
from .statistics import centred

ALIASED = 1e-3  # A column with less than this share of its norm left adds nothing.
FALSE_ALARMS = 0.005  # This is the chance that any covariate of pure noise is confirmed.
FEWEST_STEPS = 6


@dataclass(frozen=True)
class Spectra:
    """The sufficient statistics of the pooled test: sums over series, for each frequency and column."""

    cross: NDArray[np.complexfloating]
    own: Floats
    target: Floats

    def __add__(self, other: "Spectra") -> "Spectra":
        return Spectra(self.cross + other.cross, self.own + other.own, self.target + other.target)


def sum_spectra(
    file: CleanFile,
    back: int,
    flagged: Sequence[Covariate],
    controls: Sequence[Covariate],
    collinear: Mapping[str, Covariate],
) -> Spectra:
    history, sums = file.load().origin(back).model_history, []
    covariates = list(dict.fromkeys([*flagged, *controls, *collinear.values()]))
    owners = np.repeat([covariate.name for covariate in covariates], [width(covariate) for covariate in covariates])
    is_past = np.isin(owners, [covariate.name for covariate in history.layout.past])
    tested, given = (np.flatnonzero(np.isin(owners, [c.name for c in group])) for group in (flagged, controls))
    for batch in column_batches(history, covariates):
        columns, present = _unit(centred(batch)), ~np.isnan(batch[..., -1:])
        for name, collinear_with in collinear.items():
            own, other = (np.flatnonzero(owners == owner) for owner in (name, collinear_with.name))
            repeated = [*other, -1] if is_past[own[0]] else other
            columns[..., own] = _left_over(columns[..., own], columns[..., repeated])
        # A past covariate is of use only if it tells something about the next step that the target does not.
        before = np.roll(columns, 1, axis=1) * present
        columns[..., :-1] = np.where(is_past, before[..., :-1], columns[..., :-1])
        explaining = np.concatenate([columns[..., given], before[..., -1:]], axis=2)
        # Load rises in cold and in heat, which a straight line misses, so the distance from the mean is tried too.
        bends = _unit(centred(np.where(present, np.abs(columns[..., tested]), np.nan)))
        tried = np.concatenate([columns[..., tested], bends, columns[..., -1:]], axis=2)
        waves = rfft(_left_over(tried, explaining), axis=1)
        power = (np.abs(waves) ** 2).sum(axis=0)
        sums.append(Spectra((waves[..., :-1].conj() * waves[..., -1:]).sum(axis=0), power[:, :-1], power[:, -1:]))
    return sum(sums[1:], sums[0])


def confirmed(spectra: Spectra, flagged: Sequence[Covariate], steps: int) -> dict[str, float]:
    """Return the t-statistic of each flagged covariate whose effect stands out."""
    from scipy.special import stdtrit  # It is slow to import.

    # The frequencies of the target's own trend and seasons are mostly noise to this test.
    weight = 1 / (spectra.target + np.median(spectra.target) + 1e-12)
    match, itself = (irfft(part * weight, steps, axis=0) for part in (spectra.cross, spectra.own))
    by_chance = match - match[0] * itself / np.maximum(itself[0], 1e-12)
    scores = np.abs(match[0]) / np.sqrt(np.square(by_chance).sum(axis=0) / (steps - 2) + 1e-18)
    needed = stdtrit(steps - 2, 1 - FALSE_ALARMS / (2 * len(scores)))
    each = np.split(scores.reshape(2, -1).max(axis=0), np.cumsum([width(covariate) for covariate in flagged])[:-1])
    return {c.name: float(own.max()) for c, own in zip(flagged, each, strict=True) if own.max() > needed}


def _unit(columns: Floats, smallest: float = 0) -> Floats:
    norm = np.sqrt(np.einsum("stc,stc->sc", columns, columns))[:, None]
    return columns / np.where(norm > smallest, norm, np.inf)


def _left_over(columns: Floats, given: Floats) -> Floats:
    """Return, in each series, the part of each column that `given` does not explain, at unit length."""
    gram = given.mT @ given + 1e-9 * np.eye(given.shape[2])
    return _unit(columns - given @ np.linalg.solve(gram, given.mT @ columns), ALIASED)
