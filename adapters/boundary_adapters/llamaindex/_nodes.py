"""Between LlamaIndex's nodes and the gate's evidence."""

import re
from collections.abc import Iterable
from copy import deepcopy

from llama_index.core.schema import MetadataMode, NodeRelationship, NodeWithScore, RelatedNodeInfo, TextNode

from boundary_core import Evidence

_LAYOUT = ("metadata_template", "metadata_separator", "text_template", "start_char_idx", "end_char_idx")
_EXCLUSIONS = ("excluded_llm_metadata_keys", "excluded_embed_metadata_keys")
_CITATION_LABEL = re.compile(r"\ASource \d+:\n")


def to_evidence(scored: NodeWithScore) -> Evidence:
    node = scored.node
    text = node.get_content(MetadataMode.NONE)
    return Evidence(id=node.node_id, text=text, metadata=node.metadata, score=scored.score)


def to_node(evidence: Evidence, original: NodeWithScore | None) -> NodeWithScore:
    """Built afresh, never copied: images, linked objects and relatives' metadata were not judged."""
    node = TextNode(id_=evidence.id, text=evidence.text)
    node.metadata = deepcopy(dict(evidence.metadata))
    if original is None:
        return NodeWithScore(node=node)
    for name in _LAYOUT:
        if hasattr(original.node, name):
            setattr(node, name, getattr(original.node, name))
    for name in _EXCLUSIONS:
        setattr(node, name, [key for key in getattr(original.node, name) if key in node.metadata])
    if source := original.node.source_node:
        node.relationships[NodeRelationship.SOURCE] = RelatedNodeInfo(node_id=source.node_id)
    return NodeWithScore(node=node, score=original.score)


def rebuilt(scored: NodeWithScore) -> NodeWithScore:
    return to_node(to_evidence(scored), scored)


def as_passages(nodes: Iterable[NodeWithScore]) -> str:
    return "\n\n".join(node.get_content(MetadataMode.LLM) for node in nodes)


def is_part_of(shown: NodeWithScore, admitted: NodeWithScore) -> bool:
    """Whether a node says nothing that the admitted one does not.

    Ids are not compared: a citation engine splits a node, and labels and renames the pieces.
    """
    if type(shown.node) is not TextNode or not shown.metadata.items() <= admitted.metadata.items():
        return False
    text = shown.get_content()
    parts = {_unspaced(text), _unspaced(_CITATION_LABEL.sub("", text))}
    return any(part in _unspaced(admitted.get_content(mode)) for mode in MetadataMode for part in parts)


def _unspaced(text: str) -> str:
    return "".join(text.split())
