"""Leaving a failing engine alone, so that callers are refused at once and it can recover."""

FAILURES = 3
"""In a row, to open the breaker."""

PAUSE = 0.5
"""Seconds between the trial requests that an open breaker lets through."""


class Breaker:
    def __init__(self) -> None:
        self._failures = 0
        self._next_trial = 0.0

    @property
    def is_open(self) -> bool:
        return self._failures >= FAILURES

    def allows(self, now: float) -> bool:
        if self.is_open:
            if now < self._next_trial:
                return False
            self._next_trial = now + PAUSE
        return True

    def failed(self, now: float) -> None:
        self._failures += 1
        if self._failures == FAILURES:
            self._next_trial = now + PAUSE

    def succeeded(self) -> None:
        self._failures = 0
