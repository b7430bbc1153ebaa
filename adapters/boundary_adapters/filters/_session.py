"""Criteria that a SQLAlchemy session adds to every query."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, String, Table, bindparam, cast, event, inspect
from sqlalchemy.orm import Mapper, ORMExecuteState, Session, with_loader_criteria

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
    tables = [mapper.local_table for mapper in mappers]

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
        for index, table in enumerate(tables):
            assert isinstance(table, Table)
            in_raw_sql = re.search(rf"(?<!\w){re.escape(table.name)}(?!\w)", " ".join(compiled.raw), re.I)
            reads, confined = compiled.reads[table.name], compiled.criteria[f"{index}_{limits[0].rule}"]
            if in_raw_sql or reads > confined or (reads and compiled.full_join):
                raise BoundaryError(
                    f"This statement reaches {table.name!r} where the grants cannot be applied. "
                    f"Select from the class {mappers[index].class_.__name__}, with no raw SQL or full join."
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
    """Loader criteria skip Core tables, raw SQL and some subqueries. Only the compiled form shows which."""

    class Counting(dialect.statement_compiler):  # type: ignore[name-defined,misc]
        def __init__(self, *arguments: Any) -> None:
            self.reads: Counter[str] = Counter()
            self.criteria: Counter[str] = Counter()
            self.raw: list[str] = []
            self.full_join = False  # It keeps the rows that its condition, criteria included, rejects.
            super().__init__(*arguments)

        def visit_table(self, table: Any, **keywords: Any) -> Any:
            self.reads[table.name] += bool(keywords.get("asfrom"))
            return super().visit_table(table, **keywords)

        def visit_bindparam(self, parameter: Any, **keywords: Any) -> Any:
            if marked := re.search(rf"{_BIND}(\d+_[a-z]+)", parameter.key):
                self.criteria[marked[1]] += 1
            return super().visit_bindparam(parameter, **keywords)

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
