"""Each filter, on the real store that it is meant for."""

import secrets
from itertools import product

import pytest

from boundary_adapters.filters import CorpusRouter, langchain_filter, llamaindex_filters
from boundary_core import PolicyError, Principal
from tests.postgres_server import fresh_database
from tests.support import QUERY, doc, make_gate

GUID = "0B1C2D3E-0000-4000-8000-00000000000A"
ODD = "o'brien\", {x} %s"
POLICY = {
    "purposes": {"answer": {}, "audit": {}},
    "grants": [
        {"to": {"groups": ["staff"]}, "corpora": ["handbook"]},
        {"to": {"groups": ["hr"]}, "corpora": ["pay"], "purposes": ["audit"]},
        {"to": {"groups": ["left"]}, "corpora": ["pay"], "until": "2001-01-01"},
        {"to": {"groups": ["idle"]}, "corpora": []},
    ],
    "documents": {"corpus": {"field": "corpus"}, "tenant": {"field": "tenant"}},
}
ROWS = {
    f"{tenant}/{corpus}": {key: value for key, value in {"tenant": tenant, "corpus": corpus}.items() if value}
    | {"kind": "page"}
    for tenant, corpus in product(["acme", "acme2", GUID, ODD, None], ["handbook", "hand", "pay", None])
}
CASES = [
    (Principal(groups="staff", tenant="acme"), "answer", {"acme/handbook"}),
    (Principal(groups={"staff", "hr"}, tenant="acme"), "answer", {"acme/handbook"}),
    (Principal(groups={"staff", "hr"}, tenant="acme"), "audit", {"acme/handbook", "acme/pay"}),
    (Principal(groups="staff", tenant=GUID.lower()), "answer", {f"{GUID}/handbook"}),
    (Principal(groups="staff", tenant=ODD), "answer", {f"{ODD}/handbook"}),
    (Principal(groups="staff", tenant="acme\0"), "answer", set()),
    (Principal(groups="staff", tenant="acme"), "undeclared", set()),
    (Principal(groups="staff"), "answer", set()),
    (Principal(groups="left", tenant="acme"), "answer", set()),
    (Principal(groups="idle", tenant="acme"), "answer", set()),
    (Principal(tenant="acme"), "answer", set()),
    (None, "answer", set()),
]
GATE = make_gate(POLICY)[0]


def langchain_search(store, rows):
    store.add_texts(list(rows), list(rows.values()))

    def search(*request):
        return {d.page_content for d in store.similarity_search("q", 50, filter=langchain_filter(*request))}

    return search


def llamaindex_search(rows, vector_store=None):
    from llama_index.core import MockEmbedding, StorageContext, VectorStoreIndex
    from llama_index.core.schema import TextNode
    from llama_index.core.vector_stores import VectorStoreQuery

    index = VectorStoreIndex(
        [TextNode(text=text, metadata=metadata) for text, metadata in rows.items()],
        storage_context=StorageContext.from_defaults(vector_store=vector_store),
        embed_model=MockEmbedding(4),
    )

    def search(*request):
        filters = llamaindex_filters(*request)
        # On LlamaIndex 0.13.0 a retriever raises when the in-memory store finds nothing, so ask that first.
        query = VectorStoreQuery([0.5] * 4, similarity_top_k=50, filters=filters)
        if vector_store is None and not index.vector_store.query(query).ids:
            return set()
        retriever = index.as_retriever(similarity_top_k=50, filters=filters)
        return {node.text for node in retriever.retrieve("q")}

    return search


def embeddings():
    from langchain_core.embeddings import DeterministicFakeEmbedding

    return DeterministicFakeEmbedding(size=4)


def chroma(model=None):
    from langchain_chroma import Chroma

    return Chroma(secrets.token_hex(8), model or embeddings())


