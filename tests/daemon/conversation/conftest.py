import pytest

from support.agent import Agent

CODE = "".join(f"def function_{number}():\n    return {number}\n\n" for number in range(10))


@pytest.fixture
def repo(sandbox):
    return sandbox.repo(
        files={"a.py": CODE, "b.py": CODE + "# b\n", "src/c.py": "c = 1\n", ".gitignore": ".env\nout/\n"}
    )


@pytest.fixture
def agent(sandbox, repo):
    agent = Agent(sandbox, repo)
    agent.prompt()
    agent.connection.watched()
    return agent
