"""Define the commands. Each imports `api` itself, so that `--help` is instant."""

import atexit
import gc
import logging
import re
import shlex
import signal
import sys
from typing import Any

import click

from ..pipeline.core.errors import NightcastError, is_full_disk
from .compare import compare
from .init import init
from .options import allow_removal_option, from_option, project_argument, to_option
from .printing import print_table
from .questions import explain, report, what_if

# It goes by the text, since an error inside a run comes back from Dagster as text.
DENIED = re.compile(r"(?P<why>Permission denied|Read-only file system): '(?P<path>.+?)'")


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Show progress, and a user's mistake as one message."""
        logger, handler = logging.getLogger("nightcast"), logging.StreamHandler()
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            sys.exit(128 + signal.SIGINT)
        except Exception as error:
            if isinstance(error, NightcastError):
                raise click.ClickException(str(error)) from None
            if is_full_disk(error):
                raise click.ClickException("The disk is full, or has failed. Make room, and run again.") from None
            if denied := DENIED.search(str(error)):
                raise click.ClickException(
                    f"Cannot use {denied['path']}: {denied['why']}. "
                    "The store, the run history beside it and any output must be writable by this user."
                ) from None
            raise
        finally:
            logger.removeHandler(handler)


@click.group(cls=Commands)
@click.version_option(package_name="nightcast")
def main() -> None:
    """Probabilistic forecasts of many related time series, every night.

    PROJECT is a project file, or a folder that holds nightcast.yaml. The default is the present folder.
    """
    # The libraries make a million objects that live to the end, and looking through them takes seconds.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


for command in (compare, init, explain, report, what_if):
    main.add_command(command)


@main.command()
@click.argument("folder", metavar="[DIR]", required=False)
def demo(folder: str | None) -> None:
    """Write a generated retail project and run it."""
    from .. import api

    project = api.write_demo(folder)
    api.run(project)
    print_table(
        api.query(project, "SELECT shop, product, timestamp, p10, p50, p90 FROM latest_forecast ORDER BY ALL LIMIT 5")
    )
    program, path = shlex.quote(sys.argv[0]), shlex.quote(str(project))
    click.echo(f"\nThe project file is {path}. To look further:")
    click.echo(f"  {program} report {path}\n  {program} ui {path}\n  {program} query {path} 'FROM screening_decisions'")
    click.echo(f"  {program} export {path} latest_forecast forecast.xlsx")


@main.command()
@project_argument
@click.option("--as-of", metavar="DATE", help="Forecast as on this date. The default is today.")
@allow_removal_option
def run(project: str, as_of: str | None, allow_removal: bool) -> None:
    """Run the whole graph for one date."""
    from .. import api

    api.run(project, as_of, allow_removal=allow_removal)


@main.command()
@project_argument
@from_option
@to_option
@click.option("--every", metavar="DAYS", type=click.IntRange(1), default=1, help="The days between runs.")
@allow_removal_option
def backfill(project: str, start: str, end: str, every: int, allow_removal: bool) -> None:
    """Run for past dates, resuming where it stopped."""
    from .. import api

    api.backfill(project, start, end, every, allow_removal=allow_removal)


@main.command()
@project_argument
@click.option("--as-of", metavar="DATE", help="The default is the date of the newest live run, or forecast.")
@click.option("--version", metavar="N", type=click.IntRange(1), help="Go back to this version of the date.")
def publish(project: str, as_of: str | None, version: int | None) -> None:
    """Publish a candidate that a check has blocked, or an earlier version again."""
    from .. import api

    api.publish(project, as_of, version)


@main.command()
@project_argument
def status(project: str) -> None:
    """Print the newest forecast, checks and live accuracy. Exits with 1 if anything needs attention."""
    from .. import api

    found = api.status(project)
    click.echo(f"Newest published date: {found.published or 'none'}")
    for sentence in found.overrides:
        click.echo(f"  {sentence}")
    if found.checks:
        click.echo(f"\nChecks of {found.checked}:")
        click.echo("\n".join(f"  {name:30}{outcome}" for name, outcome in found.checks.items()))
    if found.cleaned:
        click.echo("\n  ".join(["\nCleaning:", *found.cleaned]))
    heading = "\nLive accuracy over the newest periods:"
    click.echo(heading if found.accuracy else f"{heading} no actuals yet")
    for name, value in found.accuracy.items():
        click.echo(f"  {name:30}{round(value, 3):,g}")
    click.echo("\n".join(["\nNeeds attention:", *found.attention]) if found.attention else "\nAll is well.")
    sys.exit(1 if found.attention else 0)


@main.command()
@project_argument
@click.option("--host", default="127.0.0.1", show_default=True, help="The UI has no login, so widen this with care.")
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
def ui(project: str, host: str, port: int) -> None:
    """Serve the Dagster UI, with the nightly schedule on."""
    from .. import api

    # These signals unwind as Ctrl-C does, so that the servers stop too.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: sys.exit())
    api.ui(project, host, port)


@main.command()
@click.argument("project", type=click.Path())
@click.argument("sql")
def query(project: str, sql: str) -> None:
    """Print a query over the views."""
    from .. import api

    print_table(api.query(project, sql))


@main.command()
@click.argument("project", type=click.Path())
@click.argument("view", metavar="VIEW_OR_SQL")
@click.argument("destination")
@click.option("--table", help="The table to write, if the destination is a database's address.")
@click.option("--password-env", metavar="NAME", help="The variable that holds the database's password.")
def export(project: str, view: str, destination: str, table: str | None, password_env: str | None) -> None:
    """Write a view, a query or an export of Amazon Forecast's to a file, a folder, a bucket or a database.

    A file's name ends with .csv, .parquet or .xlsx, and a folder's with a slash.
    """
    from .. import api

    api.export(project, view, destination, table=table, password_env=password_env)


@main.command("write-outputs")
@project_argument
@click.argument("names", metavar="[NAME]...", nargs=-1)
def write_outputs(project: str, names: tuple[str, ...]) -> None:
    """Write the project's outputs again, or only the named ones, from what is published."""
    from .. import api

    api.write_outputs(project, *names)
