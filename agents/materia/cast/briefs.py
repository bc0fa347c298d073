"""What each role is given to work from. The form of its answer is asked for here, so that any systemPrompt works."""

from ....state.base.text import safe_text
from ..layout import shortened
from .plans import plan_text
from .records import CastState, Task

_LONGEST_ACCOUNT = 8_000
_ROOM_FOR_EARLIER_TASKS = 16_000
LONGEST_DIFF = 60_000

PLAN_FORM = (
    'Answer with one JSON object: {"tasks": [{"id": "short-name", "title": "...", "description": "...", '
    '"acceptance": ["..."]}]}\n'
    'A task waits for the one before it, unless you give it "dependsOn": the ids of all that it needs, or [] for none.'
)
_SIDE_BY_SIDE = (
    "Tasks that do not wait for each other run at the same time, each in its own copy of the project. Give every task "
    "dependsOn, and let those that would change the same lines wait for each other."
)
VERDICT_FORM = 'Answer with one JSON object: {"passed": true or false, "feedback": "...", "missing": ["..."]}'
MESSAGE_FORM = "Answer with the commit message and nothing else. The pipeline makes the commit."
_WORK_FORM = "End with a short account of what you did and found."
_HANDS_OFF = (
    "Uncommitted changes that you did not make may be the user's: leave them as they are. Do not stage, commit, "
    "stash, reset or clean; the pipeline makes the checkpoint. A file that only a command changes is committed only if "
    "your account gives its path, so list each such file, and none that you did not change."
)
_PRIVATE_TREE = (
    "You work in a private copy of the project. Change files only there, and do not stage or commit: the pipeline "
    "merges your work. Ignored files are not carried over."
)


def _document(*sections: tuple[str, str | None]) -> str:
    return "\n\n".join(f"## {title}\n{safe_text(text)}" for title, text in sections if text)


def _listing(items: list[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _progress(state: CastState) -> str:
    return _listing([f"{task.title} ({task.status})" for task in state.tasks])


def _changes(state: CastState) -> tuple[str, str]:
    return "What the user then asked to change in the plan", _listing(state.plan_changes)


def _other_tasks(state: CastState, own: Task) -> list[tuple[str, str | None]]:
    """The plan, and what the builders before this one did."""
    if own is state.whole or len(state.plan) < 2:
        return []
    lines = [
        f"{task.id}: {task.title} (yours)"
        if task is own
        else f"{task.id}: {task.title} ({task.status}). {shortened(task.description, 300)}".rstrip()
        for task in state.plan
    ]
    # In a private tree, the work of a task that is not merged yet cannot be seen.
    earlier = [task for task in state.plan if task.account and task.status in ("done", "failed")]
    room = _ROOM_FOR_EARLIER_TASKS // max(1, len(earlier))
    accounts = [(f"From the builder of task {task.id}", abridged(task.account, room)) for task in earlier]
    return [("The plan; do only your task", _listing(lines)), *accounts]


def _task(state: CastState, task: Task) -> list[tuple[str, str | None]]:
    if task is state.whole:
        return [("Request", state.request), _changes(state), ("Tasks", _progress(state))]
    return [
        ("The request that this task is part of", state.request),
        _changes(state),
        (f"Task {task.id}: {task.title}", task.description or task.title),
        ("Acceptance criteria", _listing(task.acceptance)),
    ]


def _accounts(state: CastState, task: Task) -> list[tuple[str, str | None]]:
    return [(f"From {node}", text) for node, text in (state.whole.accounts | task.accounts).items()]


def abridged(text: str, length: int) -> str:
    half = max(1, length // 2)
    return text if len(text) <= length else f"{text[:half]}\n[...]\n{text[-half:]}"


def record_account(task: Task, node: str, text: str, is_builders: bool) -> None:
    task.accounts[node] = abridged(text, _LONGEST_ACCOUNT)
    if is_builders:
        task.account = task.accounts[node]


def plan_brief(state: CastState, task: Task, is_parallel: bool) -> str:
    return _document(
        ("Request", state.request),
        ("The earlier plan; yours replaces what is not done", _progress(state)),
        *_accounts(state, task),
        ("Why the last check failed", task.rejection),
        ("Your last plan, which the user has seen; answer with all of it again", plan_text(state.proposal)),
        _changes(state),
        ("How tasks are run", _SIDE_BY_SIDE if is_parallel else None),
        ("Your answer", PLAN_FORM),
    )


def build_brief(state: CastState, task: Task, changed_files: str, can_write: bool) -> str:
    return _document(
        *_task(state, task),
        *_other_tasks(state, task),
        *_accounts(state, task),
        ("Files changed for this task so far", changed_files),
        ("Why the last check failed", task.rejection),
        ("Why this task could not be merged", task.conflict),
        ("The working tree", (_PRIVATE_TREE if state.is_isolated else _HANDS_OFF) if can_write else None),
        ("Your answer", _WORK_FORM),
    )


def verdict_brief(state: CastState, task: Task, diff: str) -> str:
    return _document(
        *_task(state, task),
        *_accounts(state, task),
        ("Why the last check failed", task.rejection),
        ("The real diff of this task", diff or "No file was changed."),
        ("Your answer", VERDICT_FORM),
    )


def message_brief(state: CastState, diff: str) -> str:
    return _document(
        ("Request", state.request),
        ("Tasks", _progress(state)),
        ("The diff that will be committed", diff),
        ("Your answer", MESSAGE_FORM),
    )


def correction(problem: str, form: str) -> str:
    return f"Your answer could not be used. {problem}\n{form}"
