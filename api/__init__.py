"""The Python functions that users call, and the classes from which they write their own models."""

from ..pipeline.core.errors import BlockedError, NightcastError
from ..pipeline.core.history import Covariate, Future, History, Layout
from ..pipeline.core.prediction import LEVELS, Prediction
from ..pipeline.core.settings import Settings
from ..pipeline.models.protocol import Model
from .comparing import compare
from .drafting import init, write_demo
from .forecast_result import ForecastResult
from .forecasting import forecast
from .questions import explain, plot, report, what_if, windows
from .running import RunResult, backfill, publish, run, write_outputs
from .status import Status, status
from .ui import ui
from .views import export, query, read_view

__all__ = [
    "LEVELS",
    "BlockedError",
    "Covariate",
    "ForecastResult",
    "Future",
    "History",
    "Layout",
    "Model",
    "NightcastError",
    "Prediction",
    "RunResult",
    "Settings",
    "Status",
    "backfill",
    "compare",
    "explain",
    "export",
    "forecast",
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
    "write_outputs",
]
