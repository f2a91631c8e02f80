"""Define the errors that users see, and the wording that their messages share."""

import errno
import os
from collections.abc import Iterable
from difflib import get_close_matches


class NightcastError(Exception):
    """The user can fix this problem, so it is shown as one message, with no traceback."""


class BlockedError(NightcastError):
    """A blocking check has kept a candidate from being published."""


def suggestion(word: str, options: Iterable[str]) -> str:
    """Return a sentence that offers the nearest option, or else lists them."""
    by_lower = {option.lower(): option for option in options}
    if nearest := get_close_matches(word.lower(), by_lower, n=1):
        return f"Did you mean '{by_lower[nearest[0]]}'?"
    return f"The choices are: {', '.join(list(by_lower.values())[:40])}."


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as '1 row' or '1,200 rows'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def is_full_disk(error: BaseException) -> bool:
    """Tell whether an error comes from a full or failed disk.

    It goes by the text, since each library wraps the system's error, and SQLite has words of its own.
    """
    return any(words in str(error) for words in (os.strerror(errno.ENOSPC), "disk is full", "disk I/O error"))
