"""An assistant that answers from one person's record, and looks up the rest only when asked to.

Run: python examples/personal_record/main.py
"""

from pathlib import Path

from boundary_core import Evidence, Gate, Policy, Principal

HERE = Path(__file__).parent
CHILD, PARENT = Principal(id="mia", groups="family"), Principal(id="sam", groups="family")
SEQUEL = "What happens in Frozen 2?"
LIBRARY = [
    Evidence(
        text="What happens in Frozen 2: Elsa follows a voice north, into an enchanted forest.",
        metadata={"source": "library/frozen-2"},
    )
]


def search(passages, question):
    """Stands for a retriever: the passages that share a long word with the question."""
    words = [word for word in question.lower().strip("?").split() if len(word) > 4]
    return [passage for passage in passages if any(word in passage.text.lower() for word in words)]


class Assistant:
    def __init__(self):
        lookup = {"library": lambda question: search(LIBRARY, question), "open": lambda question: []}
        self.gate = Gate(Policy.load(HERE / "policy.yaml"), audit="sqlite://", lookup=lookup)
        self.gate.store.register.import_from(HERE / "record", policy=self.gate.policy)
        self.index = [
            Evidence(text=path.read_text("utf-8").split("---\n")[-1], metadata={"source": str(path)})
            for path in sorted((HERE / "record").glob("*/*.md"))
        ]

    def ask(self, question, accept_lookup=False):
        found = search(self.index, question)
        result = self.gate.run(question, found, self.generate, principal=CHILD, accept_lookup=accept_lookup)
        print(f"> {question}\n{result.answer or result.decision.guidance}")
        print(f"  ({result.decision.basis or result.decision.code})\n")
        return result

    def generate(self, question, evidence):
        """Stands for a model."""
        return " ".join(evidence[-1].text.split())


def main():
    assistant = Assistant()
    store = assistant.gate.store
    assistant.ask("What happens in Frozen?")
    assistant.ask(SEQUEL)
    looked_up = assistant.ask(SEQUEL, accept_lookup=True).decision

    assistant.index += looked_up.evidence  # Indexing a passage does not make it known.
    print(f"Entries before approval: {len(store.register.entries())}")
    store.reviews.resolve(looked_up.review_id, PARENT, "approve", why="We watched it together.")
    print(f"Entries after approval: {len(store.register.entries())}\n")
    assistant.ask(SEQUEL)


if __name__ == "__main__":
    main()
