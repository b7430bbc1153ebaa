import os

import pytest

from boundary_core.reasons import PRINCIPLES
from tests.scenarios import SCENARIOS

os.environ.update(
    ANONYMIZED_TELEMETRY="False",
    DO_NOT_TRACK="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    LANGSMITH_TRACING="false",
    ORT_DISABLE_TELEMETRY="1",
)


@pytest.fixture(params=SCENARIOS, ids=lambda scenario: scenario.name)
def scenario(request):
    return request.param


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(". ".join(PRINCIPLES) + ".")
