"""Define the arguments and options that several commands share."""

from collections.abc import Callable

import click

project_argument = click.argument("project", type=click.Path(), default=".")
allow_removal_option = click.option(
    "--allow-removal", is_flag=True, help="Load the sources even if much of the stored history would go."
)
from_option = click.option("--from", "start", metavar="DATE", required=True, help="The first date.")
to_option = click.option("--to", "end", metavar="DATE", required=True, help="The last date, inclusive.")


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
