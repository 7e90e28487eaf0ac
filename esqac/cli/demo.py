"""The demo command."""

import shlex
from itertools import zip_longest
from typing import Any

import click

import esqac
from esqac.cli import options
from esqac.cli.output import note, show, show_table


@click.command()
@options.where
def demo(**where: Any) -> None:
    """Run the whole job on a generated shop log, under an index name of its own.

    \b
    esqac demo
    """
    done = esqac.demo(**where)
    note(*done.report.lines(), "")
    show("These lists come from a generated log: no real shop or person is behind it.")
    for comparison in done.comparisons:
        show("", f"{comparison.title}. Typing {comparison.prefix!r}:", "")
        rows = zip_longest(*comparison.lists.values(), fillvalue="")
        header = [f"  {heading}" for heading in comparison.lists]
        rule = [f"  {'-' * 24}" for _ in header]
        show_table(header, [rule, *([f"  {cell}" for cell in row] for row in rows)], len(header))

    index, address = done.report.build.alias, done.report.address
    aim = f"--index {index}" + f" --url {address}" * bool(where["url"])
    call = f'{{"id": "{index}-suggest", "params": {{"prefix": "とうky", "w_season": 2}}}}'
    show(
        "",
        "Try it yourself:",
        "",
        f"  esqac suggest ha {aim} --area London",
        f"  esqac explain ha {aim} --store {shlex.quote(str(done.store))} --size 1",
        f"  curl {address.split(',')[0]}/{index}/_search/template \\",
        f"    -H 'content-type: application/json' -d '{call}'",
    )


COMMANDS = (demo,)
