"""Starting a project."""

import os
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from ..pipeline.core.errors import NightcastError
from ..pipeline.core.settings import first_problem
from .frames import Frame, is_frame, to_polars
from .running import ProjectPath

if TYPE_CHECKING:
    from ..pipeline.scaffold.drafting.hints import Hints
    from ..pipeline.scaffold.drafting.writing import Drafted


def init(
    data: ProjectPath | Frame | Sequence[ProjectPath | Frame],
    output: ProjectPath = ".",
    *,
    force: bool = False,
    **settings: Any,
) -> "Drafted":
    """Write a project file for some files, folders, databases or frames.

    The result serves as the project's path. It also has the file's `text`, and says what was `found`.

    Args:
        data: One or more files, folders, globs, database addresses or frames. A frame is saved as Parquet beside
            the project file.
        output: The project file to write, or its folder.
        force: Whether to replace a project file that exists.
        **settings: The flags of `nightcast init`, each of which overrides a guess.
    """
    from ..pipeline.scaffold.drafting.writing import write_project

    hints = valid_hints(settings)
    listed = [data] if isinstance(data, str | os.PathLike) or is_frame(data) or not isinstance(data, Iterable) else data
    tables = [os.fspath(each) if isinstance(each, str | os.PathLike) else to_polars(each) for each in listed]
    return write_project(tables, Path(output), hints, force)


def valid_hints(settings: dict[str, Any]) -> "Hints":
    from ..pipeline.scaffold.drafting.hints import Hints

    try:
        return Hints.model_validate(settings)
    except ValidationError as error:
        raise NightcastError(first_problem(error)) from None


def write_demo(folder: ProjectPath | None = None) -> Path:
    """Write a generated retail project that ends yesterday, and return its project file.

    Args:
        folder: Where to write it. The default is `nightcast-demo`.
    """
    from ..pipeline.scaffold import demo

    return demo.write_demo(Path(folder or demo.DEMO_FOLDER), datetime.now(UTC).date())
