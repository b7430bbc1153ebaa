"""A LangChain chain over a folder, behind the gate."""

from collections.abc import Callable
from pathlib import Path

from langchain_core.document_loaders import Blob
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import RunnableLambda
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_text_splitters import RecursiveCharacterTextSplitter
from stand_ins import PROMPT, embed, split_front_matter

from boundary_adapters.langchain import GatedRunnable
from boundary_core import Decision, Gate, Principal


class WordEmbeddings(Embeddings):
    def embed_query(self, text: str) -> list[float]:
        return embed(text)

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [embed(text) for text in texts]


def assistant(
    gate: Gate, files: list[Path], model: Callable[[str], str]
) -> Callable[[str, Principal], tuple[Decision, str]]:
    pages = []
    for file in files:
        fields, text = split_front_matter(Blob.from_path(file).as_string())
        pages.append(Document(text, metadata={**fields, "source": file.name}))
    chunks = RecursiveCharacterTextSplitter(chunk_size=200, chunk_overlap=0).split_documents(pages)
    store = InMemoryVectorStore.from_documents(chunks, WordEmbeddings())

    generate = (
        {
            "passages": lambda given: "\n\n".join(chunk.page_content for chunk in given["context"]),
            "question": lambda given: given["question"],
        }
        | PromptTemplate.from_template(PROMPT)
        | RunnableLambda(lambda prompt: model(prompt.to_string()))
    )
    chain = GatedRunnable(gate, retriever=store.as_retriever(search_kwargs={"k": 2}), generate=generate)

    def ask(question: str, who: Principal) -> tuple[Decision, str]:
        output = chain.invoke(question, {"configurable": {"principal": who}})
        return output["decision"], output["answer"]

    return ask
