"""The store: every search of every log, exactly once, with ids kept only as keyed hashes."""

from esqac.store.receipts import ForgetReceipt, IngestReport, read_ids
from esqac.store.store import Store

__all__ = ["ForgetReceipt", "IngestReport", "Store", "read_ids"]
