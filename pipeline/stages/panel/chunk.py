"""A chunk of series as it is stored, and the only way from it to a model's inputs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from safetensors.numpy import load_file, save_file

from ...core.history import Flags, Floats, Future, History, Integers, Layout
from .filling import apply_fill_settings, fill_with_usual

GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True)
class Chunk:
    layout: Layout
    keys: pl.DataFrame  # for each row: `series`, a struct of the ids if there are any, and `variable`
    target: Floats  # rows, steps up to the cutoff
    past: Floats  # rows, steps up to the cutoff, covariates
    known: Floats  # rows, steps through the horizon, covariates
    static: Floats  # rows, covariates
    filled: Flags  # as `target`: where a rule has stood in for a gap
    phases: Floats  # steps through the horizon, cycles
    # The horizon's known covariates as they stood at the origin of a backtest window, by its `back`.
    vintages: dict[int, Floats] = field(default_factory=dict)

    @property
    def given(self) -> Flags:
        """Where the sources have a target."""
        return ~np.isnan(self.target) & ~self.filled

    def history(self, back: int = 0) -> History:
        """What could be known `back` periods before the cutoff."""
        end = self.target.shape[1] - back
        known = apply_fill_settings(self.known[:, :end], self.layout.known)
        past = apply_fill_settings(self.past[:, :end], self.layout.past)
        return History(self.layout, self.target[:, :end], known, past, self.static, self.phases[:end])

    def future(self, back: int = 0) -> Future:
        end, layout = self.target.shape[1] - back, self.layout
        known = apply_fill_settings(self.horizon_known(back), layout.known)
        known = fill_with_usual(known, self.known[:, :end], layout.known, layout.season)
        return Future(known, self.phases[end : end + layout.horizon])

    def horizon_known(self, back: int = 0) -> Floats:
        """The known covariates of a horizon as they were given at its origin, gaps included."""
        end = self.target.shape[1] - back
        return self.vintages.get(back, self.known[:, end : end + self.layout.horizon])

    def actuals(self, back: int, steps: int) -> Floats:
        return np.where(np.arange(min(back, steps)) < self.layout.gap, np.nan, self.target[:, -back:][:, :steps])

    def keeping(self, names: Collection[str]) -> Self:
        """The same chunk with only the named time-varying covariates."""
        known = [index for index, covariate in enumerate(self.layout.known) if covariate.name in names]
        past = [index for index, covariate in enumerate(self.layout.past) if covariate.name in names]
        return replace(
            self,
            layout=self.layout.keeping(names),
            known=self.known[..., known],
            past=self.past[..., past],
            vintages={back: values[..., known] for back, values in self.vintages.items()},
        )

    def take(self, rows: Flags | Integers) -> Self:
        arrays = {name: getattr(self, name)[rows] for name in _ROW_ARRAYS}
        vintages = {back: values[rows] for back, values in self.vintages.items()}
        return replace(self, keys=self.keys[np.arange(len(self.keys))[rows]], vintages=vintages, **arrays)

    @classmethod
    def concatenate(cls, chunks: Sequence[Self]) -> Self:
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(chunk, name) for chunk in chunks]) for name in _ROW_ARRAYS
        }
        vintages = {back: np.concatenate([chunk.vintages[back] for chunk in chunks]) for back in chunks[0].vintages}
        return replace(chunks[0], keys=pl.concat(chunk.keys for chunk in chunks), vintages=vintages, **arrays)

    def save(self, stem: Path) -> None:
        arrays = {name: getattr(self, name) for name in (*_ROW_ARRAYS, "phases")}
        arrays |= {f"vintage-{back}": values for back, values in self.vintages.items()}
        save_file({name: np.ascontiguousarray(values) for name, values in arrays.items()}, f"{stem}.safetensors")
        self.keys.write_parquet(f"{stem}.parquet")

    @classmethod
    def load(cls, stem: Path, layout: Layout) -> Self:
        arrays = load_file(f"{stem}.safetensors")
        vintages = {int(name.split("-")[1]): arrays.pop(name) for name in list(arrays) if "-" in name}
        keys = pl.read_parquet(f"{stem}.parquet", glob=False, hive_partitioning=False)
        return cls(layout, keys, vintages=vintages, **arrays)


_ROW_ARRAYS = ("target", "past", "known", "static", "filled")


@dataclass(frozen=True)
class ChunkFile:
    """A stored chunk, small enough to send to any worker."""

    folder: Path
    index: int
    layout: Layout
    kept: tuple[str, ...] | None = None
    share: float = 1.0  # of the series

    @property
    def name(self) -> str:
        return f"{self.index:05}"

    def load(self) -> Chunk:
        chunk = Chunk.load(self.folder / self.name, self.layout)
        if self.share < 1:
            # Every nth series could be the same product in each shop. Steps of the golden ratio never repeat.
            position = np.arange(len(chunk.keys)) // len(self.layout.variables) * GOLDEN_RATIO % 1
            chunk = chunk.take(position < self.share)
        return chunk if self.kept is None else chunk.keeping(self.kept)
