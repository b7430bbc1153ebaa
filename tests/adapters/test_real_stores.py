"""Documents that went through real loaders and real Chroma get the decisions of clean input."""

import json
import os
from datetime import UTC, date, datetime
from uuid import uuid4

import pytest
import yaml

from boundary_core import Principal
from tests.support import ANA, QUERY, TEXT, make_gate

pytestmark = [pytest.mark.stores, pytest.mark.filterwarnings("ignore::DeprecationWarning")]

RULES = {
    "readers": {"groups": "acl"},
    "status": {"field": "status", "accept": ["approved"]},
    "answerable": {"field": "quotable"},
    "expires": {"field": "until", "optional": True},
    "version": {"field": "version", "of": "topic"},
}
USUAL = {"acl": ["staff", "Sales, Europe"], "status": "approved", "quotable": True, "version": 1, "days": 25}
PAGES = {
    name: USUAL | {"name": name, "topic": name, "until": date(2999, 1, 31)} | changes
    for name, changes in {
        "open": {},
        "undated": {"until": None},
        "people": {"acl": ["hr"]},
        "board": {"acl": ["board", "hr-admin"], "days": 30},
        "nobody": {"acl": []},
        "draft": {"status": "draft"},
        "expired": {"until": date(2020, 1, 31)},
        "unquotable": {"quotable": False},
        "old": {"topic": "travel", "version": 9},
        "new": {"topic": "travel", "version": 10, "acl": ["hr"]},
    }.items()
}
PEOPLE = [
    ANA,
    *(Principal(groups=groups) for groups in ("staff", "Sales, Europe", "Europe", ["staff", "board"])),
]
CLEAN = [
    ("ALLOW", ["new", "open", "people", "undated"]),
    ("ALLOW", ["open", "undated"]),
    ("ALLOW", ["open", "undated"]),
    ("STOP.PERMISSION_MISSING", []),
    ("REVIEW.EVIDENCE_CONFLICT", []),
]


def gate_for(documents):
    return make_gate({"documents": documents, "evidence": {"facts": ["days"]}})[0]


def outcome(decision):
    return decision.code, sorted(document.metadata["name"] for document in decision.evidence)


def chroma():
    import chromadb

    return chromadb.EphemeralClient(chromadb.Settings(anonymized_telemetry=False))


def through_langchain(documents, rules=RULES):
    from langchain_chroma import Chroma
    from langchain_core.embeddings import DeterministicFakeEmbedding
    from langchain_core.runnables import RunnableLambda
    from langchain_text_splitters import RecursiveCharacterTextSplitter

    from boundary_adapters.langchain import GatedRunnable

    store = Chroma(uuid4().hex, DeterministicFakeEmbedding(size=8), client=chroma())
    store.add_documents(RecursiveCharacterTextSplitter().split_documents(documents))
    retriever = store.as_retriever(search_kwargs={"k": len(documents)})
    chain = GatedRunnable(gate_for(rules), retriever=retriever, generate=RunnableLambda(lambda given: TEXT))
    return [chain.invoke(QUERY, {"configurable": {"principal": who}})["decision"] for who in PEOPLE]


def through_llamaindex(documents, rules=RULES):
    from llama_index.core import MockEmbedding, StorageContext, VectorStoreIndex
    from llama_index.core.llms import MockLLM
    from llama_index.core.node_parser import TokenTextSplitter
    from llama_index.vector_stores.chroma import ChromaVectorStore

    from boundary_adapters.llamaindex import GatedQueryEngine, acting_as

    store = ChromaVectorStore(chroma().create_collection(uuid4().hex, embedding_function=None))
    index = VectorStoreIndex(
        TokenTextSplitter().get_nodes_from_documents(documents),
        storage_context=StorageContext.from_defaults(vector_store=store),
        embed_model=MockEmbedding(embed_dim=8),
    )
    retriever = index.as_retriever(similarity_top_k=len(documents))
    engine = GatedQueryEngine(gate_for(rules), retriever=retriever, llm=MockLLM(max_tokens=4))

    def ask(who):
        with acting_as(who):
            return engine.query(QUERY).metadata["decision"]

    return [*map(ask, PEOPLE)]


