"""Fits the weights of `builtin`."""

from collections import Counter

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from boundary_core.graders.decisions.grammar import Grammar
from boundary_core.text.normalise import reveal

_STRENGTH = 1.5
# Taken off the log odds of requests at work and for advice.
_CAUTION = (-0.2, 1.05)
_SMALLEST = 0.03
_SOURCE_WEIGHTS = {"clinc150": 0.3, "handbooks": 1.5, "workplace": 2}
_ADVICE_TOPICS = ("life", "savings", "forums", "posts")


def _is_at_work(case):
    if case.source == "written":
        return case.topic not in _ADVICE_TOPICS
    return case.source in ("workplace", "nfcats") or case.kind == "approval"


def _named(ask):
    values = Counter()
    for features, value in ((ask.contents, ask.dilution), (ask.form, 1)):
        for feature in features:
            values[feature if isinstance(feature, str) else "|".join(feature)] += value
    return values


def _logistic(matrix, labels, weights):
    model = LogisticRegression(C=_STRENGTH, solver="liblinear", intercept_scaling=5, tol=1e-3, random_state=0)
    return model.fit(matrix, labels, weights)


def fit(cases, vocabulary):
    grammar = Grammar(vocabulary)
    cases = [case for case in cases if case.language == "en"]
    asks = [(n, _named(ask)) for n, case in enumerate(cases) for ask in grammar.asks(reveal(case.query))]
    seen = Counter(name for _, features in asks for name in features)
    vectoriser = DictVectorizer()
    matrix = vectoriser.fit_transform(
        {name: value for name, value in features.items() if seen[name] > 1} for _, features in asks
    )
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    owner = np.array([n for n, _ in asks])
    request = np.array([case.is_request for case in cases])[owner]
    weight = np.array([_SOURCE_WEIGHTS.get(case.source, 1) * (1 + case.is_request) for case in cases])[owner]

    # A label is for a whole message. Start from those with one ask, then add each request's best ask.
    used = ~request | (np.bincount(owner)[owner] == 1)
    for _ in range(2):
        odds = _logistic(matrix[used], request[used], weight[used]).decision_function(matrix)
        best = np.full(len(cases), -np.inf)
        np.maximum.at(best, owner, odds)
        used = ~request | (odds == best[owner])

    at_work = np.array([_is_at_work(case) for case in cases])[owner]
    parts = [used & (~request | sort) for sort in (at_work, ~at_work)]
    models = [_logistic(matrix[part], request[part], weight[part]) for part in parts]

    kinds = np.array([case.kind for case in cases])[owner]
    sorter = LogisticRegression(C=_STRENGTH, fit_intercept=False, max_iter=1000)
    sorter.fit(matrix[used & request], kinds[used & request])

    names = vectoriser.feature_names_
    pairs = np.vstack([model.coef_ for model in models]).T.round(2).tolist()
    return {
        "bias": [
            round(model.intercept_[0] - caution, 2) for model, caution in zip(models, _CAUTION, strict=True)
        ],
        "weights": {
            name: pair for name, pair in zip(names, pairs, strict=True) if max(map(abs, pair)) >= _SMALLEST
        },
        "kinds": {
            str(kind): {name: w for name, w in zip(names, weights, strict=True) if abs(w) >= 3 * _SMALLEST}
            for kind, weights in zip(sorter.classes_, sorter.coef_.round(2).tolist(), strict=True)
        },
    }
