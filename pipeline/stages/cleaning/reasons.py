"""What the stage can say of one period of one series."""

from enum import IntEnum


class Reason(IntEnum):
    """Why a period is masked, or its forecast is scaled. The lower-case name is shown in `cleaned_periods`."""

    NONE = 0
    KEPT = 1
    CALENDAR_EVENT = 2
    CLOSED = 3
    OUT_OF_SEASON = 4
    NOT_LAUNCHED = 5
    ENDED = 6
    EXCLUDED = 7
    LATE = 8
    INCOMPLETE = 9
    OUTLIER = 10


# The order makes these ranges: every reason from CLOSED on is masked, and those from EXCLUDED on are not scored.
FIRST_MASKED, FIRST_UNSCORED = Reason.CLOSED, Reason.EXCLUDED
