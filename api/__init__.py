"""The Python functions that users call. Each takes the path of a project file, or of its folder."""

from nightcast.api.embedding import windows
from nightcast.api.running import RunResult, backfill, run, write_demo
from nightcast.api.ui import ui
from nightcast.api.views import export, query, read_view
from nightcast.pipeline.errors import NightcastError

__all__ = [
    "NightcastError",
    "RunResult",
    "backfill",
    "export",
    "query",
    "read_view",
    "run",
    "ui",
    "windows",
    "write_demo",
]
