"""Writes docs/reasons.md from the table of reasons: python -m tests.reasons_page"""

from pathlib import Path

from boundary_core.reasons import ACTIONS, PRINCIPLES, REASONS

PAGE = Path(__file__).parent.parent / "docs/reasons.md"


def render():
    parts = [
        "# Reasons",
        f"> {'. '.join(PRINCIPLES)}.",
        "<!-- Written by `python -m tests.reasons_page` from boundary_core/reasons.py. -->",
        "Every outcome, in order of precedence: the earliest that a request meets is its reason.\n"
        "`decision.detail` adds the particular cause, and [the order of checks](gate.md#order-of-checks)\n"
        "says which step gives which.",
    ]
    for code, (explanation, guidance, actions) in REASONS.items():
        listed = ", ".join(f"`{action}`" for action in actions) or "none"
        parts += [f"## {code}", f"{explanation}.", f"- Guidance: {guidance}\n- Next actions: {listed}"]
    rows = "\n".join(f"| `{name}` | {description} |" for name, description in ACTIONS.items())
    parts += [
        "## Next actions",
        "They are listed unranked, and the system takes none of them.",
        f"| Action | Description |\n|---|---|\n{rows}",
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
