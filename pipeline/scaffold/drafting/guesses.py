"""This module makes the guesses about one table: its series, its target, and what its gaps mean."""

import re
from collections.abc import Collection, Sequence

from ...ingestion.headers import TOTAL, is_total
from ...ingestion.layout import mentions, words
from . import column_names, evidence
from .profile import FILE, MOSTLY, TIME, Profile

REPEATED_SHARE = 0.02  # Fewer repeats are mistakes or clock changes, which the run names.
FEWEST_ROWS_OF_A_SERIES = 2
REPEATED_SHARE_OF_A_FULL_TABLE = 0.2  # Transactions that leave no period empty repeat far more.
MOST_BLANKS = 1.0  # Most countries have no province, which is a part of their id all the same.
MOST_CATEGORIES = 1000
ROUND_MARK = r"-(99+|\d+00)"
RARE_ZEROS = 0.001
LONG_SILENCE = 24  # A series that has been silent for this many periods has a gap too.


def measures(profile: Profile, taken: Collection[str]) -> list[str]:
    """Return the columns that could be forecast, likeliest first."""
    names = [name for name, column in profile.columns.items() if column.numeric and name not in taken]
    names = [name for name in names if column_names.names_a_target(name) or not _only_numbers_things(profile, name)]
    names = [name for name in names if not column_names.names_a_key(name)] or [
        name for name in names if not mentions(name, column_names.KEYS)
    ]
    return sorted(names, key=lambda name: (column_names.target_rank(name), profile.columns[name].distinct <= 2))


def _only_numbers_things(profile: Profile, name: str) -> bool:
    return is_calendar(profile, name) or evidence.is_row_number(profile, name) or evidence.is_code(profile, name)


def series_ids(profile: Profile, taken: Collection[str]) -> list[str] | None:
    """Return the fewest columns that leave one row for each time, or None if the rows are transactions."""
    likely = [name for name in _possible_ids(profile, taken) if _looks_like_an_id(profile, name)]
    (most_rows,) = profile.row("SELECT max(rows) FROM (SELECT count(*) AS rows FROM data GROUP BY written)")
    numbers = [name for name in _possible_ids(profile, taken) if profile.columns[name].distinct <= 1.5 * most_rows]
    with_blanks = [name for name in _possible_ids(profile, taken, MOST_BLANKS) if _looks_like_an_id(profile, name)]
    tiers = [(likely, REPEATED_SHARE), ([*likely, FILE], REPEATED_SHARE), (with_blanks, 0), ([*likely, *numbers], 0)]
    for candidates, repeats in tiers:
        ids = _telling_apart(profile, candidates)
        is_unique = profile.distinct(*ids, TIME) >= (1 - repeats) * profile.rows
        if candidates is with_blanks:  # Only a part of an id may be blank.
            is_unique &= len(ids) > 1
        if is_unique and (not ids or profile.rows >= FEWEST_ROWS_OF_A_SERIES * profile.distinct(*ids)):
            return ids
    ids = _telling_apart(profile, likely)
    return ids if is_key(profile, ids) else None


def is_key(profile: Profile, ids: Sequence[str]) -> bool:
    """Say whether rows that share these ids and a time are mistakes, rather than transactions."""
    keys = profile.distinct(*ids, TIME)
    if keys >= MOSTLY * profile.distinct(*ids) * len(profile.times) and len(profile.times) > 1:
        return keys >= (1 - REPEATED_SHARE_OF_A_FULL_TABLE) * profile.rows
    has_transaction_id = any(map(column_names.names_a_transaction, profile.columns))
    return keys >= (1 - REPEATED_SHARE) * profile.rows and not has_transaction_id


def merged_label(profile: Profile, taken: Collection[str]) -> str | None:
    """Return a column that names only the first row of each group, if every time has as many rows."""
    (even,) = profile.row("SELECT min(rows) = max(rows) FROM (SELECT count(*) AS rows FROM data GROUP BY written)")
    sparse = (name for name, c in profile.columns.items() if not c.numeric and c.distinct > 1 and c.blanks)
    return next((name for name in sparse if even and name not in taken), None)


def totals(profile: Profile, ids: Sequence[str]) -> list[str]:
    """Return the values of the ids that stand for a total, such as `Total`."""
    lists = (f"list(DISTINCT {text}) FILTER ({text} SIMILAR TO '{TOTAL}')" for text in map(profile.text, ids))
    return sorted({total for cells in lists for total in profile.row(f"SELECT {cells} FROM data")[0] or ()})


def transaction_ids(profile: Profile, taken: Collection[str]) -> list[str]:
    """Return the columns for what was sold and where, or else the text column with the fewest values."""
    names = [name for name in _possible_ids(profile, taken) if _looks_like_an_id(profile, name)]
    # What was sold differs between the lines of an order, but the customer and the way of paying do not.
    orders = [name for name in profile.columns if column_names.names_a_transaction(name)][:1]
    of_a_line = [
        name for name in names if profile.distinct(*orders, name) > profile.distinct(*orders) / MOSTLY
    ] or names
    codes = [name for name in of_a_line if evidence.is_code(profile, name)]
    things = [name for name in names if mentions(name, column_names.THINGS) or name in codes]
    return _without_redundant(profile, things, ()) or sorted(of_a_line, key=lambda n: profile.columns[n].distinct)[:1]


