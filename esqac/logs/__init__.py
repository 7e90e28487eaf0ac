"""Reading search logs as people save them. `esqac.logs.reader` does the reading."""

from esqac.logs.options import COLUMNS, PRESETS, Log, LogOptions

__all__ = ["COLUMNS", "PRESETS", "Log", "LogOptions"]
