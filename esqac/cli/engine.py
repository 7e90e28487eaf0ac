"""Commands for the local engine."""

from dataclasses import asdict

import click

from esqac.cli import options
from esqac.cli.output import note, show, show_json


@click.group()
def engine() -> None:
    """The local OpenSearch that esqac uses when no URL is set."""


@engine.command()
@click.option("--heap", help="The Java heap, as in 3g.")
def start(heap: str | None) -> None:
    """Install the engine if need be, start it, and print its URL.

    \b
    esqac engine start --heap 3g
    """
    from esqac.engine import local

    url = local.start(heap)
    show(url)


@engine.command()
def stop() -> None:
    """Stop the engine. Its indexes are kept.

    \b
    esqac engine stop
    """
    from esqac.engine import local

    note("Stopped the local engine." if local.stop() else "The local engine was not running.")


@engine.command()
@options.as_json
def status(as_json: bool) -> None:
    """Say whether the engine runs, and where. Exits with 1 if it does not.

    \b
    esqac engine status
    """
    from esqac.engine import local

    found = local.status()
    if as_json:
        show_json(asdict(found))
    elif found.running:
        show(f"OpenSearch {found.version} is running at {found.url} (in {found.folder}).")
    else:
        state = f"stopped (in {found.folder})" if found.installed else "not installed"
        show(f"OpenSearch {found.version} is {state}.")
    if not found.running:
        raise SystemExit(1)


COMMANDS = (engine,)