@pytest.fixture(
    scope="module",
    params=[
        "llamaindex-memory",
        pytest.param("llamaindex-chroma", marks=pytest.mark.stores),
        pytest.param("langchain-chroma", marks=pytest.mark.stores),
        pytest.param("langchain-pgvector", marks=pytest.mark.postgres),
    ],
)
def search(request):
    if request.param == "llamaindex-memory":
        pytest.importorskip("llama_index.core")
        yield llamaindex_search(ROWS)
    elif request.param == "llamaindex-chroma":
        import chromadb
        from llama_index.vector_stores.chroma import ChromaVectorStore

        collection = chromadb.Client().create_collection(secrets.token_hex(8), embedding_function=None)
        yield llamaindex_search(ROWS, ChromaVectorStore(chroma_collection=collection))
    elif request.param == "langchain-chroma":
        yield langchain_search(chroma(), ROWS)
    else:
        from langchain_postgres import PGVector

        with fresh_database() as url:
            store = PGVector(embeddings(), connection=url.replace("postgresql:", "postgresql+psycopg:"))
            yield langchain_search(store, ROWS)


@pytest.mark.parametrize(("principal", "purpose", "expected"), CASES)
def test_a_store_returns_what_the_gate_would_admit_and_no_more(search, principal, purpose, expected):
    assert search(GATE, principal, purpose) == expected
    request = {"principal": principal, "purpose": purpose}
    assert {name for name, row in ROWS.items() if GATE.check(QUERY, [doc(**row)], **request)} == expected


def test_with_tenants_alone_no_grant_still_matches_nothing(search):
    gate, _ = make_gate(
        {"grants": [{"to": {"groups": ["staff"]}}], "documents": {"tenant": {"field": "tenant"}}}
    )
    assert len(search(gate, Principal(groups="staff", tenant="acme"))) == 4
    assert search(gate, Principal(tenant="acme")) == set()


@pytest.mark.stores
def test_chroma_matches_a_tenant_that_is_stored_as_a_number():
    rows = {repr(tenant): {"corpus": "handbook", "tenant": tenant} for tenant in (17, "17", 18, "017")}
    assert langchain_search(chroma(), rows)(GATE, Principal(groups="staff", tenant="17")) == {"17", "'17'"}


def test_a_policy_with_nothing_to_filter_by_gives_no_empty_filter():
    with pytest.raises(PolicyError, match="nothing to filter by"):
        langchain_filter(make_gate()[0], None)


def test_the_router_hands_out_the_granted_indexes():
    router = CorpusRouter(GATE, {"handbook": "small", "pay": "large"})
    router.add("handbook", "index 1", embedding="small")
    router.add("pay", "index 2", embedding="large")
    indexes = {"handbook": "index 1", "pay": "index 2"}
    for principal, purpose, expected in CASES:
        corpora = {name.rpartition("/")[2] for name in expected}
        assert router.route(principal, purpose) == {corpus: indexes[corpus] for corpus in corpora}


def test_the_router_refuses_a_wrong_or_unknown_model_and_a_shared_index():
    router, index = CorpusRouter(GATE, {"handbook": "small", "pay": "small"}), object()
    with pytest.raises(PolicyError, match="embedded with 'small', not 'large'"):
        router.add("pay", index, embedding="large")
    with pytest.raises(PolicyError, match="does not name its embedding model"):
        router.add("pay", index)
    router.add("pay", index, embedding="small")
    with pytest.raises(PolicyError, match="already serves 'pay'"):
        router.add("handbook", index, embedding="small")


def test_the_router_reads_the_model_of_a_llamaindex_index_on_every_route():
    core = pytest.importorskip("llama_index.core")
    model = core.MockEmbedding(4, model_name="small")
    router = CorpusRouter(GATE, {"handbook": "small"})
    router.add("handbook", core.VectorStoreIndex([], embed_model=model))
    model.model_name = "large"
    with pytest.raises(PolicyError, match="not 'large'"):
        router.route(CASES[0][0])


@pytest.mark.stores
def test_the_router_believes_a_langchain_store_over_its_caller():
    class Large(type(embeddings())):
        model: str = "large"

    with pytest.raises(PolicyError, match="not 'large'"):
        CorpusRouter(GATE, {"pay": "small"}).add("pay", chroma(Large(size=4)), embedding="small")
