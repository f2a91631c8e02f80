"""The verdict at the cutoff as rows: one for each run of periods of a series that share a reason."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from ...core.errors import counted
from .chunk import CleanChunk
from .reasons import Reason

NAMES = {int(reason): reason.name.lower() for reason in Reason}
SENTENCES = {
    Reason.OUTLIER: "Masked {periods} with an unbelievable value, in {series}.",
    Reason.INCOMPLETE: "Masked {periods} with an incomplete value, in {series}.",
    Reason.LATE: "Masked {periods} whose sales have not arrived, in {series}.",
    Reason.EXCLUDED: "Excluded {periods}, in {series}.",
    Reason.ENDED: "Found that {series} ended, and will sell nothing.",
    Reason.OUT_OF_SEASON: "Found a closed season in {series}.",
    Reason.CLOSED: "Found closed periods in {series}.",
    Reason.CALENDAR_EVENT: "Found peaks or dips that recur on the calendar, in {series}.",
}


def find_spans(chunk: CleanChunk, first_period: int) -> pl.DataFrame:
    """Return the keys, the `first` and `last` period and the `reason` of each run."""
    reasons = np.pad(chunk.reasons_at(), [(0, 0), (1, 1)])
    changes, is_set = reasons[:, 1:] != reasons[:, :-1], reasons != Reason.NONE
    (rows, firsts), (_, stops) = np.nonzero(changes & is_set[:, 1:]), np.nonzero(changes & is_set[:, :-1])
    return chunk.keys[rows].with_columns(
        first=firsts + first_period,
        last=stops - 1 + first_period,
        reason=pl.Series(reasons[rows, firsts + 1]).replace_strict(NAMES, return_dtype=pl.String),
    )


def describe_spans(spans: pl.LazyFrame, keys: list[str]) -> Iterator[str]:
    """Yield a sentence for each reason, which names the series that had it last."""
    newest = pl.struct(*keys).sort_by("last").last()
    counts = spans.group_by("reason").agg(
        periods=(pl.col("last") + 1 - pl.col("first")).sum(), series=pl.struct(*keys).n_unique(), newest=newest
    )
    found = {row["reason"]: row for row in counts.collect().iter_rows(named=True)}
    for reason, sentence in SENTENCES.items():
        if row := found.get(NAMES[reason]):
            series = f"{row['series']:,} series"
            if ids := row["newest"].get("series"):
                example = ", ".join(f"{name} {value}" for name, value in ids.items())
                series += f" ({example})" if row["series"] == 1 else f" (such as {example})"
            yield sentence.format(periods=counted(row["periods"], "period"), series=series)
