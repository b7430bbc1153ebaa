"""What was once public stays so."""

import pytest

from tests import public_api

for framework in ("fastapi", "langchain", "llama_index.core"):
    pytest.importorskip(framework)


def test_no_promise_is_withdrawn():
    assert sorted(public_api.snapshot() - public_api.promises()) == []


def test_each_new_promise_is_made_on_purpose():
    assert sorted(public_api.promises() - public_api.snapshot()) == [], "Run: python -m tests.public_api"
