"""Turn covariates into features. The encoder is fitted once, on the history that a model first trains on."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel

from ...core.history import Covariate, Floats, History, Integers, mean_of_present

MOST_ONE_HOT_COLUMNS = 24
FEWEST_SERIES_IN_A_CATEGORY = 3  # A rarer one would only let a model memorise a series.
STATIC_BINS = 8
MOST_NUMBERED_CATEGORIES = 1000
FEATURE_LIMIT = 5.0
MOST_HARMONICS = 4
FEWEST_CYCLES = 2


def _recode(codes: Floats, covariate: Covariate, seen: Sequence[str]) -> Integers:
    """Return each category's position in `seen`, counting from 1. Zero is the unknown category."""
    position = {name: index for index, name in enumerate(seen, 1)}
    lookup = np.array([*(position.get(name, 0) for name in covariate.categories or ()), 0])
    return lookup[np.nan_to_num(codes, nan=-1).astype(np.int32)]


def _frequent(codes: Floats, covariate: Covariate, fewest: int) -> tuple[str, ...]:
    """Return the categories that occur often enough, commonest first."""
    counts = np.bincount(codes[~np.isnan(codes)].astype(int))
    names = covariate.categories or ()
    return tuple(names[code] for code in np.argsort(-counts, kind="stable") if counts[code] >= fewest)


class TimeCoding(BaseModel, frozen=True):
    """Categories become one-hot, flags stay as they are, and other numbers are centred on their series."""

    categories: tuple[str, ...] | None = None
    flag: bool = False
    usual: float = 0.0  # A series that has no value of a flag gets this one.
    relative: bool = False  # A price matters by its ratio to the usual, whatever the product costs.
    spread: float = 1.0

    @classmethod
    def fit(cls, values: Floats, covariate: Covariate) -> Self:
        if covariate.categories is not None:
            # The commonest category gets no column, so that an unknown one is taken for it.
            return cls(categories=_frequent(values, covariate, 1)[1 : 1 + MOST_ONE_HOT_COLUMNS])
        present = values[~np.isnan(values)]
        if len(present) and present.min() >= 0 and present.max() <= 1 and np.isin(present, (0, 1)).all():
            return cls(flag=True, usual=round(float(present.mean())))
        coding = cls(relative=bool((present > 0).all()))
        spread = float(np.sqrt(mean_of_present(coding._centred(values, values) ** 2, axis=None)))
        return coding.model_copy(update={"spread": spread if spread > 1e-6 else 0.0})

    @property
    def width(self) -> int:
        return 1 if self.categories is None else len(self.categories)

    def encode(self, values: Floats, history: Floats, covariate: Covariate) -> Floats:
        """Encode values as (rows, steps, `width`). A gap takes the series' mean; an unknown category sets no column."""
        if self.categories is not None:
            return (_recode(values, covariate, self.categories)[..., None] == np.arange(1, self.width + 1)).astype("f4")
        if self.flag:
            features = np.where(
                np.isnan(values), np.nan_to_num(mean_of_present(history), nan=self.usual)[:, None].astype("f4"), values
            )
        else:
            features = self._centred(values, history) / (self.spread or np.inf)
        return np.nan_to_num(features).clip(-FEATURE_LIMIT, FEATURE_LIMIT)[..., None]

    def _centred(self, values: Floats, history: Floats) -> Floats:
        usual = mean_of_present(history)[:, None].astype("f4")
        return (values - usual) / (np.where(usual > 0, usual, np.inf) if self.relative else 1)


