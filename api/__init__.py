"""The Python functions that users call. Each takes the path of a project file, or of its folder."""

from ..pipeline.core.errors import BlockedError, NightcastError
from .drafting import init, write_demo
from .questions import explain, plot, report, what_if, windows
from .running import RunResult, backfill, publish, run
from .status import Status, status
from .ui import ui
from .views import export, query, read_view

__all__ = [
    "BlockedError",
    "NightcastError",
    "RunResult",
    "Status",
    "backfill",
    "explain",
    "export",
    "init",
    "plot",
    "publish",
    "query",
    "read_view",
    "report",
    "run",
    "status",
    "ui",
    "what_if",
    "windows",
    "write_demo",
]
