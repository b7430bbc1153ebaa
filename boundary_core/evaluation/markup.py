"""XML that stays valid whatever text goes into it."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

# XML 1.0 cannot hold these at all, even as references.
_FORBIDDEN = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def add(parent: Element, tag: str, text: str | None = None, /, **attributes: object) -> Element:
    """Add a child. An underscore in the name of an attribute stands for a hyphen."""
    spelt = {key.replace("_", "-"): _valid(str(value)) for key, value in attributes.items()}
    child = SubElement(parent, tag, spelt)
    child.text = text and _valid(text)
    return child


def document(root: Element) -> bytes:
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _valid(text: str) -> str:
    return _FORBIDDEN.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
