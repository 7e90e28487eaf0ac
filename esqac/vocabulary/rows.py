"""A search, packed for counting."""

import numpy as np

ROW = np.dtype(
    [
        ("client", np.uint32),  # with KNOWN, who searched; with USERS, how many did
        ("day", np.uint16),  # a position in `Days`
        ("flags", np.uint16),
        ("area", np.int32),  # a position in `History.areas`; 0 is none
        ("genre", np.int32),
        ("count", np.float32),
        ("value", np.float32),
        ("clicks", np.float32),
    ]
)

KNOWN = 1
"""The row has a user or a session."""
USERS = 2
"""The row is pre-aggregated, and states its distinct users."""
PROMPTED = 4
"""The search came from a suggestion or a link."""
FOUND = 8
NOTHING_FOUND = 16
BOT = 32
PASSED = 64
"""The client typed on: this is a keystroke on the way to a query."""
MID_WORD = 128
"""A passed keystroke that stops inside a word."""
