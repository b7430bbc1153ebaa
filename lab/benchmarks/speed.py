"""The gate beside its peers, in one run: python -m lab.benchmarks.speed

Contenders take short turns on the same fresh requests. A machine's speed drifts within a second, so a ratio
or a difference is worked out within each round, and each figure is the median of the rounds. Times are
processor time, which leaves out waiting for a busy core. The ledger and the import include their waiting.
"""

import gc
import subprocess
import sys
from functools import partial
from math import ceil
from operator import sub, truediv
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

from boundary_core import Gate, Principal
from boundary_core.evidence import text_digest
from boundary_core.request import read_documents
from lab.benchmarks.workload import GROUPS, WHO, casbin_filter, cedar_filter, policy, requests

BATCHES = 21
ROUNDS_IN_A_BATCH = 8


def discard(line):
    pass


def race(contenders, documents, calls, prepare=lambda docs: docs, agree=True, clock=process_time):
    """Microseconds a call, for each contender in each round. All must admit the same documents."""
    times = {name: [] for name in contenders}
    order, chance, size = [*contenders], Random(0), ceil(calls / ROUNDS_IN_A_BATCH)
    for number in range(BATCHES):
        batch = [
            (query, prepare(docs)) for query, docs in requests(calls, documents, seed=f"{documents}.{number}")
        ]
        gc.freeze()  # The collector stays on, but nobody pays for walking the benchmark's own data.
        for start in range(0, calls, size):
            turn, replies = batch[start : start + size], []
            chance.shuffle(order)  # Each finds the processor's cache as the one before it left it.
            for name in order:
                contender = contenders[name]
                started = clock()
                replies.append([contender(query, docs) for query, docs in turn])
                times[name].append((clock() - started) / len(turn) * 1e6)
            assert not agree or all(reply == replies[0] for reply in replies)
        gc.unfreeze()
    return times


def ratio(took, one, other):
    return median(map(truediv, took[one], took[other]))


def excess(took, one, other):
    return median(map(sub, took[one], took[other]))


def admitted_by(gate, who=WHO):
    return lambda query, docs: [document.id for document in gate.check(query, docs, principal=who).evidence]


def against_peers():
    contenders = {
        "gate": admitted_by(Gate(policy(), audit=discard)),
        "cedarpy": cedar_filter(),
        "pycasbin": casbin_filter(),
    }
    for documents, calls in ((10, 200), (1000, 3)):
        took = race(contenders, documents, calls)
        cedar, casbin = (ratio(took, peer, "gate") for peer in ("cedarpy", "pycasbin"))
        yield f"{documents:,} documents", took, f"{cedar:.1f} and {casbin:.1f} times as fast"


def at_scale():
    many = [{"to": {"groups": [f"unit-{number}"]}} for number in range(10_000)]
    crowded = Principal(id="u17", groups=["staff", *GROUPS[:4], *(f"unit-{number}" for number in range(995))])
    contenders = {
        "small": admitted_by(Gate(policy(), audit=discard)),
        "10,000 grants": admitted_by(Gate(policy(many), audit=discard)),
        "1,000 groups": admitted_by(Gate(policy(), audit=discard), crowded),
        "both": admitted_by(Gate(policy(many), audit=discard), crowded),
    }
    took = race(contenders, 10, 200)
    worst = max(ratio(took, name, "small") for name in took)
    yield "Many grants or groups", took, f"at most {worst:.2f} times the small case"


def in_langchain():
    from langchain_core.documents import Document
    from langchain_core.runnables import RunnableLambda

    from boundary_adapters.langchain import GatedRunnable

    generate, config = RunnableLambda(lambda given: "25 days."), {"configurable": {"principal": WHO}}
    gated = GatedRunnable(Gate(policy(), audit=discard), generate=generate)

    def invoke(chain, query, docs):
        return chain.invoke({"question": query, "context": docs}, config)

    def prepare(docs):
        return [Document(doc["text"], id=doc["id"], metadata=doc["metadata"]) for doc in docs]

    took = race(
        {"no-op": partial(invoke, generate), "gated": partial(invoke, gated)}, 10, 100, prepare, agree=False
    )
    yield (
        "`GatedRunnable`",
        took,
        f"adds {ratio(took, 'gated', 'no-op') - 1:.1f} no-op `RunnableLambda` calls",
    )


