import os

import pytest

from support import Model, peer


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def model_url():
    with peer("model.mjs") as url:
        yield url


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch, model_url):
    """An empty current folder and home, the scripted endpoint, and none of the developer's variables."""
    for name in os.environ.keys() - {"PATH", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name in ("home", "workspace"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model_url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "scripted-key-0123456789")
    monkeypatch.chdir(tmp_path / "workspace")
    return tmp_path / "workspace"


@pytest.fixture
def model(model_url):
    return Model(model_url)
