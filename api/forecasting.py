"""Forecasting a frame in one call, through the same stages as a run, in a store that is thrown away."""

import json
import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from ..pipeline.config import clock
from ..pipeline.config.file import DEFAULT_NAME, ProjectFile
from ..pipeline.config.project import Project
from ..pipeline.core.errors import BlockedError, NightcastError, suggestion
from ..pipeline.core.executors import InlineExecutor
from ..pipeline.store.run import Run
from ..pipeline.store.store import Store
from .drafting import valid_hints
from .forecast_result import ForecastResult, forecast_of
from .frames import Frame, like, to_polars

if TYPE_CHECKING:
    from ..pipeline.stages.graph import Outputs

# These are about a project's files and nights, which a single call does not have.
NOT_FOR_FRAMES = {
    "sources",
    "store",
    "dask",
    "schedule",
    "watch_files",
    "webhook",
    "retrain_every",
    "keep_runs",
    "outputs",
}
MOST_ROWS_IN_PROCESS = 200_000  # Up to here, the calling process does all the work.

logger = logging.getLogger(__name__)


def forecast(
    frame: Frame,
    horizon: int | None = None,
    *,
    id: str | Sequence[str] | None = None,
    time: str | None = None,
    target: str | Sequence[str] | None = None,
    related: Frame | Sequence[Frame] = (),
    details: bool = False,
    **settings: Any,
) -> Frame:
    """Forecast a pandas, Polars or Arrow frame, and return a frame of the same library. No file is left behind.

    What is not given is guessed, as by `init`.

    Args:
        frame: The history. Rows after it, with a blank target, give the future of known covariates.
        horizon: The periods to forecast.
        id: The column or columns that tell series apart.
        time: The time column.
        target: The column or columns to forecast.
        related: Further frames, such as future covariates or a row for each series.
        details: Whether to return a `ForecastResult`, which also has the leaderboard, the statuses and a plot.
        **settings: Flags of `init`, such as `known`, and settings of a project, such as `effort`, `models` or `seed`.
    """
    from ..pipeline.scaffold.drafting.hints import Hints
    from ..pipeline.scaffold.drafting.writing import write_project

    given: dict[str, Any] = {"horizon": horizon, "id": id, "time": time, "target": target} | settings
    given = {name: value for name, value in given.items() if value is not None}
    allowed = [name for name in (*Hints.model_fields, *Project.model_fields) if name not in NOT_FOR_FRAMES]
    for name in given:
        if name not in allowed:
            raise NightcastError(f"`forecast` has no setting '{name}'. {suggestion(name, allowed)}")
    hints = {name: given.pop(name) for name in Hints.model_fields if name in given}
    tables = [to_polars(each) for each in (frame, *(related if isinstance(related, list | tuple) else [related]))]
    with _scratch_folder() as folder:
        drafted = write_project(tables, folder, valid_hints({"name": "frame"} | hints), force=False, try_out=False)
        for remark in drafted.remarks:
            logger.warning("%s", remark)
        # JSON is YAML too.
        text = drafted.text + "".join(f"{name}: {json.dumps(value, default=_plain)}\n" for name, value in given.items())
        drafted.path.write_text(text, "utf-8")
        outputs = _run(ProjectFile(drafted), rows=len(tables[0]))
        if details:
            return ForecastResult.read(drafted.path, outputs, tables[0].schema, partial(like, frame))
        return like(frame, forecast_of(outputs, tables[0].schema))


def _plain(value: object) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    """Give a folder that is removed afterwards, and keep its name out of messages."""
    with TemporaryDirectory(prefix="nightcast-") as temporary:
        folder = Path(temporary).resolve()
        try:
            yield folder
        except NightcastError as error:
            message = str(error).replace(f"{folder / DEFAULT_NAME}: ", "").replace(f"{folder}{os.sep}", "")
            message = re.sub(r" For `init`, that is .*", "", message.replace("frame.parquet", "the frame"))
            message = re.sub(r"--([a-z-]+[a-z])", lambda flag: f"`{flag[1].replace('-', '_')}=`", message)
            raise type(error)(message[:1].upper() + message[1:] if message.startswith("the") else message) from None


def _run(file: ProjectFile, rows: int) -> "Outputs":
    """Run the stages through the checks. Nobody would read a publication."""
    from ..pipeline.ingestion.ingest import ingest
    from ..pipeline.stages.checks.stage import Checks
    from ..pipeline.stages.graph import run_stages
    from ..pipeline.stages.training.selection import check_model_settings
    from ..resources.local import LocalExecutor

    project, store = file.project, Store.of(file, is_temporary=True)
    check_model_settings(project)
    ingest(file, store=store)
    executor = InlineExecutor() if rows <= MOST_ROWS_IN_PROCESS else LocalExecutor(project.budget.cores)
    outputs = run_stages(Run(project, store, clock.today(project), executor), Checks)
    if (report := outputs[Checks].report).refusal:
        advice = "To forecast all the same, set that check to 'warn' in `checks`."
        raise BlockedError(f"{report.why_blocked} {advice}")
    return outputs
