"""The checks by name, and what each does when it fails."""

from collections.abc import Mapping
from typing import Literal

Severity = Literal["block", "warn", "off"]

BLOCKING = {
    "rows_have_not_fallen": "No sudden fall in rows, series or sales since the last publication.",
    "cutoff_has_not_receded": "The data ends no earlier than that of the last publication.",
    "units_are_unchanged": "The newest values, and the history, are not many times larger or smaller than they were.",
    "future_covariates_are_given": "Each known covariate in use has a `fill` or a future, other than a formula's 0.",
    "candidate_is_sound": "The candidate is complete and finite, and its quantiles are in order.",
    "candidate_is_plausible": "The candidate is not far outside all that its series have ever been.",
}
WARNINGS = {
    "sources_advance": "No source that used to advance has stopped.",
    "new_periods_are_whole": "Next to nothing in the new periods is late or incomplete.",
    "new_values_are_believable": "Next to nothing in the new periods had to be masked as an outlier.",
    "ids_are_consistent": "No series has just taken an id that differs only in case, spaces or leading zeros.",
    "plans_cover_the_horizon": "Each known covariate in use is given up to the end of the horizon.",
    "models_ran": "No model failed or passed its time limit.",
    "beats_seasonal_naive": "The candidate is not clearly worse than seasonal naive in the backtest.",
}
AFTER_PUBLICATION = {"has_not_drifted": "Recent forecasts are about as good as their backtest scores."}
CHECKS = BLOCKING | WARNINGS | AFTER_PUBLICATION


def severity_of(name: str, chosen: Mapping[str, Severity]) -> Severity:
    return chosen.get(name, "block" if name in BLOCKING else "warn")


def allowed_severities(name: str) -> tuple[Severity, ...]:
    """A candidate with holes in it is never published unasked, and a check that follows publication cannot block."""
    if name == "candidate_is_sound":
        return ("block",)
    return ("warn", "off") if name in AFTER_PUBLICATION else ("block", "warn", "off")
