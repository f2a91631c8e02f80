"""From the tests' sufficient statistics to a decision on each covariate, with its reason."""

from collections.abc import Collection, Sequence
from typing import Self

from pydantic import BaseModel, Field

from ...config.screening import ScreeningSettings
from .per_series_tests import Correlations


class Decision(BaseModel, frozen=True):
    covariate: str
    kept: bool
    flagged: bool
    reason: str
    collinear_with: str | None = Field(None, serialization_alias="twin")  # A redundant covariate repeats this one.

    def overruled(self, why: str) -> Self:
        return self.model_copy(update={"kept": True, "reason": f"{self.reason} Kept all the same: {why}."})


def find_redundant(
    names: Sequence[str],
    known: Collection[str],
    dropped: Collection[str],
    statistics: Correlations,
    settings: ScreeningSettings,
) -> dict[str, Decision]:
    """Take the covariates from the most deserving down, and flag each that repeats one already taken."""

    def rank(index: int) -> tuple[bool, bool, float]:
        # Rounding lets the order of listing decide between exact copies.
        strength = statistics.with_target[index] / max(statistics.with_target.max(), 1e-12)
        return names[index] not in known, names[index] not in settings.keep, -round(strength, 5)

    flagged, taken, shares = {}, list[int](), statistics.share
    for index in sorted((index for index, name in enumerate(names) if name not in dropped), key=rank):
        name = names[index]
        collinear_with = max(taken, key=lambda other: shares[index, other], default=None)
        if (
            collinear_with is None
            or name in settings.keep
            or not 0 < shares[index, collinear_with] >= settings.correlated_share
        ):
            taken.append(index)
            continue
        why = "is known in advance" if names[collinear_with] in known and name not in known else None
        why = why or (
            "is forced in" if names[collinear_with] in settings.keep else "follows the target at least as closely"
        )
        reason = (
            f"Redundant: its correlation with {names[collinear_with]} is beyond ±{settings.correlation:g} "
            f"in {shares[index, collinear_with]:.0%} of the series, and {names[collinear_with]} {why}."
        )
        flagged[name] = Decision(
            covariate=name, kept=False, flagged=True, reason=reason, collinear_with=names[collinear_with]
        )
    return flagged


def judge_relevance(name: str, significant: int, voters: int, testable: bool, settings: ScreeningSettings) -> Decision:
    if name in settings.keep:
        kept, reason = True, "Forced in by the `screening.keep` setting."
    elif not testable:
        kept, reason = True, "Not tested: the series are too short for it."
    elif not voters:
        kept, reason = (False, "Uninformative: in every series it is constant, or fixed by the other covariates.")
    else:
        kept = significant / voters > settings.significant_share
        reason = (
            f"{'Relevant' if kept else 'Irrelevant'}: significant at {settings.significance:g} in "
            f"{significant / voters:.0%} of the {voters:,} series that could tell; "
            f"more than {settings.significant_share:.0%} is needed."
        )
    return Decision(covariate=name, kept=kept, flagged=not kept, reason=reason)
