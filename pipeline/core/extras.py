"""Tell the user how to install what an optional feature needs."""

from .errors import NightcastError


def missing_extra(subject: str, extra: str) -> NightcastError:
    return NightcastError(f"{subject} needs the `{extra}` extra: pip install '.[{extra}]'")
