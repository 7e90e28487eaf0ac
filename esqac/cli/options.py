"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar, get_args

import click

from esqac.settings import DEFAULT_SIZE, Language, Period

F = TypeVar("F", bound=Callable[..., Any])

FILE = click.Path(exists=True, dir_okay=False)


def together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def pairs(_: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
    for pair in given:
        if "=" not in pair:
            raise click.BadParameter(f"{pair!r} has no '='. Write it as {option.metavar}.")
    split = (pair.partition("=") for pair in given)
    return {name.strip(): value for name, _, value in split} or None


def number_or_auto(_: click.Context, option: click.Parameter, given: Any) -> Any:
    return given if given in (None, "auto") else click.INT.convert(given, option, None)


where = together(
    click.option("--url", help="The cluster, or its nodes with commas between. [ESQAC_URL]"),
    click.option("--index", help="The index's name. [ESQAC_INDEX, else esqac]"),
    click.option("--store", metavar="FOLDER", help="[ESQAC_STORE, else .esqac/<index>]"),
    click.option("--cloud-id", help="An Elastic Cloud id, in place of a URL. [ESQAC_CLOUD_ID]"),
    click.option("--ca-file", metavar="FILE", help="The cluster's CA. [ESQAC_CA_FILE]"),
)

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

reading = together(
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="NAME=THEIRS",
        callback=pairs,
        help="Map a column, as in query=Keyword.",
    ),
    click.option("--timezone", help="Where days begin and end, as in Asia/Tokyo."),
    click.option("--encoding", help="The text encoding, as in cp932."),
    click.option("--date-format", help="day-first, month-first or a strftime pattern."),
    click.option("--preset", type=click.Choice(["ubi", "ga4"]), help="A known export's layout."),
    click.option("--max-bad", type=float, metavar="SHARE", help="Bad rows allowed. [0.01]"),
    click.option("--replace", is_flag=True, help="These logs replace the days that they cover."),
)

building = together(
    click.option("--period", type=click.Choice([*get_args(Period), "auto"]), help="[auto]"),
    click.option(
        "--min-users",
        metavar="N|auto",
        callback=number_or_auto,
        help="Distinct users needed before a query is suggested. [auto: 3 to 10]",
    ),
    click.option(
        "--language",
        type=click.Choice([*get_args(Language), "auto"]),
        help="How to read Han characters. [auto]",
    ),
    click.option("--depth", type=int, help=f"The longest list served fast. [{DEFAULT_SIZE}]"),
    click.option("--shards", type=int, help="[1]"),
    click.option(
        "--replicas",
        metavar="N|auto",
        callback=number_or_auto,
        help="[auto: 1 where there is a second node]",
    ),
)

routine = together(
    click.option(
        "--smoke",
        multiple=True,
        metavar="PREFIX[=QUERY]",
        callback=lambda _, __, given: given or None,
        help="A prefix that must give a suggestion, or this one. Remembered; '' clears them.",
    ),
    click.option(
        "--keep-raw-days",
        metavar="N|auto",
        callback=number_or_auto,
        help="Older searches are thinned to their counts. [auto: 400]",
    ),
    click.option(
        "--keep-days",
        metavar="N|auto",
        callback=number_or_auto,
        help="Older days are deleted. [auto: none are]",
    ),
)

lists = together(
    click.option("--curated", type=FILE, help="Suggestions from a catalogue."),
    click.option("--readings", type=FILE, help="Your own readings of words."),
    click.option("--area-parents", type=FILE, help="Which area lies within which."),
    click.option("--genre-parents", type=FILE, help="Which genre lies within which."),
    click.option("--adult-terms", type=FILE, help="Replaces the shipped list of adult terms."),
)

context = together(click.option("--area"), click.option("--genre"))

request = together(
    context,
    click.option("--size", type=int, default=DEFAULT_SIZE, show_default=True),
    click.option("--profile", help="A named set of weights."),
    click.option(
        "--weight",
        "weights",
        multiple=True,
        metavar="NAME=NUMBER",
        callback=pairs,
        help="Override a weight, as in season=2.",
    ),
    click.option("--strict", is_flag=True, help="Make area and genre filters, not boosts."),
)
