"""A LlamaIndex query engine over a folder, behind the gate."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from llama_index.core import Document, PromptTemplate, SimpleDirectoryReader, VectorStoreIndex
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.llms import CompletionResponse, CompletionResponseGen, CustomLLM, LLMMetadata
from llama_index.core.node_parser import TokenTextSplitter
from stand_ins import PROMPT, embed, split_front_matter

from boundary_adapters.llamaindex import GatedQueryEngine, acting_as
from boundary_core import Decision, Gate, Principal


class WordEmbedding(BaseEmbedding):
    def _get_text_embedding(self, text: str) -> list[float]:
        return embed(text)

    def _get_query_embedding(self, query: str) -> list[float]:
        return embed(query)

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return embed(query)


class FunctionLLM(CustomLLM):
    model: Callable[[str], str]

    @property
    def metadata(self) -> LLMMetadata:
        return LLMMetadata()

    def complete(self, prompt: str, formatted: bool = False, **kwargs: Any) -> CompletionResponse:
        return CompletionResponse(text=self.model(prompt))

    def stream_complete(self, prompt: str, formatted: bool = False, **kwargs: Any) -> CompletionResponseGen:
        text = self.model(prompt)
        yield CompletionResponse(text=text, delta=text)


def assistant(
    gate: Gate, files: list[Path], model: Callable[[str], str]
) -> Callable[[str, Principal], tuple[Decision, str]]:
    pages = []
    for loaded in SimpleDirectoryReader(input_files=[*files]).load_data():
        fields, text = split_front_matter(loaded.text)
        metadata = {**fields, "source": loaded.metadata["file_name"]}
        hidden = {"excluded_embed_metadata_keys": [*metadata], "excluded_llm_metadata_keys": [*metadata]}
        pages.append(Document(text=text, metadata=metadata, **hidden))
    splitter = TokenTextSplitter(chunk_size=54, chunk_overlap=0, separator="\n\n", backup_separators=[" "])
    index = VectorStoreIndex(splitter.get_nodes_from_documents(pages), embed_model=WordEmbedding())

    engine = GatedQueryEngine(
        gate,
        retriever=index.as_retriever(similarity_top_k=2),
        llm=FunctionLLM(model=model),
        text_qa_template=PromptTemplate(PROMPT.format(passages="{context_str}", question="{query_str}")),
    )

    def ask(question: str, who: Principal) -> tuple[Decision, str]:
        with acting_as(who):
            response = engine.query(question)
        return response.metadata["decision"], str(response)

    return ask
