"""Define the commands that ask about the newest published forecast."""

from typing import Any

import click

from .options import pairs_option, project_argument
from .printing import print_table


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
