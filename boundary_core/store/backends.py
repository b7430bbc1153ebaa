"""All that differs between SQLite and PostgreSQL: connecting, locking, forking and scrubbing."""

import os
import sqlite3
import threading
import time
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from pathlib import Path
from typing import Any, Protocol

from sqlalchemy import URL, Connection, Engine, QueuePool, StaticPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError

from boundary_core.errors import BoundaryError, MissingExtraError

WAIT_SECONDS = 30
_EXAMPLES = "such as sqlite:///boundary.db or postgresql://user@host/database"
# Pooled connections may be shared through a proxy, so settings last for one transaction.
_POSTGRESQL_LOCK = f"""
SELECT set_config('lock_timeout', '{WAIT_SECONDS}s', true),
       set_config('idle_in_transaction_session_timeout', '{WAIT_SECONDS * 10}s', true),
       CASE current_setting('synchronous_commit')
            WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END,
       pg_advisory_xact_lock({int.from_bytes(b"boundary")})
"""


class StoreError(BoundaryError):
    """A database cannot be opened or read, or what was asked of it cannot be done."""


class Backend(Protocol):
    name: str  # for messages, so it holds no password
    engine: Engine
    lock: str  # the statement that waits to be the only writer, until the transaction ends
    placeholder: str

    @property
    def writers(self) -> AbstractContextManager[Any]:
        """Held by a thread for as long as it has a connection to write with."""

    @property
    def readers(self) -> AbstractContextManager[Any]: ...

    def create(self) -> None: ...

    def check_present(self) -> None: ...

    def scrub(self, connection: Connection, tables: list[str]) -> bool:
        """Remove the old versions of changed rows from the files. Return whether that was done."""

    def before_fork(self) -> None: ...

    def after_fork(self, in_child: bool) -> None: ...


def backend_for(given: str) -> Backend:
    try:
        url = make_url(given.strip())
    except (ArgumentError, ValueError, AttributeError):
        # Not quoted: a URL that cannot be parsed cannot have its password hidden.
        raise StoreError(f"A database is named by a URL, {_EXAMPLES}.") from None
    match url.drivername.partition("+")[0]:
        case "sqlite":
            return Sqlite(url)
        case "postgresql" | "postgres":
            return Postgresql(url)
        case other:
            raise StoreError(f"{other!r} is not SQLite or PostgreSQL. Give a URL {_EXAMPLES}.")


class Sqlite:
    lock, placeholder = "BEGIN IMMEDIATE", "?"

    def __init__(self, url: URL) -> None:
        if url.host or url.username or url.query:
            raise StoreError(
                "A SQLite URL is a path and no more: sqlite:///relative.db or sqlite:////absolute.db."
            )
        name = url.database or ":memory:"
        self._path = None if name == ":memory:" else Path(name).expanduser().absolute()
        self._inode: int | None = None
        self.name = str(self._path or "the database in memory")
        self.writers = threading.RLock()
        self.readers = threading.RLock() if self._path else self.writers
        pool = QueuePool if self._path else StaticPool
        self.engine = create_engine("sqlite://", creator=self._connect, poolclass=pool, hide_parameters=True)

    def create(self) -> None:
        if self._path:
            with suppress(FileExistsError):  # SQLite gives its other files the same permissions.
                os.close(os.open(self._path.resolve(), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
            self.check_present()
            with closing(self._connect()) as connection:
                _use_write_ahead_log(connection)

    def check_present(self) -> None:
        """SQLite would go on writing to a file that was deleted or replaced, and report success."""
        if self._path and (inode := self._path.stat().st_ino) != self._inode:
            if self._path.is_dir():
                raise IsADirectoryError("it is a folder")
            self.engine.dispose()
            self._inode = inode

    def scrub(self, connection: Connection, tables: list[str]) -> bool:
        # `secure_delete` misses the copies that are left behind when rows move between pages.
        connection.exec_driver_sql("VACUUM")
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()

    def before_fork(self) -> None:
        """A child would inherit SQLite's belief that it holds file locks, but not the locks."""
        self.writers.acquire()
        self.readers.acquire()
        if self._path:
            self.engine.dispose()

    def after_fork(self, in_child: bool) -> None:
        self.readers.release()
        self.writers.release()

    def _connect(self) -> sqlite3.Connection:
        target = f"{self._path.as_uri()}?mode=rw" if self._path else ":memory:"
        connection = sqlite3.connect(
            target, uri=True, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            for setting in (
                "synchronous = FULL",
                "fullfsync = ON",
                "secure_delete = ON",
                "foreign_keys = ON",
            ):
                connection.execute(f"PRAGMA {setting}")
        except BaseException:
            connection.close()
            raise
        return connection


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    """This is the one statement that does not wait for a lock by itself."""
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname.startswith("SQLITE_READONLY"):
                return
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


class Postgresql:
    lock, placeholder = _POSTGRESQL_LOCK, "%s"

    def __init__(self, url: URL) -> None:
        if "@" in f"{url.host}{url.database}":
            raise StoreError("In a database URL, write an @ in the password as %40.")
        self.name = url.set(query={}).render_as_string(hide_password=True)
        self.writers = threading.RLock()
        self.readers = nullcontext()
        # Without these, a request would wait for many minutes on a host that has gone.
        patience = {"connect_timeout": "10", "keepalives_idle": "10", "tcp_user_timeout": "30000"}
        try:
            self.engine = create_engine(
                url.set(drivername="postgresql+psycopg", query={**patience, **url.query}),
                # The head of the chain is read after the lock is won, and must be the latest.
                isolation_level="READ COMMITTED",
                pool_pre_ping=True,
                hide_parameters=True,
            )
        except ImportError:
            raise MissingExtraError("postgres") from None
        except ArgumentError:
            raise StoreError(f"The options in the URL of {self.name} are not valid.") from None

    def create(self) -> None:
        """The database itself is its administrator's to create."""

    def check_present(self) -> None:
        """The pool tests each connection."""

    def scrub(self, connection: Connection, tables: list[str]) -> bool:
        connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql(
            f"VACUUM {', '.join(tables)}"
        )
        return True

    def before_fork(self) -> None:
        """The parent keeps its connections."""

    def after_fork(self, in_child: bool) -> None:
        if in_child:
            self.writers = threading.RLock()
            self.engine.dispose(close=False)
