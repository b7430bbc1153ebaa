"""Fits the model on the templates, and on the running text of passages. It reads no question of the data."""

import json
from collections import Counter
from itertools import accumulate
from random import Random

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from boundary_core.graders.conversation.intent import Intent, Vocabulary, features_of, tokens_of
from boundary_core.graders.reader.reader import TRAINED
from boundary_core.graders.reader.tokens import WORD_START
from lab.conversation.templates import messages, parts
from lab.files import rows_of

COMMONEST_WORDS = 4000
SCRAPS = 8000
JUMBLES = 4000
PAIRS = 4000
STRAYS = 6000
STRUNG = (
    (Intent.GREETING, Intent.GREETING),
    (Intent.THANKS, Intent.THANKS),
    (Intent.THANKS, Intent.GOODBYE),
)


def passages(folder):
    """The handbooks alone, since the other passages are under share-alike licences."""
    texts = [row["text"] for row in rows_of(folder / "handbooks/train-corpus.jsonl")]
    return [tokens_of(text) for text in dict.fromkeys(texts)]


def english_words():
    """The whole words that the reader's tokenizer knows, which are more than any handbook uses."""
    pieces = json.loads((TRAINED / "tokenizer.json").read_bytes())["model"]["vocab"]
    words = (piece[1:] for piece, _ in pieces if piece.startswith(WORD_START))
    return [word for word in words if word.isalpha() and word.isascii()]


def fit(folder):
    random, prose = Random(0), passages(folder)
    written = {intent: [tuple(tokens_of(m)) for m in messages(intent, random)] for intent in Intent}
    # People string small talk together: "great, thanks! see you".
    for first, second in STRUNG:
        pairs = zip(*(random.choices(written[intent], k=PAIRS) for intent in (first, second)), strict=True)
        written[second] += [a + b for a, b in pairs if len(a + b) <= 7]
    drawn = Counter(tokens for sample in written.values() for tokens in sample)
    asked = written.pop(Intent.QUESTION)
    labels = {tokens: intent for intent, sample in written.items() for tokens in sample if tokens}
    counts = Counter(token for tokens in labels for token in tokens)
    words = sorted(counts, key=lambda word: (-counts[word], word))

    # Whatever else can be said in these words is a question: a word alone, a scrap of prose, a jumble,
    # or small talk with a stray word in it, as "how old are you" is.
    scraps = {
        tuple(tokens[at : at + length])
        for tokens in prose
        for length in (2, 3, 4, 6)
        for at in range(len(tokens) - length)
        if all(token in counts for token in tokens[at : at + length])
    }
    others = [*asked, *((word,) for word in words), *random.sample(sorted(scraps), min(SCRAPS, len(scraps)))]
    odds = [*accumulate(counts[word] ** 0.5 for word in words)]
    others += (tuple(random.choices(words, cum_weights=odds, k=random.randint(3, 7))) for _ in range(JUMBLES))
    short = [tokens for tokens, intent in labels.items() if intent is not Intent.RESTYLE and len(tokens) <= 4]
    strays = sorted({token for tokens in asked for token in tokens if token in counts} - _social(labels))
    for tokens in random.choices(short, k=STRAYS):
        at = random.randint(0, len(tokens))
        others.append((*tokens[:at], random.choice(strays), *tokens[at:]))
    for tokens in others:
        if all(token in counts for token in tokens):
            labels.setdefault(tokens, Intent.QUESTION)

    vectoriser = CountVectorizer(analyzer=features_of)
    model = LogisticRegression(C=5, max_iter=500)
    model.fit(
        vectoriser.fit_transform(labels).astype(float),
        [intent.value for intent in labels.values()],
        sample_weight=[drawn[tokens] ** 0.5 or 8 / min(len(tokens), 4) for tokens in labels],
    )
    tenths = (model.coef_.T * 10).round().astype(int).tolist()
    features = vectoriser.get_feature_names_out()
    return {
        "intents": model.classes_.tolist(),
        "bias": (model.intercept_ * 10).round().astype(int).tolist(),
        "words": " ".join(words),
        "ordinary": " ".join(_ordinary(Vocabulary(words, ()), prose, asked)),
        "weights": {name: row for name, row in zip(features, tenths, strict=True) if max(map(abs, row)) > 5},
    }


def _social(labels):
    """The words that are not out of place in small talk: "thanks", "team", "oh"."""
    fillers = (tokens_of(choice) for part in ("who", "opener") for choice in parts()[part].split("|"))
    return {tokens[0] for tokens in (*labels, *fillers) if len(tokens) == 1}


def _ordinary(vocabulary, prose, asked):
    """The commonest words outside the vocabulary, and every real word that could pass for a typo."""
    counts = Counter(token for tokens in prose for token in tokens if token.isalpha())
    unknown = [word for word, _ in counts.most_common() if word not in vocabulary.words]
    written = {token for tokens in asked for token in tokens if token not in vocabulary.words}
    return sorted(
        {
            *unknown[:COMMONEST_WORDS],
            *filter(vocabulary.mend, {*unknown, *english_words()} - {*vocabulary.words}),
            *written,
        }
    )
