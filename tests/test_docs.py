"""The code in the README and the docs runs, and their links lead somewhere."""

import os
import re
import shlex
import sys
import types
from pathlib import Path

import pytest

from tests.cli.calling import call

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
MODULES = {
    "langchain": "langchain_core",
    "agents": "langchain",
    "llamaindex": "llama_index.core",
    "fastapi": "fastapi",
    "cedar": "cedarpy",
}


def needs(page):
    found = re.findall(r"<!-- needs: (.*?) -->", page.read_text(encoding="utf-8"))
    return re.findall(r"\w+", " ".join(found))


def with_marks(page):
    marks = [getattr(pytest.mark, need) for need in needs(page) if need not in MODULES]
    return pytest.param(page, id=page.name, marks=marks)


def has_code(page):
    return re.search(r"^```(python|console)", page.read_text(encoding="utf-8"), re.MULTILINE)


@pytest.mark.parametrize("page", [with_marks(page) for page in PAGES if has_code(page)])
def test_the_code_on_a_page_runs_in_order(page, tmp_path, monkeypatch):
    for need in set(needs(page)) & MODULES.keys():
        pytest.importorskip(MODULES[need])
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())  # A page may set a variable.
    module = types.ModuleType("documented")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    text = page.read_text(encoding="utf-8")
    for block in BLOCK.finditer(text):
        language, title, code = block.groups()
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(code, encoding="utf-8")
        elif language == "python":
            padding = "\n" * text.count("\n", 0, block.start(3))
            exec(compile(padding + code, str(page), "exec"), vars(module))
        elif language == "console":
            for line in re.findall(r"^\$ boundary-gate (.*)", code.replace("\\\n", ""), re.MULTILINE):
                run_line(line)


def run_line(line):
    words = shlex.split(os.path.expandvars(line), comments=True)
    arguments, target = (words[:-2], words[-1]) if words[-2:-1] == [">"] else (words, None)
    done = call(*arguments)
    assert done.code == int(line.endswith("# exits 1")), f"{line}\n{done.out}{done.err}"
    if target:
        Path(target).write_text(done.out, encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings_that_exist(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], anchor


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
