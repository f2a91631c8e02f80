"""Look up the countries under `holidays`, and name the covariates that each gives."""

from collections.abc import Iterable
from datetime import date

from .errors import suggestion

DAYS_FROM_A_HOLIDAY = {"holiday": 0, "before holiday": -1, "after holiday": 1}


def holiday_covariates(countries: Iterable[str]) -> dict[str, tuple[str, int]]:
    """Map each holiday covariate's name to its country and to how many days after a holiday it marks."""
    return {f"{kind} {country}": (country, days) for country in countries for kind, days in DAYS_FROM_A_HOLIDAY.items()}


def public_holidays(code: str, years: Iterable[int]) -> list[date]:
    """Return the public holidays of a country, such as DE, or of a part of one, such as DE-BY."""
    import holidays  # Most projects name no country.

    country, _, part = code.upper().partition("-")
    try:
        return sorted(holidays.country_holidays(country, part or None, years))
    except NotImplementedError:
        known = holidays.list_supported_countries(include_aliases=False)
        choices = [f"{country}-{part}" for part in known[country]] if country in known else known
        raise ValueError(f"'{code}' is not an ISO 3166 code with holidays. {suggestion(code, choices)}") from None
