import os

import pytest

from support import toolchain
from support.sandbox import checked_sandbox


@pytest.hookimpl(wrapper=True)
def _skip_without_tool():
    try:
        return (yield)
    except toolchain.MissingTool as missing:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(missing))


pytest_runtest_setup = pytest_runtest_call = _skip_without_tool


@pytest.fixture
def sandbox():
    yield from checked_sandbox()


@pytest.fixture
def repo(sandbox):
    return sandbox.repo()


@pytest.fixture(params=["system git", "git 2.56"])
def either_git(request, sandbox):
    """Runs a test once with each git. List it before `repo`."""
    if request.param == "git 2.56":
        sandbox.use(toolchain.new_git())
    return request.param


@pytest.fixture
def in_sandbox(sandbox, monkeypatch):
    """Gives this process the scratch user's environment, for tests that call our code directly."""
    for name in list(os.environ):
        if name.startswith(("GIT_", "PI_", "XDG_")):
            monkeypatch.delenv(name)
    for name, value in sandbox.env.items():
        monkeypatch.setenv(name, value)
    return sandbox
