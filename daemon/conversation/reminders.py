"""When a conversation's reminders fire, stay open and are armed again.

Tables: `fired` and `open` by rule id, and `due`, which holds what has fired and is still to be told.
"""

from typing import NamedTuple

from ...state.base.text import capped_list, safe_line, safe_text
from ...state.journal import Memory
from ...state.notes import shown_path
from ...state.protocol import ToolUse
from ...state.rules.rules_file import Rule
from ...state.rules.shell.runs import find_command

_FILES_LISTED = 5


class LastChange(NamedTuple):
    """When a rule's files last changed, in milliseconds. `in_command`: a command may have made that change."""

    at: float
    in_command: bool


class Reminders:
    def __init__(self, memory: Memory, rules: dict[str, Rule], cwd: str) -> None:
        self._memory = memory
        self._rules = rules
        self._cwd = cwd
        self._last_changes: dict[str, LastChange] = {}

    def arm_all(self) -> None:
        self._memory.take("fired")

    def trigger(self, rule: Rule, paths: list[str], last_change: LastChange) -> None:
        tables = self._memory.tables
        files = [sorted(paths)[:_FILES_LISTED], len(paths)]
        self._last_changes[rule.id] = max(last_change, self._last_changes.get(rule.id, last_change))
        if rule.until and not (rule.id in tables["open"] and rule.id in tables["fired"]):
            self._memory.set("open", rule.id, {"files": files, "sent_back": False})
        if earlier := tables["due"].get(rule.id):
            new = sorted(set(paths).difference(earlier[0]))
            self._memory.set("due", rule.id, [(earlier[0] + new)[:_FILES_LISTED], earlier[1] + len(new)])
        elif rule.id not in tables["fired"]:
            self._memory.set("due", rule.id, files)
        else:
            return
        self._memory.set("fired", rule.id, True)

    def close_met(self, commands: list[ToolUse]) -> None:
        for rule_id in list(self._memory.tables["open"]):
            until = self._rules[rule_id].until if rule_id in self._rules else ()
            change = self._last_changes.get(rule_id)
            if not until or any(self._meets(command, one, change) for command in commands for one in until):
                self._memory.set("open", rule_id, None)
                self._memory.set("fired", rule_id, None)

    @staticmethod
    def _meets(command: ToolUse, until: str, change: LastChange | None) -> bool:
        place = find_command(command.command, until)
        if not place or not change or change.at <= command.started:
            return bool(place)
        # In `sed -i ... && pytest` the change comes first.
        return place == "last" and change.in_command and change.at <= command.ended + 1

    @property
    def may_send_back(self) -> bool:
        return any(not entry["sent_back"] for entry in self._memory.tables["open"].values())

    def _files(self, files: list) -> str:
        return capped_list([shown_path(path, self._cwd) for path in files[0]], files[1])

    def take_due(self) -> tuple[str, str]:
        """The note for the model and the notification for the person. Both may be empty."""
        by_files: dict[str, list[Rule]] = {}
        for rule_id, files in self._memory.take("due").items():
            if rule := self._rules.get(rule_id):
                by_files.setdefault(self._files(files), []).append(rule)
        paragraphs, alerts = [], []
        for files, rules in by_files.items():
            texts = dict.fromkeys(map(self._text, rules))
            paragraphs.append("\n".join([f"Reminder, because {files} changed:", *texts]))
            alerts.append(f"Reminder for {files} (rule {capped_list([rule.glob for rule in rules])})")
        return "\n\n".join(paragraphs), "\n".join(alerts[:10])

    def _text(self, rule: Rule) -> str:
        still_open = rule.until and rule.id in self._memory.tables["open"]
        ending = f"\nThis stays open until you run `{safe_line('` or `'.join(rule.until))}`." if still_open else ""
        return safe_text(rule.reminder) + ending

    def send_back(self) -> str:
        """What to tell an agent that is about to finish. Each open reminder does this once."""
        paragraphs = []
        for rule_id, entry in list(self._memory.tables["open"].items()):
            rule = self._rules[rule_id]
            if rule.until and not entry["sent_back"]:
                self._memory.set("open", rule_id, entry | {"sent_back": True})
                paragraphs.append(
                    f"Before you finish: you have not run `{safe_line('` or `'.join(rule.until))}` since "
                    f"{self._files(entry['files'])} last changed.\n{safe_text(rule.reminder)}"
                )
        return "\n\n".join(paragraphs)
