"""The `esqac` command. Each subcommand is a thin call into the public function of its name.

A module of this package adds subcommands by listing them in `COMMANDS`.
"""

import errno
import logging
import pkgutil
from importlib import import_module
from typing import Any

import click

from esqac import progress
from esqac.cli.output import printable
from esqac.errors import EsqacError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        # The transport logs each retry with a traceback; what fails for good is reported below.
        logging.getLogger("elastic_transport").propagate = False
        try:
            with progress.shown():
                return super().invoke(ctx)
        except EsqacError as error:
            raise click.ClickException("\n".join(map(printable, str(error).split("\n")))) from None
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(printable(f"{place}{error.strerror or error}.")) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="esqac")
def main() -> None:
    """Query auto-completion for Elasticsearch and OpenSearch, built from your search log.

    \b
    esqac demo
    esqac build searches.csv
    esqac suggest "red sh" --area Tokyo
    """


for _module in pkgutil.iter_modules(__path__):
    for _command in getattr(import_module(f"{__name__}.{_module.name}"), "COMMANDS", ()):
        main.add_command(_command)
