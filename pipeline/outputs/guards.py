"""Keep an export from replacing what the project reads or stores."""

import re
from pathlib import Path

from ..config.destination import Destination
from ..config.file import ProjectFile
from ..config.project import Project
from ..core.errors import NightcastError
from ..ingestion.files import would_find


def refuse_own_file(project: ProjectFile, path: Path) -> None:
    """Refuse a path that would replace what the project reads or keeps, or become one of its inputs."""
    resolved = path.resolve()
    if resolved == project.path or resolved.is_relative_to(project.store_root):
        raise NightcastError(f"Cannot write {path}: it is the project file or in its store. Export to another place.")
    for source in project.project.inputs:
        if would_find(source.path, project.folder, resolved):
            raise NightcastError(f"Cannot write {path}: the source '{source.label}' reads it. Export to another place.")


def refuse_own_source(project: Project, destination: Destination, path: str) -> None:
    """Refuse a table or an object that the project reads."""
    for source in project.inputs:
        if source.is_in_bucket:
            from fsspec.utils import glob_translate  # It is slow to import.

            pattern = source.path.rstrip("/")
            reads_it = any(re.match(glob_translate(each), path) for each in (pattern, f"{pattern}/**"))
        else:
            reads_it = bool(source.table) and (source.path, source.table) == (path, destination.table)
        if reads_it:
            raise NightcastError(f"Cannot write {path}: the source '{source.label}' reads it. Export to another place.")
