"""The rows of the view `orders`, for one chunk."""

import numpy as np
import polars as pl

from ...config.planning import TERMS, Replenishment, refuse_short_horizon
from ...core.errors import NightcastError
from ...core.history import Floats
from ...core.prediction import Status
from ...evaluation.inventory import Policy, plan_orders
from ..candidate.stage import STATUS_PARTS, Candidate
from ..cleaning.chunk import CleanChunk, CleanFile
from ..cleaning.output import CleanPanel
from ..planning.stock import ON_HAND, ON_ORDER, Stock


class ChunkOrders:
    """This holds a chunk's stock and terms. A series that lacks one gets no quantity, and a `note` that says why."""

    def __init__(
        self,
        settings: Replenishment,
        stock: Stock,
        panel: CleanPanel,
        candidate: Candidate,
        file: CleanFile,
        chunk: CleanChunk,
    ) -> None:
        self._panel, self._keys, self._first = panel, chunk.keys, panel.cutoff + 1 + panel.layout.gap
        self._is_wanted = (chunk.keys["variable"] == stock.variable).to_numpy()
        self._terms = {name: _term(chunk, name, given) for name, given in settings.terms.items()}
        steps = panel.layout.horizon - panel.layout.gap
        refuse_short_horizon(np.fmax.reduce(self._terms["lead_time"] + self._terms["review_period"]), steps)

        held = stock.scan(ON_HAND).filter(chunk=file.index).collect()
        self._on_hand = np.bincount(held["row"], held["quantity"], len(chunk.keys)).astype(float)
        self._arrivals = np.zeros((len(chunk.keys), steps))
        if stock.has(ON_ORDER):
            due = stock.scan(ON_ORDER).filter(pl.col("period") < self._first + steps, chunk=file.index).collect()
            # An order that is overdue is still expected, in the first period.
            np.add.at(self._arrivals, (due["row"], (due["period"] - self._first).clip(0)), due["quantity"].to_numpy())

        statuses = candidate.scan(STATUS_PARTS.replace("*", file.name)).collect()["status"]
        self._notes = np.full(len(chunk.keys), "", object)
        for name, values in self._terms.items():
            self._notes[np.isnan(values)] = f"It has no `{name}`."
        self._notes[(statuses == Status.NOT_FORECAST.name.lower()).to_numpy()] = "It has no forecast."
        self._notes[~np.isin(np.arange(len(chunk.keys)), held["row"])] = f"It has no row in {settings.stock.label}."

    def rows(self, batch: slice, paths: Floats) -> pl.DataFrame:
        notes, wanted = self._notes[batch], self._is_wanted[batch]
        ready, found = wanted & (notes == ""), np.full((3, len(paths)), np.nan)
        terms = {name: values[batch][ready] for name, values in self._terms.items()}
        demand = paths[ready, self._panel.layout.gap :]
        found[:, ready] = plan_orders(
            demand, self._on_hand[batch][ready], self._arrivals[batch][ready], Policy(**terms)
        )
        quantity, shortage, leftover = (pl.Series(values, nan_to_null=True) for values in found)
        arrives = self._panel.calendar.labels(self._first + np.nan_to_num(self._terms["lead_time"][batch]).astype(int))
        rows = self._keys[batch].with_columns(
            quantity=quantity,
            arrives=pl.when(pl.Series(ready)).then(arrives),
            expected_shortage=shortage,
            expected_leftover=leftover,
            note=pl.Series(notes.tolist(), dtype=pl.String).replace("", None),
        )
        return rows.filter(wanted)


def _term(chunk: CleanChunk, name: str, given: float | str) -> Floats:
    if not isinstance(given, str):
        return np.full(len(chunk.keys), given, float)
    column = [covariate.name for covariate in chunk.layout.static].index(given)
    # By way of text, 0.1 in 32 bits becomes 0.1 in 64.
    values, (words, is_valid) = chunk.static[:, column].astype(str).astype(float), TERMS[name]
    if chunk.layout.static[column].categories or not is_valid(values[~np.isnan(values)]).all():
        raise NightcastError(f"replenishment > {name}: each value of the column '{given}' must be {words}.")
    return values
