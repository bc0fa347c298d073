import json
from pathlib import Path

import pytest

from pi_lookout.agents.materia.loadout.graph import duty_of, reachable
from pi_lookout.agents.materia.loadout.loading import load_loadout
from pi_lookout.agents.materia.loadout.schema import json_schema
from pi_lookout.state.base.errors import LookoutError
from support.materia import Materia, agent, command, only


@pytest.fixture
def load(in_sandbox, monkeypatch):
    monkeypatch.delenv("MATERIA_CONFIG", raising=False)

    def load(content):
        file = in_sandbox.work / ".pi/pi-materia.json"
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return load_loadout(str(in_sandbox.work)).loadout

    return load


def test_the_bundled_loadout_limits_cost_only(load):
    budget = load({}).budget
    assert (budget.max_tokens, budget.max_cost_usd, budget.stop_at_limit) == (None, 5, True)


def test_a_loadout_is_merged_over_the_bundled_one(load):
    loadout = load(
        {
            "$schema": "schema.json",
            "budget": {"maxTokens": 7.0},
            "pipeline": {"nodes": {"builder": agent("builder", next="end")}},
            "roles": {"builder": {"model": "two"}},
        }
    )
    assert (loadout.budget.max_tokens, loadout.budget.max_cost_usd) == (7, 5)
    assert list(reachable(loadout)) == ["planner", "builder"]
    builder = loadout.roles["builder"]
    assert (builder.model, builder.tools) == ("two", "coding") and "builder" in builder.system_prompt


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_loadout_may_be_saved_by_any_editor(load, encoding):
    assert load('{\r\n"artifactDir": "成果"\r\n}\r\n'.encode(encoding)).artifact_dir == "成果"


def test_comments_and_keys_that_pi_materia_passed_over_still_load(sandbox, repo):
    materia = Materia(sandbox, repo)
    materia.project_loadout()
    (repo / ".pi/pi-materia.json").write_text(
        """{"//": "one", "//": "two", "name": "Mine", "budget": {"_why": "cheap", "warnAtPercent": 101},
        "pipeline": {"nodes": {"//": "note", "builder": {"type": "agent", "role": "builder", "label": "B"}}},
        "roles": {"$comment": "note", "builder": {"description": "Builds", "temperature": 0}}}"""
    )
    result = materia("grid")
    assert "does not use name, pipeline.nodes.builder.label, roles.builder.temperature." in result.stderr
    assert "warns at 101%" in result.stdout