class StaticCoding(BaseModel, frozen=True):
    """Every static covariate becomes a category: numbers by the bin that they fall in."""

    categories: tuple[str, ...] | None = None
    edges: tuple[float, ...] = ()

    @classmethod
    def fit(cls, values: Floats, covariate: Covariate) -> Self:
        if covariate.categories is not None:
            return cls(categories=_frequent(values, covariate, FEWEST_SERIES_IN_A_CATEGORY))
        present = values[~np.isnan(values)]
        distinct = np.unique(present)
        if len(distinct) <= min(len(present) / (2 * FEWEST_SERIES_IN_A_CATEGORY), MOST_NUMBERED_CATEGORIES):
            # A few repeated numbers are labels, such as those of departments, so each gets its own bin.
            return cls(edges=tuple(distinct[:-1].tolist()))
        bins = min(STATIC_BINS, len(present) // (2 * FEWEST_SERIES_IN_A_CATEGORY))
        edges = np.quantile(present, np.arange(1, bins) / bins, method="lower") if bins > 1 else ()
        return cls(edges=tuple(map(float, np.unique(edges))))

    @property
    def size(self) -> int:
        """Return how many codes there are, the unknown one included."""
        return 1 + (len(self.edges) + 1 if self.categories is None else len(self.categories))

    def encode(self, values: Floats, covariate: Covariate) -> Integers:
        if self.categories is not None:
            return _recode(values, covariate, self.categories)
        return np.where(np.isnan(values), 0, 1 + np.searchsorted(self.edges, values))


class Encoder(BaseModel, frozen=True):
    known: tuple[TimeCoding, ...]
    past: tuple[TimeCoding, ...]
    static: dict[str, StaticCoding]
    harmonics: tuple[int, ...]  # Each calendar cycle has this many.
    # A series with no history gets the size that its static codes suggest: exp(base + their effects).
    size_base: float = 0.0
    sign: float = 1.0
    size_effects: tuple[tuple[float, ...], ...] = ()

    @classmethod
    def fit(cls, history: History) -> Self:
        history = history.take(history.counts > 0)
        layout, steps = history.layout, history.target.shape[1]
        encoder = cls(
            known=tuple(TimeCoding.fit(history.known[..., i], c) for i, c in enumerate(layout.known)),
            past=tuple(TimeCoding.fit(history.past[..., i], c) for i, c in enumerate(layout.past)),
            static={c.name: StaticCoding.fit(history.static[:, i], c) for i, c in enumerate(layout.static)},
            # A cycle that has not come round twice would only tell a model where in the history it is.
            harmonics=tuple(
                min(int(length / 2), MOST_HARMONICS) if steps >= FEWEST_CYCLES * length else 0
                for length in layout.cycles
            ),
        )
        return encoder._with_sizes(history)

    @property
    def flags(self) -> dict[int, bool]:
        """Return the known features that are 0 or 1, each with the value that is out of the ordinary."""
        codings = enumerate(coding for coding in self.known for _ in range(coding.width))
        return {column: not coding.usual for column, coding in codings if coding.flag or coding.categories}

    def known_features(self, history: History, future: Floats) -> Floats:
        """Encode the known covariates over the steps of the history and then those of the future."""
        values = np.concatenate([history.known, future], axis=1)
        return _features(self.known, values, history.known, history.layout.known)

    def past_features(self, history: History) -> Floats:
        return _features(self.past, history.past, history.past, history.layout.past)

    def calendar_features(self, phases: Floats) -> Floats:
        orders = (np.arange(1, count + 1, dtype=np.float32) for count in self.harmonics)
        angles = [2 * np.pi * phases[:, [index]] * order for index, order in enumerate(orders)]
        waves = [wave(angle) for angle in angles for wave in (np.sin, np.cos)]
        return np.concatenate([phases[:, :0], *waves], axis=1, dtype=np.float32)

    def static_codes(self, history: History) -> Integers:
        codes = np.zeros((len(history.static), len(self.static)), np.int64)
        for index, covariate in enumerate(history.layout.static):
            codes[:, index] = self.static[covariate.name].encode(history.static[:, index], covariate)
        return codes

    def expected_size(self, codes: Integers) -> Floats:
        effects = (np.array(effect)[column] for effect, column in zip(self.size_effects, codes.T, strict=True))
        return np.exp(sum(effects, np.full(len(codes), self.size_base)))

    def _with_sizes(self, history: History) -> Self:
        """Fit the additive model of log size by backfitting, with each effect shrunk towards zero."""
        size = mean_of_present(np.abs(history.target))
        codes, log_size = self.static_codes(history)[size > 0], np.log(size[size > 0])
        base = float(log_size.mean()) if len(log_size) else 0.0
        effects, residual = [np.zeros(coding.size) for coding in self.static.values()], log_size - base
        for _ in range(8):
            for effect, column in zip(effects, codes.T, strict=True):
                residual += effect[column]
                effect[:] = np.bincount(column, residual, len(effect)) / (np.bincount(column, None, len(effect)) + 1)
                effect[0] = 0
                residual -= effect[column]
        return self.model_copy(
            update={
                "sign": -1.0 if np.median(mean_of_present(history.target)) < 0 else 1.0,
                "size_base": base,
                "size_effects": tuple(tuple(e.tolist()) for e in effects),
            }
        )


def _features(
    codings: Sequence[TimeCoding], values: Floats, history: Floats, covariates: Sequence[Covariate]
) -> Floats:
    features = np.empty((*values.shape[:2], sum(coding.width for coding in codings)), np.float32)
    start = 0
    for index, (coding, covariate) in enumerate(zip(codings, covariates, strict=True)):
        columns = slice(start, start + coding.width)
        start = columns.stop
        features[..., columns] = coding.encode(values[..., index], history[..., index], covariate)
    return features
