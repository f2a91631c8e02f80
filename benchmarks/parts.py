"""Screening and windows beside the obvious way to do each.

python benchmarks/parts.py
"""

import time
import tracemalloc
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
import statsmodels.api as sm
import torch
from held_out import read_rossmann
from in_process import todays_run
from workbench import Result, cached, print_table, write_project

from nightcast.pipeline.models.features.sampler import Sampler
from nightcast.pipeline.models.features.shape import Shape
from nightcast.pipeline.models.features.tensors import Tensors
from nightcast.pipeline.stages.cleaning.chunk import CleanChunk
from nightcast.pipeline.stages.cleaning.output import CleanPanel
from nightcast.pipeline.stages.graph import STAGE_OF, Outputs, run_stages
from nightcast.pipeline.stages.screening.stage import REGRESSION_PARTS, Screening
from nightcast.pipeline.stages.warm_start import WarmStart

SERIES, STEPS, COVARIATES = 3600, 127, 7
WINDOW = 90


def panel_of(folder: Path, table: pl.DataFrame, source: dict[str, object], **settings: object) -> Outputs:
    table.write_parquet(folder / "data.parquet")
    sources = [{"path": "data.parquet", **source}]
    project = write_project(folder, frequency="D", horizon=1, backtest_windows=0, sources=sources, **settings)
    return run_stages(todays_run(project), WarmStart)


def seconds(work: Callable[[], object], before: Callable[[], object] = lambda: None) -> float:
    times = []
    for _ in range(5):
        before()
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times)


def screening(folder: Path) -> Result:
    """Two covariates are noise, so that the stage also holds its pooled test."""
    random, names = np.random.default_rng(0), [f"x{number}" for number in range(COVARIATES)]
    x = random.normal(size=(SERIES, STEPS, COVARIATES)).astype("f4").astype(float)
    y = (x[..., 2:].sum(axis=2) + random.normal(size=(SERIES, STEPS))).astype("f4").astype(float)
    days = pl.DataFrame({"day": [date(2024, 1, 1) + timedelta(step) for step in range(STEPS)]})
    table = pl.DataFrame({"id": range(SERIES)}).join(days, how="cross", maintain_order="left_right")
    table = table.hstack(pl.DataFrame(x.reshape(-1, COVARIATES), names)).with_columns(y=y.ravel())
    source, design = {"id": "id", "time": "day", "target": "y", "past": names}, np.insert(x, 0, 1, axis=2)
    run, forced = panel_of(folder, table, source), panel_of(folder, table, source, store="b", screening={"keep": names})

    def regressions() -> list[np.ndarray]:
        return [sm.OLS(target, columns).fit().pvalues[1:] for target, columns in zip(y, design, strict=True)]

    def both_tests() -> None:
        regressions()
        for target, columns in zip(y, x, strict=True):
            np.corrcoef(columns, target, rowvar=False)

    def stage(outputs: Outputs) -> float:
        screen = partial(outputs.execute, STAGE_OF[Screening])
        return seconds(screen, before=partial(outputs.run.store.discard, screen().folder))

    own = run.execute(STAGE_OF[Screening]).scan(REGRESSION_PARTS).collect()["p_value"].to_numpy()
    return {
        "statsmodels, the regressions (s)": seconds(regressions),
        "and NumPy's correlations (s)": seconds(both_tests),
        "the screening stage, from files to files (s)": stage(run),
        "with nothing flagged, and so only those two tests (s)": stage(forced),
        "largest difference of a p-value": f"{np.abs(own - np.ravel(regressions())).max():.0e}",
    }


def windows(folder: Path) -> Result:
    """Sales, six covariates, and a column for each weekday and for each pair of months: 20 features."""
    table = read_rossmann().with_columns(holiday=pl.col("StateHoliday").cast(str) != "0", day=pl.col("date").dt.day())
    weekdays = {f"weekday{day}": pl.col("date").dt.weekday() == day for day in range(1, 8)}
    months = {f"months{pair}": (pl.col("date").dt.month() - 1) // 2 == pair for pair in range(6)}
    known = ["Customers", "Open", "Promo", "SchoolHoliday", "holiday", "day", *weekdays, *months]
    run = panel_of(
        folder,
        table.with_columns(**weekdays, **months),
        {"id": "Store", "time": "date", "target": "Sales", "known": known},
    )

    tracemalloc.start()  # it sees NumPy's arrays, on which most of the tensors lie
    history = CleanChunk.concatenate([file.load() for file in run[CleanPanel].chunk_files()]).history()
    shape = Shape.of(history, WINDOW, window_only=True)
    data = Tensors(history, None, shape, torch.device("cpu"))
    batch = Sampler(data, shape).draw(512)
    batch.known(batch.offsets(-WINDOW, 0))
    tensors = [value for value in vars(data).values() if isinstance(value, torch.Tensor)]
    own = tracemalloc.get_traced_memory()[1] + sum(tensor.nbytes for tensor in tensors)

    series = np.concatenate([history.target[..., None], history.known], axis=2)
    views = np.lib.stride_tricks.sliding_window_view(series, WINDOW, axis=1)
    complete = np.lib.stride_tricks.sliding_window_view(history.observed, WINDOW, axis=1).all(axis=2)
    copied = views[complete]
    return {
        "windows, features and steps": str(copied.shape),
        "copied out (GiB)": copied.nbytes / 2**30,
        "Nightcast's peak, from its files to a batch (GiB)": own / 2**30,
    }


if __name__ == "__main__":
    for part in (screening, windows):
        print_table([part.__name__, ""], cached(f"parts-{part.__name__}", part).items())
