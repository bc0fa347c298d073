"""What a workspace's trees and configuration add up to: its notes, its problems and its state."""

import asyncio
from typing import Any, NamedTuple

from ..state import notes
from ..state.base.errors import LookoutError
from ..state.base.text import safe_text
from ..state.git.runner import no_answer
from ..state.records import Notes, Summary, Unknown
from .configuration import Configuration
from .layout import Layout
from .state_file import StateFile
from .trees.tree import Tree
from .triggers import Triggers
from .waiting import Lateness

_ANIMATE_LISTED = 50
_PROBLEMS_LISTED = 10


def _unknown(tree: Tree, error: LookoutError) -> Unknown:
    return Unknown(tree.root, str(error), error.cause, error.remedy or "Mend it until `git status` works there.")


def _summary(tree: Tree, lateness: Lateness | None) -> Summary | Unknown:
    if lateness and not tree.retired:
        return _unknown(tree, no_answer(tree.root, lateness.wait))
    if tree.error or tree.retired or not tree.snapshot or not tree.snapshot.summary:
        return _unknown(tree, tree.error or LookoutError("The repository is being read.", "Ask again."))
    return tree.snapshot.summary


def _too_slow(tree: Tree, seconds: float) -> str:
    return (
        f"Reading {tree.root} takes more than {seconds:g} s, so turns go on without its git note: "
        "run `git status` there to see what holds it up."
    )


class Sources(NamedTuple):
    """While these stay equal, so does the report."""

    layout: Layout
    configuration: Configuration
    trees: list[Tree]
    confirmed: list[Tree]
    late: dict[Tree, Lateness]
    versions: list[int]


class Report:
    """A turn reads the notes and problems. The state waits until someone wants it."""

    def __init__(self, cwd: str, file: StateFile) -> None:
        self.notes = Notes()
        self.problems: list[str] = []
        self.animate: frozenset[str] = frozenset()
        self.sorted_animate: list[str] = []
        self.sources: Sources | None = None
        self._cwd = cwd
        self._repos: list[Summary | Unknown] = []
        self._is_state_due = False
        self._matching = asyncio.Lock()
        self._file = file
        self._triggers: Triggers | None = None
        self._marker_sets: list[frozenset[str]] = []

    async def update(self, sources: Sources) -> None:
        layout, configuration, trees, confirmed, late, _ = sources
        if not self._triggers or self._triggers.rules is not configuration.rules:
            self._triggers = Triggers(configuration.rules)
        if (triggers := self._triggers).is_far_behind(confirmed):
            async with self._matching:
                await triggers.catch_up(confirmed)
        before, self.sources, self._triggers, self._is_state_due = self.sources, sources, triggers, True
        is_same_place = before is not None and before.layout is layout and before.configuration is configuration
        if not (is_same_place and before and before.late == late):
            slow = [_too_slow(tree, lateness.beyond) for tree, lateness in late.items() if lateness.beyond]
            self._list_problems([*slow, *filter(None, [layout.problem]), *configuration.problems])
        git_note, animate_note = self.notes
        repos = [_summary(tree, late.get(tree)) for tree in trees if tree.root != layout.plain_folder]
        if repos != self._repos or not is_same_place:
            git_note = self._git_note(layout, repos) if configuration.features["git"] else None
        if self._gather_markers(confirmed) or not is_same_place:
            is_on = configuration.features["file_talk"]
            animate_note = notes.animate_note(self.sorted_animate, self._cwd) if is_on else None
        self._repos, self.notes = repos, Notes(git_note, animate_note)

    @property
    def file(self) -> StateFile:
        if self._is_state_due and self.sources and self._triggers:
            self._is_state_due = False
            triggers = self._triggers.listed(self.sources.confirmed)
            self._file.update(self._repos, self._state(self.sources.configuration, triggers))
        return self._file

    def _gather_markers(self, trees: list[Tree]) -> bool:
        """Returns whether they have changed."""
        sets = [tree.markers.files for tree in trees if tree.markers.files]
        if sets == self._marker_sets:
            return False
        self._marker_sets = sets
        self.animate = frozenset().union(*sets)
        self.sorted_animate = sorted(self.animate)
        return True

    def _git_note(self, layout: Layout, repos: list[Summary | Unknown]) -> str | None:
        note = None
        if layout.checkouts:
            note = notes.checkouts_note(repos, self._cwd)
        elif repos and isinstance(repos[0], Summary):
            note = notes.repository_note(repos[0], self._cwd)
        return "\n".join(filter(None, [note, notes.jj_note(layout.jj)])) if layout.jj else note

    def _list_problems(self, problems: list[str]) -> None:
        if len(problems) > _PROBLEMS_LISTED:
            problems[_PROBLEMS_LISTED:] = ["There are more problems. Run `pi-lookout reminders check`."]
        self.problems = [safe_text(problem[:1000]) for problem in problems]

    def _state(self, configuration: Configuration, triggers: list[dict[str, Any]]) -> dict[str, Any]:
        return {
            "folder": self._cwd,
            "notes": self.notes._asdict(),
            "features_off": [feature for feature, on in configuration.features.items() if not on],
            "rules": {"file": configuration.rules_file, "count": len(configuration.rules_by_id)},
            "triggers": triggers,
            "animate": {"files": self.sorted_animate[:_ANIMATE_LISTED], "count": len(self.animate)},
            "problems": self.problems,
        }
