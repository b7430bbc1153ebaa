"""Four agents and four corpora of a patent practice. Claims are drafted from the open patent alone.

Run: python examples/patents/main.py
"""

from pathlib import Path

from boundary_core import Evidence, Gate, Policy, Principal

HERE = Path(__file__).parent
QUESTION = "What is said about the hinge?"
WORK = {
    "drafter": "claim_drafting",
    "analyst": "risk_analysis",
    "mapper": "evidence_mapping",
    "editor": "style_guidance",
}


def open_gate(on_violation=None):
    gate = Gate(Policy.load(HERE / "policy.yaml"), audit="sqlite://", on_violation=on_violation)
    gate.store.register.import_from(HERE / "corpora", prefix="")
    return gate


def retrieve(corpus):
    """Stands for an index. Its passages carry only their source: the register knows their corpus."""
    return [
        Evidence(text=path.read_text("utf-8"), metadata={"source": str(Path(corpus, path.name))})
        for path in (HERE / "corpora" / corpus).iterdir()
    ]


def main():
    violations = []
    gate = open_gate(violations.append)
    for agent, purpose in WORK.items():
        for corpus in gate.store.register.corpora():
            decision = gate.check(
                QUESTION, retrieve(corpus), principal=Principal(agent=agent), purpose=purpose
            )
            print(f"{agent:8} {purpose:17} {corpus:12} {decision.code}")
    print(f"\n{len(violations)} violations were reported, as {' and '.join(violations[0]['events'])}.")


if __name__ == "__main__":
    main()
