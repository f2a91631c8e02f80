"""This module tells from its values what a column is, whatever it is called."""

from collections.abc import Sequence
from datetime import datetime

from ...core.sql import literal
from .profile import MOSTLY, Profile

FEWEST_NUMBERED_ROWS = 20
SHORTEST_CODE = 8  # This many digits make the shortest barcode.
FEWEST_ROWS_OF_A_CODE = 5
ROUNDING = 0.005  # A total may differ from the sum of its rounded parts by this share.
RISES_FOR_EACH_CORRECTION = 10


def is_row_number(profile: Profile, name: str) -> bool:
    """Say whether each row has its own whole number, and hardly any is skipped."""
    column = profile.columns[name]
    span = (column.highest or 0) - (column.lowest or 0) + 1
    return column.whole and column.distinct == profile.rows >= max(FEWEST_NUMBERED_ROWS, MOSTLY * span)


def is_code(profile: Profile, name: str) -> bool:
    """Say whether a column repeats long numbers that are not round, as barcodes are."""
    column, text = profile.columns[name], profile.text(name)
    if not column.whole or column.distinct * FEWEST_ROWS_OF_A_CODE > profile.rows:
        return False
    tests = f"bool_and({text} SIMILAR TO '\\d{{{SHORTEST_CODE},}}'), bool_or({text} NOT LIKE '%0')"
    return all(profile.row(f"SELECT {tests} FROM data"))


def is_cumulative(profile: Profile, ids: Sequence[str], name: str) -> bool:
    """Say whether a column only rises within each series, but for a few corrections."""
    value, series = profile.number(name), ", ".join([*map(profile.text, ids), "true"])
    rises, falls = profile.row(f"""
        SELECT count(*) FILTER (change > 0), count(*) FILTER (change < 0) FROM (
            SELECT {value} - lag({value}) OVER (PARTITION BY ({series}) ORDER BY time) AS change FROM data)
    """)
    return rises >= RISES_FOR_EACH_CORRECTION * max(falls, 1)


def is_zero_after(profile: Profile, name: str, end: datetime) -> bool:
    number = profile.number(name)
    return bool(profile.row(f"SELECT bool_and({number} = 0) FROM data WHERE time > {literal(end)}")[0])


def is_zero_only_with(profile: Profile, name: str, target: str) -> bool:
    """Say whether a column is an amount that is 0 only where the target is, as revenue is beside units."""
    number = profile.number(name)
    tests = f"bool_and({number} <> 0), min({number}) < max({number})"
    return all(profile.row(f"SELECT {tests} FROM data WHERE {profile.number(target)} <> 0"))


def total_among(profile: Profile, name: str, beside: Sequence[str], target: str) -> str | None:
    """Return the value of an id whose target is the sum of the others', for each time and each value `beside` it."""
    cell, value = f"coalesce({profile.text(name)}, '')", profile.number(target)
    (largest,) = profile.row(f"SELECT {cell} FROM data GROUP BY 1 ORDER BY abs(sum({value})) DESC, 1 LIMIT 1")
    is_total = f"{cell} = {literal(largest)}"
    sums = f"""
        SELECT sum({value}) FILTER ({is_total}) AS total, sum({value}) FILTER (NOT {is_total}) AS parts,
            count(DISTINCT {cell}) FILTER ({value} <> 0) - 1 AS terms
        FROM data GROUP BY {", ".join([*map(profile.text, beside), "time"])} HAVING count(*) FILTER ({is_total}) = 1"""
    return largest if _adds_up(profile, sums) else None


def total_column(profile: Profile, names: Sequence[str]) -> str | None:
    """Return the column that is the sum of the others."""
    largest = max(names, key=lambda name: profile.columns[name].highest or 0)
    others = f"[{', '.join(profile.number(name) for name in names if name != largest)}]::DOUBLE[]"
    sums = (
        f"SELECT {profile.number(largest)} AS total, list_sum({others}) AS parts, {len(names) - 1} AS terms FROM data"
    )
    return largest if _adds_up(profile, sums) else None


def _adds_up(profile: Profile, sums: str) -> bool:
    """Say whether `total` mostly equals `parts`. Two series that are just alike, or constant, prove nothing."""
    agrees = f"coalesce(abs(total - parts) <= {ROUNDING} * abs(total), false)"
    tests = f"avg({agrees}::INT) >= {MOSTLY}, median(terms) > 1, count(DISTINCT total) > 2"
    return all(profile.row(f"SELECT {tests} FROM ({sums}) WHERE total <> 0"))
