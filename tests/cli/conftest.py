import sys

import pytest


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.delenv("BOUNDARY_GATE_AUDIT", raising=False)
    yield
    sys.modules.pop("host", None)
