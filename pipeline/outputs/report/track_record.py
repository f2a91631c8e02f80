"""What earlier forecasts said, and how they did. Series are named by the `key` of the scoring baselines."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from ...core.sql import Database, connect, literal
from ...stages.live_accuracy import FEWEST_PERIODS
from ...stages.publish.publication import PublishedRun
from ...store.record_index import RecordIndex
from ...store.scoring import ACCURACY, OVERRIDE_CHANGES, SCORING_BASELINES, grid_name, override_accuracy
from ...store.snapshots import newest_snapshot
from ...store.views import live_points
from .periods import shown_periods

MOST_EARLIER = 3  # A chart shows this many earlier forecasts.
STANDARD_ERRORS = 3  # A mean error of this many is not chance.


@dataclass(frozen=True)
class TrackRecord:
    database: Database
    published: PublishedRun

    @classmethod
    @contextmanager
    def open(cls, published: PublishedRun) -> Iterator[Self]:
        """Set up the views `issued`, of each date's forecast, and `scored`, and the table of `recent` scored points."""
        store, panel = published.run.store, published.panel
        files = (index := RecordIndex.read(store)).rows(SCORING_BASELINES)
        shown, grid = index.shown_versions(SCORING_BASELINES), literal(grid_name(panel.calendar, panel.ids))
        points = live_points(index, newest_snapshot(store) or published.plan.point.snapshot)
        span = max(len(shown_periods(panel)[1]), FEWEST_PERIODS)
        with store.scratch() as scratch, connect(scratch, published.run.project.budget) as database:
            database.execute(f"""
                CREATE VIEW issued AS FROM {files} SEMI JOIN {shown} USING (as_of, kind, version) WHERE grid = {grid};
                CREATE VIEW scored AS
                    SELECT *, key[-1] AS variable FROM {points} SEMI JOIN {shown} USING (as_of, kind)
                    WHERE grid = {grid};
                CREATE TABLE dates AS
                    SELECT variable, as_of::VARCHAR AS as_of, max(period) AS last, {ACCURACY} FROM scored GROUP BY ALL;
                CREATE TABLE recent AS FROM scored WHERE period > (SELECT max(last) FROM dates) - {span};
            """)
            yield cls(database, published)

    def by_date(self) -> pl.DataFrame:
        return self.database.sql("SELECT variable, as_of, wape, bias, coverage80 FROM dates ORDER BY as_of").pl()

    def lately(self) -> pl.DataFrame:
        """Return each variable's accuracy over the newest horizon of periods that have actuals."""
        counts = "count(DISTINCT as_of) AS forecasts, count(DISTINCT period) AS periods"
        return self.database.sql(f"SELECT variable, {counts}, {ACCURACY} FROM recent GROUP BY ALL").pl()

    def biases(self) -> pl.DataFrame:
        """Return the `bias`, and the `excess` in a period, of the series whose errors lean one way beyond chance."""
        return self.database.sql(f"""
            SELECT key, avg(error) AS excess, avg(error) / nullif(avg(size), 0) AS bias
            FROM (SELECT key, period, avg(mean - actual) AS error, avg(abs(actual)) AS size FROM recent GROUP BY ALL)
            GROUP BY key
            HAVING count(*) >= {FEWEST_PERIODS} AND abs(excess) > {STANDARD_ERRORS} * stddev(error) / sqrt(count(*))
        """).pl()

    def revisions(self) -> pl.DataFrame:
        """Return each series' sum `now` and in the `previous` date's forecast, over the periods that both cover."""
        as_of = literal(self.published.publication.as_of)
        return self.database.sql(f"""
            SELECT key, sum(newer.mean) AS now, sum(older.mean) AS previous
            FROM issued AS newer JOIN issued AS older USING (key, period)
            WHERE newer.as_of = {as_of} AND older.as_of = (SELECT max(as_of) FROM issued WHERE as_of < {as_of})
            GROUP BY key
        """).pl()

    def override_results(self, variable: str) -> list[dict[str, Any]]:
        """Pool a target's overrides by their reason, newest first, since each night's forecast repeats them."""
        if OVERRIDE_CHANGES not in (index := RecordIndex.read(self.published.run.store)).views:
            return []
        results = self.database.sql(f"""
            SELECT reason, count(DISTINCT as_of) AS forecasts,
                sum(error_before * periods) / sum(periods) AS before, sum(error_after * periods) / sum(periods) AS after
            FROM ({override_accuracy(index, "scored")}) WHERE variable = {literal(variable)}
            GROUP BY reason ORDER BY max(as_of) DESC, reason
        """)
        return results.pl().to_dicts()

    def earlier(self, keys: pl.DataFrame) -> pl.DataFrame:
        """Return a few forecasts of these series, from the previous one back to the oldest that the chart reaches."""
        periods = [period for part in shown_periods(self.published.panel) for period in part]
        self.database.register("wanted", keys)
        self.database.register("positions", pl.DataFrame({"period": periods}).with_row_index("position"))
        rows = f"issued JOIN positions USING (period) WHERE as_of < {literal(self.published.publication.as_of)}"
        dates = self.database.sql(f"SELECT DISTINCT as_of FROM {rows} ORDER BY 1").pl()
        spread = np.linspace(len(dates) - 1, 0, min(len(dates), MOST_EARLIER)).astype(int)
        self.database.register("spread", dates[spread])
        return self.database.sql(f"""
            SELECT key, list({{'as_of': as_of::VARCHAR, 'positions': places, 'mean': means}} ORDER BY as_of) AS earlier
            FROM (
                SELECT key, as_of, list(position ORDER BY position) AS places,
                    list(printf('%.7g', mean::DOUBLE)::DOUBLE ORDER BY position) AS means
                FROM {rows} AND as_of IN (FROM spread) AND key IN (FROM wanted) GROUP BY key, as_of)
            GROUP BY key
        """).pl()
