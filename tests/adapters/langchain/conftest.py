import pytest


@pytest.fixture(params=["invoke", "ainvoke", "stream", "astream"])
def ask(request):
    """Puts one input through a chain. Streamed chunks are added up."""
    from tests.adapters.langchain.fakes import ENTRY_POINTS

    return ENTRY_POINTS[request.param]


@pytest.fixture(params=["sync", "async"])
def mode(request):
    return request.param