def test_clean_input():
    docs = [{"text": TEXT, "metadata": metadata} for metadata in PAGES.values()]
    assert [outcome(gate_for(RULES).check(QUERY, docs, principal=who)) for who in PEOPLE] == CLEAN


def test_obsidian_front_matter_through_langchains_chroma(tmp_path):
    from langchain_community.document_loaders import ObsidianLoader

    for name, metadata in PAGES.items():
        (tmp_path / f"{name}.md").write_text(f"---\n{yaml.safe_dump(metadata)}---\n{TEXT} See {name}.")
    rules = RULES | {"preset": "langchain-obsidian", "updated": {"max_age_days": 1}}
    assert [*map(outcome, through_langchain(ObsidianLoader(tmp_path).load(), rules))] == CLEAN


def test_real_lists_through_langchains_chroma():
    from langchain_core.documents import Document

    def storable(metadata):  # Chroma refuses dates and empty lists, and drops nulls.
        until = (
            metadata["until"] and datetime.combine(metadata["until"], datetime.min.time(), UTC).timestamp()
        )
        return metadata | {
            "until": until,
            "acl": metadata["acl"] or None,
            "version": float(metadata["version"]),
        }

    documents = [Document(f"{TEXT} See {name}.", metadata=storable(page)) for name, page in PAGES.items()]
    assert [*map(outcome, through_langchain(documents))] == CLEAN


def test_reader_lists_that_a_filter_deleted_admit_nobody():
    from langchain_community.vectorstores.utils import filter_complex_metadata
    from langchain_core.documents import Document

    documents = filter_complex_metadata([Document(TEXT, metadata=dict(page)) for page in PAGES.values()])
    assert {decision.code for decision in through_langchain(documents)} == {"STOP.PERMISSION_MISSING"}


def test_pdf_properties_through_langchains_chroma(tmp_path):
    from langchain_community.document_loaders import PyPDFDirectoryLoader

    for name, metadata in PAGES.items():
        properties = {f"/{key.title()}": str(value) for key, value in metadata.items()}
        properties["/Until"] = f"D:{metadata['until']:%Y%m%d}120000+01'00'" if metadata["until"] else ""
        write_pdf(tmp_path / f"{name}.pdf", properties | {"/ModDate": f"D:{datetime.now(UTC):%Y%m%d%H%M%S}"})
    rules = RULES | {"preset": "langchain-pypdf", "updated": {"max_age_days": 1}}
    assert [*map(outcome, through_langchain(PyPDFDirectoryLoader(tmp_path).load(), rules))] == CLEAN


@pytest.mark.parametrize("flatten", [json.dumps, str, lambda names: ",".join(map(json.dumps, names))])
def test_a_directory_through_llamaindexs_chroma(tmp_path, flatten):
    from llama_index.core import SimpleDirectoryReader

    for name in [*PAGES, "stale"]:
        (tmp_path / f"{name}.md").write_text(f"{TEXT} See {name}.")
    os.utime(tmp_path / "stale.md", (1e9, 1e9))
    documents = SimpleDirectoryReader(tmp_path).load_data()
    for document in documents:
        page = PAGES.get(document.metadata["file_name"].removesuffix(".md"), PAGES["open"])
        document.metadata |= page | {"acl": flatten(page["acl"])}
    rules = RULES | {"preset": "llamaindex-directory", "updated": {"max_age_days": 2}}
    assert [*map(outcome, through_llamaindex(documents, rules))] == CLEAN


def write_pdf(path, properties):
    """A page of text, and then a blank one."""
    from pypdf import PdfWriter
    from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

    def dictionary(**items):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in items.items()})

    writer, content = PdfWriter(), DecodedStreamObject()
    content.set_data(f"BT /F1 12 Tf 20 100 Td ({TEXT} See {path.stem}.) Tj ET".encode())
    font = dictionary(
        Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica")
    )
    page = writer.add_blank_page(600, 200)
    page[NameObject("/Resources")] = dictionary(Font=dictionary(F1=font))
    page.replace_contents(content)
    writer.add_blank_page(600, 200)
    writer.add_metadata(properties)
    writer.write(path)
