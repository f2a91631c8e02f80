"""What the names and cells of a table suggest."""

import re
from calendar import month_name
from collections.abc import Collection

from .numbers import MISSING_WORDS

# The likeliest first.
FLOWS = ("sales", "demand", "units", "quantity", "qty", "sold", "orders", "revenue", "shipments", "visits", "views")
TARGETS = ("target", "y", *FLOWS, "actual", "actuals", "close", "load", "consumption", "value", "count", "amount")
THINGS = {"store", "shop", "site", "location", "branch", "product", "item", "sku", "article", "dept", "department"}
THINGS |= {"material", "warehouse"}
PLANS = {"budget", "plan", "planned", "forecast", "goal"}
KEYS = {"id", "code", "key", "no", "nr", "series"}
TRANSACTIONS = {"order", "invoice", "transaction", "receipt", "ticket", "row"}
PERIODS = {"date": "D", "day": "D", "week": "W", "month": "MS", "quarter": "QS", "year": "YS"}
PERIODS |= dict.fromkeys(("period", "time", "step", "t"), "D")
CALENDAR = {"day", "weekday", "dow", "week", "month", "quarter", "quarters", "year", "years", "hour"}
MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = re.compile(
    rf"""(?ix) (
        \d{{1,4}} ([-/.]) \d\d? \2 \d{{1,4}} | (\d\d?[-/.\ ]+)? {MONTH} [-/.\ ]+ \d[-/,\ \d]*
        | \d{{4}} [-/\ ] {MONTH} [-/\ \d]* | \d{{4}} [-/] \d\d? | \d\d? [-/] \d{{4}}
        | \d{{4}} [-\ ]? Q[1-4] | Q[1-4] [-\ ]? \d{{4}}
        | (19|20)\d\d (0[1-9]|1[0-2]) [0-3]\d
    ) ([T,\ ]+ \d\d?:\d\d .*)?"""
)


def words(name: str) -> list[str]:
    """Of `WeeklySales`, `weekly_sales` or `Weekly sales (EUR)`."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def mentions(name: str, vocabulary: Collection[str]) -> bool:
    return any(word in vocabulary for word in words(name))


def target_rank(name: str) -> tuple[int, int]:
    """Lower is likelier: by the word, and then by how little else the name says."""
    ranks = [TARGETS.index(word) for word in words(name) if word in TARGETS]
    is_plan = mentions(name, PLANS) or (mentions(name, {"target"}) and mentions(name, FLOWS))
    is_other = not ranks or is_plan or mentions(name, {"price", "cost", "id"})
    return (len(TARGETS), 0) if is_other else (min(ranks), len(words(name)))


def names_a_target(name: str) -> bool:
    return target_rank(name)[0] < len(TARGETS)


def names_a_key(name: str) -> bool:
    last = "".join(words(name)[-1:]) * (not re.search(r"\d\W*$", name))  # NO2 is a gas, and no number
    return last in THINGS | KEYS or (len(last) == 3 and last.endswith("id") and last != "bid")


def names_a_transaction(name: str) -> bool:
    return mentions(name, TRANSACTIONS - {"row"}) and len(words(name)) == 2 and mentions(name, KEYS | {"number"})


def is_month(cell: str) -> bool:
    return len(cell) >= 3 and any(month.lower().startswith(cell.lower()) for month in month_name)


def names_a_sum(name: str) -> bool:
    """Of a column that stands among those of the periods, such as `Q1`, `FY23` or `YTD`."""
    return is_period(name) or mentions(name, {"total", "ytd", "q", "h", "fy", "average", "avg"})


def is_date(cell: str) -> bool:
    return bool(DATE.fullmatch(cell.strip()))


def is_period(cell: str) -> bool:
    return is_date(cell) or bool(re.fullmatch(r"(1[89]|20)\d\d(0[1-9]|1[0-2])?", cell.strip()))


def is_blank(cell: str) -> bool:
    return cell.strip().lower() in MISSING_WORDS


def is_figure(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d[\d.,]*", cell.strip()))
