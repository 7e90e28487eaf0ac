"""Progress of long jobs: silent in a library call, on standard error under the CLI."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

log = logging.getLogger("esqac")

_shown = ContextVar("shown", default=False)


@contextmanager
def shown() -> Iterator[None]:
    """Show the steps taken inside the block: as bars on a terminal, else one line each."""
    token = _shown.set(True)
    try:
        yield
    finally:
        _shown.reset(token)


@contextmanager
def step(title: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """One step of a job. Call what it yields with each further amount done out of `total`."""
    started = time.perf_counter()
    if _shown.get() and sys.stderr.isatty():
        display = _display()
        task = display.add_task(title, total=total)
        display.start()
        try:
            yield lambda done: display.advance(task, done)
        finally:
            display.remove_task(task)
            if not display.tasks:
                display.stop()
    else:
        if _shown.get():
            print(f"{title}...", file=sys.stderr, flush=True)
        yield lambda done: None
    log.debug("%s: %.2f s", title, time.perf_counter() - started)


@cache
def _display() -> "Progress":
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
