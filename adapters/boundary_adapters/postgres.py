"""Row-level security, so that PostgreSQL itself keeps an unfiltered search inside the grants."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, Engine, event, text

from boundary_adapters._identity import acting_as, current_options
from boundary_adapters.filters._scope import fields_of, limits_of
from boundary_core import BoundaryError, Gate, Policy

if TYPE_CHECKING:
    from sqlalchemy.ext.asyncio import AsyncEngine

__all__ = ["acting_as", "confine_engine", "enable_row_security"]

_TABLE = "langchain_pg_embedding"
_RULES = ("corpus", "tenant")
_OURS = "boundary_gate_statement"
# These read no rows, and must be able to run first in a transaction, or in one that has failed.
_CONTROL = re.compile(r"\s*(SET|SHOW|SAVEPOINT|RELEASE|ROLLBACK)\b[^;]*;?\s*", re.IGNORECASE)

_FIND = text("""
    SELECT oid::regclass::text AS name, relrowsecurity AS secured,
           ARRAY(SELECT attname::text FROM pg_attribute
                 WHERE attrelid = pg_class.oid AND attnum > 0 AND NOT attisdropped) AS columns
    FROM pg_class WHERE oid = to_regclass(:table)
""")
# A setting that is unset or empty gives no names, and so no rows.
_CREATE_POLICY = """
    CREATE POLICY %I ON %s AS RESTRICTIVE USING ((%s)::text = ANY (ARRAY(
        SELECT jsonb_array_elements_text(NULLIF(current_setting(%L, true), '')::jsonb))))
"""
# `true` makes a setting end with its transaction, so none goes back into the pool.
_SET_SCOPE = text("""
    SELECT set_config('boundary_gate.corpus', :corpus, true),
           set_config('boundary_gate.tenant', :tenant, true),
           current_user::text AS role, relrowsecurity AS secured, row_security_active(oid) AS bound,
           ARRAY(SELECT polname::text FROM pg_policy WHERE polrelid = pg_class.oid) AS policies
    FROM pg_class WHERE oid = to_regclass(:table)
""").execution_options(**{_OURS: True, "stream_results": False, "yield_per": None})


def enable_row_security(
    owner: Engine,
    policy: Policy,
    table: str = _TABLE,
    *,
    schema: str | None = None,
    json_column: str | None = "cmetadata",
) -> None:
    """Hide from every role but the table's owner the rows that `confine_engine` has not granted.

    The policy's fields are keys of `json_column` or, if that is None, columns. Run it again when they change.
    """
    fields, quoted = fields_of(policy), _quoted(owner, schema, table)
    with owner.begin() as connection:
        found = connection.execute(_FIND, {"table": quoted}).one_or_none()
        if found is None:
            raise BoundaryError(f"The table {quoted} does not exist.")
        for column in [json_column] if json_column else fields.values():
            if column not in found.columns:
                raise BoundaryError(f"The table {quoted} has no column {column!r}. See `json_column`.")
        for rule in _RULES:
            name = f"boundary_gate_{rule}"
            _run(connection, "DROP POLICY IF EXISTS %I ON %s", name, found.name)
            if field := fields.get(rule):
                place = ("%I ->> %L", json_column, field) if json_column else ("%I", field)
                value = _format(connection, *place)
                _run(connection, _CREATE_POLICY, name, found.name, value, f"boundary_gate.{rule}")
        # Restrictive policies only narrow what a permissive one admits. A secured table has its own.
        if not found.secured:
            _run(connection, "DROP POLICY IF EXISTS boundary_gate ON %s", found.name)
            _run(connection, "CREATE POLICY boundary_gate ON %s USING (true)", found.name)
            _run(connection, "ALTER TABLE %s ENABLE ROW LEVEL SECURITY", found.name)


def confine_engine(
    engine: Engine | AsyncEngine, gate: Gate, table: str = _TABLE, *, schema: str | None = None
) -> None:
    """Make each statement on this engine see the rows granted to the enclosing `acting_as`.

    A statement raises `BoundaryError`, unsent, if row-level security would not bind the engine's role.
    A synchronous engine is tried at once.
    """
    events = engine if isinstance(engine, Engine) else engine.sync_engine
    fields, quoted = fields_of(gate.policy), _quoted(events, schema, table)

    def set_scope(connection: Connection) -> None:
        if getattr(connection.connection.dbapi_connection, "autocommit", False):
            raise BoundaryError("The grants are set for one transaction, so AUTOCOMMIT cannot be used.")
        options = current_options()
        limits = limits_of(gate, options.get("principal"), options.get("purpose", "answer"))
        names = dict.fromkeys(_RULES, "[]") | {limit.rule: json.dumps(limit.names) for limit in limits}
        state = connection.execute(_SET_SCOPE, {**names, "table": quoted}).one_or_none()
        if state is None:
            raise BoundaryError(f"The table {quoted} does not exist.")
        if not state.secured or any(f"boundary_gate_{rule}" not in state.policies for rule in fields):
            raise BoundaryError(f"{quoted} is not secured for this policy. Run `enable_row_security` first.")
        if not state.bound:
            raise BoundaryError(
                f"The role {state.role!r} bypasses row-level security on {quoted}. "
                "Connect as one that is no superuser, lacks BYPASSRLS and does not own the table."
            )

    # Before every statement, because a transaction can outlast a principal or a grant.
    @event.listens_for(events, "before_cursor_execute")
    def before(connection: Connection, cursor: Any, sql: str, values: Any, context: Any, many: bool) -> None:
        if not (context and context.execution_options.get(_OURS)) and not _CONTROL.fullmatch(sql):
            set_scope(connection)

    if isinstance(engine, Engine):
        with engine.connect() as connection:
            set_scope(connection)


def _quoted(engine: Engine, schema: str | None, table: str) -> str:
    if engine.dialect.name != "postgresql":
        raise BoundaryError(f"Row-level security needs PostgreSQL, not {engine.dialect.name}.")
    return ".".join('"' + name.replace('"', '""') + '"' for name in (schema, table) if name is not None)


def _format(connection: Connection, template: str, *values: str) -> str:
    """The server does the quoting."""
    query = text("SELECT format(:template, VARIADIC CAST(:values AS text[]))")
    return str(connection.scalar(query, {"template": template, "values": list(values)}))


def _run(connection: Connection, template: str, *values: str) -> None:
    sql = _format(connection, template, *values)
    connection.exec_driver_sql(sql, execution_options={"no_parameters": True})
