import json

import pytest

RULES = [
    {"glob": "src/**/*.py", "reminder": "Run the tests.\nAll of them.", "until": "pytest"},
    {"glob": "*.md", "reminder": "Check the links\x1b[2J", "on": "any"},
]


@pytest.fixture
def reminders(sandbox, repo):
    repo.write(".pi/reminders.json", json.dumps(RULES))
    return lambda *arguments, cwd=repo: sandbox.lookout("reminders", *arguments, cwd=cwd, check=False)


def test_list(reminders, repo, sandbox):
    assert reminders("list").stdout.splitlines() == [
        f"{repo}/.pi/reminders.json: 2 rules",
        "  src/**/*.py  (until: pytest)",
        "    Run the tests.",
        "    All of them.",
        "  *.md  (on: any)",
        "    Check the links\\x1b[2J",
    ]
    assert not list(sandbox.runtime.rglob("*.sock"))


def test_match_takes_paths_from_the_current_folder(reminders, repo):
    result = reminders("match", "new.py", "a.md", "../a.md", cwd=repo.write("src/a.py").parent)
    headings = [line for line in result.stdout.splitlines() if not line.startswith("    ")]
    assert headings == [
        "new.py: 1 rule",
        "  src/**/*.py  (until: pytest)",
        "a.md: no rule matches",
        "../a.md: 1 rule",
        "  *.md  (on: any)",
    ]
    assert (result.returncode, reminders("match").returncode) == (0, 2)


def test_check_fails_on_problems_but_not_on_hints(reminders, repo):
    repo.write(".pi/reminders.json", json.dumps([{"glob": "src/", "reminder": "a", "Until": "make"}]))
    result = reminders("check")
    assert result.returncode == 0 and 'Did you mean "until"?' in result.stdout and '"src/**"' in result.stdout
    repo.write(".pi/reminders.json", json.dumps([{"glob": "a"}, *RULES]))
    result = reminders("check")
    assert result.returncode == 1
    assert "reminders.json:1:2: rule 1 is skipped" in result.stdout and "2 rules, 1 problem" in result.stdout


@pytest.mark.parametrize("action", [["list"], ["check"], ["match", "a.md"]])
def test_a_broken_file_fails(reminders, repo, action):
    repo.write(".pi/reminders.json", "[\n  oops")
    result = reminders(*action)
    assert result.returncode == 1 and "reminders.json:2:3: not valid JSON" in result.stdout + result.stderr


def test_no_file_is_fine(sandbox, repo):
    assert sandbox.lookout("reminders", "check", cwd=repo).stdout.startswith("No rules: ")


def test_an_ignored_project_setting_is_named(reminders, repo, sandbox):
    repo.write(".pi/settings.json", json.dumps({"pi-file-change-reminder": {"rulesFile": "own.json"}}))
    repo.write("own.json", json.dumps(RULES[:1]))
    result = reminders("list")
    assert "reminders.json: 2 rules" in result.stdout and "own.json, which is ignored" in result.stderr
    sandbox.pi_settings(defaultProjectTrust="always")
    result = reminders("list")
    assert "own.json: 1 rule" in result.stdout and not result.stderr
    assert f"ignored unless Pi starts in {repo}" in reminders("list", cwd=repo.write("src/a").parent).stderr


def test_the_feature_switch_is_named(reminders, sandbox):
    sandbox.settings("[features]\nreminders = false\n")
    assert "turned off" in reminders("check").stdout


def test_match_says_when_there_is_no_rules_file(sandbox, repo):
    assert "reminders.json does not exist" in sandbox.lookout("reminders", "match", "a", cwd=repo).stderr
