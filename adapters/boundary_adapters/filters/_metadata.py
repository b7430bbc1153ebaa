"""The grants in each framework's language of metadata filters."""

from __future__ import annotations

import re
from secrets import token_hex
from typing import TYPE_CHECKING, Any

from boundary_adapters.filters._scope import limits_of
from boundary_core import Gate, MissingExtraError, Principal

if TYPE_CHECKING:
    from llama_index.core.vector_stores import MetadataFilters

# Stands in for an empty list, which one store refuses and another may read as no filter at all.
_NOTHING = f"no-grant-{token_hex(16)}"
_INTEGER = re.compile(r"0|[1-9][0-9]{0,14}")


def langchain_filter(gate: Gate, principal: Principal | None, purpose: str = "answer") -> dict[str, Any]:
    """The `filter` of a search in Chroma or PGVector. Without a grant, it matches nothing."""
    clauses = [_among(field, names or [_NOTHING]) for _, field, names in limits_of(gate, principal, purpose)]
    return {"$and": clauses} if len(clauses) > 1 else clauses[0]


def _among(field: str, names: list[str]) -> dict[str, Any]:
    as_text = {field: {"$in": names}}
    # To the gate, tenant 17 is tenant "17". Chroma tells them apart, and takes one type in a list.
    numbers = [int(name) for name in names if _INTEGER.fullmatch(name)]
    return {"$or": [as_text, {field: {"$in": numbers}}]} if numbers else as_text


def llamaindex_filters(gate: Gate, principal: Principal | None, purpose: str = "answer") -> MetadataFilters:
    """The `filters` of a retriever. Without a grant, they match nothing."""
    try:
        from llama_index.core.vector_stores import FilterOperator, MetadataFilter, MetadataFilters
    except ImportError as error:
        raise MissingExtraError("llamaindex") from error
    return MetadataFilters(
        filters=[
            MetadataFilter(key=field, operator=FilterOperator.IN, value=names or [_NOTHING])
            for _, field, names in limits_of(gate, principal, purpose)
        ]
    )
