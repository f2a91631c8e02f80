"""Saying in one line why a model failed."""

import re
import traceback
from itertools import dropwhile
from pathlib import Path

from ..core.errors import NightcastError

MODEL_METHODS = ("__init__", "fit", "predict", "save", "load")
FRAME = re.compile(r'File "(?P<file>.+)", line (?P<line>\d+), in (?P<function>\S+)')


def describe_failure(error: Exception) -> str:
    """Give a planned error's message, or else the error's type, message and place in the model's code."""
    kind = type(error).__name__
    if isinstance(error, NightcastError | TimeoutError):
        return str(error) or kind
    what = f"{kind}: {error}" if str(error) else kind
    return f"{what} ({place})" if (place := _place(error)) else what


def _place(error: Exception) -> str | None:
    """Name the last line that ran in the model's own folder, which says more than one deep in a library."""
    # The frames of a worker process arrive only as text.
    frames = FRAME.finditer("".join(traceback.format_exception(error)))
    if not (inside := list(dropwhile(lambda frame: frame["function"] not in MODEL_METHODS, frames))):
        return None
    folder = Path(inside[0]["file"]).parent
    last = [frame for frame in inside if Path(frame["file"]).parent == folder][-1]
    return f"{Path(last['file']).name}, line {last['line']}"
