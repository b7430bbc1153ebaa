"""Notes on how a closed document's words could get out although every rule is met."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from boundary_core.decide.case import Passage
from boundary_core.decide.rules.documents import DocumentRules
from boundary_core.evidence import Evidence
from boundary_core.metadata.errors import Unreadable
from boundary_core.metadata.fields import field_names, read_field
from boundary_core.metadata.names import read_names
from boundary_core.metadata.recordable import recordable
from boundary_core.metadata.sharing import derived_keys
from boundary_core.policy import Policy
from boundary_core.policy.documents import NameLists, listed_fields
from boundary_core.principal import Principal

_OF_ANOTHER = re.compile(r"(?<![a-z])(?:prev|previous|next|neighbou?r|related|similar|linked|sibling)", re.I)
_TITLE = "document_title"
_PROSE = 6  # words; fewer make an id, a date or a label


def names_in(passage: Passage, lists: NameLists | None) -> set[str]:
    names: set[str] = set()
    for field, _ in listed_fields(lists):
        with suppress(Unreadable):
            names |= read_names(passage.fields.get(field), lists.separator if lists else None)
    return names


def on_deny_lists(policy: Policy, passages: Sequence[Passage], principal: Principal | None) -> Iterator[str]:
    denied = policy.documents.denied
    if not (denied and denied.users) or (principal and principal.email):
        return
    users = NameLists(users=denied.users).model_copy(update={"separator": denied.separator})
    if any("@" in name for passage in passages for name in names_in(passage, users)):
        yield (
            "`documents.denied` lists e-mail addresses, which cannot deny a principal who has no `email`. "
            "A token gives one only if it marks the address as verified."
        )


def on_derived_metadata(policy: Policy, rules: DocumentRules, documents: Sequence[Evidence]) -> Iterator[str]:
    """Keys that are known to come from other documents, then shareable ones that look as if they do."""
    known = sorted({key for document in documents for key in derived_keys(document.metadata)})
    for key in known:
        if key in (policy.documents.shown or ()):
            yield f"`documents.shown` lists {key!r}, which is made from other documents, closed ones too."
        else:
            yield f"{key!r} is made from other documents, so models and askers are not shown it."
    prose: defaultdict[str, set[str]] = defaultdict(set)
    for document in documents:
        shown = rules.shareable(document.metadata)
        for field in field_names(shown):
            value = read_field(shown, field)
            for item in value if isinstance(value, list) else [value]:
                if field not in known and isinstance(item, str) and len(item.split()) >= _PROSE:
                    prose[field].add(item)
    if _share_a_title(documents, rules) and rules.is_shareable(_TITLE):
        yield (
            f"Documents that the rules tell apart have the same {_TITLE!r}. LlamaIndex's TitleExtractor "
            "makes one title of several documents if it runs before the splitter. The gate hides it only "
            "on LlamaIndex's own nodes. List the key under `documents.private`, or extract the titles again."
        )
    for field, values in sorted(prose.items()):
        if _OF_ANOTHER.search(field) or _quote_other_documents(field, values, documents, rules):
            yield (
                f"{field!r} may hold what other documents say, and models and askers see it. "
                "List it under `documents.private`, or list the fields to show under `documents.shown`."
            )


def _standing(document: Evidence, rules: DocumentRules) -> str:
    """The same for all chunks of one document."""
    return repr([read_field(document.metadata, name) for name in rules.fields])


def _share_a_title(documents: Sequence[Evidence], rules: DocumentRules) -> bool:
    titled = (document for document in documents if recordable(document.metadata.get(_TITLE)))
    held = {(str(document.metadata[_TITLE]), _standing(document, rules)) for document in titled}
    return len(held) > len({title for title, _ in held})


def _quote_other_documents(
    field: str, values: set[str], documents: Sequence[Evidence], rules: DocumentRules
) -> bool:
    """Whether a value opens with the first words of a document that the rules tell from its holder."""

    def opening(text: object) -> str:
        return " ".join(str(text).split()[:_PROSE])

    wanted, quoted = {*map(opening, values)}, defaultdict(set)
    for document in documents:
        if (start := opening(document.text)) in wanted:
            quoted[start].add(_standing(document, rules))
    starts = ((opening(read_field(document.metadata, field)), document) for document in documents)
    return any(start in quoted and _standing(holder, rules) not in quoted[start] for start, holder in starts)
