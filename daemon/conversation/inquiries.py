"""Answers the user's questions about a conversation: what the model was told, and how to edit the rules."""

import msgspec

from ...state.base.text import capped_list, counted, safe_line, safe_text
from ...state.blocks import notes_in
from ...state.hosts import replaced_in
from ...state.notes import shown_path
from ...state.protocol import Inquiry
from ...state.records import Unknown
from ...state.store.memory import Memory
from ...state.version import VERSION
from ..workspace import Workspace
from .introduction import CLOCK_OPENING, machine_notes
from .reminders import commands_named

_NOTES_LISTED = 20


class Section(msgspec.Struct):
    title: str
    lines: list[str] = []


class Answer(msgspec.Struct):
    """Safe to show."""

    sections: list[Section] = []
    warnings: list[str] = []
    # To send to the model as the user's message.
    message: str = ""
    problems: list[str] = []
    features_off: list[str] = []


def answer(inquiry: Inquiry, workspace: Workspace, memory: Memory, problem: str) -> Answer:
    off = [feature for feature, on in workspace.configuration.features.items() if not on]
    if inquiry.topic == "start":
        return Answer(problems=[*workspace.problems, *filter(None, [problem])], features_off=off)
    if inquiry.topic == "rules":
        return Answer(message=_rules_request(workspace.configuration.rules_file, inquiry.request.strip()))
    sections = [_health(inquiry, workspace), *_sent(inquiry, workspace), *_reminders(workspace, memory)]
    if off:
        sections.append(Section(f"Turned off: {', '.join(off)}"))
    warnings = [*workspace.problems, *filter(None, [problem])]
    warnings += [safe_text(f"{repo.root}: {repo.error}") for repo in workspace.file.repos if isinstance(repo, Unknown)]
    warnings += [
        f"{name} is loaded too, and pi-lookout replaces it. Remove it with `pi remove`, or its work is done twice."
        for name in replaced_in(inquiry.sources)
    ]
    return Answer(sections, warnings)


def _health(inquiry: Inquiry, workspace: Workspace) -> Section:
    if workspace.file.path:
        return Section(f"pi-lookout {VERSION}: the daemon answers.", [f"State file: {safe_line(workspace.file.path)}"])
    cause = safe_line(inquiry.failure)
    return Section(f"pi-lookout {VERSION}: git is asked directly, which is slower ({cause}). Run /lookout doctor.")


def _sent(inquiry: Inquiry, workspace: Workspace) -> list[Section]:
    notes = [note for message in inquiry.sent for note in notes_in(message)]
    clocks = [note for note in notes if note.startswith(CLOCK_OPENING)]
    news = [safe_text(note) for note in notes if not note.startswith(CLOCK_OPENING)]
    sections = []
    if inquiry.turn.host and workspace.configuration.features["environment"]:
        sections.append(Section("In the system prompt:", machine_notes(inquiry.turn.host)))
    if clocks:
        sections.append(Section(f"The clock: sent {counted(len(clocks), 'time')}", [safe_line(clocks[-1])]))
    if news:
        which = f"the last {_NOTES_LISTED} of {len(news)}" if len(news) > _NOTES_LISTED else "oldest first"
        sections.append(Section(f"Notes sent: {which}", [_bulleted(note) for note in news[-_NOTES_LISTED:]]))
    else:
        sections.append(Section("Notes sent: none yet"))
    if waiting := [note for note in workspace.notes if note and note not in notes[-_NOTES_LISTED * 10 :]]:
        sections.append(Section("To be sent with the next request:", list(map(_bulleted, waiting))))
    return sections


def _bulleted(note: str) -> str:
    return "- " + note.replace("\n", "\n  ")


def _reminders(workspace: Workspace, memory: Memory) -> list[Section]:
    configuration = workspace.configuration
    rules = f"{counted(len(configuration.rules_by_id), 'rule')} in {safe_line(configuration.rules_file)}"
    lines = []
    for reminder in memory.reminders.values():
        if reminder.is_open:
            files = capped_list([shown_path(path, workspace.cwd) for path in reminder.files], reminder.file_count)
            until = f"Until {commands_named(reminder.until)} succeeds, since {files} changed."
            lines.append(_bulleted(f"{safe_text(reminder.text)}\n{until}"))
    return [Section(f"Open reminders: {len(lines) or 'none'} ({rules})", lines)]


def _rules_request(file: str, request: str) -> str:
    paragraphs = [
        f"Help me edit my file-change reminder rules, in {safe_line(file)}.",
        'The file is a JSON array of rules such as {"glob": "src/**/*.ts", "reminder": "Run the tests"}. When you '
        "change a file that a glob matches, you are given that rule's reminder.",
        'A rule may also have "until": a command, or a list of alternatives, which keeps it open until you have run '
        'one successfully, and "on": "any", which makes it fire for changes made by others, a pull or a switch too.',
        "Globs have picomatch's syntax (*, **, ?, [abc], {a,b}, a leading ! to negate) and match dotfiles. A relative "
        "glob is matched against the path from the project folder, an absolute one against the absolute path.",
        "Read the file first, or create it if it is missing. Keep every rule that I do not ask you to change.",
        f"My request: {request}" if request else "Tell me what the rules are now, and ask what I want to change.",
    ]
    return "\n\n".join(paragraphs)
