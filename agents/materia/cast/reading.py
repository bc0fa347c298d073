"""Reads a cast's changes and losses from the shared record, which has decided whose each change is."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ....state.base.errors import LookoutError
from ....state.base.paths import is_within
from ....state.git.ignoring import stand_in_repository
from ....state.store.contents import is_kept
from ....state.store.database import Store
from ....state.store.policy import load_policy
from ....state.store.records import Call, FileChange, Step
from ....state.store.steps import changes_of, select_steps, steps_after
from ..site import Site
from .naming import CommandLine, text_names
from .plumbing import Plumbing, split_paths
from .secrets import find_copies, note_secrets
from .work import CastChange, CastLoss, CastWork, Maker

_PATIENCE = 30.0


@contextlib.contextmanager
def open_store() -> Iterator[Store]:
    try:
        with contextlib.closing(Store(load_policy().limit, _PATIENCE)) as store:
            yield store
    except sqlite3.Error as error:
        raise LookoutError(f"The timeline's store failed: {error}.", "Run `pi-lookout doctor`.") from error


def new_work(session: str, site: Site) -> CastWork:
    with contextlib.nullcontext({}) if site.has_git else stand_in_repository(site.root) as variables:
        git = Plumbing(site.root, **variables)
        work = CastWork(session, private=_ignored_files(git))
        note_secrets(git, work)
        return work


def _ignored_files(git: Plumbing) -> set[str]:
    """The ignored files, and the ignored folders with a trailing slash."""
    listed = split_paths(git.run("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"))
    # git also lists a folder that merely holds nothing but ignored files, and then lists those as well.
    parents = {path[: path.rfind("/", 0, -1) + 1] for path in listed}
    return {path for path in listed if path not in parents}


class Activity(NamedTuple):
    """What the cast has done since the record was last read."""

    task: str
    commands: Sequence[CommandLine] = ()
    # What a builder said at the end.
    account: str = ""
    # A role was ended, so nobody has looked for what its last calls discarded.
    is_cut_off: bool = False


def read_record(work: CastWork, site: Site, activity: Activity) -> None:
    with open_store() as store:
        _StepReader(store, work, site, activity).read()


class _StepReader:
    def __init__(self, store: Store, work: CastWork, site: Site, activity: Activity) -> None:
        self._store, self._work, self._site, self._activity = store, work, site, activity

    def read(self) -> None:
        work, root = self._work, self._site.root
        elsewhere = "WHERE id IN (SELECT step FROM calls WHERE session = ?) AND (root != ? OR kind = 'loss')"
        steps = select_steps(self._store, f"{elsewhere} AND time > ?", work.session, os.fsencode(root), work.read_up_to)
        for step in sorted(steps + steps_after(self._store, root, work.read_up_to), key=lambda step: step.time):
            changes = changes_of(self._store, step.id)
            for change in changes:
                self._take(step, change)
            if step.kind == "change" and self._calls(step):
                self._note_unreported_losses(step, changes)
            work.read_up_to = step.time
        self._take_what_the_builder_names()
        copies = find_copies(work.files, root, work)
        work.copies, work.secrets = set(copies), work.secrets.union(copies.values())

    def _name(self, path: str) -> str:
        return os.path.relpath(path, self._site.root)

    def _calls(self, step: Step) -> list[Call]:
        return [call for call in step.calls if call.session == self._work.session]

    def _take(self, step: Step, change: FileChange) -> None:
        work, path = self._work, self._name(change.path)
        if step.kind == "loss":
            if not self._was_casts_own(path, change):
                work.losses[path] = CastLoss(change.before.content, step.id, is_loss_step=True)
        elif is_within(change.path, self._site.root) and not change.before.ignored and step.kind != "found":
            maker = self._maker(step, change)
            if step.root != self._site.root:
                work.nested.update([path] if maker == "cast" else [])
            elif maker:
                work.add(path, CastChange(change.before, change.after, maker, self._activity.task))
            else:
                work.others.add(path)

    def _maker(self, step: Step, change: FileChange) -> Maker | None:
        calls = self._calls(step)
        if not calls:
            return None
        if step.author == "own":
            return "cast"
        if len(calls) < len(step.calls):
            return "shared"
        if all(call.tool == "other" for call in calls):
            return "check"
        # The record keeps only the start of a command.
        starts = tuple(call.subject for call in calls if call.tool == "command")
        commands = [command for command in self._activity.commands if command.line.strip().startswith(starts)]
        if change.after.session == self._work.session or any(command.names(change.path) for command in commands):
            return "cast"
        is_harmless = len(starts) == len(calls) and commands and not any(command.may_write for command in commands)
        return None if is_harmless else "command"

    def _take_what_the_builder_names(self) -> None:
        task, _, account, _ = self._activity
        for path, changes in self._work.files.items() if account else ():
            unclear = [change for change in changes if change.maker == "command" and change.task == task]
            if unclear and text_names(account, f"{self._site.root}/{path}", self._site):
                for change in unclear:
                    change.maker = "cast"

    def _was_casts_own(self, path: str, change: FileChange) -> bool:
        """The record doubts a file that a command made without showing it. The builder may have named it since."""
        made = [earlier.after.content for earlier in self._work.casts_changes(path)]
        return change.before.doubtful and change.before.content in made

    def _note_unreported_losses(self, step: Step, changes: list[FileChange]) -> None:
        """The record has no loss step for what was not kept, nor for a role that never made its next request."""
        moved = {change.after.content for change in changes}
        for change in changes:
            before = change.before
            is_others = before.exists and before.size and before.holds_work_of_others([self._work.session])
            if not is_others or before.doubtful or before.content in moved or 2 * change.after.size >= before.size:
                continue
            if not is_kept(self._store, before.content):
                self._work.losses.setdefault(self._name(change.path), CastLoss(before.content, None))
            elif self._activity.is_cut_off:
                self._work.losses.setdefault(self._name(change.path), CastLoss(before.content, step.id))
