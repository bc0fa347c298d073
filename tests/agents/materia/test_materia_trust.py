"""What came with a project has no more power than the bundled loadout until the user says so."""

import json

import pytest

from pi_lookout.agents.materia.loadout.loading import bundled_loadout, load_loadout
from pi_lookout.agents.materia.loadout.powers import powers_of, powers_of_folder
from pi_lookout.agents.materia.presence import private_file
from support.materia import MESSAGE, Materia, agent, command, only, write
from support.model import fail, say


@pytest.fixture
def materia(sandbox, repo):
    return Materia(sandbox, repo)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"budget": {"maxCostUsd": 1, "maxTokens": 9}, "maxBuilderAttempts": 2, "artifactDir": "casts"}, []),
        ({"roles": {"evaluator": {"systemPrompt": "Be strict."}, "gitMaintainer": {"tools": "coding"}}}, []),
        ({"isolate": True, "parallel": 1}, []),
        ({"parallel": 2, "setup": "npm ci", "copy": [".env"]}, ["parallel", "setup", "copy"]),
        ({"budget": {"maxCostUsd": None}}, ["budget.maxCostUsd"]),
        ({"budget": {"maxCostUsd": 6}, "autoCommit": True}, ["budget.maxCostUsd", "autoCommit"]),
        ({"confirmPlan": False, "maxBuilderAttempts": 4}, ["confirmPlan", "maxBuilderAttempts"]),
        (only(a=agent("builder", maxAttempts=99)), ["pipeline.entry", "pipeline.nodes.a.maxAttempts"]),
        ({"pipeline": {"entry": "evaluator"}}, ["pipeline.entry"]),
        ({"roles": {"planner": {"tools": "coding"}}}, ["roles.planner.tools", "roles.planner.systemPrompt"]),
        (only(a=agent("builder", duty="plan")), ["roles.builder.tools"]),
        ({"roles": {"builder": {"systemPrompt": "Run it."}}}, ["roles.builder.systemPrompt"]),
        (
            {"roles": {"planner": {"model": "two", "thinking": "max"}}},
            ["roles.planner.model", "roles.planner.thinking"],
        ),
        *[({"artifactDir": folder}, ["artifactDir"]) for folder in ("../out", "~/out", ".git/hooks", "link")],
    ],
)
def test_what_needs_trust(in_sandbox, materia, repo, keys, expected):
    (repo / "link").symlink_to(in_sandbox.home)
    materia.project_loadout(**keys)
    resolved = load_loadout(str(repo.path))
    powers = powers_of(resolved.loadout, bundled_loadout(resolved.site))
    assert [power.key for power in powers + powers_of_folder(resolved.artifact_dir, resolved.site)] == expected


def test_a_projects_powers_need_a_decision(materia, sandbox, repo):
    materia.project_loadout(artifactDir="../out", budget={"maxCostUsd": None}, **only(mark=command("echo >> ran")))
    refusal = materia("run", "x", status=1).stderr
    assert all(word in refusal for word in ("not trusted", "maxCostUsd", "artifactDir", "echo >> ran", "--approve"))
    sandbox.agent_dir.mkdir(parents=True)
    trust = sandbox.agent_dir / "trust.json"
    trust.write_text(json.dumps({str(sandbox.work): True, str(repo): False}))
    materia("run", "x", status=1)
    assert not (repo / "ran").exists() and not (sandbox.work / "out").exists()
    materia("run", "x", "--approve")
    trust.write_text(json.dumps({str(sandbox.work): True}))
    materia("run", "x")
    assert (repo / "ran").read_text() == "\n\n"


def test_a_link_in_place_of_the_default_artifact_folder_needs_trust(materia, sandbox, repo):
    (repo / ".pi").symlink_to(sandbox.home)
    assert "artifactDir writes outside" in materia("run", "x", status=1).stderr


def test_a_resume_keeps_what_was_allowed_and_no_more(materia, sandbox, repo):
    nodes = only(mark=command("echo >> ran; false"))
    materia.project_loadout(**nodes)
    materia("run", "x", "--approve", status=1)
    materia("resume", status=1)
    materia.project_loadout(budget={"maxCostUsd": 500}, **nodes)
    refusal = materia("resume", status=1).stderr
    assert "maxCostUsd" in refusal and "echo" not in refusal and (repo / "ran").read_text() == "\n\n"


def test_a_cast_that_came_with_a_clone_is_not_trusted_even_with_the_bundled_loadout(materia, sandbox, repo):
    materia.script(fail())
    materia("run", "x", status=1)
    repo.sh("git add -f .pi && git commit -qm Artifacts && git clone -q . ../clone")
    clone = Materia(sandbox, sandbox.work / "clone")
    for _ in range(2):
        assert "is not known to be yours" in clone("resume", status=1).stderr
    assert len(materia.requests) == 1


def test_a_cast_that_stopped_before_grants_were_recorded_resumes(in_sandbox, materia, repo):
    materia.project_loadout(**only(builder=agent("builder", next="maintainer")))
    materia.script(write("a.txt"), fail())
    materia("run", "x", "--commit", "--approve", status=1)
    lock = private_file("lock", str(repo.path))
    lock.touch()
    (grant,) = lock.parent.glob("*.grant")
    grant.unlink()
    materia.script(say(), MESSAGE)
    assert "Checkpoint" in materia("resume").stdout