def test_the_first_source_wins(sandbox, repo):
    materia = Materia(sandbox, repo)
    assert "Loadout: the bundled default" in materia("grid").stdout
    materia.project_loadout(maxBuilderAttempts=4)
    repo.write("deep/flag.json", '{"maxBuilderAttempts": 6}')
    materia.folder = repo / "deep"
    assert "attempts: 4" in materia("grid").stdout
    materia.loadout(maxBuilderAttempts=5)
    assert "attempts: 5" in materia("grid").stdout
    assert "attempts: 6" in materia("grid", "--materia-config", "flag.json").stdout
    assert "gone.json, named by --materia-config" in materia("--materia-config", "gone.json", "grid", status=1).stderr


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b'{\n"autoCommit": true,\n}', "line 3"),
        (b'{"artifactDir": "\xe9"}', "not UTF-8"),
        (b'{"budget": {}, "budget": {}}', "budget: this key appears twice"),
        (b'{"budget": {"maxCostUsd": NaN}}', "budget.maxCostUsd"),
        ([], "the top level: it is a list, but must be an object"),
        ({"budget": {"maxToken": 1}}, 'budget.maxToken: unknown key. Write "maxTokens"'),
        (only(a=command("x", edges={"fail": "end"})), "a.edges.fail: unknown key"),
        ({"budget": {"maxTokens": "many"}}, 'maxTokens: it is "many", but must be a whole number from 0 up or null.'),
        ({"maxBuilderAttempts": 0}, "maxBuilderAttempts: it is 0, but must be a whole number from 1 up."),
        ({"maxBuilderAttempts": 4.5}, "it is 4.5, but must be a whole number"),
        ({"maxBuilderAttempts": True}, "it is true, but must be a whole number"),
        (b'{"budget": {"maxCostUsd": Infinity}}', "maxCostUsd: it is Infinity, but must be a number from 0 up or null"),
        (b'{"maxBuilderAttempts": 1e999}', "it is Infinity"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep"),
        ({"autoCommit": "yes"}, 'autoCommit: it is "yes", but must be true or false.'),
        (only(a={"type": "AGENT"}), 'a.type: it is "AGENT", but must be "agent" or "command".'),
        (only(a={"role": "builder"}), 'a.type: it is missing. Give "agent" or "command".'),
        (only(a={"type": "agent"}), "a.role: it is missing."),
        (only(a=command("x", timeoutSeconds=0)), "a number above 0 and at most 86400"),
        ({"activeLoadout": "Look", "loadouts": {"Look": {}}}, "activeLoadout: this key belongs to a later format"),
        (only(a=agent("evaluator", edges=[{"to": "end"}])), "a.edges: a list of edges belongs to a later format"),
        (only(a={"type": "utility"}), "a.type: a utility node belongs to a later format"),
        ({"roles": {"x": {"tools": "all"}}}, 'x.tools: it is "all", but must be "coding", "none", "readOnly" or null'),
        ({"roles": {"x": {"tools": "none"}}}, "roles.x.systemPrompt: it is missing"),
        ({"pipeline": {"entry": "nowhere"}}, 'pipeline.entry: unknown node "nowhere"'),
        (only(a=agent("nobody")), 'pipeline.nodes.a.role: unknown role "nobody"'),
        (only(a=command("x", edges={"failed": "b"})), 'pipeline.nodes.a.edges.failed: unknown node "b"'),
        (only(a=command(" ")), 'pipeline.nodes.a.command: it is " ", but must be text'),
        (only(a={"type": "shell"}), "pipeline.nodes.a.type"),
        (only(end=command("x")), "pipeline.nodes.end"),
        (only(a=agent("builder", edges={"passed": "end"})), "gives no verdict"),
        (only(a=agent("builder", next="b"), b=command("x", next="a")), "a -> b -> a has no bound"),
        (only(a=command("x", edges={"failed": "a"})), "a -> a has no bound"),
    ],
)
def test_a_bad_loadout_names_file_key_and_cause(load, content, expected):
    with pytest.raises(LookoutError) as error:
        load(content)
    assert "pi-materia.json: " in str(error.value) and expected in str(error.value)


def test_duties_follow_from_names_and_edges_unless_given(load):
    nodes = {
        "research": agent("x", next="planning"),
        "planning": agent("x", next="code"),
        "code": agent("x", next="review"),
        "review": agent("x", edges={"passed": "commit-notes", "failed": "code"}),
        "commit-notes": agent("x", duty="build", next="committer"),
        "committer": agent("x"),
    }
    loadout = load({**only(**nodes), "roles": {"x": {"tools": "coding", "systemPrompt": ""}}})
    duties = [duty_of(*item) for item in reachable(loadout).items()]
    assert duties == ["build", "plan", "build", "evaluate", "build", "checkpoint"]


def test_the_bundled_shape_keeps_its_duties_under_other_names(load):
    nodes = only(
        a=agent("think", next="b"),
        b=agent("act", next="c"),
        c=agent("think", edges={"passed": "d", "failed": "b"}),
        d=agent("act"),
    )
    roles = {"think": {"tools": "readOnly", "systemPrompt": ""}, "act": {"tools": "coding", "systemPrompt": ""}}
    duties = [duty_of(*item) for item in reachable(load({**nodes, "roles": roles})).items()]
    assert duties == ["plan", "build", "evaluate", "checkpoint"]


def test_the_grid_fits_80_columns(sandbox, repo):
    materia = Materia(sandbox, repo)
    check = command("pytest " + "tests/a_file.py " * 12, edges={"passed": "evaluator", "failed": "builder"})
    materia.loadout(**only(**{"a-check-with-a-very-long-name": check}))
    lines = materia("grid").stdout.partition("Budget:")[2].splitlines()
    assert max(map(len, lines)) <= 78 and "".join(lines).count("tests/a_file.py") == 12


def test_the_shipped_schema_is_current(sandbox):
    assert json.loads(sandbox.lookout("materia", "schema").stdout) == json_schema()


def test_the_loadouts_in_the_manual_are_valid(load):
    blocks = (Path(__file__).parents[3] / "docs/materia.md").read_text().split("```json\n")[1:]
    assert blocks and all(load(block.partition("```")[0].encode()) for block in blocks)
