"""Criteria that a SQLAlchemy session adds to every query."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnClause, ColumnElement, String, bindparam, cast, event, inspect
from sqlalchemy.orm import Mapper, ORMExecuteState, Session, with_loader_criteria
from sqlalchemy.sql.visitors import iterate

from boundary_adapters.filters._scope import fields_of, limits_of
from boundary_core import BoundaryError, Gate, PolicyError, Principal

if TYPE_CHECKING:
    from sqlalchemy.engine import Dialect
    from sqlalchemy.ext.asyncio import AsyncSession

_BIND = "boundary_gate_"


def confine_session(
    session: Session | AsyncSession,
    gate: Gate,
    principal: Principal | None,
    purpose: str = "answer",
    *,
    models: Iterable[type],
    json_column: str | None = None,
) -> None:
    """For the rest of its life, the session reads only the granted rows of these mapped classes.

    The policy's fields are attributes of each class, or keys of its attribute `json_column`. A statement
    that reads one of their tables in a way that criteria cannot reach raises `BoundaryError`.
    """
    session = session if isinstance(session, Session) else session.sync_session
    mappers: list[Mapper[Any]] = [inspect(model) for model in models]
    if not mappers:
        raise PolicyError("`models` must list the mapped classes that hold documents.")
    if len(session.identity_map):  # `get` would hand these out with no query.
        raise BoundaryError("This session has already loaded rows. Confine a new one.")
    fields = fields_of(gate.policy).values()
    columns = {(m, field): _column(m, field, json_column) for m in mappers for field in fields}

    @event.listens_for(session, "do_orm_execute")
    def add_criteria(state: ORMExecuteState) -> None:
        if state.is_column_load:  # More of a row that was admitted.
            return
        limits = limits_of(gate, principal, purpose)  # Afresh, since a grant may end while a session lives.
        for index, mapper in enumerate(mappers):
            for limit in limits:
                name = f"{_BIND}{index}_{limit.rule}"
                among = columns[mapper, limit.field].in_(bindparam(name, limit.names, unique=True))
                state.statement = state.statement.options(
                    with_loader_criteria(mapper.class_, among, include_aliases=True)
                )
        dialect = session.get_bind(**state.bind_arguments).dialect
        compiled = _counting_compiler(dialect)(dialect, state.statement)
        for index, mapper in enumerate(mappers):
            table = mapper.local_table.description
            if compiled.escapes(table, f"{index}_{limits[0].rule}"):
                raise BoundaryError(
                    f"This statement reaches {table!r} where the grants cannot be applied. Select from the "
                    f"class {mapper.class_.__name__}, with no raw SQL, full join or join to its alias."
                )


def _column(mapper: Mapper[Any], field: str, json_column: str | None) -> ColumnElement[str]:
    name = json_column or field
    if name not in mapper.column_attrs:
        raise PolicyError(f"{mapper.class_.__name__} has no column {name!r} to filter by.")
    column = getattr(mapper.class_, name)
    column = column[field].as_string() if json_column else column
    # SQLite gives a JSON number back as a number.
    return column if isinstance(column.type, String) and not json_column else cast(column, String)


@cache
def _counting_compiler(dialect: Dialect) -> Any:
    """Loader criteria miss Core tables, raw SQL, some subqueries and some aliases. Compiling shows which."""

    class Counting(dialect.statement_compiler):  # type: ignore[name-defined,misc]
        def __init__(self, *arguments: Any) -> None:
            # For each table and each criterion, the names under which the statement uses it.
            self.reads: defaultdict[str, Counter[str]] = defaultdict(Counter)
            self.criteria: defaultdict[str, Counter[str]] = defaultdict(Counter)
            self.raw: list[str] = []
            self.full_join = False  # It keeps the rows that its condition, criteria included, rejects.
            super().__init__(*arguments)

        def escapes(self, table: str, criterion: str) -> bool:
            in_raw_sql = re.search(rf"(?<!\w){re.escape(table)}(?!\w)", " ".join(self.raw), re.IGNORECASE)
            reads = self.reads[table]
            return bool(in_raw_sql or reads - self.criteria[criterion] or (reads and self.full_join))

        def visit_table(self, table: Any, **keywords: Any) -> Any:
            if keywords.get("asfrom"):
                alias: Any = keywords.get("enclosing_alias")
                is_aliased = alias is not None and getattr(alias.element, "name", None) == table.name
                self.reads[table.name][alias.name if is_aliased else table.name] += 1
            return super().visit_table(table, **keywords)

        def visit_binary(self, binary: Any, **keywords: Any) -> Any:
            if marked := re.search(rf"{_BIND}(\d+_[a-z]+)", getattr(binary.right, "key", None) or ""):
                column: Any = next(part for part in iterate(binary.left) if isinstance(part, ColumnClause))
                self.criteria[marked[1]][column.table.name] += 1
            return super().visit_binary(binary, **keywords)

        def visit_join(self, join: Any, **keywords: Any) -> Any:
            self.full_join |= join.full
            return super().visit_join(join, **keywords)

        def visit_textclause(self, clause: Any, **keywords: Any) -> Any:
            self.raw.append(clause.text)
            return super().visit_textclause(clause, **keywords)

        def visit_column(self, column: Any, **keywords: Any) -> Any:
            if column.is_literal:
                self.raw.append(column.name)
            return super().visit_column(column, **keywords)

    return Counting
