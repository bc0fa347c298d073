"""The record knows a huge untracked folder only as a whole. This tells of the parts that a tool names and destroys."""

import glob
import os
from itertools import islice

from ...state.protocol import ToolUse
from ...state.rules.shell.places import named_paths
from ...state.store.disk import read_from_disk
from ...state.store.memory import Probe
from ...state.store.records import FileChange, Version, unread_id
from ..trees.folder_rules import FolderRules
from ..trees.git.crowds import folder_signature
from ..watching.folders import lineage, parent_of
from .contents import LARGEST_COMPARED
from .context import Context
from .heirs import was_carried_off
from .losses import Loss

_MOST_MATCHES = 20
_MOST_MADE = 50


def _version(path: str) -> Version:
    if os.path.isdir(path) and not os.path.islink(path):
        info = os.lstat(path)
        return Version(unread_id(""), info.st_mode, 1, folder_signature(info.st_ino))
    return read_from_disk(path, LARGEST_COMPARED).version


def _crowd_of_others(context: Context, root: str, name: str) -> str | None:
    files = context.recorder.ledger(root).files
    for folder in lineage(parent_of(name)):
        if (crowd := files.get(f"{folder}/")) and crowd.holds_work_of_others(context.memory.sessions):
            return f"{root}/{folder}/"
    return None


def _is_ignored(root: str, path: str) -> bool:
    name, rules = path[len(root) + 1 :], FolderRules(root)
    return rules.ignores(name) or any(rules.ignores(above + "/") for above in lineage(name))


def probe_crowds(context: Context, tool: ToolUse) -> None:
    """Before a tool that may change files. A probe of what is not there yet stays, to mark it as the conversation's."""
    probes = context.memory.probes
    for root, tree in context.scene.trees.items():
        if not (tree.has_crowds and context.recorder.policy.is_on(root)):
            continue
        for named in named_paths(tool.command, context.scene.cwd) if tool.kind == "command" else [tool.path]:
            crowd = named.startswith(root + "/") and _crowd_of_others(context, root, named[len(root) + 1 :])
            if not crowd or (tool.path and os.path.lexists(named)) or _is_ignored(root, named):
                continue
            is_pattern = not os.path.lexists(named) and glob.escape(named) != named
            for path in islice(glob.iglob(named), _MOST_MATCHES) if is_pattern else [named]:
                probes.setdefault(path, Probe(root, crowd, named, _version(path)))


def crowd_losses(context: Context) -> list[Loss]:
    """Before a request. Where the whole folder went, that has been told."""
    lost: dict[str, dict[str, FileChange]] = {}
    probes = context.memory.probes
    for path, probe in probes.items():
        if not probe.version.exists:
            continue
        now = _version(path)
        is_destroyed = not now.exists or 2 * now.size < probe.version.size
        if is_destroyed and probe.crowd not in context.lost_paths and not was_carried_off(context, path, probe.version):
            before = Version(unread_id(""), doubtful=True)
            lost.setdefault(probe.root, {})[probe.named] = FileChange(probe.named, before, now)
    made = [path for path, probe in probes.items() if not probe.version.exists and os.path.lexists(path)]
    context.memory.probes = {path: probes[path] for path in made[-_MOST_MADE:]}
    is_stashed = bool(lost) and context.runs("git stash")
    return [] if is_stashed else [Loss(root, list(changes.values())) for root, changes in lost.items()]
