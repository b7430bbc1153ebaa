"""The rules for an agent's turn, for any framework.

- The asker's words are screened before the first model call, and the model's before its search counts.
- Before a model reads anything, all that the turn's searches have found is judged together.
- A first question is graded on the asker's words, since the model's could be chosen to fit the documents.
  A follow-up says too little alone, so it is graded on the model's.
- An answer is released under the last decision. With no decision, it is withheld.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from boundary_adapters._asking import Retrieve
from boundary_adapters._calls import Call, as_hook
from boundary_adapters._history import Conversation, Stamp, sources_of
from boundary_core import Code, Evidence, PolicyError, Principal

NOTHING_ADMITTED = "No document was admitted from this search."
_UNRETRIEVED = "The agent answered without retrieving, so its answer was withheld."

# By a tool's name: the metadata of its results, or a function of principal, arguments and result for it.
EvidenceTools = Mapping[str, Mapping[str, Any] | Callable[[Principal | None, dict[str, Any], str], Any]]


class SearchReading(NamedTuple):
    """What a model is shown as the result of one search."""

    evidence: list[Evidence]
    context: tuple[Evidence, ...] = ()
    rules: Mapping[str, str] = {}


class _Retrieval(NamedTuple):
    words: str
    found: list[Evidence] | Exception


class AgentTurn:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation, self.inquiry = conversation, conversation.inquiry
        self.searches: dict[str, _Retrieval] = {}  # under keys of the adapter's choosing
        self.calls: list[dict[str, Any]] = []  # the tool calls behind them, each with "name" and "args"
        self.draft = ""  # what the model has streamed of its present reply
        self.sent = ""  # what has left of that
        self._judged: list[str] = []
        self._distinct: dict[str, Evidence] = {}
        self._from_tools: list[Evidence] = []
        self._sources: list[dict[str, Any]] = []  # all that the model has been shown
        self._has_scope = self.inquiry.gate.policy.question.scope is not None

    @property
    def calls_to_repeat(self) -> list[dict[str, Any]]:
        """The searches that find the evidence of an answer that is to be restyled. No model asks for them."""
        restyled = self.conversation.restyled
        return restyled.stamp.get("calls", []) if restyled else []

    @property
    def is_judged(self) -> bool:
        """Whether a decision stands that covers every search."""
        return self.inquiry.may_generate and len(self._judged) == len(self.searches)

    @property
    def sources_read(self) -> list[dict[str, Any]]:
        """All that the model's messages of this turn may rest on."""
        return self.conversation.with_inherited(self._sources)

    async def open(self, call: Call, read: Sequence[dict[str, Any]] = ()) -> None:
        """`read` is `sources_read` as it was when the turn was paused."""
        inquiry, conversation = self.inquiry, self.conversation

        async def in_context(words: str) -> str:  # Alone, a follow-up says too little to be in scope.
            await conversation.recall(call)
            return " ".join([*(turn.question for turn in conversation.replayed[-1:]), words])

        if inquiry.options.get("rewrite"):  # The host's own, which is called only this once.
            question = inquiry.options["rewrite"] = await inquiry.screen(call)
        elif self._has_scope and conversation.answered:
            question = await inquiry.screen(call, rewrite=as_hook(call, in_context))
        else:
            question = await inquiry.screen(call)
        if read and not inquiry.refused:
            await conversation.resume(call, read, question)
            self._sources += read
        if not inquiry.refused:
            await conversation.recall(call)

    async def search(self, call: Call, key: str, words: str, retrieve: Retrieve) -> None:
        """Screen the model's words, and keep what they find. No model may read that before `judge`."""
        inquiry = self.inquiry
        if words.strip() and words != inquiry.query and not self.conversation.restyled:
            with_asker = self._has_scope and not self.conversation.replayed
            await inquiry.screen(call, rewrite=f"{inquiry.query} {words}" if with_asker else words)
        await self._keep(key, words, retrieve)

    async def add_result(
        self, key: str, tool: Any, arguments: dict[str, Any], result: str | Exception, declared: EvidenceTools
    ) -> None:
        """Keep what a tool that is declared as evidence has returned. `tool` has a name and a description."""
        subject = tool.name.replace("_", " ")
        # LlamaIndex begins a description with the function's signature, which says nothing of the result.
        description = re.sub(rf"^{re.escape(tool.name)}\(.*\n?", "", tool.description)

        async def as_evidence(_: str) -> list[Evidence]:
            if isinstance(result, Exception):
                raise result
            metadata = declared[tool.name]
            if callable(metadata):
                metadata = metadata(self.inquiry.options.get("principal"), arguments, result)
            # A bare "12" answers nothing. The arguments are left out, since the model chose them.
            text = f"{subject}: {description}\n{result}" if result.strip() else ""
            document = Evidence(id=tool.name, text=text, metadata=metadata, score=metadata.get("score"))
            self._from_tools.append(document)
            return [document]

        await self._keep(key, f"{self.inquiry.query} {subject}", as_evidence)

    async def judge(self, call: Call) -> None:
        """Decide on all that the searches have found, unless a decision on just that still stands."""
        if not self.searches or self.is_judged:
            return
        inquiry, searches = self.inquiry, self.searches.copy()

        async def all_found(_: str) -> list[Evidence]:
            documents: list[Evidence] = []
            for _words, found in searches.values():
                if isinstance(found, Exception):
                    raise found
                documents += found
            return [*{id(document): document for document in documents}.values()]

        words = " ".join(dict.fromkeys(search.words for search in searches.values())).strip()
        graded_on = inquiry.options.get("rewrite") or (words if self.conversation.replayed else None)
        await inquiry.begin(call, all_found, rewrite=graded_on or None)
        if not inquiry.refused:
            self._judged = [*searches]
            self._sources += sources_of(inquiry, self._from_tools)

    def readings(self) -> dict[str, SearchReading]:
        """By search. The last also gets what no search found: a lookup's documents, context and rules."""
        if not self._judged:
            return {}
        decision, readings = self.inquiry.decision, {}
        for key in self._judged:
            found = {*map(id, self.searches[key].found)}  # type: ignore[arg-type]  # An error is a STOP.
            evidence = [document for document in decision.evidence if id(document.original) in found]
            readings[key] = SearchReading(evidence)
        evidence = [*decision.evidence] if self.inquiry.looked_up else evidence
        return readings | {
            key: SearchReading(evidence, decision.context, self.inquiry.options.get("rules") or {})
        }

    def feed(self, token: str) -> str | None:
        """Take a token of the model's. Returns the text that may leave now, or None at the budget."""
        if not (token and self.is_judged):
            return ""
        self.draft += token
        text = self.inquiry.feed(token)
        self.sent += text or ""
        return text

    async def drop_draft(self, call: Call) -> None:
        """The reply was no answer. What has left of it is recorded, and uses up its decision."""
        self.draft = self.sent = ""
        await self.inquiry.abandon(call)

    async def release(self, call: Call, answer: object) -> str:
        """Pass the answer through the gate. Returns the released text that `feed` has not returned."""
        inquiry = self.inquiry
        if not (isinstance(answer, str) and answer.startswith(self.draft.rstrip())):
            await self.drop_draft(call)  # It was retried, or changed on its way.
        if not self.searches:
            await inquiry.refuse(call, Code.EVIDENCE_MISSING, _UNRETRIEVED)
        await self.judge(call)
        rest = answer[len(self.draft) :] if isinstance(answer, str) else answer
        await inquiry.run(call, lambda *_: rest)
        sent, self.draft, self.sent = self.sent, "", ""
        return "" if inquiry.refused else inquiry.text[len(sent) :]

    def stamp(self) -> Stamp:
        return self.conversation.stamp(self._sources, self.calls)

    async def _keep(self, key: str, words: str, retrieve: Retrieve) -> None:
        if self.inquiry.refused:
            return
        try:
            found = self.conversation.narrowed(await retrieve(words))
            # A document that two searches find is judged once. Metadata may hold arrays, hence the repr.
            found = [self._distinct.setdefault(repr((d, d.metadata)), d) for d in found]
            self.searches[key] = _Retrieval(words, found)
        except Exception as error:
            self.searches[key] = _Retrieval(words, error)


def correction(schema: object, arguments: Mapping[str, Any]) -> str | None:
    """What to tell a model whose arguments do not fit a tool. The tool's own error may quote a document."""
    try:
        if isinstance(schema, type):
            schema(**arguments)
    except ValueError as error:
        return f"Correct the arguments and call the tool again. {error}"
    return None


def check_declared(declared: EvidenceTools | None, names: Collection[str]) -> EvidenceTools:
    """A copy of `evidence_tools`, which must name only tools among `names`."""
    if not isinstance(declared, Mapping | None):
        raise PolicyError("`evidence_tools` must map each tool's name to the metadata of its results.")
    for name, metadata in (declared or {}).items():
        if name not in names:
            raise PolicyError(f"`evidence_tools` names {name!r}, which is not in `tools`: {sorted(names)}.")
        if not (isinstance(metadata, Mapping) or callable(metadata)):
            raise PolicyError(f"In `evidence_tools`, {name!r} needs a mapping of metadata, or a function.")
    return dict(declared or {})
