"""The store: every search of every log, exactly once, with ids kept only as keyed hashes."""

from esqac.store.ages import Retention
from esqac.store.receipts import ForgetReceipt, IngestReport, PruneReport, read_ids
from esqac.store.store import Store

__all__ = ["ForgetReceipt", "IngestReport", "PruneReport", "Retention", "Store", "read_ids"]
