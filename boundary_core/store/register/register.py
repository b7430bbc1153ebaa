"""Reading and changing the register. A change and its record in the ledger commit together."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import asdict, replace
from datetime import UTC, datetime
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from sqlalchemy import Connection, bindparam, select

from boundary_core.decision import new_id
from boundary_core.errors import suggestion
from boundary_core.policy import Policy
from boundary_core.record import heading
from boundary_core.store.register import tables
from boundary_core.store.register.spelling import Spellings
from boundary_core.store.register.tables import FIELDS, entries_of, entry_in
from boundary_core.store.register.values import RegisterError, Values, contradiction, read_values
from boundary_core.stored import Entry, Exhibit
from boundary_core.version import __version__

if TYPE_CHECKING:
    from boundary_core.store import Store

_CHANGES_A_RECORD = 500


class Change(NamedTuple):
    before: Entry | None  # None if the source is added
    after: Entry | None  # None if it is removed

    @property
    def source(self) -> str:
        entry = self.after or self.before
        assert entry
        return entry.source

    @property
    def differences(self) -> dict[str, tuple[Any, Any]]:
        """The old and the new form of each value that changes."""
        pairs = {name: tuple(getattr(entry, name, None) for entry in self) for name in FIELDS[1:]}
        return {name: (old, new) for name, (old, new) in pairs.items() if old != new}


class Revision(NamedTuple):
    """A line of the history, which the database writes."""

    time: str
    change: str  # "added", "changed" or "removed"
    entry: Entry  # as the change left it, or as it was when removed
    record: str | None  # the id of the ledger's record; None if the change was made in direct SQL


class Register:
    """What a store knows of each source. `by` and `reason` go into the ledger's record of a change."""

    def __init__(self, store: Store) -> None:
        self._database, self._ledger = store._database, store._ledger

    def entries(self, sources: Iterable[str] | None = None) -> dict[str, Entry]:
        """The entries of these sources, or else of all, in one query."""
        with self._database.reading() as connection:
            if sources is not None:
                return entries_of(connection, [sources] if isinstance(sources, str) else sources)
            return {row.source: entry_in(row) for row in connection.execute(select(tables.register))}

    def history(self, source: str | None = None) -> list[Revision]:
        query = select(tables.history).order_by(tables.history.c.id)
        if source is not None:
            query = query.where(tables.history.c.source == read_values({"source": source})["source"])
        with self._database.reading() as connection:
            return [Revision(r.time, r.change, entry_in(r), r.record) for r in connection.execute(query)]

    def corpora(self) -> list[str]:
        with self._database.reading() as connection:
            return sorted(connection.scalars(select(tables.corpora)))

    def declare(self, *corpora: str) -> None:
        """Make these the names of corpora. An entry can be assigned to no other."""
        with self._database.transaction() as connection:
            declare(connection, corpora)

    def add(
        self, source: str, *, by: str | None = None, reason: str | None = None, **values: Unpack[Values]
    ) -> Entry:
        """Register a source, which must be spelt exactly as its documents' metadata spells it."""
        entry = Entry(**read_values({"source": source, **values}))
        with self._database.transaction() as connection:
            if entries_of(connection, [entry.source]):
                raise RegisterError(f"{entry.source!r} is registered already. Change it with `set`.")
            self._commit(connection, [Change(None, entry)], "add", by, reason)
        return entry

    def set(
        self, source: str, *, by: str | None = None, reason: str | None = None, **values: Unpack[Values]
    ) -> Entry:
        """Change these values and keep the rest. A source that is not registered is an error."""
        given = read_values({"source": source, **values})
        with self._database.transaction() as connection:
            before = _registered(connection, given["source"])
            after = replace(before, **given)
            self._commit(connection, [Change(before, after)], "set", by, reason)
        return after

    def remove(self, source: str, *, by: str | None = None, reason: str | None = None) -> None:
        """Drop an entry, so that metadata stands again. This is not a withdrawal: it undoes one."""
        with self._database.transaction() as connection:
            before = _registered(connection, read_values({"source": source})["source"])
            self._commit(connection, [Change(before, None)], "remove", by, reason)

    def enter_lookup(
        self,
        exhibits: Iterable[Exhibit],
        policy: Policy,
        *,
        by: str,
        review_id: str,
        connection: Connection | None = None,
    ) -> list[str]:
        """The review queue's way in for an approved lookup. An entry that exists is left as it is."""
        entries = {entry.source: entry for entry in _looked_up(exhibits, policy)}
        with nullcontext(connection) if connection else self._database.transaction() as writer:
            known = entries_of(writer, entries)
            changes = [Change(None, entry) for source, entry in entries.items() if source not in known]
            declare(writer, [entry.corpus for entry in entries.values() if entry.corpus])
            self._commit(writer, changes, "lookup", by, None, review_id=review_id)
        return [change.source for change in changes]

    def _commit(
        self,
        connection: Connection,
        changes: Sequence[Change],
        action: str,
        by: str | None,
        reason: str | None,
        **more: str,
    ) -> None:
        changes = [change for change in changes if change.before != change.after]
        declared = declare(connection, ())
        if faults := [fault for change in changes if (fault := fault_of(change, declared))]:
            raise RegisterError(*faults)
        for start in range(0, len(changes), _CHANGES_A_RECORD):
            batch = changes[start : start + _CHANGES_A_RECORD]
            moved = any("corpus" in change.differences for change in batch)
            record = heading("register", new_id(), datetime.now(UTC), None) | {
                "action": action,
                "principal": by and {"id": by},
                "note": reason,
                "changes": [_recorded(change) for change in batch],
                "events": ["CORPUS_MEMBERSHIP_CHANGED"] if moved else [],
                "version": __version__,
                **more,
            }
            self._ledger.append_within(connection, record)
            _write(connection, batch, record["id"])


