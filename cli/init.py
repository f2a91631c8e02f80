"""This module defines the `init` command, which has a flag for each guess."""

import shlex
from collections.abc import Callable
from typing import Any

import click

LISTS = {
    "id": 'A column that tells series apart. "" for none.',
    "target": "A column to forecast.",
    "known": "A column that is known in advance.",
    "past": "A column that is only observed.",
    "static": "A column that describes a series.",
    "ignore": "A column to leave out.",
    "missing": "A value that means missing, such as -200.",
    "quantiles": "A quantile to publish, such as 0.9.",
    "table": "A table of a database.",
}
VALUES = {
    "time": "The time column.",
    "frequency": "Such as h, D, W or MS.",
    "horizon": "Periods to forecast.",
    "absent": "What an absent row means: zero or unknown.",
    "aggregate": "How rows of one period combine: sum, mean, min, max, first or last.",
    "time-format": "Such as %d/%m/%Y.",
    "time-label": "Whether a time labels the start or the end of its period.",
    "timezone": "The zone of local times, such as Europe/Berlin.",
    "decimal": "The decimal mark.",
    "encoding": "Such as cp1252 or utf-16.",
    "sheet": "The sheet of a workbook.",
    "query": "SQL for a database.",
    "password-env": "The variable that holds the database's password.",
    "name": "The project's name.",
}


def _with_flags(command: Callable[..., None]) -> Callable[..., None]:
    for name, text in reversed((LISTS | VALUES).items()):
        repeatable = name in LISTS
        option = click.option(f"--{name}", multiple=repeatable, help=f"{text} Repeatable." if repeatable else text)
        command = option(command)
    return command


@click.command()
@click.argument("data", nargs=-1, required=True)
@click.option("-o", "--output", metavar="PROJECT", default="nightcast.yaml", show_default=True)
@click.option("--force", is_flag=True, help="Replace the project file if it exists.")
@_with_flags
def init(data: tuple[str, ...], output: str, force: bool, **flags: Any) -> None:
    """Read data, and write a commented project file for it.

    DATA is files, folders, globs, or the address of a bucket or a database.
    For Amazon Forecast's data sets, add their JSON schemas.
    """
    from .. import api

    drafted = api.init(data, output, force=force, **{name: value for name, value in flags.items() if value})
    where = "" if output == "nightcast.yaml" else f" {shlex.quote(str(drafted.path))}"
    click.echo(f"Found {drafted.found}, and wrote {drafted.path}:\n\n{drafted.text}\nNext: nightcast run{where}")
