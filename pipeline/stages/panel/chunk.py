"""A chunk of series as it is stored, and the only way from it to a model's inputs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import polars as pl
from safetensors.numpy import load_file, save_file

from ...core.history import Flags, Floats, Future, History, Integers, Layout
from .filling import apply_fill_settings, fill_with_usual

# A series starts, has its last period, gives way to a successor, and takes over from a predecessor.
LIFECYCLE = ("launch", "last", "replaced", "succeeded")
GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True)
class Chunk:
    """Some series on the calendar grid. The arrays' axes are rows, steps and covariates, as in a `History`."""

    ROW_ARRAYS: ClassVar[tuple[str, ...]] = (
        "target", "masked", "past", "known", "static", "filled", "missing", "lifecycle"
    )  # fmt: skip
    SHARED_ARRAYS: ClassVar[tuple[str, ...]] = ("phases",)

    layout: Layout
    keys: pl.DataFrame  # Each row has a `variable` and, if there are ids, a struct of them called `series`.
    target: Floats  # It has 64 bits, so that a large base keeps its detail.
    masked: Floats  # It has the values that `available` took out of the target, or no steps without that column.
    past: Floats
    known: Floats  # These and the phases go on through the horizon.
    static: Floats
    filled: Flags  # A rule has stood in for a gap at these steps.
    missing: Flags  # The sources have no value at these steps, though the series had begun and was available.
    lifecycle: Floats  # Each row has the step of each of `LIFECYCLE`, or NaN.
    phases: Floats
    # These are the horizon's known covariates as they stood at the origin of a backtest window, by its `back`.
    vintages: dict[int, Floats] = field(default_factory=dict)

    @property
    def steps(self) -> int:
        return self.target.shape[1]

    @property
    def inherited(self) -> Flags:
        """Mark the steps at which a series has its predecessor's values."""
        return np.arange(self.steps) < self.lifecycle[:, LIFECYCLE.index("succeeded"), None]

    @property
    def has_known_end(self) -> Flags:
        """Whether each series has an end date or a successor."""
        return np.any(~np.isnan(self.lifecycle[:, [LIFECYCLE.index("last"), LIFECYCLE.index("replaced")]]), axis=1)

    @property
    def own(self) -> Floats:
        """Return the target without the steps that count as a predecessor's or a successor's."""
        return self._own(self.target)

    @property
    def sold(self) -> Floats:
        """Return the series' own target with what it sold while it was unavailable."""
        return self._own(np.where(np.isnan(self.target), self.masked, self.target) if self.masked.size else self.target)

    def _own(self, values: Floats) -> Floats:
        is_replaced = np.arange(self.steps) >= self.lifecycle[:, LIFECYCLE.index("replaced"), None]
        return np.where(self.inherited | is_replaced, np.nan, values)

    @property
    def given(self) -> Flags:
        """Mark the steps at which the sources have a target for the series itself."""
        return ~np.isnan(self.own) & ~self.filled

    def history(self, back: int = 0) -> History:
        """Return what could be known `back` periods before the cutoff."""
        end = self.steps - back
        known = apply_fill_settings(self.known[:, :end], self.layout.known)
        past = apply_fill_settings(self.past[:, :end], self.layout.past)
        return History(self.layout, self.target[:, :end], known, past, self.static, self.phases[:end])

    def future(self, back: int = 0) -> Future:
        end, layout = self.steps - back, self.layout
        known = apply_fill_settings(self.horizon_known(back), layout.known)
        known = fill_with_usual(known, self.known[:, :end], layout.known, layout.season)
        return Future(known, self.phases[end : end + layout.horizon])

    def horizon_known(self, back: int = 0) -> Floats:
        """Return the known covariates of a horizon as they were given at its origin, gaps included."""
        end = self.steps - back
        return self.vintages.get(back, self.known[:, end : end + self.layout.horizon])

    def keeping(self, names: Collection[str]) -> Self:
        """Return the same chunk with only the named time-varying covariates."""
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
        arrays = {name: getattr(self, name)[rows] for name in self.ROW_ARRAYS}
        vintages = {back: values[rows] for back, values in self.vintages.items()}
        return replace(self, keys=self.keys[np.arange(len(self.keys))[rows]], vintages=vintages, **arrays)

    @classmethod
    def concatenate(cls, chunks: Sequence[Self]) -> Self:
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(chunk, name) for chunk in chunks]) for name in cls.ROW_ARRAYS
        }
        vintages = {back: np.concatenate([chunk.vintages[back] for chunk in chunks]) for back in chunks[0].vintages}
        return replace(chunks[0], keys=pl.concat(chunk.keys for chunk in chunks), vintages=vintages, **arrays)

    def save(self, stem: Path) -> None:
        arrays = {name: getattr(self, name) for name in self.ROW_ARRAYS + self.SHARED_ARRAYS}
        arrays |= {f"vintage-{back}": values for back, values in self.vintages.items()}
        save_file({name: np.ascontiguousarray(values) for name, values in arrays.items()}, f"{stem}.safetensors")
        self.keys.write_parquet(f"{stem}.parquet")

    @classmethod
    def load(cls, stem: Path, layout: Layout) -> Self:
        arrays = load_file(f"{stem}.safetensors")
        vintages = {int(name.split("-")[1]): arrays.pop(name) for name in list(arrays) if "-" in name}
        keys = pl.read_parquet(f"{stem}.parquet", glob=False, hive_partitioning=False)
        return cls(layout, keys, vintages=vintages, **arrays)


AnyChunk = TypeVar("AnyChunk", bound=Chunk)


@dataclass(frozen=True)
class ChunkFile(Generic[AnyChunk]):
    """A stored chunk, small enough to send to any worker."""

    kind: type[AnyChunk]
    folder: Path
    index: int
    layout: Layout
    kept: tuple[str, ...] | None = None
    share: float = 1.0  # This share of its series is read.

    @property
    def name(self) -> str:
        return f"{self.index:05}"

    def load(self) -> AnyChunk:
        chunk = self.kind.load(self.folder / self.name, self.layout)
        if self.share < 1:
            # Every nth series could be the same product in each shop. Steps of the golden ratio never repeat.
            position = np.arange(len(chunk.keys)) // len(self.layout.variables) * GOLDEN_RATIO % 1
            chunk = chunk.take(position < self.share)
        return chunk if self.kept is None else chunk.keeping(self.kept)