def shared_ids(lead: Profile, ids: list[str], others: Sequence[Profile]) -> list[str]:
    """Return the columns by which another table knows the same series, if it lacks `ids`, or else those."""
    for other in others:
        shared = [name for name in _possible_ids(lead, ()) if other.find(name) and _looks_like_an_id(lead, name)]
        if ids and not any(map(other.find, ids)) and len(shared) > 1 and _are_equivalent(lead, shared, ids):
            return shared
    return ids


def _are_equivalent(profile: Profile, names: Sequence[str], others: Sequence[str]) -> bool:
    return profile.distinct(*names) == profile.distinct(*others) == profile.distinct(*names, *others)


def _possible_ids(profile: Profile, taken: Collection[str], blanks: float = REPEATED_SHARE) -> list[str]:
    return [
        name
        for name, column in profile.columns.items()
        if name not in taken and (column.whole or not column.numeric)
        if column.distinct + bool(column.blanks) > 1 and column.distinct <= profile.rows / 2
        if column.blanks <= blanks * profile.rows and not mentions(name, column_names.TRANSACTIONS)
    ]


def _looks_like_an_id(profile: Profile, name: str) -> bool:
    return column_names.names_a_key(name) or not profile.columns[name].numeric or evidence.is_code(profile, name)


def _telling_apart(profile: Profile, candidates: Sequence[str]) -> list[str]:
    ids, keys = list[str](), profile.distinct(TIME)
    while keys < profile.rows:
        gains = {name: profile.distinct(*ids, name, TIME) for name in candidates if name not in ids}
        best = max(gains, key=lambda name: (gains[name], -profile.distinct(name)), default=None)
        if best is None or gains[best] == keys:
            break
        ids, keys = [*ids, best], gains[best]
    return _without_redundant(profile, [name for name in dict.fromkeys(candidates) if name in ids], (TIME,))


def _without_redundant(profile: Profile, names: list[str], beside: tuple[str, ...]) -> list[str]:
    keys = profile.distinct(*names, *beside)
    for name in reversed(names):
        rest = [other for other in names if other != name]
        names = rest if profile.distinct(*rest, *beside) == keys else names
    return names


def is_calendar(profile: Profile, name: str) -> bool:
    if not profile.time or not set(words(name)) - {"of", "rank", "number"} <= column_names.CALENDAR:
        return False
    return bool(words(name)) and profile.distinct(TIME, name) == profile.distinct(TIME)


def why_useless(profile: Profile, name: str, ids: Sequence[str]) -> str | None:
    column = profile.columns[name]
    if column.distinct + bool(column.blanks) <= 1:
        return "constant"
    if is_calendar(profile, name):
        return "part of the date"
    if profile.time and evidence.is_row_number(profile, name):
        return "a row number"
    if is_total(name) or (profile.table.layout.periods and column.numeric and column_names.names_a_sum(name)):
        return "a total"
    is_label = not column.numeric or (column.whole and column_names.names_a_key(name))
    if is_label and (column.distinct > MOST_CATEGORIES or column.distinct == profile.rows > 2):
        return "too many different values"
    groups = [[own] for own in ids] + [list(ids)] * (len(ids) > 1) if is_label and not column.blanks else []
    equivalent_ids = (group for group in groups if _are_equivalent(profile, [name], group))
    return next((f"another name for {' and '.join(group)}" for group in equivalent_ids), None)


def marks_for_missing(profile: Profile) -> list[str]:
    """Return marks such as -200: large, round, repeated lowest values that lie far below all the others."""
    marks = set()
    for name, column in profile.columns.items():
        lowest, cell = column.lowest or 0, profile.number(name)
        if column.numeric and re.fullmatch(ROUND_MARK, mark := f"{lowest:.12g}"):
            aggregates = f"count(*) FILTER ({cell} = {lowest}), min({cell}) FILTER ({cell} > {lowest})"
            repeats, next_lowest = profile.row(f"SELECT {aggregates} FROM data")
            if repeats > 2 and (next_lowest or 0) > lowest / 4:
                marks.add(mark)
    return sorted(marks)


def absent_rows(profile: Profile, ids: Sequence[str], target: str, periods: int) -> tuple[str, str]:
    """Say whether an absent row means zero or unknown, and why. The table's times span `periods`."""
    value, series = profile.number(target), ", ".join([*map(profile.text, ids), "true"])
    ended = f"last < {len(profile.times) - LONG_SILENCE}"
    zeros, gaps = profile.row(f"""
        SELECT sum(zeros), sum(last + 1 - first - rows) + count(*) FILTER ({ended}) FROM (
            SELECT count(*) FILTER ({value} = 0) AS zeros, min(step) AS first, max(step) AS last, count(*) AS rows
            FROM data JOIN (SELECT time, row_number() OVER (ORDER BY time) AS step FROM data GROUP BY time) USING (time)
            GROUP BY ({series}))
    """)
    column = profile.columns[target]
    if gaps <= 0 and periods <= len(profile.times):
        return "unknown", "no row is absent so far. Set zero if a period without a row will mean none"
    if evidence.is_cumulative(profile, ids, target):
        return "unknown", "the values only rise, as a running total does. To forecast what is new, give its differences"
    if zeros > RARE_ZEROS * profile.rows:
        return "unknown", "the file writes its zeros out, so an absent row is no zero"
    if column.whole and column.lowest is not None and 0 <= column.lowest <= 2:
        return "zero", "these are small counts, and hardly any row says 0"
    if gaps > 0 and mentions(target, column_names.FLOWS):
        return "zero", "series skip periods in which others have rows, and hardly any row says 0"
    return "unknown", "nothing suggests that an absent row is a zero"
