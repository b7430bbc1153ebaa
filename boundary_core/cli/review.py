"""`review list`, `show` and `resolve`. Whoever can open the database is trusted to say who they are."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import RenderableType
from rich.padding import Padding

from boundary_core.cli.app import AuditOption, review_app
from boundary_core.cli.ledger import open_store
from boundary_core.cli.terminal import emit, table, text
from boundary_core.errors import BoundaryError
from boundary_core.principal import Principal

if TYPE_CHECKING:
    from boundary_core.store import Review
    from boundary_core.store.reviews import Action

_WHO = "The reviewer"
ReviewId = Annotated[str, typer.Argument(metavar="ID", help="From `review list`.")]
Reviewer = Annotated[str | None, typer.Option("--as", metavar="ID", help="Their id.", rich_help_panel=_WHO)]
Email = Annotated[str | None, typer.Option(help="Their e-mail address.", rich_help_panel=_WHO)]
Groups = Annotated[list[str] | None, typer.Option(help="Repeatable.", rich_help_panel=_WHO)]
Tenant = Annotated[str | None, typer.Option(help="Their tenant.", rich_help_panel=_WHO)]

_LISTED = ("id", "kind", "open", "decision_id", "time", "code", "purpose", "asker", "query")


@review_app.command("list")
def list_reviews(
    audit: AuditOption,
    settled: Annotated[bool, typer.Option("--settled", help="Include those that are settled.")] = False,
) -> None:
    """List the open reviews, oldest first."""
    with open_store(audit) as store:
        whole = (review.to_dict() for review in store.reviews.list(settled=settled))
        reviews = [{field: review[field] for field in _LISTED} for review in whole]

    def readable() -> Iterator[RenderableType]:
        for review in reviews:
            cause = "a lookup to approve" if review["kind"] == "lookup" else review["code"]
            yield text(review["id"], "bold") + text(f"  {cause}" + ("" if review["open"] else "  (settled)"))
            question = " ".join(review["query"].split())[:200]
            yield f"  {_minute(review['time'])}, {review['asker'] or 'anonymous'}: {question}"
        if not reviews:
            yield "No review is open."

    emit(reviews, readable)


@review_app.command()
def show(
    id: ReviewId,
    audit: AuditOption,
    reviewer: Reviewer = None,
    email: Email = None,
    group: Groups = None,
    role: Groups = None,
    tenant: Tenant = None,
) -> None:
    """Show a review, with the passages that this reviewer may read."""
    with open_store(audit) as store:
        review = store.reviews.show(id, _principal(reviewer, email, group, role, tenant))
    emit(review.to_dict(), lambda: _told(review))


@review_app.command()
def resolve(
    id: ReviewId,
    audit: AuditOption,
    why: Annotated[str, typer.Option(help="For the record. The asker does not see it.")],
    choose: Annotated[
        list[str] | None,
        typer.Option(metavar="PASSAGE", help="The id or mark of one that stands. Repeatable."),
    ] = None,
    reply: Annotated[str | None, typer.Option(help="Your own words, for the asker.")] = None,
    reject: Annotated[bool, typer.Option("--reject", help="Decline the request or the lookup.")] = False,
    approve: Annotated[bool, typer.Option("--approve", help="Enter a lookup in the register.")] = False,
    reviewer: Reviewer = None,
    email: Email = None,
    group: Groups = None,
    role: Groups = None,
    tenant: Tenant = None,
) -> None:
    """Settle a review. The asker's next request goes through the gate with this as one more input."""
    given: dict[Action, object] = {"choose": choose, "reply": reply, "reject": reject, "approve": approve}
    actions = [action for action, value in given.items() if value]
    if len(actions) != 1:
        raise BoundaryError("Give one of --choose, --reply, --reject and --approve.")
    who = _principal(reviewer, email, group, role, tenant)
    with open_store(audit) as store:
        record = store.reviews.resolve(id, who, actions[0], why=why, chosen=choose or (), reply=reply)
    holds = record["expires"] and f" It holds until {_minute(record['expires'])}."
    emit(record, lambda: [f"Review {id} is settled: {record['action']}.{holds or ''}"])


def _minute(time: str) -> str:
    return f"{time[:10]} {time[11:16]} UTC"


def _principal(
    id: str | None, email: str | None, groups: list[str] | None, roles: list[str] | None, tenant: str | None
) -> Principal:
    if not (id or email):
        raise BoundaryError("Name the reviewer with --as or --email.")
    try:
        return Principal(id=id, email=email, groups=groups or (), roles=roles or (), tenant=tenant)
    except ValueError as error:
        raise BoundaryError(str(error)) from None


def _told(review: Review) -> Iterator[RenderableType]:
    facts = [
        ("Reason", "a lookup to approve" if review.kind == "lookup" else review.code),
        ("Asked", f"{_minute(review.time.isoformat())} by {review.asker or 'anonymous'}"),
        ("Purpose", review.purpose),
        ("Question", review.query),
        ("Rewritten", review.rewritten),
        *(
            ("Finding", f"{finding['rule']}: {finding['detail'] or finding['code']}")
            for finding in review.findings
        ),
        ("Hidden", review.hidden and f"{review.hidden} of the passages, which you may not read"),
        ("You can", ", ".join(review.actions) or ("do nothing: it is your own" if review.open else None)),
        ("State", None if review.open else "settled"),
    ]
    yield table(["Review", review.id], [fact for fact in facts if fact[1]])
    for passage in review.passages:
        origin = f"looked up in {passage.lookup}" if passage.lookup else passage.role
        yield ""
        yield text(passage.evidence.id, "bold") + text(f"  {origin}, mark {passage.mark[:12]}")
        if fields := passage.evidence.metadata:
            yield text(", ".join(f"{name}: {value}" for name, value in fields.items()), "dim")
        yield Padding(text(passage.evidence.text), (0, 2))
