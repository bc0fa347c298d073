"""Plans a restore: whole versions, whatever has happened to the files since."""

import os
from functools import partial

from ..base.errors import LookoutError
from ..base.paths import is_within, typed_command
from ..store.baselines import read_files
from ..store.ranges import WITHIN, within
from ..store.records import Kind
from ..store.steps import ON_DISK, changes_of, decode_version, history_of
from .access import Timeline
from .plan import Plan, find_obstacles, plan_file
from .versions import File, Versions, Wanted
from .working_tree import read_in_tree

_CHANGES = "FROM changes JOIN steps ON id = step"


def plan_restore(timeline: Timeline, names: list[str], before: int | None = None) -> Plan:
    paths = timeline.locate(names)
    if before is None and not paths:
        latest = _latest_loss(timeline)
        losses = _of_same_call(timeline, latest, "loss") or [latest]
        plan = Plan("restore", f"what was lost in step {' and '.join(map(str, losses))}")
        wanted = _earliest_versions(timeline, losses, "/")
    elif before is None:
        plan = Plan("restore", "the version before the last change")
        wanted = [item for path in paths for item in _before_last_change(timeline, path)]
    else:
        step = timeline.step(before)
        timeline.bring_up_to_date([step.root])
        plan = Plan("restore", f"what was lost in step {before}" if step.kind == "loss" else f"to before step {before}")
        wanted = [Wanted(step.root, change.path, change.before) for change in changes_of(timeline.store, before)]
        if paths:
            wanted = [item for path in paths for item in _before_step(timeline, path, before, wanted)]
    versions = Versions(timeline.store, wanted)

    def read(item: Wanted, _: File) -> File:
        return versions.read(*item)

    for item in sorted({item.path: item for item in wanted}.values(), key=lambda item: item.path):
        plan_file(timeline, plan, item.root, item.path, partial(read, item))
    return find_obstacles(timeline, plan)


def _of_same_call(timeline: Timeline, number: int, kind: Kind) -> list[int]:
    """The steps of one kind that this step's tool call made, oldest first.

    Quiet moments divide a command's changes. Its losses are one for each tree, and then its index and its stashes.
    """
    query = """
        SELECT other.step FROM calls JOIN calls AS other USING (prompt, id) JOIN steps ON steps.id = other.step
        WHERE calls.step = ?1 AND kind = ?2
    """
    return sorted({step for (step,) in timeline.store.sql.execute(query, (number, kind))})


def _earliest_versions(timeline: Timeline, steps: list[int], path: str) -> list[Wanted]:
    """Of each file at or beneath `path`, the first version that these steps replaced."""
    wanted: dict[bytes, Wanted] = {}
    for step in steps:
        query = f"SELECT root, path, before {_CHANGES} WHERE step = ? AND {WITHIN}"
        for root, name, before in timeline.store.sql.execute(query, (step, *within(path))):
            if (version := decode_version(before)).exists:
                wanted.setdefault(name, Wanted(os.fsdecode(root), os.fsdecode(name), version))
    return list(wanted.values())


def _latest_loss(timeline: Timeline) -> int:
    roots = timeline.roots_here()
    timeline.bring_up_to_date(roots)
    query = "SELECT max(id) FROM steps WHERE root = ? AND kind = 'loss'"
    if latest := max((timeline.store.number(query, os.fsencode(root)) for root in roots), default=0):
        return latest
    remedy = f"Name a file, or a step with --before. `{typed_command()} timeline` lists the steps."
    raise LookoutError("No loss is recorded here.", remedy, "no loss")


def _no_version(timeline: Timeline, path: str, which: str) -> LookoutError:
    remedy = f"`{typed_command()} timeline list PATH` shows a file's steps. Committed versions are git's to restore."
    return LookoutError(f"The timeline has no {which} of {timeline.shown(path)}.", remedy, "no version")


def _before_step(timeline: Timeline, path: str, number: int, of_step: list[Wanted]) -> list[Wanted]:
    """A folder stands for the step's files in it. A file need not be one of the step's."""
    if named := [item for item in of_step if is_within(item.path, path)]:
        return named
    where = f"{_CHANGES} WHERE path = ? AND kind IN {ON_DISK}"
    next_change = f"SELECT root, before {where} AND step > ? ORDER BY step LIMIT 1"
    last_change = f"SELECT root, after {where} AND step < ? ORDER BY step DESC LIMIT 1"
    for query in (next_change, last_change):
        if row := timeline.store.sql.execute(query, (os.fsencode(path), number)).fetchone():
            if (version := decode_version(row[1])).exists:
                return [Wanted(os.fsdecode(row[0]), path, version)]
            break
    raise _no_version(timeline, path, f"version from before step {number}")


def _before_last_change(timeline: Timeline, path: str) -> list[Wanted]:
    """Never a deletion: a file that has only been created has no earlier version."""
    wanted = _changed_unseen(timeline, path) or _of_last_change(timeline, path)
    if not wanted:
        raise _no_version(timeline, path, "earlier version")
    return wanted


def _changed_unseen(timeline: Timeline, path: str) -> list[Wanted]:
    """The last recorded versions of files that have gone or changed with no step to show it."""
    last: dict[str, Wanted] = {}
    for (root,) in timeline.store.sql.execute("SELECT root FROM trees").fetchall():
        root = os.fsdecode(root)
        if is_within(path, root) or is_within(root, path):
            standing = (Wanted(root, f"{root}/{name}", v) for name, v in read_files(timeline.store, root).items())
            last |= {item.path: item for item in standing if is_within(item.path, path)}
    for step, change in history_of(timeline.store, path, 1):
        last.setdefault(path, Wanted(step.root, path, change.after))
    return [item for item in last.values() if item.version.exists and not item.version.is_unread and _has_left(item)]


def _has_left(item: Wanted) -> bool:
    now = read_in_tree(item.root, item.path).version
    # Git may have converted a committed file, so its id says nothing of the bytes on disk.
    return not now.exists or not (item.version.committed or now.same_as(item.version))


def _of_last_change(timeline: Timeline, path: str) -> list[Wanted]:
    """Of the last one that replaced or deleted something. A version that stood only in the index is the last resort."""
    query = f"SELECT step, before {_CHANGES} WHERE {WITHIN} ORDER BY kind = 'staged', step DESC"
    changes = timeline.store.sql.execute(query, within(path)).fetchall()
    latest = next((step for step, before in changes if decode_version(before).exists), 0)
    if not latest:
        return []
    kind = timeline.step(latest).kind
    steps = _of_same_call(timeline, latest, kind) or [latest]
    # A loss leaves out the call's own work, and what was committed.
    steps += _of_same_call(timeline, latest, "change") if kind == "loss" else []
    return _earliest_versions(timeline, steps, path)
