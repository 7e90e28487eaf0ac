"""The command that prints the counting step for a warehouse."""

from typing import Any

import click

import esqac
from esqac.cli import options


@click.command()
@click.option("--dialect", type=click.Choice(["spark", "bigquery"]), required=True)
@click.option("--table", default="searches", show_default=True, help="One row for each search.")
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="NAME=THEIRS",
    callback=options.pairs,
    help="Read a column besides time, query and user, as in area=geo.city; user= for none.",
)
@click.option("--timezone", help="Where days begin and end, as in Asia/Tokyo.")
@click.option("--min-users", type=int, help="The user floor that you build with, if above 10.")
def sql(**given: Any) -> None:
    """Print SQL that reduces a log too large for one machine to one that `ingest` takes.

    \b
    esqac sql --dialect spark --table logs.searches --column area=region
    """
    click.echo(esqac.sql(**given))


COMMANDS = (sql,)
