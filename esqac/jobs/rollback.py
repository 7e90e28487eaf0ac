"""Going back to the build before."""

from typing import Unpack

from esqac.errors import EsqacError
from esqac.index.builds import Build
from esqac.jobs import journal
from esqac.jobs.publish import publishing
from esqac.jobs.site import opened
from esqac.settings import Where


def rollback(**where: Unpack[Where]) -> Build:
    """Serve the previous build again, at once, and drop the current one.

    Blocks hold throughout. If blocks or pins have changed since that build, it is then repaired.
    Its settings become the remembered ones, and `refresh` leaves it live until the log moves on.
    """
    with opened(where) as site:
        site.live()
        with publishing(site) as publisher:
            live = site.live()
            earlier = [build for build in publisher.earlier() if build.name != live.name]
            if not earlier:
                raise EsqacError(
                    f"{site.index} has no earlier build to go back to.\n"
                    "Builds from before a `forget` are gone for good. To serve an earlier day, "
                    "run `esqac build --as-of DATE`."
                )
            journal.withdraw(site.meta, live)
            publisher.serve(earlier)
            if site.has_snapshot(earlier[-1]):
                site.remember_build(site.build_settings(earlier[-1]))
            publisher.repair()
        return site.live()
