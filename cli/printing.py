"""Print tables to the terminal."""

from typing import Any

import click


def print_table(table: Any, digits: int = 9) -> None:
    """Print every row and column in full, with floats rounded to `digits` significant figures."""
    import polars as pl

    shown = table.with_columns(pl.col(pl.Float32, pl.Float64).cast(pl.Float64).round_sig_figs(digits))
    with pl.Config(
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=-1,
        fmt_str_lengths=10_000,
        fmt_float="full",
        tbl_formatting="ASCII_MARKDOWN",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
    ):
        click.echo(shown)
