"""This module knows the columns of other forecasting libraries, which need no guessing."""

from collections.abc import Sequence

from ...ingestion.survey import DetectedTable
from .guesses import is_key
from .hints import Hints
from .profile import Profile

# These are the id, time and target of Nixtla, whose last two are Prophet's, and of AutoGluon.
CONVENTIONS = (("unique_id", "ds", "y"), ("item_id", "timestamp", "target"))


def conventional_hints(hints: Hints, tables: Sequence[DetectedTable]) -> Hints:
    """Fill in the time and target that a table's names give, if the user has named no other time or target."""
    for _, time, target in CONVENTIONS:
        for names in (table.layout.names for table in tables):
            if {time, target} <= {*names} and hints.time in (None, time) and hints.target in ((), (target,)):
                return hints.model_copy(update={"time": time, "target": (target,)})
    return hints


def conventional_ids(lead: Profile) -> list[str] | None:
    """Return the convention's id, even if it has one value, unless it takes more to tell the series apart."""
    ids = [id for id, time, target in CONVENTIONS if lead.time == time and {id, target} <= lead.columns.keys()]
    return ids if ids and is_key(lead, ids) else None
