"""Whose uncommitted work a new version holds."""

from collections.abc import Iterable

from msgspec.structs import replace

from ...state.rules.shell.places import moves_originals
from ...state.store.records import FileChange, Version
from ...state.store.steps import history_of
from ..stamps import written_ns
from .attribution import Verdict
from .storage import Storage

_VERSIONS_SEARCHED = 20


class Origins:
    """Tells the versions of one look that are not new work, but earlier work in another place or come back."""

    def __init__(self, storage: Storage, found: list[FileChange], recent: Iterable[FileChange], since: int) -> None:
        """`since` is the time of the last look."""
        self._storage = storage
        self._since = since
        self._just_gone = {change.before.content: change.before for change in found if not change.after.exists}
        self._recent: dict[str, list[FileChange]] = {}
        wanted = {change.after.content for change in found}
        for change in recent:
            if change.before.content in wanted:
                self._recent.setdefault(change.before.content, []).append(change)

    def _source(self, change: FileChange, verdict: Verdict) -> Version | None:
        path, content = change.path, change.after.content
        if verdict.is_recorded:
            history = history_of(self._storage.flush(), path, _VERSIONS_SEARCHED)
            made = (old.after for step, old in history if step.kind == "change" and old.after.content == content)
            return next(made, None)
        source = self._just_gone.get(content)
        # It was set aside, and is put back.
        for old in self._recent.get(content, ()) if verdict.sessions else ():
            if old.path == path or not old.after.exists:
                source = old.before
        return source

    def of(self, change: FileChange, verdict: Verdict) -> Version:
        """The change's new version, with whose work it holds."""
        source = self._source(change, verdict) if change.after.size else None
        if source and not source.committed:
            return with_provenance_of(source, change.after)
        version = _with_author(change.before, change.after, verdict)
        if change.after.size and not source and self._was_moved_in(change, verdict):
            return replace(version, inherited=version.content, doubtful=True)
        return version

    def _was_moved_in(self, change: FileChange, verdict: Verdict) -> bool:
        """From out of view, so that nobody knows whose it is."""
        if change.before.exists or not any(
            call.tool == "command" and moves_originals(call.subject) for call in verdict.calls
        ):
            return False
        return 0 < written_ns(change.path) < self._since


def _with_author(before: Version, after: Version, verdict: Verdict) -> Version:
    if verdict.author == "outside":
        return after
    if not verdict.sessions:
        sessions = [call.session for call in verdict.calls]
        return replace(after, doubtful=before.doubtful or not before.holds_work_of_others(sessions))
    if before.committed or not before.exists:
        return replace(after, session=verdict.sessions[0])
    inherited = before.inherited if before.session in verdict.sessions else before.content
    return replace(after, session=verdict.sessions[0], inherited=inherited, doubtful=before.doubtful)


def with_provenance_of(source: Version, version: Version) -> Version:
    return replace(version, session=source.session, inherited=source.inherited, doubtful=source.doubtful)
