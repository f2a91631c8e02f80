"""A project in a temporary folder, on a clock that the test sets."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import yaml

from nightcast import api
from nightcast.api.running import ingest_now
from nightcast.pipeline.config import clock
from nightcast.pipeline.config.file import ProjectFile
from nightcast.pipeline.core.executors import InlineExecutor
from nightcast.pipeline.stages.graph import Outputs, run_stages
from nightcast.pipeline.stages.live_accuracy import LiveAccuracy
from nightcast.pipeline.stages.panel.output import Panel
from nightcast.pipeline.stages.publish.publication import Publication
from nightcast.pipeline.store.check_report import CheckReport
from nightcast.pipeline.store.run import Run
from nightcast.pipeline.store.store import Store

SALES = {"path": "sales.csv", "id": ["shop"], "time": "date", "target": "sales"}
TINY_DEEPAR = {"deepar": {"steps": 5, "hidden": 8, "paths": 20}}


def daily_sales(last="2024-03-09", days=70, shops=("a", "b")):
    """Weekly waves with a promotion that lifts them."""
    random, end = np.random.default_rng(0), date.fromisoformat(last)
    dates = pl.date_range(end - timedelta(days - 1), end, eager=True).alias("date")
    table = pl.DataFrame({"shop": shops}).join(dates.to_frame(), how="cross", maintain_order="left_right")
    promo = random.integers(0, 2, len(table))
    sales = 100 + 5 * table["date"].dt.weekday().cast(int).to_numpy() + 30 * promo + random.integers(0, 5, len(table))
    return table.with_columns(sales=sales, promo=promo)


def sales_before(day, shops=("a", "b")):
    """The same history whatever the day of March, so that each night only adds to the last."""
    return daily_sales("2024-03-31", 100, shops).filter(pl.col("date") < date(2024, 3, day))


def sales_with_a_unit_error(last="2024-03-09"):
    is_last = pl.col("date") == pl.col("date").max()
    return daily_sales(last).with_columns(sales=pl.when(is_last).then(pl.col("sales") * 100).otherwise("sales"))


class Workspace:
    def __init__(self, folder, monkeypatch):
        self.folder, self._monkeypatch = folder, monkeypatch
        self.path = folder / "nightcast.yaml"
        self.set_clock("2024-03-10 02:00")
        self.configure()

    def set_clock(self, moment):
        self._monkeypatch.setenv("NIGHTCAST_NOW", moment)

    def configure(self, source=None, **settings):
        """Write the project file. `source` changes the one default source."""
        project = {"name": "test", "frequency": "D", "horizon": 7, "models": ["seasonal_naive"], "cores": 1}
        project |= {"sources": [SALES | (source or {})]} | settings
        self.path.write_text(yaml.safe_dump({k: v for k, v in project.items() if v is not None}, sort_keys=False))

    def write(self, content, name="sales.csv"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, pl.DataFrame):
            content.write_parquet(path) if name.endswith(".parquet") else content.write_csv(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    @property
    def store(self):
        return Store.of(ProjectFile(self.path))

    def ingest(self, **options):
        ingest_now(ProjectFile(self.path), **options)

    def observations(self):
        self.ingest()
        return self.query("FROM observations ORDER BY ALL").rows()

    def stage_run(self, as_of=None):
        project = ProjectFile(self.path).project
        return Run(project, self.store, date.fromisoformat(as_of) if as_of else clock.today(project), InlineExecutor())

    def outputs(self, as_of=None):
        """What the date's latest run has made."""
        return Outputs(self.stage_run(as_of))

    def through(self, output, as_of=None):
        """Ingest, and run the stages up to the one that gives `output`, without Dagster."""
        self.ingest()
        return run_stages(self.stage_run(as_of), output)

    def panel(self, as_of=None):
        return self.through(Panel, as_of)[Panel]

    def chunk(self, as_of=None):
        return self.panel(as_of).chunk_files()[0].load()

    def cutoff(self, as_of=None):
        panel = self.panel(as_of)
        return panel.calendar.name(panel.cutoff)

    def run(self, as_of=None):
        return api.run(self.path, as_of)

    def query(self, sql):
        return api.query(self.path, sql)

    def value(self, sql):
        return self.query(sql).item()

    def store_content(self):
        files = (path for path in self.store.root.rglob("*") if path.is_file() and path.name != ".lock")
        return {path: path.read_bytes() for path in files}

    def night(self, day, table=None, name="sales.csv", dagster=False):
        """The run of a day in March, after the sales up to the day before have arrived."""
        self.set_clock(f"2024-03-{day:02} 02:00")
        self.write(sales_before(day) if table is None else table, name)
        return self.run() if dagster else self.stages()

    def stages(self, as_of=None):
        """A whole run, which is three times as quick without Dagster."""
        outputs = self.through(LiveAccuracy, as_of)
        return api.RunResult(outputs.run.as_of, published=outputs[Publication].is_new)

    def failed_checks(self):
        return next(CheckReport.live(self.store)).results
