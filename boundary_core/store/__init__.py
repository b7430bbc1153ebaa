"""The database behind a gate: its ledger, kept policies, review queue and register."""

from boundary_core.store.database import StoreError
from boundary_core.store.reviews import Review, ReviewError
from boundary_core.store.store import Store

__all__ = ["Review", "ReviewError", "Store", "StoreError"]
