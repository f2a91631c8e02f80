"""Define the commands that ask about the newest published forecast."""

from collections.abc import Callable
from typing import Any

import click

from .printing import print_table

project_argument = click.argument("project", type=click.Path(), default=".")


def _pairs(_: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[tuple[str, str]]:
    pairs = []
    for text in given:
        if "=" not in text:
            raise click.BadParameter(f"write '{text}' as {option.metavar}.")
        name, value = text.split("=", 1)
        pairs.append((name, value))
    return pairs


def pairs_option(
    name: str, text: str, metavar: str = "COLUMN=VALUE"
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(name, f"{name[2:]}_", metavar=metavar, multiple=True, callback=_pairs, help=text)


@click.command()
@project_argument
def explain(project: str) -> None:
    """Work out what each covariate does, and print how much it improves the backtest."""
    from .. import api

    importance = api.explain(project)
    if len(importance):
        print_table(importance, digits=3)
    else:
        click.echo("There is no covariate, or no backtest to measure it on.")


@click.command()
@project_argument
@click.option("-o", "--output", metavar="FILE", help="The default is report.html, beside the project file.")
def report(project: str, output: str | None) -> None:
    """Write one HTML page about the newest forecast, which works offline."""
    from .. import api

    click.echo(f"Wrote {api.report(project, output)}")


@click.command("what-if")
@project_argument
@click.option("--file", type=click.Path(exists=True), help="A table of ids, times and new values.")
@pairs_option("--set", "Give a known covariate a value.")
@pairs_option("--scale", "Multiply a known covariate.")
@pairs_option("--where", "Only the series with this id or static value. Repeat a column for several values.")
@click.option("--from", "start", metavar="DATE", help="The first date to change.")
@click.option("--to", "end", metavar="DATE", help="The last date to change, inclusive.")
@click.option("-o", "--output", metavar="FILE", help="Write every series and step as .csv, .parquet or .xlsx.")
def what_if(
    project: str, file: str | None, start: str | None, end: str | None, output: str | None, **pairs: Any
) -> None:
    """Print the forecast under changed covariates, beside the baseline. Nothing is published."""
    from .. import api

    where = {name: [value for other, value in pairs["where_"] if other == name] for name, _ in pairs["where_"]}
    answer = api.what_if(
        project, file, set=dict(pairs["set_"]), scale=dict(pairs["scale_"]), where=where, start=start, end=end
    )
    if output:
        api.export(project, answer.table, output)
    print_table(answer.by_step, digits=6)
    for variable, before, after in answer.overall.iter_rows():
        share = f" ({after / before - 1:+.1%})" if before > 0 else ""
        click.echo(f"\n{variable} in the chosen series: {before:,.1f} becomes {after:,.1f}{share}")
