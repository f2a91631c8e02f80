"""The Python functions that users call. Each takes the path of a project file, or of its folder."""

from nightcast.api.drafting import init, write_demo
from nightcast.api.questions import explain, plot, report, what_if, windows
from nightcast.api.running import RunResult, backfill, publish, run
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
