import json

import pytest

from support.timeline import Worker, run_here

TEXT = "".join(f"line {number}\n" for number in range(1, 11))


@pytest.fixture
def repo(in_sandbox):
    return in_sandbox.repo(files={"a.txt": TEXT, "b.txt": "b\n", "src/c.txt": "c\n"})


@pytest.fixture
def new_agent(in_sandbox, repo):
    agents = []

    def start(session, folder=repo):
        agents.append(Worker(in_sandbox, folder, session))
        return agents[-1].prompt()

    yield start
    for agent in agents:
        agent.disconnect()


@pytest.fixture
def agent(new_agent):
    return new_agent("first")


@pytest.fixture
def lookout(repo):
    """Runs a command in the repository, checks its exit status, and returns what it printed."""

    def run(*arguments, status=0, cwd=repo, session=""):
        result = run_here(cwd, *arguments, session=session)
        assert result.status == status, result.text
        return result.text

    return run


@pytest.fixture
def steps(lookout):
    return lambda *paths, **options: json.loads(lookout("timeline", "list", "--json", *paths, **options))["steps"]


@pytest.fixture
def text(repo):
    """A file's text, or None."""
    return lambda name: (repo / name).read_text() if (repo / name).exists() else None
