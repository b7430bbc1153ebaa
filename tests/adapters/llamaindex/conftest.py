import pytest


@pytest.fixture
def kit():
    from tests.adapters.llamaindex import kit

    return kit


@pytest.fixture
def llm(kit):
    return kit.Model()


@pytest.fixture(params=["query", "aquery"])
def ask(request, kit):
    return getattr(kit, request.param)


@pytest.fixture(params=["own", "wrapped"])
def build(request, kit):
    return getattr(kit, request.param)


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def streaming(request):
    return request.param
