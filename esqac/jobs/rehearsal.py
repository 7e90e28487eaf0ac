"""A stand-in for a site's store, which a dry run may change as it likes."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from esqac.index.builds import Build
from esqac.jobs.site import Site
from esqac.store import Store
from esqac.store.disk import MANIFEST
from esqac.store.manifest import dump_manifest


class _StandIn(Site):
    """The real site's cluster, notes and snapshots, with searches of its own."""

    def __init__(self, real: Site, folder: Path) -> None:
        super().__init__(real.settings)
        self.store, self.meta, self._real = Store(folder), real.meta, real

    def recall(self, note: str) -> dict[str, Any] | None:
        return self._real.recall(note)

    def has_snapshot(self, build: Build) -> bool:
        return self._real.has_snapshot(build)


@contextmanager
def rehearsing(site: Site) -> Iterator[Site]:
    """A store replaces and deletes files but never writes into one, so links serve as a copy."""
    real = site.store
    with ExitStack() as stack:
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="esqac-")))
        if real.exists:
            # The lock keeps the links' targets in place. A bucket's are this run's own copies.
            if not real.is_remote:
                stack.enter_context(real.lock())
            manifest = real.disk.manifest()
            (copy / MANIFEST).write_bytes(dump_manifest(manifest))
            for file in [*real.disk.fetch(list(manifest.files())), *real.path.glob("*.key")]:
                link = copy / file.relative_to(real.path)
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(file.resolve())
        yield _StandIn(site, copy)