def declare(connection: Connection, corpora: Iterable[str]) -> set[str]:
    """Return every declared corpus, with these now among them."""
    declared = set(connection.scalars(select(tables.corpora)))
    if new := {read_values({"corpus": name})["corpus"] for name in corpora} - declared:
        connection.execute(tables.corpora.insert(), [{"name": name} for name in new])
    return declared | new


def fault_of(change: Change, declared: set[str]) -> str | None:
    entry = change.after
    if entry and entry.corpus and entry.corpus not in declared:
        hint = (
            suggestion(entry.corpus, declared) or " Declare it with `register declare`, or give the policy."
        )
        return f"The corpus {entry.corpus!r} is not declared.{hint}"
    return contradiction(entry) if entry else None


def _registered(connection: Connection, source: str) -> Entry:
    if entry := entries_of(connection, [source]).get(source):
        return entry
    known = list(connection.scalars(select(tables.register.c.source)))
    near = Spellings(known).twin_of(source) or next(iter(get_close_matches(source, known, 1, 0.8)), None)
    hint = f"Did you mean {near!r}?" if near else "If metadata spells it so, register it with `add`."
    raise RegisterError(f"{source!r} is not registered, so nothing was changed. {hint}")


def _recorded(change: Change) -> dict[str, Any]:
    before, after = (entry and asdict(entry) for entry in change)
    return {"source": change.source, "before": before, "after": after}


def _write(connection: Connection, changes: Sequence[Change], record: str) -> None:
    table = tables.register
    named = table.c.source == bindparam("key")
    rows = [(change, {**asdict(change.after or change.before), "record": record}) for change in changes]  # type: ignore[arg-type]
    if added := [row for change, row in rows if not change.before]:
        connection.execute(table.insert(), added)
    # A row to be removed is updated too, so that the history can name the record of its removal.
    if changed := [row | {"key": change.source} for change, row in rows if change.before]:
        connection.execute(table.update().where(named), changed)
    if removed := [{"key": change.source} for change in changes if not change.after]:
        connection.execute(table.delete().where(named), removed)


def _looked_up(exhibits: Iterable[Exhibit], policy: Policy) -> Iterable[Entry]:
    channels = {source.name: source for source in (policy.lookup.sources if policy.lookup else ())}
    field = policy.documents.source.field
    for exhibit in exhibits:
        if not exhibit.lookup:
            continue
        channel, passage = channels[exhibit.lookup], exhibit.evidence
        if passage.metadata.get(field) is None:
            raise RegisterError(f"The passage {passage.id!r} has no {field!r} to be registered under.")
        readers = ["anyone"] if channel.readers.anyone else []
        for kind in ("group", "role", "user", "agent"):
            readers += (f"{kind}:{name}" for name in getattr(channel.readers, f"{kind}s"))
        values = {"corpus": channel.corpus, "readers": readers, "status": accepted_statuses(policy)[0]}
        yield Entry(**read_values({"source": passage.metadata[field], "basis": "explicit", **values}))


def accepted_statuses(policy: Policy | None) -> tuple[str, ...]:
    if policy and policy.registration and policy.registration.accept:
        return policy.registration.accept
    return policy.documents.status.accept if policy and policy.documents.status else ("approved", "final")
