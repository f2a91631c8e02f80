"""Look up the countries under `holidays`, and name the covariates that each gives."""

from collections.abc import Iterable, Mapping
from datetime import date

from .errors import suggestion

DAYS_FROM_A_HOLIDAY = {"holiday": 0, "before holiday": -1, "after holiday": 1}


def holiday_covariates(countries: Iterable[str]) -> dict[str, tuple[str, int]]:
    """Map each holiday covariate's name to its country and to how many days after a holiday it marks."""
    return {f"{kind} {country}": (country, days) for country in countries for kind, days in DAYS_FROM_A_HOLIDAY.items()}


def public_holidays(code: str, years: Iterable[int]) -> list[date]:
    """List the holidays of a country, such as DE, or of a part of one, such as DE-BY."""
    return sorted(_holidays(code, years))


def named_holidays(code: str, years: Iterable[int]) -> dict[str, list[date]]:
    """Return the first day of each holiday in each year, by the holiday's name."""
    first_days: dict[str, dict[int, date]] = {}
    for day, name in sorted(_holidays(code, years).items()):
        first_days.setdefault(name, {}).setdefault(day.year, day)
    return {name: list(days.values()) for name, days in first_days.items()}


def _holidays(code: str, years: Iterable[int]) -> Mapping[date, str]:
    import holidays  # Most projects name no country.

    country, _, part = code.partition("-")
    known = holidays.list_supported_countries(include_aliases=False)
    parts = {name.upper(): name for name in known.get(country.upper(), ())}
    try:
        return holidays.country_holidays(country.upper(), parts.get(part.upper(), part.upper()) or None, years)
    except NotImplementedError:
        choices = [f"{country.upper()}-{name}" for name in parts.values()] or known
        raise ValueError(f"'{code}' is not an ISO 3166 code with holidays. {suggestion(code, choices)}") from None
