"""Read pandas offset aliases without pandas."""

import re
from dataclasses import dataclass
from typing import Literal

Unit = Literal["second", "business_day", "month"]

DAY = 86_400
WEEK = 7 * DAY
YEAR = round(365.2425 * DAY)
WEEKDAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")
MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
SECONDS = {"S": 1, "MIN": 60, "T": 60, "H": 3600, "D": DAY, "W": WEEK}
MONTHS_PER = {"M": 1, "Q": 3, "Y": 12, "A": 12}


@dataclass(frozen=True)
class Frequency:
    unit: Unit
    step: int
    weekday: int | None = None  # This day labels a week, if the alias names one.
    first_month: int = 0  # A year or one of its quarters starts in this month.

    @property
    def seconds(self) -> float:
        """Return the average length of a period."""
        return {"second": self.step, "business_day": WEEK / 5, "month": self.step * YEAR / 12}[self.unit]


def parse_frequency(alias: str) -> Frequency:
    # Case does not matter, except where a small m is no month.
    if re.fullmatch(r"\d*ms|\d+m", alias):
        raise ValueError(f"'{alias}' is not a frequency. Write min for minutes or MS for months. The shortest is 1s.")
    match = re.fullmatch(r"([1-9]\d*)?([A-Z]+)(?:-([A-Z]{3}))?", alias.upper())
    if match:
        multiple, base, anchor = int(match[1] or 1), match[2], match[3]
        if base == "W" and anchor in WEEKDAYS:
            return Frequency("second", multiple * WEEK, weekday=WEEKDAYS.index(anchor))
        if base in SECONDS and not anchor:
            return Frequency("second", multiple * SECONDS[base])
        if base == "B" and multiple == 1 and not anchor:
            return Frequency("business_day", 1)
        if re.fullmatch("[MQYA][SE]?", base) and anchor in (None, *MONTHS):
            first_month = MONTHS.index(anchor) if anchor else 0
            if anchor and not base.endswith("S"):
                first_month += 1  # An alias without S names the last month of the period.
            return Frequency("month", multiple * MONTHS_PER[base[0]], first_month=first_month % 12)
    raise ValueError(f"'{alias}' is not a frequency. Use one such as 15min, h, D, B, W, W-FRI, MS, QS or YS.")
