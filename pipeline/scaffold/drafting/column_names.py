"""This module guesses the roles of columns from their names."""

import re

from ...ingestion.date_formats import is_period
from ...ingestion.layout import mentions, words

# The likeliest words come first.
FLOWS = ("sales", "demand", "units", "quantity", "qty", "sold", "orders", "revenue", "shipments", "visits", "views")
TARGETS = (
    "target",
    "y",
    *FLOWS,
    "actual",
    "actuals",
    "close",
    "load",
    "consumption",
    "value",
    "count",
    "cnt",
    "amount",
)
THINGS = {"store", "shop", "site", "location", "branch", "product", "item", "sku", "article", "dept", "department"}
THINGS |= {"material", "warehouse"}
PLANS = {"budget", "plan", "planned", "forecast", "goal"}
KEYS = {"id", "code", "key", "no", "nr", "series"}
TRANSACTIONS = {"order", "invoice", "transaction", "receipt", "ticket", "row"}
CALENDAR = {"day", "weekday", "dow", "week", "month", "quarter", "quarters", "year", "years", "hour"}


def target_rank(name: str) -> tuple[int, int]:
    """Rank a name as the target's, by its word and then by how little else it says. Lower is likelier."""
    ranks = [TARGETS.index(word) for word in words(name) if word in TARGETS]
    is_plan = mentions(name, PLANS) or (mentions(name, {"target"}) and mentions(name, FLOWS))
    is_other = not ranks or is_plan or mentions(name, {"price", "cost", "id"})
    return (len(TARGETS), 0) if is_other else (min(ranks), len(words(name)))


def names_a_target(name: str) -> bool:
    return target_rank(name)[0] < len(TARGETS)


def names_a_key(name: str) -> bool:
    if not words(name) or re.search(r"\d\W*$", name):  # NO2 is a gas, not a key.
        return False
    last = words(name)[-1]
    return last in THINGS | KEYS or (len(last) == 3 and last.endswith("id") and last != "bid")


def names_a_transaction(name: str) -> bool:
    return mentions(name, TRANSACTIONS - {"row"}) and len(words(name)) == 2 and mentions(name, KEYS | {"number"})


def names_a_sum(name: str) -> bool:
    """Say whether a column among those of the periods is their total, as `Q1`, `FY23` and `YTD` are."""
    return is_period(name) or mentions(name, {"total", "ytd", "q", "h", "fy", "average", "avg"})
