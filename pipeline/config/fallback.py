"""Keep the last valid copy of a project file, so that a typo silences neither the schedule nor the alarm."""

import os
import shutil
from contextlib import suppress

from ..core.errors import NightcastError
from .file import ProjectFile, project_path


def last_valid(path: str | os.PathLike[str]) -> ProjectFile:
    """Read the project file or, if it has a mistake, what it said when it was last read here without one."""
    original = project_path(path).resolve()
    # It lies beside the file, since only a valid file says where the store is.
    copy = original.with_name(f".{original.name}.last-valid")
    try:
        file = ProjectFile(path)
    except NightcastError as mistake:
        try:
            file = ProjectFile(copy)
        except NightcastError:
            raise mistake from None
        file.path = original
        return file
    with suppress(OSError):  # The folder may be read-only.
        if not copy.exists() or copy.read_bytes() != original.read_bytes():
            shutil.copy(original, copy)
    return file
