"""The base install is light, and a missing extra says how to get it."""

import os
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec

import pytest

from boundary_core import Gate, MissingExtraError, Policy

bare = pytest.mark.skipif(not os.environ.get("BOUNDARY_TEST_BARE"), reason="for `nox -s core`")


def test_a_decision_loads_no_database_terminal_or_framework():
    program = """
import sys, boundary_core
assert boundary_core.boundary_gate("Where is the canteen?", [{"text": "Upstairs."}], True).allowed
print(*{name.partition(".")[0] for name in sys.modules})
"""
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    heavy = {
        "alembic",
        "langchain_core",
        "llama_index",
        "numpy",
        "onnxruntime",
        "rich",
        "sqlalchemy",
        "typer",
    }
    assert heavy.isdisjoint(loaded.split())


@bare
def test_neither_framework_is_installed():
    assert [name for name in ("langchain_core", "llama_index", "fastapi", "numpy") if find_spec(name)] == []


@bare
@pytest.mark.parametrize("extra", ["langchain", "llamaindex", "fastapi"])
def test_an_adapter_names_its_extra(extra):
    with pytest.raises(MissingExtraError, match=rf'pip install "\.\[{extra}\]"'):
        import_module(f"boundary_adapters.{extra}")


@bare
def test_a_model_grader_and_a_postgresql_url_name_theirs():
    with pytest.raises(MissingExtraError, match="models"):
        Gate(Policy(version=1, evidence={"sufficiency": "model"}))
    with pytest.raises(MissingExtraError, match="postgres"):
        Gate(Policy(version=1), audit="postgresql://localhost/unused")
