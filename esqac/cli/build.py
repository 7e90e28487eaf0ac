"""Commands that fill the store and publish from it."""

from typing import Any

import click

import esqac
from esqac.cli import options
from esqac.cli.output import note, show, show_json

_SHOWN = 50

_move = click.option("--move", is_flag=True, help="Publish to another cluster than last time.")
_as_of = click.option(
    "--as-of", metavar="DATE", help="The first day served: only earlier data counts."
)


@click.command()
@click.argument("logs", nargs=-1, required=True, metavar="LOG...")
@options.reading
@options.where
def ingest(logs: tuple[str, ...], **given: Any) -> None:
    """Add logs to the store. Each search counts once, however often it is given.

    \b
    esqac ingest searches.csv --column query=Keyword
    """
    report = esqac.ingest(*logs, **given)
    note(*report.lines())


@click.command()
@click.argument("logs", nargs=-1, metavar="[LOG...]")
@_as_of
@options.building
@options.lists
@options.reading
@options.where
@_move
def build(logs: tuple[str, ...], **given: Any) -> None:
    """Ingest logs, then publish an index. Settings and lists are remembered.

    \b
    esqac build searches.csv --min-users 5
    """
    report = esqac.build(*logs, **given)
    note(*report.lines())


@click.command()
@click.argument("logs", nargs=-1, metavar="[LOG...]")
@click.option("--force", is_flag=True, help="Publish whatever the guards say.")
@click.option("--dry-run", is_flag=True, help="Show what would enter and leave; change nothing.")
@options.routine
@click.option("--reset-logs", is_flag=True, help="Remember only the logs that are given now.")
@_as_of
@options.building
@options.lists
@options.reading
@options.where
@_move
@options.as_json
def refresh(logs: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Take in what is new, and republish if that is needed and safe. Run it from cron.

    Without LOG, it reads the logs that build and refresh were given before.

    \b
    esqac refresh 'logs/*.csv.gz' --smoke "red=red shoes"
    esqac refresh --dry-run
    """
    report = esqac.refresh(*logs, **given)
    if as_json:
        parts = ("outcome", "objections", "entering", "leaving")
        show_json({name: getattr(report, name) for name in parts} | {"dry_run": report.is_dry})
    else:
        for sign, texts in (("+", report.entering), ("-", report.leaving)):
            show(*(f"{sign} {text}" for text in texts[:_SHOWN]))
            if len(texts) > _SHOWN:
                note(f"  and {len(texts) - _SHOWN:,} more, which --json lists")
    note(*report.lines())


@click.command()
@options.where
def rollback(**where: Any) -> None:
    """Serve the previous build again.

    \b
    esqac rollback
    """
    live = esqac.rollback(**where)
    note(f"{live.alias} serves {live.suggestions:,} suggestions as of {live.as_of} again.")


@click.command()
@click.argument("users", nargs=-1, metavar="[USER...]")
@click.option("--file", type=options.FILE, help="A file of user ids, one to a line.")
@options.where
def forget(users: tuple[str, ...], file: str | None, **where: Any) -> None:
    """Erase users from the store and from the index, for good.

    \b
    esqac forget user-1234
    """
    if not users and not file:
        raise click.UsageError("Name a user id, or a file of them with --file.")
    receipt = esqac.forget(*users, file=file, **where)
    show(*receipt.lines())


COMMANDS = (ingest, build, refresh, rollback, forget)
