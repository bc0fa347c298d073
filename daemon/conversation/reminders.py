"""When a conversation's reminders fire, stay open and are armed again."""

from typing import NamedTuple

from msgspec.structs import replace

from ...state.base.text import capped_list, safe_line, safe_text
from ...state.protocol import Alert, ToolUse
from ...state.rules.rules_file import Rule
from ...state.rules.shell.runs import check_run
from ...state.store.memory import Reminder
from ..configuration import Configuration
from .context import Context

_FILES_LISTED = 5
_MOST_ALERTS = 10


class LastChange(NamedTuple):
    """When a rule's files last changed, in milliseconds. `in_command`: a command may have made that change."""

    at: float
    in_command: bool


class _Due(NamedTuple):
    rule: Rule
    paths: set[str]


def commands_named(until: tuple[str, ...]) -> str:
    return " or ".join(f"`{safe_line(command)}`" for command in until)


class Reminders:
    """One turn's view of them."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._fired = context.memory.reminders
        self._due: dict[str, _Due] = {}
        self._last_changes: dict[str, LastChange] = {}
        self._changed: dict[str, set[str]] = {}

    def follow_rules(self, configurations: list[Configuration]) -> None:
        """An open reminder follows its rule, which the user may have edited or removed."""
        rules = {configuration.rules_file: configuration.rules_by_id for configuration in configurations}
        for key, reminder in list(self._fired.items()):
            if reminder.is_open and reminder.rules_file in rules:
                rule = rules[reminder.rules_file].get(reminder.rule)
                if not (rule and rule.until):
                    del self._fired[key]
                elif rule.until != reminder.until:
                    self._fired[key] = replace(reminder, until=rule.until)

    def arm_all(self) -> None:
        for reminder in list(self._fired.values()):
            self.arm(reminder.rules_file, reminder.rule)

    def arm(self, rules_file: str, rule_id: str) -> None:
        key = f"{rule_id} {rules_file}"
        if (reminder := self._fired.pop(key, None)) and reminder.is_open:
            self._fired[key] = replace(reminder, is_armed=True)

    def trigger(self, rules_file: str, rule: Rule, paths: list[str], last_change: LastChange) -> None:
        key = f"{rule.id} {rules_file}"
        self._last_changes[key] = max(last_change, self._last_changes.get(key, last_change))
        self._changed.setdefault(key, set()).update(paths)
        reminder = self._fired.get(key)
        if reminder and not reminder.is_armed and key not in self._due:
            if reminder.last_run:
                self._fired[key] = replace(reminder, last_run="stale")
            return
        due = self._due.setdefault(key, _Due(rule, set()))
        due.paths.update(paths)
        if rule.until:
            files = tuple(sorted(due.paths)[:_FILES_LISTED])
            reminder = Reminder(rules_file, rule.id, rule.reminder, rule.until, files, len(due.paths), is_open=True)
        self._fired[key] = reminder if reminder and rule.until else Reminder(rules_file, rule.id, "")

    def close_met(self) -> None:
        commands = sorted(
            (tool for tool in self._context.commands if tool.kind == "command"), key=lambda one: one.ended
        )
        for key in [key for key, reminder in self._fired.items() if reminder.is_open] if commands else ():
            for command in commands:
                self._try(key, command)
            if self._fired[key].is_open is False:
                del self._fired[key]

    def _try(self, key: str, command: ToolUse) -> None:
        reminder, cwd, changed = self._fired[key], self._context.scene.cwd, self._changed.get(key, ())
        run = check_run(command.command, reminder.until, not command.failed, cwd, changed)
        if not run:
            return
        change = self._last_changes.get(key, LastChange(0, False))
        # In `sed -i ... && pytest` the change comes first.
        came_first = change.in_command and change.at <= command.ended + 1 and not run.then_writes
        if change.at > command.started and not came_first:
            self._fired[key] = (
                replace(reminder, last_run="stale", last_command=run.command) if reminder.is_open else reminder
            )
        elif run.outcome == "passed":
            self._fired[key] = replace(reminder, is_open=False)
        elif reminder.is_open:
            self._fired[key] = replace(reminder, last_run=run.outcome, last_command=run.command)

    def _files(self, paths: list[str], total: int) -> str:
        return capped_list(list(map(self._context.scene.shown, paths[:_FILES_LISTED])), total)

    def due_note(self) -> str:
        by_files: dict[str, list[str]] = {}
        for key, due in self._due.items():
            by_files.setdefault(self._files(sorted(due.paths), len(due.paths)), []).append(key)
        paragraphs, alerts = [], []
        for files, keys in by_files.items():
            texts = dict.fromkeys(map(self._text, keys))
            paragraphs.append("\n".join([f"Reminder, because {files} changed:", *texts]))
            alerts.append(f"Reminder for {files} (rule {capped_list([self._due[key].rule.glob for key in keys])})")
        if alerts:
            self._context.alerts.append(Alert("\n".join(alerts[:_MOST_ALERTS])))
        return "\n\n".join(paragraphs)

    def _text(self, key: str) -> str:
        rule = self._due[key].rule
        is_open = key in self._fired and self._fired[key].is_open
        return safe_text(rule.reminder) + (f"\nThis stays open until {commands_named(rule.until)} succeeds." * is_open)

    @property
    def may_send_back(self) -> bool:
        # A maintainer has no shell to run the command in.
        is_waiting = any(reminder.is_open and not reminder.was_sent_back for reminder in self._fired.values())
        return is_waiting and not self._context.turn.maintainer

    def send_back(self) -> str:
        """What to tell an agent that is about to finish. Each open reminder does this once."""
        paragraphs = []
        for key, reminder in list(self._fired.items()):
            if reminder.is_open and not reminder.was_sent_back:
                self._fired[key] = replace(reminder, was_sent_back=True)
                paragraphs.append(f"Before you finish: {self._shortfall(reminder)}\n{safe_text(reminder.text)}")
        if paragraphs:
            self._context.alerts.append(Alert("The agent was sent back, because a reminder is still open."))
        if paragraphs and self._context.turn.headless:
            paragraphs.append("Then give your whole answer again, since the user is shown only your last message.")
        return "\n\n".join(paragraphs)

    def _shortfall(self, reminder: Reminder) -> str:
        files, command = (
            self._files(list(reminder.files), reminder.file_count),
            commands_named((reminder.last_command,)),
        )
        if reminder.last_run == "failed":
            return f"your last command with {command} failed, so it has not succeeded since {files} changed."
        if reminder.last_run == "hidden":
            return f"the rest of its line hid the exit status of {command}. Run it so that its status shows."
        if reminder.last_run == "stale":
            return f"files changed after your last run of {command}."
        return f"you have not run {commands_named(reminder.until)} since {files} last changed."
