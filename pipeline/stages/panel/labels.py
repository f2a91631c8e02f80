"""What tells series apart and groups them, as text."""

import polars as pl

from .chunk import Chunk


def label(name: str) -> str:
    """A prefix keeps a user's column apart from ours."""
    return f"label:{name}"


def labelled(chunk: Chunk) -> pl.DataFrame:
    """Return the chunk's keys, with a `label` for each id and static covariate."""
    columns = {}
    for covariate, values in zip(chunk.layout.static, chunk.static.T, strict=True):
        given = pl.Series(values, nan_to_null=True)
        if covariate.categories:
            columns[covariate.name] = pl.Series(covariate.categories).gather(given.cast(pl.Int64))
        else:
            columns[covariate.name] = given.cast(pl.String).str.strip_suffix(".0")
    columns |= chunk.keys["series"].struct.unnest().to_dict() if "series" in chunk.keys.columns else {}
    return chunk.keys.with_columns(column.alias(label(name)) for name, column in columns.items())
