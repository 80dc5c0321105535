import os

import pytest
from hypothesis import HealthCheck, settings
from mock_server import MockServer

from shijin.models.providers import providers

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def scratch_folder_and_no_keys(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for provider in providers().values():
        for name in {*provider.key_env, provider.url_env} & os.environ.keys():
            monkeypatch.delenv(name)


@pytest.fixture
def server():
    mock = MockServer()
    yield mock
    mock.close()


@pytest.fixture
def other_server():
    mock = MockServer()
    yield mock
    mock.close()


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("shijin.models.endpoint._backoff", lambda attempt: 0.01)
