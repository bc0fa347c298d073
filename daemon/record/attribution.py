"""The one place that decides whether a change is own, concurrent or outside. File events carry no author."""

from collections.abc import Iterable
from typing import NamedTuple

from ...state.base.paths import is_within
from ...state.rules.shell.places import names
from ...state.store.presences import Claim, Presence
from ...state.store.records import Author, Call, Version
from .. import stamps

_SLACK_MS = stamps.CLOCK_SLACK_NS / 1e6
# As long as another extension may take to format what a tool has written.
_AFTERMATH_MS = 5000


class Suspect(NamedTuple):
    presence: Presence
    claim: Claim


class Verdict(NamedTuple):
    author: Author = "outside"
    calls: tuple[Call, ...] = ()
    # Whose work it is, where that is clear: a file tool's, or a command's that visibly writes the file.
    sessions: tuple[str, ...] = ()
    # A restore, undo or redo has written its own step.
    is_recorded: bool = False


OUTSIDE = Verdict()


class Attribution:
    """The calls that are under way, or have ended since the last look."""

    def __init__(self, presences: Iterable[Presence]) -> None:
        self._suspects = [
            Suspect(one, claim) for one in presences if one.claims and one.is_alive for claim in one.claims
        ]
        if len(self._suspects) > 1:
            # A maintainer's edit is first of all the work of whoever asked it.
            self._suspects.sort(key=lambda suspect: suspect.claim.call.tool != "talk")

    def without_overdue(self) -> "Attribution":
        """For a look without git. Such claims stand only for what git will find and those looks have missed."""
        rest = Attribution(())
        rest._suspects = [suspect for suspect in self._suspects if not suspect.claim.is_overdue]
        return rest

    def judge(self, root: str, path: str, after: Version, changed_ns: int, is_first_look: bool = False) -> Verdict:
        """`changed_ns` is 0 where that is not known, as for a deletion."""
        if not self._suspects:
            return OUTSIDE
        on_file = [suspect for suspect in self._suspects if path in suspect.claim.files]
        commands = [
            one
            for one in self._suspects
            if one.claim.is_on_folders and _covers(one.claim, root, path, changed_ns, is_first_look)
        ]
        if makers := [suspect for suspect in on_file if _made(suspect.claim, path, after)]:
            if any(suspect.claim.is_recorded for suspect in makers):
                return Verdict(is_recorded=True)
            askers = [one for one in commands if not one.claim.harmless] if makers[0].presence.is_maintainer else []
            if askers:
                return Verdict("concurrent", _calls(askers + makers), askers[0].presence.sessions)
            return Verdict("own", _calls(makers), makers[0].presence.sessions)
        if commands:
            return _judge_commands(commands, path)
        # The tool wrote the file, and something wrote it again before we looked.
        if finished := [
            one for one in on_file if one.claim.ended and changed_ns / 1e6 < one.claim.ended + _AFTERMATH_MS
        ]:
            return Verdict("concurrent", _calls(finished))
        return OUTSIDE


def _calls(suspects: list[Suspect]) -> tuple[Call, ...]:
    return tuple(suspect.claim.call for suspect in suspects)


def _made(claim: Claim, path: str, after: Version) -> bool:
    expected = claim.files[path]
    if claim.is_recorded:
        return after.content == expected or after.is_unread
    if expected == after.content != "" or (claim.signature and claim.signature == after.signature):
        return True
    return not expected and not claim.signature


def _covers(claim: Claim, root: str, path: str, changed_ns: int, is_first_look: bool) -> bool:
    if claim.is_overdue and not changed_ns and not (changed_ns := stamps.changed_ns(path)):
        return False  # The look without git has found what it deleted.
    changed = changed_ns / 1e6
    # The tree was not recorded in time after the command, and has changed again since.
    if claim.ended and changed > claim.ended + _SLACK_MS:
        return False
    if root in claim.roots and not is_first_look:
        return True
    # Nor was it recorded before, so only the file's time can tell.
    is_near = any(is_within(path, folder) or is_within(folder, root) for folder in claim.roots + claim.folders)
    return is_near and (changed >= claim.started - _SLACK_MS if changed else not is_first_look)


def _judge_commands(commands: list[Suspect], path: str) -> Verdict:
    """Of several agents' commands, one that visibly writes the file is it, and one that cannot write is not."""
    writers = [suspect for suspect in commands if suspect.claim.written and names(suspect.claim.written, path)]
    likely = writers or [suspect for suspect in commands if not suspect.claim.harmless] or commands
    sessions = {suspect.claim.call.session for suspect in likely}
    # An agent's other commands stay listed, since each reads the record by its own calls.
    listed = [*likely, *(one for one in commands if one not in likely and one.claim.call.session in sessions)]
    is_clear = len(sessions) == 1 and any(_singles_out(suspect.claim, path) for suspect in writers)
    return Verdict("concurrent", _calls(listed), likely[0].presence.sessions if is_clear else ())


def _singles_out(claim: Claim, path: str) -> bool:
    """The dot of `git checkout .` covers every file, also one that somebody saves meanwhile."""
    return names((written for written in claim.written if written not in claim.folders), path)
