"""Commands that change the rules."""

from typing import Any

import click

import esqac
from esqac.cli import options
from esqac.cli.output import note, show, show_json

_texts = click.argument("texts", nargs=-1, required=True, metavar="TEXT...")


@click.command()
@_texts
@click.option("--exact", "match", flag_value="exact", default=True, help="The whole query.")
@click.option("--word", "match", flag_value="word", help="A word or phrase anywhere in a query.")
@click.option("--pattern", "match", flag_value="pattern", help="A regular expression.")
@options.where
def block(texts: tuple[str, ...], **given: Any) -> None:
    """Never suggest something. It is hidden at once, and stays so until `unblock`.

    \b
    esqac block --word counterfeit
    """
    note(*esqac.block(*texts, **given).lines())


@click.command()
@_texts
@options.where
def unblock(texts: tuple[str, ...], **where: Any) -> None:
    """Lift a block.

    \b
    esqac unblock counterfeit
    """
    note(*esqac.unblock(*texts, **where).lines())


@click.command()
@click.argument("prefix")
@click.argument("text")
@options.context
@click.option("--from", "start", metavar="DATE", help="The pin's first day.")
@click.option("--until", "end", metavar="DATE", help="The pin's last day.")
@options.where
def pin(prefix: str, text: str, **given: Any) -> None:
    """Put a suggestion first for a prefix.

    \b
    esqac pin gi "gift card" --until 2030-12-24
    """
    note(*esqac.pin(prefix, text, **given).lines())


@click.command()
@click.argument("prefix")
@click.argument("text", required=False)
@options.context
@options.where
def unpin(prefix: str, text: str | None, **given: Any) -> None:
    """Remove a prefix's pins, or only those with this text or context.

    \b
    esqac unpin gi
    """
    note(*esqac.unpin(prefix, text, **given).lines())


@click.command()
@_texts
@options.where
def keep(texts: tuple[str, ...], **where: Any) -> None:
    """Never merge a query into another, nor hold it back for how it looks.

    \b
    esqac keep "flickr"
    """
    note(*esqac.keep(*texts, **where).lines())


@click.command()
@_texts
@options.where
def unkeep(texts: tuple[str, ...], **where: Any) -> None:
    """Remove a keep rule.

    \b
    esqac unkeep "flickr"
    """
    note(*esqac.unkeep(*texts, **where).lines())


@click.group()
def rules() -> None:
    """See the blocks, pins and keeps, and review them as a file."""


@rules.command("list")
@options.as_json
@options.where
def list_rules(as_json: bool, **where: Any) -> None:
    """Print the rules in the cluster.

    \b
    esqac rules list
    """
    found = esqac.list_rules(**where)
    if as_json:
        show_json({name: found.to_dict()[name] for name in ("blocks", "pins", "keep")})
        return
    show(*(f"block --{one.match} {one.text!r}" for one in found.blocks))
    for one in found.pins:
        limits = {"area": one.area, "genre": one.genre, "from": one.start, "until": one.end}
        flags = "".join(f" --{name} {str(value)!r}" for name, value in limits.items() if value)
        show(f"pin {one.prefix!r} {one.text!r}{flags}")
    show(*(f"keep {one!r}" for one in found.keep))


@rules.command()
@click.argument("file", type=click.Path(dir_okay=False))
@options.where
def pull(file: str, **where: Any) -> None:
    """Write the cluster's rules to a TOML file.

    \b
    esqac rules pull rules.toml
    """
    esqac.pull_rules(file, **where)


@rules.command()
@click.argument("file", type=options.FILE)
@click.option("--prune", is_flag=True, help="Remove the live rules that the file lacks.")
@options.where
def push(file: str, **given: Any) -> None:
    """Apply a TOML file's rules. A file that lacks a live rule is refused.

    \b
    esqac rules push rules.toml
    """
    note(*esqac.push_rules(file, **given).lines())


COMMANDS = (block, unblock, pin, unpin, keep, unkeep, rules)
