"""The time-delay embedding as arrays, for use outside the pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ..core.errors import NightcastError, suggestion
from ..core.history import Floats
from ..stages.cleaning.chunk import CleanChunk
from ..stages.publish.publication import PublishedRun
from ..stages.windows import complete_windows
from ..store.views import window_columns

MOST_VALUES = 1_000_000_000


@dataclass(frozen=True)
class Embedding:
    """The windows in which no target is missing. The first `lags` steps are inputs, and the rest outputs."""

    index: pl.DataFrame  # It has the ids of each window, and its `timestamp` at t.
    variables: tuple[str, ...]  # A category has one for each of its values, as `name=value`.
    lags: int
    array: Floats  # It is shaped (windows, steps, variables).

    @property
    def image(self) -> Floats:
        """The image has the axes windows, steps, variables and one channel."""
        return self.array[..., None]

    @property
    def matrix(self) -> pl.DataFrame:
        """The matrix has one row a window. One variable is called X, and several go by their names."""
        steps = window_columns(self.lags, self.array.shape[1] - self.lags).values()
        prefixes = self.variables if len(self.variables) > 1 else ("X",)
        columns = [prefix + step.removeprefix("X") for step in steps for prefix in prefixes]
        return pl.DataFrame(self.array.reshape(len(self.array), len(columns)), columns, orient="row")


def embed(published: PublishedRun, variables: Sequence[str], lags: int, horizon: int) -> Embedding:
    if lags < 1 or horizon < 0:
        raise NightcastError("A window needs at least one lag, and its horizon cannot be negative.")
    panel, indexes, arrays = published.panel, [], []
    labels = published.panel.calendar.labels(panel.first_period + np.arange(panel.steps))
    for file in panel.chunk_files():
        chunk, targets = file.load(), file.layout.variables
        columns = {label: values for name in variables for label, values in _columns(chunk, name).items()}
        needed = [name for name in variables if name in targets] or targets
        observed = np.all([~np.isnan(_columns(chunk, name)[name]) for name in needed], axis=0)
        series, origins = np.nonzero(complete_windows(observed, lags, horizon))
        if len(series) * (lags + horizon) * len(columns) * panel.chunks > MOST_VALUES:
            raise NightcastError(f"These windows have over {MOST_VALUES:,} values. Ask for fewer lags or variables.")
        steps = np.add.outer(origins, np.arange(1 - lags, horizon + 1), dtype=np.int32)
        arrays.append(np.stack(list(columns.values()), axis=2)[series[:, None], steps])
        keys = chunk.keys[series * len(targets)]
        ids = keys["series"].struct.unnest().get_columns() if "series" in keys.columns else []
        indexes.append(pl.DataFrame([*ids, labels[origins]]))
    return Embedding(pl.concat(indexes), tuple(columns), lags, np.concatenate(arrays))


def _columns(chunk: CleanChunk, name: str) -> dict[str, Floats]:
    """Return a target or a covariate as arrays of series by steps, one-hot if it is a category."""
    history, targets = chunk.history(), chunk.layout.variables
    if name in targets:
        return {name: history.target[targets.index(name) :: len(targets)]}
    for covariates, values in ((chunk.layout.known, history.known), (chunk.layout.past, history.past)):
        for index, covariate in enumerate(covariates):
            if covariate.name == name:
                own = values[:: len(targets), :, index]
                one_hot = {f"{name}={text}": own == code for code, text in enumerate(covariate.categories or ())}
                return {label: column.astype(np.float32) for label, column in one_hot.items()} or {name: own}
    names = [*targets, *(covariate.name for covariate in chunk.layout.known + chunk.layout.past)]
    raise NightcastError(f"The project has no target or time-varying covariate '{name}'. {suggestion(name, names)}")
