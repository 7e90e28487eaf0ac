"""Commands for profiles."""

from typing import Any

import click

import esqac
from esqac.cli import options
from esqac.cli.output import note, show, show_json, show_table


@click.group()
def profile() -> None:
    """Review, store and promote named sets of weights. None of it touches the index.

    \b
    esqac profile list
    """


@profile.command("list")
@options.as_json
@options.where
def list_profiles(as_json: bool, **where: Any) -> None:
    """Print the profiles in the cluster.

    \b
    esqac profile list
    """
    found = esqac.list_profiles(**where)
    if as_json:
        about = ("template", "origin", "changed_at", "earlier")
        show_json([one.profile.to_dict() | {k: getattr(one, k) for k in about} for one in found])
        return
    rows = [(one.profile.name, one.template, one.changed_at or "", one.origin) for one in found]
    show_table(("profile", "template", "changed", "origin"), rows, left=4)


@profile.command("show")
@click.argument("given", metavar="[NAME|FILE]", default="default")
@options.as_json
@options.where
def show_profile(given: str, as_json: bool, **where: Any) -> None:
    """Print a profile as TOML, with every weight filled in.

    \b
    esqac profile show default
    """
    if as_json:
        show_json(esqac.show_profile(given, **where).to_dict())
    else:
        show(*esqac.profile_toml(given, **where).splitlines())


@profile.command()
@click.argument("old", metavar="NAME|FILE")
@click.argument("new", metavar="[NAME|FILE]", required=False)
@options.as_json
@options.where
def diff(old: str, new: str | None, as_json: bool, **where: Any) -> None:
    """Print the weights that differ between two profiles.

    A file alone is compared with the live profile of its name, and a name alone with the default.

    \b
    esqac profile diff default summer
    """
    found = esqac.diff_profiles(old, new, **where)
    if as_json:
        show_json([one._asdict() for one in found])
    elif found:
        show(*map(str, found))
    else:
        note("The weights are the same.")


@profile.command()
@click.argument("file", type=options.FILE)
@click.option("--name", help="Store it under this name, not the file's.")
@click.option("--force", is_flag=True, help="Overrule a live change that the file has not seen.")
@options.where
def push(file: str, **given: Any) -> None:
    """Store a TOML file's profile in the cluster, as a template of its own.

    \b
    esqac profile push summer.toml
    """
    note(*esqac.push_profile(file, **given).lines())


@profile.command()
@click.argument("name", default="default")
@click.argument("file", type=click.Path(dir_okay=False), required=False)
@options.where
def pull(name: str, file: str | None, **where: Any) -> None:
    """Write a profile of the cluster to FILE, or to NAME.toml.

    \b
    esqac profile pull default weights.toml
    """
    note(f"Wrote {esqac.pull_profile(name, file, **where)}.")


@profile.command()
@click.argument("given", metavar="NAME|FILE")
@options.where
def promote(given: str, **where: Any) -> None:
    """Make a copy of a profile the default. Builds keep it, and `revert` undoes it.

    \b
    esqac profile promote summer
    """
    note(*esqac.promote_profile(given, **where).lines())


@profile.command()
@options.where
def revert(**where: Any) -> None:
    """Go back to the default before this one. Each run goes one further back.

    \b
    esqac profile revert
    """
    note(*esqac.revert_profile(**where).lines())


@profile.command()
@click.argument("name")
@options.where
def remove(name: str, **where: Any) -> None:
    """Delete a named profile and its templates. Requests that name it then fail.

    \b
    esqac profile remove summer
    """
    esqac.remove_profile(name, **where)
    note(f"Removed the profile {name}.")


COMMANDS = (profile,)
