"""Everything that an index is made from, as of one period, computed without an engine."""

from esqac.snapshot.counting import snapshot, snapshot_of
from esqac.snapshot.model import ContextSignal, Snapshot
from esqac.vocabulary.history import History, load_history

__all__ = ["ContextSignal", "History", "Snapshot", "load_history", "snapshot", "snapshot_of"]
