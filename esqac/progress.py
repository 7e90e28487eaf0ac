"""Progress of long jobs: silent in a library call, on standard error under the CLI."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

log = logging.getLogger("esqac")

_display: ContextVar["Progress | None"] = ContextVar("display", default=None)


@contextmanager
def shown() -> Iterator[None]:
    """Show the steps taken inside the block: as bars on a terminal, else one line each."""
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = (SpinnerColumn(), *Progress.get_default_columns()[:3], TimeElapsedColumn())
    token = _display.set(
        Progress(*columns, console=console, transient=True, redirect_stdout=False)
    )
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def step(title: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """One step of a job. Call what it yields with each further amount done out of `total`."""
    started = time.perf_counter()
    display = _display.get()
    if display is None or not display.console.is_terminal:
        if display is not None:
            display.console.print(f"{title}...", markup=False, highlight=False, soft_wrap=True)
        yield lambda done: None
    else:
        from rich.markup import escape

        task = display.add_task(escape(title), total=total)
        display.start()
        try:
            yield lambda done: display.advance(task, done)
        finally:
            display.remove_task(task)
            if not display.tasks:
                display.stop()
    log.debug("%s: %.2f s", title, time.perf_counter() - started)
