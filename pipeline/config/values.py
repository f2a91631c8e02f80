"""The types of the project's settings that need parsing or checking, each on its own."""

import re
from datetime import time, timedelta
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field

from ..core.countries import public_holidays
from ..core.errors import suggestion
from ..core.frequency import SECONDS, parse_frequency
from ..models.registry import ModelSpec
from .checks import CHECKS, Severity, allowed_severities
from .source import Names, as_list

LEAST_MEMORY = 2 * 10**9


def _known_frequency(alias: str) -> str:
    parse_frequency(alias)
    return alias


def _distinct(aliases: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(aliases))


def _known_countries(codes: tuple[str, ...]) -> tuple[str, ...]:
    for code in codes:
        public_holidays(code, years=())
    return tuple(dict.fromkeys(code.upper() for code in codes))


def _levels(levels: tuple[tuple[str, ...], ...]) -> tuple[tuple[str, ...], ...]:
    """`all` is the grouping by no column."""
    return tuple(dict.fromkeys(() if level == ("all",) else tuple(dict.fromkeys(level)) for level in levels))


def _known_checks(checks: dict[str, Severity]) -> dict[str, Severity]:
    for name, severity in checks.items():
        if name not in CHECKS:
            raise ValueError(f"there is no check '{name}'. {suggestion(name, CHECKS)}")
        if severity not in allowed_severities(name):
            raise ValueError(f"'{name}' can only be set to {' or '.join(allowed_severities(name))}.")
    return checks


def _enough_memory(size: ByteSize | None) -> ByteSize | None:
    if size is not None and size < LEAST_MEMORY:
        raise ValueError("a run needs at least 2GB. Give a size with its unit, such as 8GB.")
    return size


def _days_or_never(given: Any) -> Any:
    if not re.fullmatch(r"never|0*[1-9]\d*", str(given)):
        raise ValueError(f"'{given}' is neither a number of days, from 1, nor `never`.")
    return given


def _in_order(levels: tuple[float, ...]) -> tuple[float, ...]:
    return tuple(sorted(set(levels)))


def _time_of_day(given: Any) -> Any:
    if not (match := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(:00)?", str(given))):
        raise ValueError(f"'{given}' is not a time of day. Use one such as 2:00 or 14:30.")
    return time(int(match[1]), int(match[2]))


def _duration(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    if not (match := re.fullmatch(r"0|(\d+) *(s|min|h|d|w)[a-z]*", given.lower())):
        raise ValueError(f"'{given}' is not a duration. Use one such as 30min, 6h or 2d.")
    return int(match[1]) * SECONDS[match[2].upper()] if match[1] else 0


def _by_name(given: Any) -> Any:
    """A list names types. In a mapping, the type defaults to the name."""
    if given in ([], {}):
        raise ValueError("name at least one model, or remove the key to let `effort` choose.")
    given = as_list(given)
    if isinstance(given, list | tuple) and all(isinstance(name, str) for name in given):
        given = dict.fromkeys(given)
    if not isinstance(given, dict):
        return given
    return {
        name: {"type": name} | (spec or {}) if isinstance(spec or {}, dict) else spec for name, spec in given.items()
    }


FrequencyAlias = Annotated[str, AfterValidator(_known_frequency)]
Rollups = Annotated[Names, AfterValidator(_distinct)]
Countries = Annotated[Names, AfterValidator(_known_countries)]
Levels = Annotated[tuple[Names, ...], BeforeValidator(as_list), AfterValidator(_levels)]
Severities = Annotated[dict[str, Severity], AfterValidator(_known_checks)]
Memory = Annotated[ByteSize | None, AfterValidator(_enough_memory)]
DaysOrNever = Annotated[int | Literal["never"], BeforeValidator(_days_or_never)]
Quantiles = Annotated[tuple[Annotated[float, Field(gt=0, lt=1)], ...], AfterValidator(_in_order)]
TimeOfDay = Annotated[time, BeforeValidator(_time_of_day)]
Delay = Annotated[timedelta, Field(ge=timedelta(0)), BeforeValidator(_duration)]
TimeLimit = Annotated[timedelta, Field(gt=timedelta(0)), BeforeValidator(_duration)]
NamedModels = Annotated[dict[str, ModelSpec] | None, BeforeValidator(_by_name)]
