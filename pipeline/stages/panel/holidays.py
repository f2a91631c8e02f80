"""Public holidays as known covariates."""

from collections.abc import Sequence

import numpy as np

from ...core.calendar import SECOND, Calendar, Periods
from ...core.countries import holiday_covariates, public_holidays
from ...core.history import Floats


def holiday_counts(countries: Sequence[str], calendar: Calendar, periods: Periods) -> Floats:
    """Count the local days of each period that each covariate marks, shaped (periods, covariates)."""
    first = calendar.local(calendar.starts(periods)).astype("M8[D]")
    last = calendar.local(calendar.starts(periods + 1) - SECOND).astype("M8[D]")
    years = range(first[0].item().year - 1, last[-1].item().year + 2)
    counts = []
    for country, shift in holiday_covariates(countries).values():
        days = np.array(public_holidays(country, years), "M8[D]") + shift
        counts.append(np.searchsorted(days, last, "right") - np.searchsorted(days, first))
    return np.array(counts, np.float32).T
