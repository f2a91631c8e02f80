"""What the stage can say of one period of one series."""

from enum import IntEnum


class Reason(IntEnum):
    """Why a period is masked, or its forecast is scaled. The lower-case name is shown in `cleaned_periods`."""

    NONE = 0
    CALENDAR_EVENT = 1
    CLOSED = 2
    OUT_OF_SEASON = 3
    NOT_LAUNCHED = 4
    ENDED = 5
    EXCLUDED = 6
    LATE = 7
    INCOMPLETE = 8
    OUTLIER = 9


# The order makes these ranges: every reason from CLOSED on is masked, and those from EXCLUDED on are not scored.
FIRST_MASKED, FIRST_UNSCORED = Reason.CLOSED, Reason.EXCLUDED