def in_llamaindex():
    from llama_index.core.llms import MockLLM
    from llama_index.core.query_engine import RetrieverQueryEngine
    from llama_index.core.retrievers import BaseRetriever
    from llama_index.core.schema import NodeWithScore, TextNode

    from boundary_adapters.llamaindex import GatedQueryEngine, acting_as

    class Given(BaseRetriever):
        def _retrieve(self, query_bundle):
            return self.nodes

    retriever, llm, gate = Given(), MockLLM(max_tokens=4), Gate(policy(), audit=discard)

    def prepare(docs):
        """The bare engine gets only what the gate admits, so that both build the same prompt."""
        nodes = [
            NodeWithScore(node=TextNode(id_=d["id"], text=d["text"], metadata=d["metadata"])) for d in docs
        ]
        ids = admitted_by(gate)("What is the leave rule?", docs)
        return nodes, [node for node in nodes if node.node_id in ids]

    def ask(engine, which, query, nodes):
        retriever.nodes = nodes[which]
        with acting_as(WHO):
            return engine.query(query)

    contenders = {
        "bare": partial(ask, RetrieverQueryEngine.from_args(retriever, llm=llm), 1),
        "gated": partial(ask, GatedQueryEngine(gate, retriever=retriever, llm=llm), 0),
    }
    took = race(contenders, 10, 20, prepare, agree=False)
    yield "`GatedQueryEngine`", took, f"adds {excess(took, 'gated', 'bare'):,.0f} µs"


def with_ledger():
    with TemporaryDirectory() as folder:
        gates = {
            "callable": Gate(policy(), audit=discard),
            "SQLite": Gate(policy(), audit=f"sqlite:///{folder}/ledger.db"),
        }
        took = race({name: admitted_by(gate) for name, gate in gates.items()}, 10, 50, clock=perf_counter)
    yield "The durable ledger", took, f"adds {excess(took, 'SQLite', 'callable'):,.0f} µs"


def importing():
    statements = {
        "gate": "import boundary_core",
        "LangChain": "from langchain_core.runnables import RunnableLambda",
    }
    times = {name: [] for name in statements}
    for _ in range(7):
        for name, statement in statements.items():
            program = f"import time; t = time.perf_counter(); {statement}; print(time.perf_counter() - t)"
            times[name].append(float(subprocess.check_output([sys.executable, "-c", program])) * 1e6)
    yield "Import", times, f"{ratio(times, 'gate', 'LangChain'):.2f} of LangChain's"


def profile():
    """Parts of a decision on 10 documents, each timed alone."""
    gate = Gate(policy(), audit=discard)
    detect = gate._book.hooks.graders["question.decisions"].function
    parts = {
        "all": admitted_by(gate),
        "with no documents": lambda query, docs: gate.check(query, (), principal=WHO),
        "the detector": lambda query, docs: detect(query),
        "validating documents": lambda query, docs: read_documents(docs),
        "digests": lambda query, docs: [text_digest(doc["text"]) for doc in docs],
    }
    yield "Profile", race(parts, 10, 200, agree=False), ""


if __name__ == "__main__":
    print("| Measure | Microseconds | Result |\n|---|---|---|")
    for measure in (against_peers, profile, at_scale, in_langchain, in_llamaindex, with_ledger, importing):
        for title, took, result in measure():
            figures = ", ".join(f"{name} {median(times):,.0f}" for name, times in took.items())
            print(f"| {title} | {figures} | {result} |", flush=True)
