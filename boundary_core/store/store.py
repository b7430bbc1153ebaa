"""One database, and all that a gate and its operators keep in it."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator

from functools import cached_property
from typing import TYPE_CHECKING, Self, Unpack

from sqlalchemy import Connection

from boundary_core.policy import Policy
from boundary_core.record import Record
from boundary_core.store.database import Database, StoreError
from boundary_core.store.ledger import KEY_VARIABLE, Filters, Ledger, conditions_of, record_in
from boundary_core.store.policies import Policies
from boundary_core.store.reviews import Reviews

if TYPE_CHECKING:
    from boundary_core.store.register import Register


class Store:
    def __init__(self, url: str, *, key: str | bytes | None = None, create: bool = True) -> None:
        key = key or os.environ.get(KEY_VARIABLE)
        self._database = Database(url, create)
        self._ledger = Ledger(self._database, key.encode() if isinstance(key, str) else key)
        self._policies = Policies(self._database)
        self.reviews = Reviews(self)

    @cached_property
    def register(self) -> Register:
        from boundary_core.store.register import Register

        return Register(self)

    def append(self, line: str) -> None:
        self._ledger.append(line)

    def keep_policy(self, policy: Policy) -> None:
        self._policies.keep(policy)

    def policy(self, digest: str) -> Policy:
        return self._policies.get(digest)

    def records(self, *, last: int | None = None, **filters: Unpack[Filters]) -> Iterator[Record]:
        conditions = conditions_of(filters)
        if last is not None:
            conditions.append(self._ledger.newest(last, *conditions))
        return map(record_in, self._ledger.rows(*conditions))

    def count(self, **filters: Unpack[Filters]) -> int:
        return self._ledger.count(*conditions_of(filters))

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()
