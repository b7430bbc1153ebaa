"""The database behind a gate: its ledger, kept policies, review queue and register."""

from boundary_core.store.database import StoreError
from boundary_core.store.erasure import Erasure
from boundary_core.store.export import verify_export
from boundary_core.store.reviews import Review, ReviewError
from boundary_core.store.store import Store
from boundary_core.store.verification import Checkpoint, Verification

__all__ = [
    "Checkpoint",
    "Erasure",
    "Review",
    "ReviewError",
    "Store",
    "StoreError",
    "Verification",
    "verify_export",
]
