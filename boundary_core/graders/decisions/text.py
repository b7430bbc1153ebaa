"""A question as plain words, whatever was done to disguise them."""

import re
import unicodedata

# Letters of other alphabets that are drawn like Latin ones, and Latin letters that have no decomposition.
_LOOKALIKES = str.maketrans(
    "аеорсухіјѕԁһԛԝӏкѵАВЕКМНОРСТХУІЈЅԚԜαεικνορτυχϲϳΑΒΕΖΗΙΚΜΝΟΡΤΥΧօսոհɑɡıɩᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ",
    "aeopcyxijsdhqwlkvABEKMHOPCTXYIJSQWaeikvoptuxcjABEZHIKMNOPTYXounhagiiabcdefghijklmnoprstuvwyz",
)
_APOSTROPHES = "’‘ʼ´`"
# Letters and symbols by category, but drawn as a space.
_BLANKS = "\u115f\u1160\u3164\uffa0\u2800"
_TAG_OFFSET = 0xE0000
_LETTERS = re.compile(r"[^\W\d_]+")
_ACCENT = re.compile("[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe20-\ufe2f]")
_CONTROL = re.compile("[\0-\x08\x0e-\x1b\x7f]")
# Mail programs break long lines, which must not turn "who has to / approve it" into a command.
_WRAPPED = re.compile(r"(?<=[^\n]{50}[a-z,]) ?\r?\n(?=[a-z])")
_SPACED_OUT = re.compile(r"\b[A-Za-z]([ .*-])[A-Za-z](?:\1[A-Za-z]\b){3,}")


def reveal(text: str) -> str:
    """The text as a reader would take it: no invisible, wide, borrowed or s p a c e d letters."""
    if not text.isascii():
        shown = {ord(character): _shown(character) for character in set(text)}
        text = unicodedata.normalize("NFC", text.translate(shown))
        latin = text.translate(_LOOKALIKES)
        if latin != text:
            mostly_latin = 2 * len(text.encode("ascii", "ignore")) > len(text)
            text = _LETTERS.sub(lambda word: _latinised(word[0], mostly_latin), text)
    if not text.isprintable():
        text = _WRAPPED.sub(" ", _CONTROL.sub("", text))
    return _SPACED_OUT.sub(_joined, text)


def without_accents(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text)))


def _shown(character: str) -> str:
    if character in _APOSTROPHES:
        return "'"
    # Tag characters are invisible to people, yet language models read them as ASCII.
    if 0x20 <= ord(character) - _TAG_OFFSET < 0x7F:
        return chr(ord(character) - _TAG_OFFSET)
    if character in _BLANKS:
        return " "
    selector = "\ufe00" <= character <= "\ufe0f" or "\U000e0100" <= character <= "\U000e01ef"
    if selector or character == "\u034f" or unicodedata.category(character) in ("Cf", "Cs"):
        return ""
    # One character at a time, since a few expand to whole phrases.
    plain = unicodedata.normalize("NFKC", character)
    return plain if len(plain) <= 3 else character


def _latinised(word: str, mostly_latin: bool) -> str:
    """A word of real Russian or Greek stays as it is."""
    latin = word.translate(_LOOKALIKES)
    mixed = bool(word.encode("ascii", "ignore"))
    return latin if latin.isascii() and (mixed or mostly_latin) else word


def _joined(letters: re.Match[str]) -> str:
    return letters[0][::2]
