"""Setting two sides' forecasts beside the actuals, and saying what that shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from ...config.project import Project
from ...core.errors import NightcastError, counted, suggestion
from ...core.prediction import DECILES, quantile_name
from ...stages.panel.labels import label
from .forecasts import Forecasts, point_key
from .scores import OTHER, interval_level, score, with_errors
from .uncertainty import CONFIDENCE, FEWEST_BLOCKS, with_blocks

FEW_BLOCKS = 10


@dataclass(frozen=True)
class Comparison:
    """How a project did beside another forecast. The other's columns start with `other_`.

    Attributes:
        name: What the project is called in the sentences.
        other_name: The same for the other side.
        overall: The number of `rows`, each side's `loss`, `wape`, `bias` and `coverage`, and the `difference` in
            loss as a share of the other's, with its confidence interval from `low` to `high`.
        breakdowns: The same figures for each value of each `by`.
        rows: The rows that were scored, with both forecasts and the `actual`.
        left_out: How many rows were not scored, by the reason.
        interval: The share of actuals that should lie in the interval whose `coverage` is given.
        verdict: Which side did better, and how sure that is.
        notes: What else bears on the figures, such as the dates that a check blocked.
    """

    name: str
    other_name: str
    overall: dict[str, float | None]
    breakdowns: dict[str, pl.DataFrame]
    rows: pl.DataFrame
    left_out: dict[str, int]
    interval: float
    verdict: str
    notes: tuple[str, ...]


def grouping(project: Project, by: str) -> list[str]:
    """Return the columns of a breakdown. A user's column wins over a word of ours."""
    variable = ["variable"] if len(project.columns("target")) > 1 or not project.ids else []
    choices = {"series": [*map(label, project.ids), *variable], "step": ["step"], "as_of": ["as_of"]}
    choices |= {"variable": ["variable"]} | {name: [label(name)] for name in (*project.ids, *project.columns("static"))}
    if by not in choices:
        raise NightcastError(f"The scores cannot be broken down by '{by}'. {suggestion(by, choices)}")
    return choices[by]


def compare_forecasts(
    project: Project, own: Forecasts, other: Forecasts, actuals: pl.DataFrame, by: Sequence[str]
) -> Comparison:
    """Score the rows that both sides forecast and that have an actual."""
    key = point_key(project.ids)
    origin = [name for name in ("as_of", "cutoff") if name in other.rows.columns][:1]
    values = ["mean", *map(quantile_name, other.levels)]
    theirs = other.rows.select(*key, *origin, pl.col(values).name.prefix(OTHER))
    shared = own.rows.join(theirs, on=key + origin)
    if shared.is_empty():
        raise NightcastError(f"No row is forecast by both. {_example(own, project)} {_example(other, project)}")
    rows = shared.join(actuals, on=key).with_columns(step=pl.col("period") - pl.col("cutoff"))
    if rows.is_empty():
        raise NightcastError("No row that both forecast has an actual yet. Compare earlier dates.")
    left_out = {
        f"only {own.name} forecasts": len(own.rows) - len(shared),
        f"only {other.name} forecasts": len(theirs.join(own.rows, on=key + origin, how="anti")),
        "have no actual": len(shared) - len(rows),
    }
    unmatched = [note for side in (own, other) for note in _unmatched_series(side, shared, project)]
    levels = DECILES if set(DECILES) <= set(other.levels) else other.levels
    lower = interval_level(other.levels) or 0.1
    scored = with_errors(with_blocks(rows), levels, lower)
    overall = score(scored).row(0, named=True)
    names = [*map(label, project.ids), "variable", "as_of", "timestamp", "step", "actual", "scale"]
    shown = rows.select(*names, *(side + name for side in ("", OTHER) for name in values)).sort(names)
    return Comparison(
        name=own.name,
        other_name=other.name,
        overall=overall,
        breakdowns={name: _unlabelled(score(scored, grouping(project, name))) for name in by},
        rows=_unlabelled(shown),
        left_out=left_out,
        interval=round(1 - 2 * lower, 8),
        verdict=_verdict(own.name, other.name, overall, scored["block"].n_unique()),
        notes=(*own.notes, *other.notes, *unmatched, *_caveats(own.name, other.name, scored, levels, bool(origin))),
    )


def _unlabelled(table: pl.DataFrame) -> pl.DataFrame:
    """Give users' columns their own names back, unless one of ours has that name."""
    plain = {name: name.removeprefix(label("")) for name in table.columns}
    return table.rename({name: own for name, own in plain.items() if own not in table.columns})


def _unmatched_series(side: Forecasts, shared: pl.DataFrame, project: Project) -> list[str]:
    """Name a series that is left out whole, since a slip in its id would otherwise go unseen."""
    columns = point_key(project.ids)[:-1]
    alone = side.rows.select(columns).unique().join(shared, on=columns, how="anti").sort(columns)
    if alone.is_empty():
        return []
    first = ", ".join(f"'{value}'" for value in alone.row(0))
    return [f"Only {side.name} forecasts {len(alone):,} series, such as {first}. Check the spelling of the ids."]


def _example(side: Forecasts, project: Project) -> str:
    """Describe what a side forecasts, which shows whether the ids or the periods differ."""
    columns = point_key(project.ids)[:-1]
    first = ", ".join(f"'{value}'" for value in side.rows.select(columns).sort(columns).row(0))
    return f"{side.name} has {counted(len(side.rows), 'row')}, and its first series is {first}."


def _verdict(name: str, other: str, overall: dict[str, float], blocks: int) -> str:
    difference, low, high = overall["difference"], overall["low"], overall["high"]
    if overall["loss"] is None:
        return "No series ever changes, so there is no scale for a loss."
    if overall["loss"] == overall[f"{OTHER}loss"]:
        return "The two have the same loss."
    if difference is None:
        return f"{other} has no error at all. Check that it holds forecasts, and not the actuals."
    found = f"{name} has {abs(difference):.1%} {'less' if difference < 0 else 'more'} loss than {other}."
    if blocks < FEWEST_BLOCKS:
        return (
            f"{found}\nThat may be chance: these dates amount to {counted(blocks, 'independent trial')}, and it takes "
            f"{FEWEST_BLOCKS} to tell. Compare a longer span, with dates a horizon apart."
        )
    if low is None:
        return f"{found}\nOne side made its errors in a single trial at most, so there is no confidence interval."
    meaning = "That may be chance" if low <= 0 <= high else f"{name if high < 0 else other} is better on these dates"
    caution = ", which is few, so take it as rough" if blocks < FEW_BLOCKS else ""
    return (
        f"{found}\n{meaning}: the {CONFIDENCE:.0%} confidence interval runs from {low:+.1%} to {high:+.1%}. "
        f"It rests on {blocks} independent trials{caution}."
    )


def _caveats(name: str, other: str, rows: pl.DataFrame, levels: Sequence[float], is_dated: bool) -> Iterator[str]:
    if len(levels) == 1:
        yield f"{other} is a point forecast, so the loss is the scaled absolute error, and takes the median of {name}."
    elif levels != DECILES:
        yield f"The loss is over the quantiles that {other} has: {', '.join(map(quantile_name, levels))}."
    if not is_dated:
        first, last = rows.select(pl.min("step"), last=pl.max("step")).row(0)
        yield (
            f"{other} does not say when its forecasts were made, so each meets every forecast of its period by {name}, "
            f"from {first} to {last} steps ahead. That favours whichever was made later; see --by step."
        )
    if unscaled := rows["scale"].null_count():
        yield f"The loss leaves out {counted(unscaled, 'row')} of series that never change."
