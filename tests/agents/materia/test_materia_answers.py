import json
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pi_lookout.agents.materia.cast.answers import InvalidAnswer, read_message, read_plan, read_verdict
from pi_lookout.agents.materia.cast.plans import tasks_of
from pi_lookout.agents.materia.cast.records import Task, file_name


@pytest.mark.parametrize(
    ("text", "passed"),
    [
        ('{"passed": true}', True),
        ('Sure!\n```json\r\n{"passed": false, "feedback": "use ```x``` and }"}\r\n```\nBye {ok}', False),
        ('The file has {"a": 1} and a 5" nail. {"passed": true, "feedback": "two\nlines", "missing": null}', True),
        ('The form is {"passed": true or false}. Mine: {"passed": true}', True),
        ('An example: {"passed": true}. Mine: {"passed": false}', False),
        ('It opens with {"a": [\n```json\n{"passed": true}\n```', True),
        ('{"passed": false, "checks": [{"passed": true}]}', False),
    ],
)
def test_a_verdict_is_found_in_prose(text, passed):
    assert read_verdict(text).passed is passed


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Looks good, passed.",
        '{"passed": "false"}',
        '{"passed": false, "checks": [{"passed": true}',
        '{"passed": false, "checks": [{"passed": true}],}',
        'Mine: {"passed": false}. Once mended it will be {"passed": true}',
        'An example: {"passed": true}. Mine: {"passed": nope}',
        pytest.param('{"passed":' * 100_000, id="deep"),
    ],
)
def test_a_doubtful_verdict_is_no_pass(text):
    with pytest.raises(InvalidAnswer):
        read_verdict(text)


def test_a_plan_needs_tasks_that_say_something():
    assert read_plan('{"tasks": [{"id": 1, "title": "A", "acceptance": "works"}]}')[0].title == "A"
    for text in ('{"tasks": []}', '{"tasks": [{"id": "a"}]}'):
        with pytest.raises(InvalidAnswer):
            read_plan(text)


def ordered(*needs):
    state = SimpleNamespace(whole=Task("request", "request", ""), tasks=[Task("old", "old", "", status="done")])
    text = json.dumps({"tasks": [{"id": id, "title": "T", "dependsOn": ids} for id, ids in needs]})
    return [(task.id, task.depends_on) for task in tasks_of(read_plan(text), state)]


def test_a_task_waits_for_what_it_names_or_else_for_the_one_before():
    assert ordered(("a", None), ("b", None), ("c", [])) == [("a", []), ("b", ["a"]), ("c", [])]
    assert ordered((1, [3]), (2, ["old"]), (3, "2")) == [("2", []), ("3", ["2"]), ("1", ["3"])]


@pytest.mark.parametrize(
    ("needs", "cause"),
    [
        ([("a", ["a"])], "cycle"),
        ([("a", ["b"]), ("b", None)], "cycle"),
        ([("a", ["z"])], "no task's id"),
        ([("a", []), ("a", []), ("b", ["a"])], "several tasks"),
    ],
)
def test_dependencies_that_cannot_be_met_are_refused(needs, cause):
    with pytest.raises(InvalidAnswer, match=cause):
        ordered(*needs)


@pytest.mark.parametrize(
    "text", ["Add x\n", "Here it is:\n\n```text\nAdd x\n```", '```json\n{"message": "Add x"}\n```']
)
def test_a_commit_message_loses_its_wrapping(text):
    assert read_message(text) == "Add x"


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.text() | st.sampled_from(["a", "A", "a-2", "..", "/etc/x", ".git", "界" * 300]), max_size=8))
def test_any_task_ids_get_distinct_plain_folders(ids):
    names = []
    for id in ids:
        names.append(file_name(id, names))
    assert len({name.casefold() for name in names}) == len(ids)
    assert all(name and "/" not in name and name[0] != "." and len(name.encode()) < 200 for name in names)
