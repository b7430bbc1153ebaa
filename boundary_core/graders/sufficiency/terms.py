"""Text as comparable terms: folded, stemmed, and without the words that only make it a sentence."""

import re
import unicodedata
from collections.abc import Iterator


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_GRAMMAR = """
a about above after again against all also am among an and another any anybody anyone anything are aren
around as at be because been before being below between both but by can cannot could couldn d did didn do
does doesn doing don done down during each either else ever every few for from had has hasn have haven
having he her here him his how however i if im in into is isn it its itself ive just ll m many may me might
mine more most much must my myself no nor not now of off on once one only onto or other our ours out over
own per re s same shall she should since so some someone something such t than that the their them then
there these they this those through to too under until up upon us ve very via was wasn we were what whats
when where whether which while who whom whose why will with within without would you your
"""
_CHAT = """
actually advance afternoon anyway appreciate ask asking basically bit brief briefly btw bullet call called
cheers confused curious describe detail details exactly explain find folks get gets getting give go goes
going good got great happen happens hello help hey hi hope idea info information kind kindly know let like
list look looking make maybe mean means morning need needs ok okay outline overview please pls question
quick quickly really recap remind say says see show simple sorry sort still stuff summarise summarize
summary supposed sure take tell thank thanks thing things think tldr try trying understand want wanted way
well wonder wondering
"""
# Enough of the commonest European languages that their grammar is not taken for a shared topic.
_FOREIGN = """
das dem den der des die ein eine einen es fur habe ich ist kann mein meine mit sind und viel viele von wann
welche wer wie wo zu au aux ce combien comment dans de du elle en est et il je la le les ou par pour quand
que quel quelle qui sont sur un une al como con cual cuando cuantas cuantos del donde el las los mi para por
quien se una y ao da dos em eu na o os qual quando quantos um uma che di per het een hoe hoeveel ik van wat
"""
STOP_WORDS = word_set(_GRAMMAR + _CHAT + _FOREIGN)

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: no spaces, or particles joined to the word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# Indic vowel signs are marks, which \w leaves out.
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|\d+|(?:[^\W\d_{_UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])+")
_ACCENTS_AND_INVISIBLES = re.compile("[\u0300-\u036f\u00ad\u200b-\u200d\u2060\ufeff]")
_PIECE = re.compile(r".{1,200}\S{0,50}", re.DOTALL)
_HIRAGANA = re.compile("[\u3040-\u309f]+")
_ENDING = re.compile(r"(?:ations?|ements?|ments?|ances?|ings?|ions?|ies|ied|als?|ers?|ed|es|ly|e|y|(?<!s)s)$")
_STEM_LENGTH = 6
_IRREGULAR = dict(
    pair.split(":")
    for pair in word_set(
        """
        began:begin begun:begin born:birth bought:buy broke:break broken:break brought:bring built:build
        children:child chose:choose chosen:choose died:death die:death drove:drive flew:fly flight:fly
        flights:fly gave:give held:hold kept:keep left:leave lost:lose men:man paid:pay sang:sing sung:sing
        sent:send sickness:sick sold:sell spent:spend stole:steal stolen:steal taught:teach theft:steal
        women:woman won:win wore:wear worn:wear wrote:write written:write
        """
    )
)


def fold(text: str) -> str:
    """One spelling for letters that differ only in case, width or accent."""
    # Normalising takes quadratic time on a run of combining marks, so it is done in pieces.
    pieces = (unicodedata.normalize("NFKD", piece) for piece in _PIECE.findall(text))
    return "".join(
        unicodedata.normalize("NFC", _ACCENTS_AND_INVISIBLES.sub("", p)) for p in pieces
    ).casefold()


def stem(word: str) -> str:
    """What the forms of a folded word share. Cutting it short serves other languages as well."""
    word = _IRREGULAR.get(word, word)[:24]
    if word.isdigit():
        return word
    ending = _ENDING.search(word, 3)
    root = word[: ending.start()] if ending else word
    if len(root) > 3 and root[-1] == root[-2]:
        root = root[:-1]
    return root[:_STEM_LENGTH]


def is_unspaced(term: str) -> bool:
    token = _TOKEN.match(term)
    return bool(token and token[1])


def words(text: str) -> Iterator[str]:
    """The folded words that carry meaning. Scripts without spaces give overlapping pairs of characters."""
    for token in _TOKEN.finditer(fold(text)):
        word = token[0]
        if token[1]:
            pairs = (word[i : i + 2] for i in range(max(1, len(word) - 1)))
            yield from (pair for pair in pairs if not _HIRAGANA.fullmatch(pair))
        elif word not in STOP_WORDS:
            yield word


def terms(text: str) -> set[str]:
    return {stem(word) for word in set(words(text))}
