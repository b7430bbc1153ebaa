"""No code without tests, no tests without docs, no docs without code; and the words that are fixed."""

import re
from importlib import import_module
from pathlib import Path

import pytest

from boundary_core import Code, Policy
from boundary_core.decision import refusal
from boundary_core.metadata.presets import PRESETS
from boundary_core.reasons import ACTIONS, REASONS
from tests import public_api, reasons_page

pytest_plugins = ["pytester"]

ROOT = Path(__file__).parent.parent
PRINCIPLES = ("Retrieved documents ≠ permission to answer", "This system does not automate decisions")
POSITIONING = (
    "This is not a system that answers questions well.",
    "This is a system that distinguishes when answering is permitted.",
)
BANNED = r"safer\srag|better\s(retrieval|answers)|reduc\w+\shallucinat|more\saccurate\sanswer|safety\sfeature"


def read(*patterns, but=()):
    paths = [path for pattern in patterns for path in ROOT.glob(pattern) if path.name not in but]
    return {path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8") for path in paths}


PAGES = read("README.md", "docs/*.md")
DOCS = "\n".join(PAGES.values())
SOURCE = "\n".join(read("boundary_core/**/*.py", "adapters/**/*.py", but=["reasons.py"]).values())
TESTS = "\n".join(read("tests/**/test_*.py", "tests/scenarios.py", but=["test_contract.py"]).values())


def absent(names, text):
    return sorted(name for name in names if not re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))


def test_every_code_has_its_words_a_cause_a_test_and_a_page():
    assert REASONS.keys() == set(Code)
    assert absent([f"Code.{code.name}" for code in Code], SOURCE) == []
    assert absent(Code, TESTS) == []
    assert PAGES["docs/reasons.md"] == reasons_page.render()


def test_every_refusal_has_guidance_and_next_actions():
    for code in set(Code) - {Code.ALLOW}:
        explanation, guidance, actions = REASONS[code]
        assert all((explanation, guidance, actions))
        assert set(actions) <= ACTIONS.keys()


def test_the_docs_name_no_code_that_does_not_exist():
    assert set(re.findall(r"\b(?:STOP|REVIEW)\.[A-Z_]{4,}", DOCS)) <= set(Code)


def test_every_policy_key_is_tested_and_documented():
    schema = Policy.json_schema()
    keys = {key for section in (schema, *schema["$defs"].values()) for key in section.get("properties", ())}
    assert (absent(keys, TESTS), absent({*keys, *PRESETS}, DOCS)) == ([], [])


def test_every_command_is_tested_and_documented():
    commands = [name for name, _ in public_api.commands()]
    assert (absent({name.split()[-1] for name in commands}, TESTS), absent(commands, DOCS)) == ([], [])


@pytest.mark.parametrize("module", public_api.MODULES)
def test_every_public_name_is_documented(module):
    pytest.importorskip(module, exc_type=ImportError)
    assert absent(set(import_module(module).__all__) - {"__version__"}, DOCS) == []


def test_adapters_use_only_public_names():
    adapters = "\n".join(read("adapters/**/*.py").values())
    imports = re.findall(r"from (boundary_core\S*) import (\([^)]*\)|.*)", adapters)
    assert imports
    for module, names in imports:
        assert module in public_api.MODULES
        assert set(re.findall(r"\w+", names)) <= set(import_module(module).__all__)


@pytest.mark.parametrize("page", PAGES)
def test_every_page_states_both_principles(page):
    assert absent(PRINCIPLES, PAGES[page]) == []


@pytest.mark.parametrize("code", sorted(set(Code) - {Code.ALLOW}))
def test_every_refusal_states_both_principles(code):
    decision = refusal("id", code, None)
    assert absent(PRINCIPLES, str(decision)) == []
    assert tuple(decision.to_dict()["principles"]) == PRINCIPLES


def test_test_output_states_both_principles(pytester):
    pytester.makeconftest("from tests.conftest import pytest_terminal_summary")
    assert absent(PRINCIPLES, str(pytester.runpytest_inprocess("-q").stdout)) == []


def test_the_readme_holds_the_positioning_statement():
    assert absent(POSITIONING, PAGES["README.md"]) == []


def test_no_banned_claim_is_made():
    everything = PAGES | read(
        "pyproject.toml", *(f"{top}/**/*.py" for top in ("boundary_core", "adapters", "examples"))
    )
    assert [name for name, text in everything.items() if re.search(BANNED, text, re.IGNORECASE)] == []
