import json
import os
from importlib.resources import files

import msgspec
import pytest

from pi_lookout.state.pi_trust import pi_trusts
from pi_lookout.state.rules import rules_file as rules
from pi_lookout.state.rules.globs import syntax as glob_syntax
from pi_lookout.state.rules.rules_file import Rule, RuleSet, load_rules, locate_rules
from pi_lookout.state.rules.shell.runs import check_run

GOOD = {"glob": "docs/é*.md", "reminder": "Проверь 文档 😀"}


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project/.pi").mkdir(parents=True)
    return tmp_path.resolve() / "project"


@pytest.fixture
def agent(tmp_path):
    (tmp_path / "agent").mkdir()
    return tmp_path / "agent"


@pytest.fixture
def load(project, agent):
    def load(content):
        data = content if isinstance(content, bytes) else json.dumps(content, indent=2).encode()
        (project / ".pi/reminders.json").write_bytes(data)
        return load_rules(locate_rules(str(project), str(agent), True))

    return load


def name_file(folder, name):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "settings.json").write_text(json.dumps({"pi-file-change-reminder": {"rulesFile": name}}))


def test_rules_match_in_the_order_of_the_file(load, project):
    loaded = load([{"glob": "**/*.py", "reminder": " Test\n", "on": "any", "until": "pytest"}, GOOD | {"glob": "a.*"}])
    assert loaded.matching(f"{project}/a.py") == [
        Rule("**/*.py", "Test", "any", ("pytest",)),
        Rule("a.*", GOOD["reminder"]),
    ]
    assert loaded.matching(f"{project}/b.js") == loaded.problems == []


def test_a_rule_is_its_glob_and_text(load):
    loaded = load([GOOD, GOOD, GOOD | {"glob": "*"}, GOOD | {"reminder": "Other"}])
    assert len({rule.id for rule in loaded.rules}) == len(loaded.rules) == 3
    assert not loaded.problems
    assert Rule(**GOOD, on="any", until=("make",)).id == loaded.rules[0].id


def test_a_stored_set_works_again(load, project):
    loaded = load([GOOD])
    stored = rules.decode_rules(msgspec.json.encode(loaded.rules))
    assert RuleSet(str(project), stored).matching(f"{project}/docs/été.md") == loaded.rules


def test_rules_stored_with_one_until_or_none_still_load():
    stored = (
        b'[{"glob":"a","reminder":"b","on":"own","until":"make"},{"glob":"c","reminder":"d","on":"any","until":null}]'
    )
    assert rules.decode_rules(stored) == [Rule("a", "b", "own", ("make",)), Rule("c", "d", "any")]


@pytest.mark.parametrize(
    "pasted",
    [
        "pytest\u00a0-q\u202f--tb=no -k 'a b'",
        "\ufeffpytest\u200b -q --tb=no -k \u2018a b\u2019",
        "pytest \u2013q \u2014tb=no -k \u201ca\u00a0b\u201d",
        "pytest \u2011q \u2013tb=no \u2212k 'a b'",
        "pytest -q --tb=no -k 'a\u00a0b'",
        "`pytest -q --tb=no -k 'a b'`",
        "$ pytest -q --tb=no -k 'a b'",
        "`$\u00a0pytest -q --tb=no -k 'a b'`",
        "```sh\n$ pytest -q --tb=no -k 'a b'\n```",
    ],
)
def test_a_pasted_until_is_met(load, pasted):
    [rule] = load([GOOD | {"until": ["make", pasted]}]).rules
    run = check_run("pytest -q --tb=no -k 'a b'", rule.until, True, "/")
    assert run.outcome == "passed" and run.command.isascii() and run.command.startswith("pytest")


def test_what_was_typed_on_purpose_stays(load):
    typed = ["! grep '\u2019\u00a0\u2014' a", "`which make` `cat goal`", "$RUNNER test", "cat a\u2013b it\u2019s.md"]
    assert list(load([GOOD | {"until": typed}]).rules[0].until) == typed


def test_a_pi_folder_without_rules_leaves_the_roots_in_force(load, project, agent):
    load([GOOD])
    (project / ".git").mkdir()
    for folder in ("apps/.pi", "apps/web/.pi", "apps/web/src", "vendor/.git"):
        (project / folder).mkdir(parents=True)

    def locate(folder="apps/web/src"):
        return locate_rules(str(project / folder), str(agent), True)

    assert load_rules(locate()).matching(f"{project}/docs/été.md") == [Rule(**GOOD)]
    assert locate("vendor").project == f"{project}/vendor"
    for nearer in (project / "apps", project / "apps/web", project / "apps/web/src"):
        file = nearer / ".pi/reminders.json"
        assert str(file) in locate().depends_on
        file.parent.mkdir(exist_ok=True)
        file.write_text("[]")
        assert (locate().project, locate().file) == (str(nearer), str(file))


