"""`/timeline`, `/undo`, `/redo` and the offers on `/tree` and fork. The extension's timeline-command.ts shows them."""

import shlex
from collections.abc import Callable
from typing import Literal

import msgspec

from ..agents.child.front import PiFront
from ..state.base.errors import LookoutError
from ..state.base.text import counted
from ..state.timeline import listing, reports
from ..state.timeline.access import Timeline, open_timeline
from ..state.timeline.lines import Line
from ..state.timeline.plan import Plan
from ..state.timeline.prompts import work_of
from ..state.timeline.put_back import carry_out, taking_turn
from ..state.timeline.restore import plan_restore
from ..state.timeline.undo import plan_redo, plan_redo_of, plan_undo, plan_undo_of
from .timeline_access import record

_STEPS_OFFERED = 100
_LABEL_WIDTH = 75
_MOST_LINES = 5000
_LONGEST_LINE = 1000


class TimelineRequest(msgspec.Struct):
    action: Literal["timeline", "undo", "redo", "move"]
    session: str
    # What the user typed after the command.
    text: str = ""
    is_idle: bool = True
    # The prompts on the session's branch, and those that a move leaves and comes to.
    branch: list[str] = []
    left: list[str] = []
    entered: list[str] = []


def _capped(lines: list[Line]) -> list[Line]:
    shown = [line._replace(text=line.text[:_LONGEST_LINE]) for line in lines[:_MOST_LINES]]
    left_out = len(lines) - len(shown)
    return [*shown, Line(f"[and {counted(left_out, 'more line')}]", "muted")] if left_out else shown


def _effects(plan: Plan) -> set[tuple[str, bytes | None, bytes | None]]:
    return {(item.path, item.current.data, item.target.data) for item in plan.replacements}


class Dialogue:
    def __init__(self, front: PiFront, timeline: Timeline, request: TimelineRequest) -> None:
        self._front = front
        self._timeline = timeline
        self._request = request

    def _say(self, lines: list[Line], level: Literal["info", "warning"] = "info") -> None:
        self._front.emit("say", lines=_capped(lines), level=level)

    def _review(self, lines: list[Line], diff: list[Line], choices: list[str]) -> str:
        """The last choice does nothing, and is what Esc means."""
        is_offer = self._request.action == "move"
        answer = self._front.ask("review", lines=_capped(lines), diff=_capped(diff), choices=choices, is_offer=is_offer)
        return answer if answer in choices else choices[-1]

    def _words(self) -> list[str]:
        try:
            return [word.removeprefix("@") for word in shlex.split(self._request.text)]
        except ValueError as error:
            raise LookoutError("A quote is not closed.", "Put a path with spaces in double quotes.") from error

    def _plan(self, make_plan: Callable[[], Plan]) -> Plan:
        with taking_turn(self._timeline):
            return make_plan()

    def _choose(self, plan: Plan) -> set[str] | None:
        """The files to spare, or None for no change at all."""
        uncertain = {item.path for item in plan.replacements if item.is_uncertain}
        certain = len(plan.replacements) - len(uncertain)
        everything = f"{plan.kind.capitalize()} {counted(len(plan.replacements), 'file')}"
        only_edits = [f"Only the {certain} that it edited"] if certain and uncertain else []
        nothing = "Keep the files" if self._request.action == "move" else "Cancel"
        lines, diff = reports.preview(self._timeline, plan), reports.preview_diff(self._timeline, plan)
        if self._request.action == "move":
            lines.insert(0, Line("Should the files follow the conversation?", "heading"))
        choice = self._review(lines, diff, [everything, *only_edits, nothing])
        return None if choice == nothing else set() if choice == everything else uncertain

    def _put_back(self, make_plan: Callable[[], Plan]) -> bool:
        """Shows the plan first. Returns whether it was carried out."""
        timeline = self._timeline
        if not self._request.is_idle:
            raise LookoutError("The agent is still at work.", "Wait for it, or stop it with Esc.", "busy")
        shown = self._plan(make_plan)
        spared: set[str] | None = set()
        if shown.replacements and not shown.is_blocked and self._front.interactive:
            spared = self._choose(shown)
        if spared is None:
            return False
        with taking_turn(timeline):
            timeline.look_again()
            plan = make_plan()
            if not plan.is_blocked and _effects(plan) != _effects(shown):
                raise LookoutError("The files have changed since that was shown.", "Nothing was done. Try again.")
            plan.spare(spared)
            steps = [] if plan.is_blocked else carry_out(timeline, plan)
        if plan.is_blocked:
            self._say(reports.refusal(timeline, plan, "/"), "warning")
        elif steps or plan.impossible or plan.left_alone or self._request.action != "move":
            self._say(reports.outcome(timeline, plan, steps, "/"), "warning" if plan.impossible else "info")
        return not plan.is_blocked

    def undo(self) -> None:
        words = self._words()
        names = [word for word in words if word != "--dry-run"]

        def make_plan() -> Plan:
            return plan_undo(self._timeline, names, self._request.branch)

        if names == words:
            self._put_back(make_plan)
        elif (plan := self._plan(make_plan)).is_blocked:
            self._say(reports.refusal(self._timeline, plan, "/"), "warning")
        else:
            self._say(reports.preview(self._timeline, plan))

    def redo(self) -> None:
        if self._words():
            raise LookoutError("/redo takes no arguments.", "It takes back the latest undo, whole.")
        self._put_back(lambda: plan_redo(self._timeline, self._request.branch))

    def move(self) -> None:
        timeline, left, entered = self._timeline, self._request.left, self._request.entered
        if work_of(timeline.store, left) and not self._put_back(lambda: plan_undo_of(timeline, left, [])):
            return
        if work_of(timeline.store, entered, undone=True):
            self._put_back(lambda: plan_redo_of(timeline, entered))

    def browse(self) -> None:
        timeline, names = self._timeline, self._words()
        steps, _ = listing.list_steps(timeline, names, _STEPS_OFFERED)
        if not steps or not self._front.interactive:
            self._say(listing.step_lines(timeline, steps) or [Line(listing.why_empty(timeline, names))])
            return
        by_label = {listing.label(timeline, step, _LABEL_WIDTH): step for step in steps}
        while step := by_label.get(self._front.ask("pick", title="Timeline, newest first", choices=list(by_label))):
            if self._open(step, names):
                return

    def _open(self, step: listing.ListedStep, names: list[str]) -> bool:
        """Returns whether files were put back."""
        timeline = self._timeline
        restore, undo = "Restore to before this step", "Undo its prompt"
        prompts = {call.prompt for call in step.calls if call.prompt}
        can_undo = len(prompts) == 1 and bool(work_of(timeline.store, list(prompts)))
        choices = [restore, *([undo] if can_undo else []), "Back"]
        choice = self._review(listing.show_step(timeline, step.id, names), [], choices)
        if choice == restore:
            named = [file.path for file in step.files] if names else []
            return self._put_back(lambda: plan_restore(timeline, named, step.id))
        return choice == undo and self._put_back(lambda: plan_undo_of(timeline, list(prompts), []))


def serve_pi() -> int:
    front = PiFront()
    with front.reporting_errors():
        request = front.request(TimelineRequest)
        with open_timeline(front.cwd, request.session, record) as timeline:
            dialogue = Dialogue(front, timeline, request)
            actions = {"timeline": dialogue.browse, "undo": dialogue.undo, "redo": dialogue.redo, "move": dialogue.move}
            actions[request.action]()
    return 0
