"""Runs `boundary-gate` in this process, which is much quicker than starting one for each test."""

import io
import json
import sys
import textwrap
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import pytest
from typer.main import get_command

from boundary_core.cli import main
from tests.support import OPEN, QUERY, doc

_built_once = cache(get_command)  # Typer builds the command tree anew for every call.


class Done(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


class Screen(io.StringIO):
    def isatty(self):
        return True


def call(*arguments, stdin=b"", terminal=False):
    out, err = Screen() if terminal else io.StringIO(), io.StringIO()
    given = io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin)))
    with (
        patch.multiple(sys, argv=["boundary-gate", *map(str, arguments)], stdin=given),
        patch.dict("os.environ", COLUMNS="120", TERM="dumb"),
        patch("typer.main.get_command", _built_once),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return Done(ended.value.code or 0, out.getvalue(), err.getvalue())


def refusal(*arguments):
    """The one message of a wrong call."""
    done = call(*arguments)
    assert (done.code, done.out) == (2, "")
    return done.err


def write_policy(**sections):
    Path("policy.yaml").write_text(json.dumps({"version": 1, "grants": OPEN, **sections}))


def write_lines(name, entries):
    Path(name).write_text("".join(f"{json.dumps(entry)}\n" for entry in entries))
    return name


def write_host(code):
    """The user's own module, `host`."""
    header = "from boundary_core import *\nfrom tests.support import *\npolicy = Policy.load('policy.yaml')\n"
    Path("host.py").write_text(header + textwrap.dedent(code))


def request(**fields):
    return {"query": QUERY, "docs": [doc()], **fields}
