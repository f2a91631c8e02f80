"""Define the command that scores a project beside another forecast."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from ..pipeline.core.errors import counted
from .options import allow_removal_option, from_option, pairs_option, project_argument, to_option
from .printing import print_table

if TYPE_CHECKING:
    from ..pipeline.outputs.comparison.result import Comparison

FORMATS = {"loss": "#.3g", "wape": ".1%", "bias": "+.1%", "coverage": ".1%"}
FORMATS |= {f"other_{name}": spec for name, spec in FORMATS.items()}
FORMATS |= dict.fromkeys(("difference", "low", "high"), "+.1%")


@click.command()
@project_argument
@click.option("--with", "other", metavar="OTHER", required=True, help="A project file, or a file of forecasts.")
@from_option
@to_option
@click.option("--every", metavar="DAYS", type=click.IntRange(1), default=1, help="The days between dates.")
@click.option(
    "--by", metavar="NAME", multiple=True, help="Break down by series, step, as_of, an id or a static column."
)
@pairs_option("--column", "Say which column of the file has a role, as in forecast=AutoETS.", "ROLE=NAME")
@pairs_option("--source", "Read the file with this setting of a source, as in sheet=March.", "KEY=VALUE")
@allow_removal_option
def compare(column_: list[tuple[str, str]], source_: list[tuple[str, str]], **arguments: Any) -> None:
    """Replay past dates, and score the project beside another forecast. Nothing is published."""
    from .. import api

    with _stages_silenced():
        found = api.compare(**arguments, columns=dict(column_), source=dict(source_))
    for name, table in found.breakdowns.items():
        click.echo(f"\nBy {name}, where `other` is {found.other_name} and a difference below 0 favours {found.name}:")
        _print_breakdown(table)
    _print_summary(found)


@contextmanager
def _stages_silenced() -> Iterator[None]:
    """The stages would report a publication for each date, which only a scratch store sees."""
    logger = logging.getLogger("nightcast.pipeline.stages")
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(logging.NOTSET)


def _text(column: str, value: float | None) -> str:
    return "-" if value is None else format(value, FORMATS[column])


def _print_breakdown(table: Any) -> None:
    import polars as pl

    print_table(table.with_columns(pl.Series(name, [_text(name, value) for value in table[name]]) for name in FORMATS))


def _print_summary(found: "Comparison") -> None:
    import polars as pl

    dates = found.rows["as_of"].unique().sort()
    click.echo(
        f"\nScored {counted(len(found.rows), 'row')} of {counted(len(dates), 'date')}, {dates[0]} to {dates[-1]}."
    )
    left_out = [f"{count:,} that {reason}" for reason, count in found.left_out.items() if count]
    click.echo(f"Rows left out: {', '.join(left_out) or 'none'}.\n")
    meanings = {
        "loss": "error of the whole forecast, with every series counting alike; lower is better",
        "wape": "absolute error as a share of the actuals; lower is better",
        "bias": "above 0, the forecast was too high",
        "coverage": f"actuals inside the {found.interval:.0%} interval; nearer {found.interval:.0%} is better",
    }
    sides = {
        heading: [_text(name, found.overall[prefix + name]) for name in meanings]
        for heading, prefix in ((found.name, ""), (found.other_name, "other_"))
    }
    print_table(pl.DataFrame({" ": list(meanings), **sides, "meaning": list(meanings.values())}))
    click.echo(f"\n{found.verdict}")
    if found.notes:
        click.echo("\n- ".join(["\nNotes:", *found.notes]))
