"""The policies that records name, kept whole under their digests."""

import json

from sqlalchemy import select

from boundary_core.evidence import text_digest
from boundary_core.policy import Policy
from boundary_core.store.database import Database, StoreError
from boundary_core.store.tables import policies


class Policies:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._read: dict[str, Policy] = {}

    def keep(self, policy: Policy) -> None:
        digest = policy.digest
        with self._database.transaction() as connection:
            if not connection.scalar(select(policies.c.digest).where(policies.c.digest == digest)):
                text = json.dumps(policy.to_dict())
                connection.execute(policies.insert().values(digest=digest, policy=text))

    def get(self, digest: str) -> Policy:
        if digest not in self._read:
            self._read[digest] = Policy(**self.sections(digest))
        return self._read[digest]

    def sections(self, digest: str) -> dict[str, object]:
        """The policy as it is in the database now, if that matches its digest."""
        with self._database.reading() as connection:
            text = connection.scalar(select(policies.c.policy).where(policies.c.digest == digest))
        if text is None:
            raise StoreError(f"The policy {digest} is not kept in {self._database.name}.")
        try:
            sections: dict[str, object] = json.loads(text)
        except ValueError:
            sections = {}
        if text_digest(json.dumps(sections, sort_keys=True)) != digest:
            raise StoreError(f"The kept policy {digest} was altered: it does not match its digest.")
        return sections
