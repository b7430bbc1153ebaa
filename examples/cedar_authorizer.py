"""Cedar as the gate's outside authoriser. It needs `pip install cedarpy`."""

from collections.abc import Sequence

import cedarpy

from boundary_core import Evidence, Gate, Policy, Principal, Request

POLICIES = cedarpy.PolicySet.from_str("""
    permit (principal, action == Action::"answer", resource)
    when { principal.groups.contains(resource.team) };

    forbid (principal, action, resource) when { resource.on_hold };
""")


def authorize(request: Request, documents: Sequence[Evidence]) -> list[bool]:
    who = request.principal or Principal()
    user = {"type": "User", "id": who.id or ""}
    # Named by position, since chunks may share an id. Names go in as data, never as Cedar text.
    names = [{"type": "Document", "id": str(position)} for position in range(len(documents))]
    entities = [{"uid": user, "attrs": {"groups": sorted(who.groups)}, "parents": []}]
    for name, document in zip(names, documents, strict=True):
        attributes = {key: document.metadata[key] for key in ("team", "on_hold") if key in document.metadata}
        entities.append({"uid": name, "attrs": attributes, "parents": []})
    action = {"type": "Action", "id": request.purpose}
    batch = [{"principal": user, "action": action, "resource": name} for name in names]
    # Cedar skips a policy that errs, even a forbidding one, so an error has to withhold as well.
    replies = cedarpy.is_authorized_batch(batch, POLICIES, entities)
    return [reply.allowed and not reply.diagnostics.errors for reply in replies]


def main() -> None:
    gate = Gate(Policy(version=1, grants=[{"to": {"groups": ["legal"]}}]), authorizer=authorize, timeout=2)
    docs = [
        {"id": "terms", "text": "Notice is 30 days.", "metadata": {"team": "legal", "on_hold": False}},
        {"id": "dispute", "text": "Notice is disputed.", "metadata": {"team": "legal", "on_hold": True}},
        {"id": "pay", "text": "Pay rises in May.", "metadata": {"team": "hr", "on_hold": False}},
    ]
    decision = gate.check("What is the notice period?", docs, principal=Principal(id="u17", groups="legal"))
    print(decision.code, [document.id for document in decision.evidence])


if __name__ == "__main__":
    main()
