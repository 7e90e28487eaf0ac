"""A program that installs conda-forge packages: `local_download.py STAGING PREFIX CACHE SPEC...`.

It prints the bytes to fetch, then the bytes of each piece fetched, one number a line. As a process
of its own it can be interrupted at once, and needs nothing of its caller's event loop or umask.
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler
from rattler.install import InstallerReporter


class _Reporter(InstallerReporter):
    def __init__(self) -> None:
        self._fetched: dict[int, int] = {}

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return operation

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        piece = progress - self._fetched.get(download_idx, 0)
        if piece >= 1 << 20 or progress == total:
            self._fetched[download_idx] = progress
            _say(piece)


def _say(number: int) -> None:
    try:
        os.write(sys.stdout.fileno(), b"%d\n" % number)
    except BrokenPipeError:
        os._exit(1)  # The caller is gone.


async def _install(staging: str, prefix: str, cache: Path, specs: list[str]) -> None:
    client = rattler.Client.default_client()
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=cache / "index", client=client),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    _say(sum(record.size or 0 for record in records))
    await rattler.install(
        records,
        staging,
        cache_dir=cache / "packages",
        client=client,
        reporter=_Reporter(),  # type: ignore[abstract]  # the other callbacks are optional
        alternative_target_prefix=prefix,
    )


if __name__ == "__main__":
    try:
        asyncio.run(_install(sys.argv[1], sys.argv[2], Path(sys.argv[3]), sys.argv[4:]))
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    # rattler's threads can crash an interpreter that is shutting down.
    os._exit(0)