def test_without_git_rules_are_inherited_but_not_from_home(load, project, agent, monkeypatch):
    load([GOOD])
    (project / "app/.pi").mkdir(parents=True)
    assert locate_rules(f"{project}/app", str(agent), True).project == str(project)
    monkeypatch.setenv("HOME", str(project))
    assert locate_rules(f"{project}/app", str(agent), True).project == f"{project}/app"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_files_as_people_save_them(load, project, encoding, line_end):
    loaded = load(json.dumps([GOOD, 1], indent=2, ensure_ascii=False).replace("\n", line_end).encode(encoding))
    assert loaded.rules == [Rule(**GOOD)]
    assert loaded.problems[0].startswith(f"{project}/.pi/reminders.json:6:3: rule 2")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "1:1: not valid JSON: the file is empty"),
        (b'[\n {"glob": "a"', "2:14: not valid JSON: the file ends too early"),
        (b"[\n {},\n]", "not valid JSON: remove the comma before ]"),
        (b"[\n // why\n]", "2:2: not valid JSON: comments are not allowed"),
        ("[{“glob”: 1}]".encode(), "1:3: not valid JSON: use straight double quotes"),
        (b'[{"glob": "a\\d"}]', "1:13: not valid JSON: invalid \\escape"),
        (b'[\n"caf\xe9"]', "2:5: this is not UTF-8 text"),
        (b"```json\n[]\n```", "1:1: not valid JSON: remove the backticks"),
        (b'{"rules": []}', "1:1: the file must hold an array"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(b" " * 2_000_000, "larger than the limit", id="large"),
        pytest.param([{}] * 5001, "more than the limit of 5000", id="many"),
    ],
)
def test_a_broken_file(load, project, content, message):
    loaded = load(content)
    (problem,) = loaded.problems
    assert loaded.unreadable and not loaded.rules
    assert problem.startswith(f"{project}/.pi/reminders.json") and message in problem


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("*.py", "must be an object"),
        ({"glob": "a"}, '"reminder" is missing'),
        (GOOD | {"glob": ["a"]}, '"glob" must be a string'),
        (GOOD | {"reminder": " "}, '"reminder" must be a string that is not empty'),
        (GOOD | {"reminder": "\ud83d"}, "surrogate"),
        (GOOD | {"reminder": "a" * 20_001}, "limit of 20000"),
        (GOOD | {"on": "all"}, '"own" or "any"'),
        (GOOD | {"until": "# soon"}, "must be a command"),
        (GOOD | {"until": ["make", 1]}, "or a list of commands"),
        (GOOD | {"until": ["make"] * 21}, "limit of 20 alternatives"),
        (GOOD | {"until": "make"}, "same glob and reminder"),
        (GOOD | {"glob": "?" * 200}, "wildcards"),
    ],
)
def test_a_broken_rule_leaves_the_others(load, rule, cause):
    loaded = load([GOOD, rule, GOOD | {"glob": "*"}])
    (problem,) = loaded.problems
    assert "reminders.json:6:3: rule 2 is skipped" in problem and cause in problem
    assert len(loaded.rules) == 2 and not loaded.unreadable


def test_unknown_keys_are_no_problem(load):
    loaded = load([GOOD | {"description": "x", "id": 1, "note": None, "untill": "make", "on": None}])
    assert (loaded.rules, loaded.problems) == ([Rule(**GOOD)], [])
    (hint,) = loaded.hints
    assert hint.endswith('"untill" is ignored. Did you mean "until"?')


def test_a_fifo_is_not_read(project, agent):
    os.mkfifo(project / ".pi/reminders.json")
    assert load_rules(locate_rules(str(project), str(agent), True)).unreadable


def test_project_settings_win_only_when_trusted(project, agent):
    name_file(agent, "global.json")
    name_file(project / ".pi", "/elsewhere/own.json")
    trusted, untrusted = (locate_rules(str(project), str(agent), trust) for trust in (True, False))
    assert (trusted.file, untrusted.file) == ("/elsewhere/own.json", f"{project}/global.json")
    assert trusted.depends_on == [f"{agent}/settings.json", f"{project}/.pi/settings.json"]
    assert f"{project}/.pi/settings.json" not in untrusted.depends_on
    assert "/elsewhere/own.json does not exist" in load_rules(trusted).problems[0]
    assert not load_rules(untrusted).problems


def test_a_subfolder_has_the_projects_rules_but_not_its_settings(project, agent):
    name_file(project / ".pi", "own.json")
    location = locate_rules(f"{project}/src", str(agent), True)
    assert (location.project, location.file) == (str(project), f"{project}/.pi/reminders.json")
    loaded = load_rules(location)
    assert (loaded.rules, loaded.problems, loaded.unreadable) == ([], [], False)


@pytest.mark.parametrize("name", [3, "a\0"])
def test_broken_settings_are_reported(project, agent, name):
    (agent / "settings.json").write_text("{\n oops")
    name_file(project / ".pi", name)
    location = locate_rules(str(project), str(agent), True)
    assert "settings.json:2:2" in location.problems[0] and "rulesFile" in location.problems[1]
    assert location.file == f"{project}/.pi/reminders.json"


@pytest.mark.parametrize(
    ("own", "parent", "default", "trusted"),
    [
        (None, None, "ask", False),
        (None, None, "always", True),
        (None, True, "never", True),
        (False, True, "always", False),
        (True, False, "never", True),
    ],
)
def test_trust(project, agent, tmp_path, own, parent, default, trusted):
    (agent / "trust.json").write_text(json.dumps({str(project): own, str(project.parent): parent}))
    (agent / "settings.json").write_text(json.dumps({"defaultProjectTrust": default}))
    (tmp_path / "link").symlink_to(project)
    assert pi_trusts(str(tmp_path / "link"), str(agent)) == trusted


def test_a_broken_trust_file_trusts_nothing(project, agent):
    (agent / "trust.json").write_text("{")
    (agent / "settings.json").write_text('{"defaultProjectTrust": "always"}')
    assert not pi_trusts(str(project), str(agent))


def test_the_schema_states_our_fields_and_limits():
    schema = json.loads((files("pi_lookout.state") / "reminders.schema.json").read_text())
    fields = schema["items"]["properties"]
    assert tuple(fields) == Rule.__struct_fields__
    assert schema["maxItems"] == rules.MAX_RULES
    limits = {name: field["maxLength"] for name, field in fields.items() if "maxLength" in field}
    assert limits == rules.MAX_LENGTHS | {"glob": glob_syntax.MAX_GLOB_LENGTH}
