"""The Python functions that users call. Each takes the path of a project file, or of its folder."""

from nightcast.api.embedding import windows
from nightcast.api.running import RunResult, backfill, publish, run, write_demo
from nightcast.api.status import Status, status
from nightcast.api.ui import ui
from nightcast.api.views import export, query, read_view
from nightcast.pipeline.errors import BlockedError, NightcastError

__all__ = [
    "BlockedError",
    "NightcastError",
    "RunResult",
    "Status",
    "backfill",
    "export",
    "publish",
    "query",
    "read_view",
    "run",
    "status",
    "ui",
    "windows",
    "write_demo",
]
