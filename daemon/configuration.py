"""The settings and reminder rules in force in a workspace, read again whenever their files change."""

import contextlib
import os
import time
from hashlib import sha256
from typing import TYPE_CHECKING

import msgspec

from ..state.base import paths
from ..state.base.errors import LookoutError
from ..state.base.files import read_user_file, replace_file
from ..state.base.text import safe_line
from ..state.notes import shown_path
from ..state.rules.rules_file import RuleSet, RulesLocation, decode_rules, load_rules, locate_rules
from ..state.settings import FEATURES, Settings, load_settings, pattern_spec
from .stamps import StampCache, Stamps

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class Configuration:
    def __init__(self, folder: str) -> None:
        """The defaults, until `read`."""
        self.folder = folder
        self.problems: list[str] = []
        self.features = dict.fromkeys(FEATURES, True)
        self.rules_file = ""
        self._settings = Settings()
        self._quiet: GitIgnoreSpec | None = None
        self._excluded: GitIgnoreSpec | None = None
        self._files: Stamps | None = None
        self._take_rules(RuleSet(folder))

    def read(self, cwd: str, agent_dir: str, trusted: bool, previous: "Configuration") -> None:
        read_at = time.time_ns()
        try:
            self._settings = load_settings()
        except LookoutError as error:
            self._settings = previous._settings
            self.problems.append(str(error))
        settings = self._settings.for_folder(cwd)
        self.features = settings.features
        self._quiet = self._compile(settings.quiet, "quiet")
        self._compile(
            self._settings.timeline.exclude,
            "timeline.exclude",
            "The timeline keeps to its last good settings, or else keeps nothing.",
        )

        location = locate_rules(cwd, agent_dir, trusted)
        self.rules_file = location.file
        self._take_rules(self._load_rules(location) if self.features["reminders"] else RuleSet(location.project))
        self._files = Stamps([paths.settings_file(), location.file, *location.depends_on], read_at)

    def _take_rules(self, rules: RuleSet) -> None:
        self.rules = rules
        self.rules_by_id = {rule.id: rule for rule in rules.rules}
        self.has_rules_for_any_change = any(rule.on == "any" for rule in rules.rules)

    def _compile(self, patterns: list[str], key: str, consequence: str = "") -> "GitIgnoreSpec | None":
        try:
            return pattern_spec(patterns, key) if patterns else None
        except LookoutError as error:
            self.problems.append(f"{str(error).rstrip('.')}. {consequence}" if consequence else str(error))
            return None

    def changed(self, stamps: StampCache) -> bool:
        return self._files is None or self._files.changed(stamps)

    def is_quiet(self, path: str) -> bool:
        return self._quiet is not None and self._quiet.match_file(shown_path(path, self.folder))

    def _load_rules(self, location: RulesLocation) -> RuleSet:
        """The last good set is kept on disk, so that a broken file and a restart together lose nothing."""
        rules = load_rules(location)
        self.problems += map(safe_line, location.problems + rules.problems)
        with contextlib.suppress(OSError, LookoutError, msgspec.MsgspecError):
            last_good = os.path.join(paths.state_dir("rules"), sha256(os.fsencode(location.file)).hexdigest()[:24])
            stored = read_user_file(last_good, 1 << 26)
            if rules.unreadable:
                kept = decode_rules(stored or b"[]")
                if kept:
                    self.problems[-1] += " The rules from before stay in force."
                return RuleSet(location.project, kept)
            if (stored or b"[]") != (encoded := msgspec.json.encode(rules.rules)):
                replace_file(last_good, encoded)
        return rules
