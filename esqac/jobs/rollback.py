"""Going back to the build before."""

from typing import Unpack

from esqac.errors import EsqacError
from esqac.index.builds import Build
from esqac.jobs.publish import publishing
from esqac.jobs.site import opened
from esqac.settings import Where


def rollback(**where: Unpack[Where]) -> Build:
    """Serve the previous build again, at once, and drop the current one.

    Blocks hold throughout. If blocks or pins have changed since that build, it is then repaired.
    """
    with opened(where) as site:
        live = site.live()
        with publishing(site) as publisher:
            earlier = [build for build in publisher.earlier() if build.name != live.name]
            if not earlier:
                raise EsqacError(
                    f"{site.index} has no earlier build to go back to.\n"
                    "Builds from before a `forget` are gone for good. To serve an earlier day, "
                    "run `esqac build --as-of DATE`."
                )
            publisher.serve(earlier)
            publisher.repair()
        return site.live()
